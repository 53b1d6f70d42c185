"""Comparing a saved topology with a plan of all its cables; and generated fabrics of one and ten times as many cables."""

import json
import subprocess
import sys

from common import BINARY, PROJECT, SCRATCH, Cost, measure

MISSING = 20


def compare(topology: str) -> tuple[int, Cost]:
    """The plan is the fabric's own export, less some rows, which must then be found."""
    rows = subprocess.check_output([BINARY, "topology", "--topology", topology, "--format", "csv"], text=True, stderr=subprocess.DEVNULL).splitlines()
    # Without the GUIDs, every end is looked up by its name, as in a plan that people wrote.
    titles = rows[0].replace("GUID", "Note")
    (plan := SCRATCH / "plan.csv").write_text("\n".join([titles, *rows[1:-MISSING]]))
    cost, said = min(measure([BINARY, "fabric", "--topology", topology, "--plan", str(plan), "--json"], exits=(0, 1, 3)) for _ in range(3))
    assert len(json.JSONDecoder().raw_decode(said[said.index("{") :])[0]["cabling"]) >= MISSING
    return len(rows) - 1, cost


def generate(hosts: int) -> str:
    text = subprocess.check_output([sys.executable, PROJECT / "tests/lab/topology", str(hosts), str(hosts // 16), "--spines=16"], text=True)
    (path := SCRATCH / f"{hosts}.txt").write_text(text)
    return str(path)


for topology in sys.argv[1:]:
    cables, cost = compare(topology)
    print(f"{topology}: {cables} cables, {cost.seconds:.2f} s, {cost.megabytes:.0f} MB", flush=True)
# The generator has GUIDs for fewer than 32,768 hosts.
(few, small), (many, large) = compare(generate(3072)), compare(generate(30720))
print(f"{few} cables: {small.seconds:.2f} s, {small.megabytes:.0f} MB")
print(f"{many} cables: {large.seconds:.2f} s ({large.seconds / small.seconds:.1f}x), {large.megabytes:.0f} MB ({large.megabytes / small.megabytes:.1f}x)")
