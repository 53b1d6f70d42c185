"""against_slurm.py SHARPDECK CASES: seeded slurm.conf files, as a real slurmctld and sinfo read them. Run it in a network namespace."""
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

FEATURES = ["h100", "ib", "debug"]
RANGES = ["a[1-3]", "b[08-11]", "c1", "r[1-2]n[1-2]", "d[1,3-4],e7", "f[9-10]"]
SIZES = dict(zip(RANGES, [3, 4, 1, 4, 4, 2]))
HEAD = """ClusterName=lab
SlurmctldHost=localhost
SlurmctldPort={port}
SlurmdTimeout=0
AuthType=auth/none
CredType=cred/none
SlurmUser=root
PrivateData=cloud
StateSaveLocation={folder}
SlurmctldPidFile={folder}/pid
PartitionName=everything Nodes=ALL
"""


def generate(chance, folder, port):
    nodes, sets, partitions = [], [], []
    used = chance.sample(RANGES, chance.randint(1, 5))
    features = lambda: f"{chance.choice(['Feature', 'Features'])}={','.join(chance.sample(FEATURES, chance.randint(1, 2)))}"
    for index, names in enumerate(used):
        if chance.random() < 0.3:
            nodes.append(f"NodeName=DEFAULT {chance.choice([features(), 'CPUs=2'])}")
        addresses = f"NodeAddr=127.0.{index + 1}.[1-{SIZES[names]}]"
        state = chance.choice(["", "", "", "State=CLOUD", "State=UNKNOWN", "State=FUTURE" * (index > 0)])
        nodes.append(f"{chance.choice(['NodeName', 'nodename'])}={names} {addresses} " + chance.choice(["", "\\\n "]) + f"{features() * (chance.random() < 0.5)} {state}" + chance.choice(["", "#remark", " # NodeName=z1"]))
    for name in ["fast", "slow"][: chance.randint(0, 2)]:
        sets.append(f"NodeSet={name} " + chance.choice([f"Feature={chance.choice(FEATURES)}", f"Nodes={chance.choice(used)}"]))
    members = lambda: chance.choice(["ALL", *(",".join(chance.sample(pool, min(len(pool), 2))) for pool in [used, used + ["fast", "slow"][: len(sets)]] * 2)])
    for name in chance.sample(["debug", "batch", "long"], chance.randint(1, 3)):
        if chance.random() < 0.3:
            partitions.append(f"PartitionName=DEFAULT Nodes={members()}")
        partitions.append(f"PartitionName={name} " + chance.choice([f"Nodes={members()}", f'Nodes="{members()}"', "State=UP"]))
    if chance.random() < 0.3:
        (folder / "lab-nodes.conf").write_text("\n".join(nodes) + "\n")
        nodes = [f"Include {folder}/%c-nodes.conf"]
    parts = [line for part in chance.sample([nodes, sets, partitions], 3) for line in part]
    (folder / "slurm.conf").write_text(HEAD.format(port=port, folder=folder) + "\n".join(parts) + "\n")


def ask_us(path, text=None):
    ran = subprocess.run([sys.argv[1], "hosts", "--json", "-i", path], input=text, capture_output=True, text=True)
    assert ran.returncode == 0, f"{ran.stderr}\n{text}"
    return json.loads(ran.stdout)


def compare(seed):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        generate(random.Random(seed), folder, 20000 + seed)
        environment = os.environ | {"SLURM_CONF": f"{folder}/slurm.conf"}
        slurm = lambda *words: subprocess.run(words, env=environment, capture_output=True, text=True, check=True).stdout
        with open(folder / "log", "w") as log:
            controller = subprocess.Popen(["slurmctld", "-Dc"], env=environment, stdout=log, stderr=log)
        try:
            while "Running as primary" not in (folder / "log").read_text():
                assert controller.poll() is None, (folder / "log").read_text() + (folder / "slurm.conf").read_text()
                time.sleep(0.02)
            time.sleep(0.05)
            rows = [line.split() for line in slurm("sinfo", "-ahN", "-o", "%N %R %f %o").splitlines()]
            printed = [slurm(*words.split()) for words in ["sinfo", "sinfo -Nl", "sinfo -s", "scontrol show nodes"] if seed % 10 == 0]
        finally:
            controller.kill()
            controller.wait()
        theirs = {}
        for node, partition, features, _ in rows:
            for group in [f"partition:{partition}", *(f"feature:{each}" for each in features.split(",") if each != "(null)")]:
                theirs.setdefault(group, set()).add(node)
        said = ask_us(folder / "slurm.conf")
        ours = {name: set(hosts) for name, hosts in said["groups"].items() if hosts and name.startswith(("partition:", "feature:"))}
        context = f"seed {seed}:\n{(folder / 'slurm.conf').read_text()}\nours   {ours}\ntheirs {theirs}"
        assert ours == theirs and set(said["names"]) == theirs["partition:everything"], context
        assert {host: own["address"] for host, own in said["addresses"].items()} == {row[0]: row[3] for row in rows}, context
        for text in printed:
            assert ask_us("-", text)["names"] == said["names"], text


with ThreadPoolExecutor(4) as pool:
    list(pool.map(compare, range(int(sys.argv[2]))))
print(sys.argv[2], "agree")
