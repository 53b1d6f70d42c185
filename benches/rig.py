"""Hosts on one machine, each with its own real sshd, processes, /sys and kernel log, and stand-ins for its adapters and two GPUs."""

import os
import resource
import shutil
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from common import PROJECT, SCRATCH, isolate, prepare_ssh

STAND_INS = PROJECT / "tests/lab/root/usr/local/bin"
ADAPTERS = int(os.environ.get("ADAPTERS", 8))
DMESG = """#!/bin/sh
[ "$1" != -w ] || exec cat <>/run/kmsg
exec cat /run/kernel-log
"""
BOOT = f"""
mount -t tmpfs run /run; mkdir -m 755 /run/sshd /run/upper /run/work
mount -t overlay sys -o lowerdir={SCRATCH}/sys,upperdir=/run/upper,workdir=/run/work /sys
mkfifo /run/kmsg; echo '[    0.000000] Linux version 6.8.0' >/run/kernel-log; hostname "$1"
/usr/sbin/sshd -D -f {SCRATCH}/sshd_config -o "ListenAddress $2" -o 'PidFile /run/sshd.pid' &
exec sleep infinity
"""


@dataclass
class Host:
    name: str
    root: Path
    first_process: int

    def take_down(self, adapter: int) -> None:
        port = self.root / f"sys/class/infiniband/mlx5_{adapter}/ports/1"
        (port / "phys_state").write_text("2: Polling\n")
        (port / "state").write_text("1: DOWN\n")

    def log(self, line: str) -> None:
        for name in ("kernel-log", "kmsg"):
            file = os.open(self.root / "run" / name, os.O_RDWR | os.O_APPEND)
            os.write(file, f"[ 1000.000000] {line}\n".encode())
            os.close(file)

    def processes_so_far(self) -> int:
        """With the one that asks."""
        return int(subprocess.check_output(["nsenter", "-t", str(self.first_process), "-p", "cat", "/proc/loadavg"]).split()[-1])


def prepare_stand_ins() -> None:
    for folder in ("sys", "bin"):
        (SCRATCH / folder).mkdir()
    adapters = "; ".join(f"{STAND_INS}/add-adapter mlx5_{number} {number + 1}" for number in range(ADAPTERS))
    subprocess.run(["unshare", "--mount", "sh", "-ec", f"mount --bind {SCRATCH}/sys /sys; mkdir -p /sys/module/mlx5_ib /sys/module/nvidia_peermem; {adapters}"], check=True)
    shutil.copy(STAND_INS / "nvidia-smi", SCRATCH / "bin")
    (SCRATCH / "bin/dmesg").write_text(DMESG)
    (SCRATCH / "bin/dmesg").chmod(0o755)
    subprocess.run(["mount", "--bind", SCRATCH / "bin", "/usr/local/bin"], check=True)


def boot(name: str, address: str) -> Host:
    keeper = subprocess.Popen(["unshare", "--mount", "--uts", "--pid", "--fork", "--mount-proc", "sh", "-ec", BOOT, "boot", name, address], stdin=subprocess.DEVNULL)
    while True:
        assert keeper.poll() is None, f"{name} did not start"
        for child in Path(f"/proc/{keeper.pid}/task/{keeper.pid}/children").read_text().split():
            if Path(f"/proc/{child}/root/run/sshd.pid").exists():
                # Its child goes on without it.
                keeper.kill()
                keeper.wait()
                return Host(name, Path(f"/proc/{child}/root"), int(child))
        time.sleep(0.002)


def start(count: int) -> tuple[list[Host], list[str]]:
    """The hosts, and the flags that name them."""
    isolate()
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    prepare_ssh()
    prepare_stand_ins()
    addresses = {f"gpu{index + 1:04}": f"127.1.{index // 250}.{index % 250 + 1}" for index in range(count)}
    with open(SCRATCH / "ssh_config", "a") as config:
        config.writelines(f"Host {name}\n  HostName {address}\n" for name, address in addresses.items())
    return [boot(*pair) for pair in addresses.items()], ["-F", f"{SCRATCH}/ssh_config", "-w", f"gpu[0001-{count:04}]"]
