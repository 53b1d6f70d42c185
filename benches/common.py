"""What the benchmarks share: the release binary, a scratch home, timing, and a console on a pseudo-terminal."""

import fcntl
import glob
import os
import pty
import re
import select
import struct
import subprocess
import sys
import tempfile
import termios
import time
from dataclasses import dataclass
from pathlib import Path

PROJECT = Path(__file__).resolve().parent.parent
BINARY = os.environ.get("BINARY", str(PROJECT / "target/release/sharpdeck"))
FRAME_END = rb"\x1b\[59m\x1b\[0m"
_scratch = tempfile.TemporaryDirectory()
SCRATCH = Path(_scratch.name)
os.environ.update(XDG_STATE_HOME=f"{SCRATCH}/state", XDG_CONFIG_HOME=f"{SCRATCH}/config", TERM="xterm-256color", LANG="C.UTF-8")


@dataclass(order=True)
class Cost:
    seconds: float
    cpu: float
    megabytes: float = 0.0


def isolate() -> None:
    """Starts this script again in namespaces of its own, so that nothing it starts outlives it or leaves loopback."""
    if os.getpid() != 1:
        _scratch.cleanup()
        os.execvp("unshare", ["unshare", "--net", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc", sys.executable, *sys.argv])
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)


def prepare_ssh() -> None:
    """Keys and settings for an sshd on every 127.1.x.y. It offers one key exchange, so every client does the same work."""
    for key in ("key", "host_key"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", SCRATCH / key], check=True)
    (SCRATCH / "passwd").write_text(f"root:*:0:0::{SCRATCH}:/bin/sh\nsshd:*:999:999::/:/bin/false\n")
    (SCRATCH / "known").write_text(f"127.1.* {(SCRATCH / 'host_key.pub').read_text()}")
    server = f"HostKey {SCRATCH}/host_key\nAuthorizedKeysFile {SCRATCH}/key.pub\nKexAlgorithms curve25519-sha256\n"
    (SCRATCH / "sshd_config").write_text(server + "StrictModes no\nUsePAM no\nMaxStartups 9000\nLoginGraceTime 600\nPidFile none\nLogLevel ERROR\n")
    client = f"IdentityFile {SCRATCH}/key\nUserKnownHostsFile {SCRATCH}/known\nControlPath {SCRATCH}/master-%h\n"
    (SCRATCH / "ssh_config").write_text(client + "IdentitiesOnly yes\nBatchMode yes\nUpdateHostKeys no\nConnectTimeout 120\n")
    subprocess.run(f"mount --bind {SCRATCH}/passwd /etc/passwd && mount -t tmpfs run /run && mkdir -m 755 /run/sshd", shell=True, check=True)


def measure(command: list[str], exits: tuple[int, ...] = (0,)) -> tuple[Cost, str]:
    """Runs a command to its end. The processor time includes its children's."""
    with tempfile.TemporaryFile("w+") as output:
        started = time.perf_counter()
        child = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=subprocess.STDOUT)
        _, status, usage = os.wait4(child.pid, 0)
        cost = Cost(time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
        output.seek(0)
        text = output.read()
    assert os.waitstatus_to_exitcode(status) in exits, f"{command[0]} failed: {text[-500:]}"
    return cost, text


def cpu(pids: list[int]) -> float:
    """Seconds on a processor so far, of every thread."""
    return sum(int(Path(path).read_text().split()[0]) for pid in pids for path in glob.glob(f"/proc/{pid}/task/*/schedstat")) / 1e9


def memory(pid: int, field: str = "Pss", file: str = "smaps_rollup") -> float:
    """In MB. Pss counts a page that several processes share only once."""
    lines = Path(f"/proc/{pid}/{file}").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(f"{field}:")) / 1024


def percentile(values: list[float], share: float) -> float:
    return sorted(values)[min(len(values) - 1, int(len(values) * share))]


class Console:
    def __init__(self, command: list[str], width: int = 200, height: int = 50) -> None:
        self.pid, self.terminal = pty.fork()
        if not self.pid:
            fcntl.ioctl(0, termios.TIOCSWINSZ, struct.pack("4H", height, width, 0, 0))
            os.execvp(command[0], command)

    def drain(self, seconds: float) -> bytes:
        seen, end = b"", time.perf_counter() + seconds
        while select.select([self.terminal], [], [], max(0, end - time.perf_counter()))[0]:
            seen += os.read(self.terminal, 1 << 16)
        return seen

    def until(self, keys: bytes, pattern: bytes) -> float:
        """Milliseconds from the keys until what has been drawn matches."""
        seen, started = b"", time.perf_counter()
        os.write(self.terminal, keys)
        while not re.search(pattern, seen, re.DOTALL):
            assert select.select([self.terminal], [], [], 120)[0] and time.perf_counter() - started < 300, f"{pattern!r} never came"
            seen = seen[-100_000:] + os.read(self.terminal, 1 << 16)
        return (time.perf_counter() - started) * 1000

    def tour(self, keys: bytes = b"291") -> list[float]:
        """Opens panes or views in turn. Only such a key redraws the tabs in row 2, and the time runs to the end of that frame."""
        times = []
        for key in keys:
            self.drain(0.01)
            times.append(self.until(bytes([key]), rb"\x1b\[2;\d+H.*" + FRAME_END))
        return times

    def close(self) -> None:
        os.close(self.terminal)
        os.waitpid(self.pid, 0)
