"""Our own work on a sweep, beside ibnetdiscover's on 2,048 adapters in ibsim; and on generated files of one and ten times that."""

import glob
import json
import os
import subprocess
import sys
import time

from common import BINARY, PROJECT, SCRATCH, Cost, isolate, measure


def generate(hosts: int) -> str:
    return subprocess.check_output([sys.executable, PROJECT / "tests/lab/topology", str(hosts), str(hosts // 16), "16"], text=True)


def ours(topology: str, adapters: int) -> Cost:
    """The whole of `sharpdeck fabric`, start-up and record included, with a tool that only prints the saved topology."""
    (SCRATCH / "topology").write_text(topology)
    cost, said = min(measure([BINARY, "fabric", "--local", "--management", "localhost", "--json"], exits=(1, 3)) for _ in range(3))
    assert json.JSONDecoder().raw_decode(said[said.index("{") :])[0]["summary"]["channel_adapters"] == adapters
    return cost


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
real, small, large = ours(discovered, 2049), ours(generate(1024), 2049), ours(generate(10240), 20481)
print(f"2,048 adapters: ibnetdiscover {peer.seconds:.2f} s, sharpdeck {real.seconds:.2f} s ({real.seconds / peer.seconds:.2f}x)")
print(f"ten times the adapters: {small.seconds:.2f} to {large.seconds:.2f} s ({large.seconds / small.seconds:.1f}x), {small.megabytes:.0f} to {large.megabytes:.0f} MB ({large.megabytes / small.megabytes:.1f}x)")
