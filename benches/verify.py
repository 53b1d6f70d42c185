"""verify.py [HOSTS]: a whole `verify` beside one bare command, on the rig's hosts and on hosts with no GPU and no adapter."""

import statistics
import subprocess
import sys
import time

import rig
from common import BINARY, measure

count = int(sys.argv[1]) if sys.argv[1:] else 256
hosts, flags = rig.start(count)


def compare(kind: str) -> None:
    bare, whole = [], []
    for _ in range(3):
        bare.append(measure([BINARY, "run", *flags, "--", "uname"])[0])
        time.sleep(1)
        cost, output = measure([BINARY, "verify", *flags, "--json"], (0, 1, 3))
        assert '"host.system"' in output and "was not reached" not in output
        whole.append(cost)
        time.sleep(1)
    low, high = (statistics.median(cost.seconds for cost in costs) for costs in (bare, whole))
    print(f"{count} hosts {kind}: uname {low:.2f} s, verify {high:.2f} s ({high / low:.2f}x), of which sharpdeck's own processor time {whole[-1].cpu:.2f} s", flush=True)


compare(f"with {rig.ADAPTERS} adapters and 2 GPUs")
for host in hosts:
    subprocess.run(["nsenter", "-t", str(host.first_process), "-m", "sh", "-c", "mount -t tmpfs none /sys/class; mount -t tmpfs none /usr/local/bin"], check=True)
compare("with neither")
