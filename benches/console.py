"""The console on 10,000 simulated hosts, beside the same console on 128. With a topology's path, on that fabric too."""

import os
import re
import sys
import time

from common import BINARY, Console, cpu, memory, percentile

# Every pane but the Shell, and every view, ending where it began.
TOUR = b"2vvvv3vvv45vv67vvv9vv1"
IDLE_SECONDS = int(os.environ.get("IDLE_SECONDS", 600))
fleets = [("128 hosts", ["--size", "128"], 20), ("10000 hosts", ["--size", "10000"], IDLE_SECONDS)]
fleets += [(os.path.basename(path), ["--topology", path], 20) for path in sys.argv[1:]]

for name, arguments, idle_seconds in fleets:
    started = time.perf_counter()
    console = Console([BINARY, "demo", *arguments])
    console.until(b"", b"quit")
    first, keys = (time.perf_counter() - started) * 1000, []
    # The hosts report for the first few seconds; `r` makes them all report again.
    for turn in range(80):
        if turn % 20 == 19:
            os.write(console.terminal, b"r")
        keys += console.tour(TOUR)
    console.drain(20)
    before, sent = cpu([console.pid]), console.drain(idle_seconds)
    rows = {row.decode() for row in re.findall(rb"\x1b\[(\d+);\d+H", sent)}
    slowest = max(range(len(TOUR)), key=lambda place: percentile(keys[place :: len(TOUR)], 0.9))
    print(f"{name}: first frame {first:.0f} ms; key to frame {percentile(keys, 0.5):.1f} ms median, {percentile(keys, 0.99):.1f} ms at the 99th percentile")
    print(f"  slowest view: keys {TOUR[: slowest + 1].decode()}, {percentile(keys[slowest :: len(TOUR)], 0.9):.1f} ms at the 90th percentile")
    print(f"  idle with its timers on: {(cpu([console.pid]) - before) / idle_seconds:.2%} of a core, {len(sent) / idle_seconds:.0f} bytes a second, to rows {sorted(rows, key=int)}")
    print(f"  peak memory {memory(console.pid, 'VmHWM', 'status'):.0f} MB", flush=True)
    console.close()
