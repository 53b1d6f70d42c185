"""The console on 10,000 simulated hosts, beside the same console on 128."""

import os
import re
import time

from common import BINARY, Console, cpu, memory, percentile

for size, idle_seconds in [(128, 20), (10_000, 600)]:
    started = time.perf_counter()
    console = Console([BINARY, "demo", "--size", str(size)])
    console.until(b"", b"quit")
    first, keys = (time.perf_counter() - started) * 1000, []
    # The hosts report for the first few seconds; `r` makes them all report again.
    for turn in range(400):
        if turn % 100 == 99:
            os.write(console.terminal, b"r")
        keys += console.tour()
    console.drain(20)
    before, sent = cpu([console.pid]), console.drain(idle_seconds)
    rows = {row.decode() for row in re.findall(rb"\x1b\[(\d+);\d+H", sent)}
    print(f"{size} hosts: first frame {first:.0f} ms; key to frame {percentile(keys, 0.5):.1f} ms median, {percentile(keys, 0.99):.1f} ms at the 99th percentile")
    print(f"  idle with its timers on: {(cpu([console.pid]) - before) / idle_seconds:.2%} of a core, {len(sent) / idle_seconds:.0f} bytes a second, to rows {sorted(rows, key=int)}")
    print(f"  peak memory {memory(console.pid, 'VmHWM', 'status'):.0f} MB", flush=True)
    console.close()
