"""ssh.py [HOSTS...]: sharpdeck beside clush, pdsh, pssh and PyPI's parallel-ssh, on a real sshd. Above 1,024 hosts it runs alone."""

import os
import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from common import BINARY, PROJECT, SCRATCH, Cost, cpu, isolate, measure, memory, prepare_ssh

FANOUTS = (16, 64, 256)
TUNING_HOSTS = 256
CONFIG, HOSTS = f"{SCRATCH}/ssh_config", f"{SCRATCH}/hosts"
LIBRARY = [str(PROJECT / "target/bench-venv/bin/python"), str(PROJECT / "benches/parallel_ssh.py"), HOSTS, f"{SCRATCH}/key"]


def start_server() -> None:
    """One sshd answers for every host."""
    prepare_ssh()
    subprocess.run(["/usr/sbin/sshd", "-f", SCRATCH / "sshd_config"], check=True)
    os.environ["PDSH_SSH_ARGS_APPEND"] = f"-F {CONFIG}"
    time.sleep(0.5)


def choose_hosts(count: int) -> list[str]:
    names = [f"127.1.{index // 250}.{index % 250 + 1}" for index in range(count)]
    (SCRATCH / "hosts").write_text("\n".join(names) + "\n")
    return names


def once(tool: str, fanout: int, count: int) -> Cost:
    width = str(fanout)
    command = {
        "sharpdeck": [BINARY, "run", "-F", CONFIG, "-i", HOSTS, "-f", width, "--json", "--", "uname"],
        "clush": ["clush", "-S", "-t", "120", "-o", f"-F {CONFIG}", "--hostfile", HOSTS, "-f", width, "uname"],
        "pdsh": ["pdsh", "-S", "-R", "ssh", "-w", f"^{HOSTS}", "-f", width, "uname"],
        "pssh": ["/usr/bin/parallel-ssh", "-i", "-t", "0", "-x", f"-F {CONFIG}", "-h", HOSTS, "-p", width, "uname"],
        "parallel-ssh": [*LIBRARY, width, "uname"],
    }[tool]
    cost, output = measure(command)
    assert output.count('"stdout": "Linux' if tool == "sharpdeck" else "Linux") == count, f"{tool} did not reach every host: {output[-300:]}"
    print(f"({tool}, {count} hosts, fan-out {fanout}: {cost.seconds:.2f} s)", file=sys.stderr)
    time.sleep(count / 1000)
    return cost


def median(costs: list[Cost]) -> Cost:
    return Cost(statistics.median(cost.seconds for cost in costs), statistics.median(cost.cpu for cost in costs), costs[-1].megabytes)


def held(tool: str, fanout: int, count: int) -> Cost:
    """The next command of a process that keeps its connections. `sharpdeck shell` is the Shell pane's path, with its record."""
    is_ours = tool == "sharpdeck"
    command = [BINARY, "shell", "-F", CONFIG, "-i", HOSTS, "-f", str(fanout)] if is_ours else [*LIBRARY, str(fanout)]
    child, costs = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True, bufsize=1), []
    assert child.stdin and child.stdout
    for _ in range(4):
        started, before = time.perf_counter(), cpu([child.pid])
        child.stdin.write("uname\n")
        output = "".join(child.stdout.readline() for _ in range(2 if is_ours else count))
        assert f"({count}) ── exit 0\nLinux" in output if is_ours else output.count("Linux") == count
        costs.append(Cost(time.perf_counter() - started, cpu([child.pid]) - before, memory(child.pid)))
    child.communicate()
    time.sleep(count / 1000)
    return median(costs[1:])


def on_masters(names: list[str], work: Callable[[Callable[[str, int], Cost]], None]) -> None:
    """Holds a ControlMaster for each host. Their processor time and memory count as the client's."""

    def start(name: str) -> subprocess.Popen[bytes]:
        master = subprocess.Popen(["ssh", "-F", CONFIG, "-MN", name], stdin=subprocess.DEVNULL)
        while not (SCRATCH / f"master-{name}").exists():
            assert master.poll() is None
            time.sleep(0.05)
        return master

    def run(tool: str, fanout: int) -> Cost:
        before, cost = cpu(pids), once(tool, fanout, len(names))
        return Cost(cost.seconds, cost.cpu + cpu(pids) - before, sum(map(memory, pids)))

    masters = list(ThreadPoolExecutor(16).map(start, names))
    pids = [master.pid for master in masters]
    work(run)
    for master in masters:
        master.terminate()
    for master in masters:
        master.wait()
    time.sleep(len(names) / 500)


def compare(count: int, fanouts: dict[tuple[str, str], tuple[int, ...]]) -> dict[tuple[str, str], tuple[Cost, int]]:
    """Each tool's fastest run among its fan-outs, cold and warm."""
    names, best = choose_hosts(count), {}
    for (tool, phase), choices in fanouts.items():
        if phase == "cold" or tool in ("sharpdeck", "parallel-ssh"):
            best[tool, phase] = min(((once if phase == "cold" else held)(tool, fanout, count), fanout) for fanout in choices)
    shells = {key: choices for key, choices in fanouts.items() if key not in best}
    if shells:
        on_masters(names, lambda run: best.update({key: min((run(key[0], fanout), fanout) for fanout in choices) for key, choices in shells.items()}))
    return best


def report(count: int, best: dict[tuple[str, str], tuple[Cost, int]]) -> None:
    print(f"\n{count} hosts")
    for (tool, phase), (cost, fanout) in sorted(best.items(), key=lambda item: item[0][::-1]):
        ours = best["sharpdeck", phase][0]
        line = f"  {phase} {tool:13} fan-out {fanout:3}  {cost.seconds:7.3f} s ({cost.seconds / ours.seconds:5.2f}x)  {cost.cpu:7.3f} s CPU ({cost.cpu / ours.cpu:6.1f}x)"
        print(line + (f"  {cost.megabytes:7.1f} MB ({cost.megabytes / ours.megabytes:4.1f}x)" if phase == "warm" else ""), flush=True)


def main() -> None:
    isolate()
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    start_server()
    tools = ("sharpdeck", "clush", "pdsh", "pssh", "parallel-ssh")
    tuned = compare(TUNING_HOSTS, {(tool, phase): FANOUTS for tool in tools for phase in ("cold", "warm")})
    for count in map(int, sys.argv[1:] or ["64", "256", "1024", "4096"]):
        fanouts: dict[tuple[str, str], tuple[int, ...]] = {key: (fanout,) for key, (_, fanout) in tuned.items() if count <= 1024 or key[0] == "sharpdeck"}
        report(count, tuned if count == TUNING_HOSTS else compare(count, fanouts))


main()
