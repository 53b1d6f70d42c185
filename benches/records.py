"""A record of a million events: `audit verify` beside sha256sum, and seeks in its replay."""

import json
import random
import subprocess

from common import BINARY, FRAME_END, SCRATCH, Console, measure, percentile

costs = {}
for commands in (100, 1000):
    record = str(SCRATCH / f"{commands}.jsonl")
    subprocess.run([BINARY, "shell", "--demo", "healthy", "--size", "1000", "--record", record], input=b"uptime\n" * commands, capture_output=True)
    costs[commands], said = min(measure([BINARY, "audit", "verify", "--json", record]) for _ in range(3))
peer, ours = min(measure(["sha256sum", record])[0] for _ in range(3)), costs[1000]
print(f"{json.loads(said)['lines']} events: sha256sum {peer.seconds:.2f} s, verify {ours.seconds:.2f} s ({ours.seconds / peer.seconds:.1f}x)")
print(f"  at most {ours.megabytes:.0f} MB, and {costs[100].megabytes:.0f} MB for a tenth of the events")

length = json.loads(subprocess.check_output(["tail", "-n", "2", record]).splitlines()[0])["t"] // 1000
console = Console([BINARY, "replay", record])
indexing, seeks = console.until(b"", b"REPLAY"), []
console.until(b"p", b"paused")
random.seed(1)
for _ in range(40):
    console.until(f":seek {random.randint(0, length)}".encode(), FRAME_END)
    console.drain(0.2)
    seeks.append(console.until(b"\r", FRAME_END))
    console.drain(0.1)
print(f"  indexing {indexing / 1000:.1f} s; a seek {percentile(seeks, 0.5):.0f} ms median, {max(seeks):.0f} ms at worst")
console.close()
