"""watch.py [HOSTS]: an open console on the rig. What it and its hosts spend while all is quiet, and how soon a fault is on its screen."""

import os
import random
import re
import signal
import statistics
import subprocess
import sys
import time
from pathlib import Path

import rig
from common import BINARY, SCRATCH, cpu, memory, percentile

QUIET_SECONDS = int(os.environ.get("QUIET_SECONDS", 3600))
FAULTS = int(os.environ.get("FAULTS", 200))
SECONDS_APART = 0.6
# The Log gives one short line to the hosts that share a fault, so the faults differ.
XIDS = (48, 64, 74, 79, 95, 119, 120, 140)
# A watched host keeps eight, and a read of it takes more for a while.
PROCESSES_A_HOST = 12
MOST_PROCESSES = int(Path("/proc/sys/kernel/pid_max").read_text())
PATIENCE = 180
TMUX = ["tmux", "-u", "-f", "/dev/null", "-S", f"{SCRATCH}/tmux"]


def tmux(*words: str) -> str:
    return subprocess.check_output([*TMUX, *words], text=True)


def count_watchers() -> int:
    return int(subprocess.run(["pgrep", "-cf", "^bash .*sharpdeck-watch$"], capture_output=True).stdout)


def await_quiet(hosts: list[rig.Host]) -> None:
    """Until every host has been read, and has its watcher."""
    while "Reading" in tmux("capture-pane", "-p") or " reached" not in tmux("capture-pane", "-p"):
        time.sleep(1)
    while count_watchers() < len(hosts):
        time.sleep(10)
    time.sleep(10)


def measure_quiet(hosts: list[rig.Host], console: int) -> None:
    sample = hosts[:: max(1, len(hosts) // 120)]
    counts = [host.processes_so_far() for host in sample]
    before, started, sizes = cpu([console]), time.monotonic(), [memory(console)]
    for _ in range(6):
        time.sleep(QUIET_SECONDS / 6)
        sizes.append(memory(console))
    share = (cpu([console]) - before) / (time.monotonic() - started)
    rates = [(host.processes_so_far() - count - 1) * 60 / QUIET_SECONDS for host, count in zip(sample, counts)]
    print(f"quiet for {QUIET_SECONDS} s: {share:.2%} of a core; MB at each sixth: {' '.join(f'{size:.0f}' for size in sizes)}")
    print(f"  processes a minute on a host: least {min(rates):.1f}, median {statistics.median(rates):.1f}, most {max(rates):.1f}", flush=True)


def plant(host: rig.Host, turn: int) -> str:
    """Returns the words by which the screen tells of it."""
    if turn % 2:
        xid = XIDS[turn // 2 % len(XIDS)]
        host.log(f"NVRM: Xid (PCI:0000:41:00): {xid}, pid=1, Ch 00000008")
        return f"Xid {xid}"
    adapter = turn // 2 % rig.ADAPTERS
    host.take_down(adapter)
    return f"mlx5_{adapter} is down"


def kind_of(words: str) -> str:
    return "Xid" if words.startswith("Xid") else "port"


def measure_faults(hosts: list[rig.Host]) -> None:
    """Ports and Xids in turn. The victims' numbers are odd, so that no range in a folded name hides one."""
    tmux("send-keys", "9")
    victims = random.Random(1).sample(hosts[::2], min(FAULTS, len(hosts) // 2))
    planted: dict[tuple[str, str], float] = {}
    delays: dict[str, list[float]] = {"port": [], "Xid": []}
    due = time.monotonic()
    while victims or (planted and time.monotonic() < due + PATIENCE):
        if victims and time.monotonic() >= due:
            host, now = victims.pop(), time.monotonic()
            planted[plant(host, len(victims)), host.name[3:]] = now
            due = now + SECONDS_APART
        screen = tmux("capture-pane", "-p")
        for words, number in list(planted):
            if re.search(rf"{number}[^│\n]*{words}", screen):
                delays[kind_of(words)].append(time.monotonic() - planted.pop((words, number)))
        time.sleep(0.1)
    for kind, seconds in delays.items():
        missed = sum(kind_of(words) == kind for words, _ in planted)
        figures = f"median {percentile(seconds, 0.5):.1f} s, 99th percentile {percentile(seconds, 0.99):.1f} s" if seconds else "none seen"
        print(f"{kind}: on the screen {len(seconds)} times, {figures}; {missed} not within {PATIENCE} s", flush=True)


def main() -> None:
    count = int(sys.argv[1]) if sys.argv[1:] else 1024
    if count * PROCESSES_A_HOST > MOST_PROCESSES:
        sys.exit(f"{count} hosts need {count * PROCESSES_A_HOST} process ids, and kernel.pid_max is {MOST_PROCESSES}")
    hosts, flags = rig.start(count)
    started = time.monotonic()
    tmux("new", "-d", "-x", "200", "-y", "50", BINARY, *flags)
    await_quiet(hosts)
    print(f"{count} hosts: quiet after {time.monotonic() - started:.0f} s", flush=True)
    console = int(tmux("display", "-p", "#{pane_pid}"))
    if QUIET_SECONDS:
        measure_quiet(hosts, console)
    measure_faults(hosts)
    os.kill(console, signal.SIGKILL)


main()
