#!/usr/bin/env python3
"""routes.py TOPOLOGY [SHARPDECK]: the routes of real OpenSM on ibsim, wired like a saved dump, before and after the routing fix.

It needs root. A route is from one leaf with hosts to one adapter port elsewhere.
"""
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[1]
LAB = PROJECT / "tests/lab/lab"
topology = os.path.abspath(sys.argv[1])
binary = sys.argv[2] if sys.argv[2:] else str(PROJECT / "target/release/sharpdeck")
folder = tempfile.TemporaryDirectory()


def on_manager(script: str) -> str:
    return subprocess.check_output([LAB, "on", folder.name, "ufm1", script], text=True, stdin=subprocess.DEVNULL)


def await_routes() -> None:
    while not on_manager("grep 'SUBNET UP' /var/log/opensm.log; true"):
        time.sleep(1)


def forwarding_tables() -> dict[int, dict[int, int]]:
    """By switch and destination LID, the port."""
    tables = {}
    for block in on_manager("on-ibsim /usr/sbin/dump_fts -n 2>/dev/null").split("Unicast lids")[1:]:
        guid = re.findall(r"guid (0x\w+)", block[:400])[0]
        tables[int(guid, 16)] = {int(lid, 16): int(port) for lid, port in re.findall(r"(?m)^(0x\w+) (\d+)", block)}
    return tables


def report(title: str, roots: set[int]) -> None:
    peers: dict[tuple[int, int], int] = {}
    leaf_of: dict[int, int] = {}
    for block in on_manager("ibnetdiscover").split("\nSwitch")[1:]:
        block = block.split("\n\n")[0]
        switch = int(re.findall(r'"S-(\w+)"', block)[0], 16)
        for port, kind, guid, name, lid in re.findall(r'(?m)^\[(\d+)\]\s+"([SH])-(\w+)".*# "(.*)" lid (\d+)', block):
            if kind == "S":
                peers[switch, int(port)] = int(guid, 16)
            elif "Aggregation Node" not in name:
                leaf_of[int(lid)] = switch
    tables = forwarding_tables()
    load: Counter[tuple[int, int]] = Counter()
    lost = 0
    for leaf in set(leaf_of.values()):
        for lid, destination in leaf_of.items():
            switch = leaf
            while switch != destination and (hop := (switch, tables[switch].get(lid, 0))) in peers:
                load[hop] += 1
                switch = peers[hop]
            lost += switch != destination
    carrying = roots & {switch for switch, _ in load}
    at_roots = max(routes for hop, routes in load.items() if hop[0] in roots or peers[hop] in roots)
    print(f"{title}: {len(carrying)} of {len(roots)} roots carry routes, and {lost} routes are missing")
    print(f"  the busiest link of a root carries {at_roots}; the busiest of all: {[routes for _, routes in load.most_common(8)]}")


saved = subprocess.run([binary, "fabric", "--json", "--topology", topology], capture_output=True, text=True).stdout
true_roots = {int(guid, 16) for guid in json.loads(saved)["roots"]}
serve = [str(LAB), "serve", folder.name, "0", "fabric"]
with subprocess.Popen(serve, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env={**os.environ, "LAB_TOPOLOGY": topology}) as lab:
    assert lab.stdout
    hub = lab.stdout.readline().split()[1]
    on_manager("systemctl stop opensmd; sed -i 's/^routing_engine.*/routing_engine minhop/; /root_guid/d' /etc/opensm/opensm.conf")
    # sharp_am has no part in the routes.
    on_manager("rm /etc/init.d/sharp_am /etc/systemd/system/sharp_am.service; systemctl start opensmd")
    await_routes()
    report("minhop", true_roots)
    target = ["-F", f"{folder.name}/ssh_config", "--management", "ufm1"]
    subprocess.run(["nsenter", "-t", hub, "-n", binary, "verify", "--only", "sm.routing", "--fix", "--yes", "--allow-disruption", *target], check=True)
    await_routes()
    report("after the fix", true_roots)
