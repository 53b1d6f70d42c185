"""Our own work on a sweep, beside ibnetdiscover's on 2,048 adapters in ibsim; and on generated files of one and ten times that."""

import glob
import json
import os
import subprocess
import sys
import time

from common import BINARY, PROJECT, SCRATCH, Cost, isolate, measure


def generate(hosts: int) -> str:
    return subprocess.check_output([sys.executable, PROJECT / "tests/lab/topology", str(hosts), str(hosts // 16), "--spines=16"], text=True)


def run(adapters: int) -> tuple[float, Cost]:
    """The seconds from the start of the sweep until it is judged, printed and recorded; and the cost of the whole command."""
    (record := SCRATCH / "record").unlink(missing_ok=True)
    cost, said = measure([BINARY, "fabric", "--local", "--management", "localhost", "--json", "--record", str(record)], exits=(1, 3))
    assert json.JSONDecoder().raw_decode(said[said.index("{") :])[0]["summary"]["channel_adapters"] == adapters
    events = [json.loads(line) for line in record.read_text().splitlines()]
    began = min(event["t"] - event["took_ms"] for event in events if event["type"] == "swept")
    return (events[-2]["t"] - began) / 1000, cost


def ours(topology: str, adapters: int) -> tuple[float, Cost]:
    """With an ibnetdiscover that only prints the saved topology."""
    (SCRATCH / "topology").write_text(topology)
    return min(run(adapters) for _ in range(3))


isolate()
os.chdir(SCRATCH)
(SCRATCH / "net").write_text(generate(1024))
simulator = subprocess.Popen(["ibsim", "-s", "-N", "4096", "-P", "32768", "net"], stdin=subprocess.PIPE, stdout=subprocess.DEVNULL)
time.sleep(3)
simulated = ["env", f"LD_PRELOAD={glob.glob('/usr/lib/*/umad2sim/libumad2sim.so')[0]}", "OSM_CACHE_DIR=.", "OSM_TMP_DIR=."]
measure([*simulated, "/usr/sbin/opensm", "--once", "-f", "opensm.log"])
peer, discovered = min(measure([*simulated, "/usr/sbin/ibnetdiscover"]) for _ in range(3))
simulator.kill()

subprocess.run(["mount", "-t", "tmpfs", "classes", "/sys/class"], check=True)
os.makedirs(port := "/sys/class/infiniband/mlx5_0/ports/1")
for name, text in {"state": "4: ACTIVE", "phys_state": "5: LinkUp", "rate": "200 Gb/sec", "link_layer": "InfiniBand"}.items():
    (SCRATCH / port / name).write_text(text + "\n")
(SCRATCH / "ibnetdiscover").write_text(f"#!/bin/sh\ncat {SCRATCH}/topology\n")
(SCRATCH / "ibnetdiscover").chmod(0o755)
os.environ["PATH"] = f"{SCRATCH}:{os.environ['PATH']}"
(real, whole), (small, least), (large, most) = ours(discovered, 2049), ours(generate(1024), 2049), ours(generate(10240), 20481)
print(f"2,048 adapters: ibnetdiscover {peer.seconds:.2f} s, our work on the sweep {real:.2f} s ({real / peer.seconds:.2f}x)")
print(f"  the whole command, which first reads the host: {whole.seconds:.2f} s")
print(f"ten times the adapters: {small:.2f} to {large:.2f} s ({large / small:.1f}x), {least.megabytes:.0f} to {most.megabytes:.0f} MB ({most.megabytes / least.megabytes:.1f}x)")
