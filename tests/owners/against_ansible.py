"""against_ansible.py SHARPDECK CASES: seeded inventories, with group_vars and host_vars, as `ansible-inventory --list` reads them."""
import contextlib
import json
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

import yaml
from ansible.cli.inventory import InventoryCLI

GROUPS = ["alpha", "zeta", "rack", "8gpu", "Su1", "su_2", "b"]
PATTERNS = ["n1", "n2", "n3", "n[1:3]", "g[08:10]", "g09", "r[a:f:2]", "rc", "n2:2200", "n4:2201", "x.example.test"]
VALUES = {
    "ansible_user": ["ops", "root", "dba"],
    "ansible_ssh_user": ["old"],
    "ansible_port": [22, 2222, 2022],
    "ansible_host": ["192.0.2.1", "192.0.2.2", "fd00::1"],
    "ansible_ssh_private_key_file": ["/k/a", "/k/b"],
    "ansible_ssh_common_args": ["-o ProxyJump=gate", '-o ProxyCommand="ssh -W %h:%p gate"', "-o StrictHostKeyChecking=no"],
}


def variables(chance, priority=False):
    chosen = {key: chance.choice(values) for key, values in VALUES.items() if chance.random() < (0.05 if "ssh_user" in key else 0.3)}
    return chosen | ({"ansible_group_priority": chance.choice([0, 5, 10])} if priority and chance.random() < 0.3 else {})


def generate(chance, folder):
    names = chance.sample(GROUPS, chance.randint(1, 6))
    groups = {"all": {"vars": variables(chance)}}
    for index, name in enumerate(names):
        hosts = {pattern: variables(chance) if chance.random() < 0.3 else {} for pattern in chance.sample(PATTERNS, chance.randint(index == 0, 3))}
        groups[name] = {"hosts": hosts, "vars": variables(chance, True), "children": {child: None for child in names[index + 1 :] if chance.random() < 0.3}}
    groups["ungrouped"] = {"hosts": {pattern: {} for pattern in chance.sample(PATTERNS, chance.randint(0, 1))}, "vars": variables(chance)}
    for kind, owners in [("group_vars", list(groups)), ("host_vars", ["n1", "n2", "g09"])]:
        for owner in owners:
            for ending in chance.sample(["", ".yml", ".json", ".yaml"], chance.choice([0, 0, 1, 2])):
                path = folder / kind / (owner + ending)
                is_folder = not ending and chance.random() < 0.5
                for file in [path / "b.yml", path / "a", path / "c.txt"] if is_folder else [path]:
                    file.parent.mkdir(parents=True, exist_ok=True)
                    file.write_text((json.dumps if ending == ".json" else yaml.dump)(variables(chance)))
    order = chance.sample(list(groups), len(groups))
    if chance.random() < 0.5:
        (folder / "hosts.yml").write_text(yaml.dump({name: groups[name] for name in order}, sort_keys=False))
        return folder / "hosts.yml"
    lines = []
    for name in order:
        group = groups[name]
        own = lambda values: "".join(f" {key}={value!r}" for key, value in values.items())
        lines += [f"[{name}{chance.choice(['', ':hosts'])}]", *(f"{host}{own(values)} # a remark" for host, values in group.get("hosts", {}).items())]
        lines += [f"[{name}:children]", *group.get("children", []), "; another", f"[{name}:vars]"]
        lines += [f"{key} = {chance.choice([str, repr])(value)}" for key, value in group["vars"].items()]
    (folder / "hosts").write_text("\n".join(lines) + "\n")
    return folder / "hosts"


def ask_ansible(path):
    """Its own command line, in a fork, as starting Python for each case would take a second."""
    output = path.with_name("listed.json")
    if not (child := os.fork()):
        with contextlib.redirect_stderr(open(os.devnull, "w")), contextlib.suppress(SystemExit):
            InventoryCLI.cli_executor(["ansible-inventory", "-i", str(path), "--list", "--output", str(output)])
        os._exit(0)
    os.waitpid(child, 0)
    listed = json.loads(output.read_text())

    def members(name):
        group = listed.get(name, {})
        return set(group.get("hosts", [])).union(*map(members, group.get("children", [])))

    def address(own):
        option = own.get("ansible_ssh_common_args")
        values = [own.get("ansible_host"), own.get("ansible_port"), own.get("ansible_ssh_user", own.get("ansible_user")), own.get("ansible_ssh_private_key_file")]
        return [*values, [option[3:].replace('"', "")] if option else []]

    groups = {name: members(name) for name in listed if name != "_meta" and members(name)}
    return groups, {host: address(listed["_meta"]["hostvars"].get(host, {})) for host in groups["all"]}


def ask_us(path):
    ran = subprocess.run([sys.argv[1], "hosts", "--json", "-i", path], capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    said = json.loads(ran.stdout)
    address = lambda own: [own.get(key) for key in ("address", "port", "user", "identity")] + [own.get("ssh_options", [])]
    return {name: set(hosts) for name, hosts in said["groups"].items() if hosts}, {host: address(said["addresses"].get(host, {})) for host in said["names"]}


for seed in range(int(sys.argv[2])):
    with tempfile.TemporaryDirectory() as folder:
        path = generate(random.Random(seed), Path(folder))
        theirs = ask_ansible(path)
        for source in [path] + [path.with_name("listed.json")] * (seed % 10 == 0):
            ours = ask_us(source)
            assert ours == theirs, f"seed {seed}, {source.name}:\n{path.read_text()}\nours   {ours}\ntheirs {theirs}"
print(sys.argv[2], "agree")
