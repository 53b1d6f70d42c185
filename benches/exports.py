"""Each export, and `audit list`, at one size and at ten times that."""

import os
import shutil
from pathlib import Path

from common import BINARY, SCRATCH, Cost, measure


def best(*words: str) -> Cost:
    return min(measure([BINARY, *words])[0] for _ in range(3))


def compare(name: str, small: Cost, large: Cost) -> None:
    time, memory = large.seconds / small.seconds, large.megabytes / small.megabytes
    print(f"{name}: {small.seconds:.2f} s, then {large.seconds:.2f} s ({time:.1f}x); {large.megabytes:.0f} MB ({memory:.1f}x)", flush=True)


def record(hosts: int, *words: str) -> str:
    path = f"{SCRATCH}/{words[0]}-{hosts}.jsonl"
    measure([BINARY, *words, "--size", str(hosts), "--record", path], exits=(0, 1))
    return path


def listing(source: str, copies: int) -> Cost:
    folder = Path(os.environ["XDG_STATE_HOME"], "sharpdeck/records")
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    for number in range(copies):
        os.link(source, folder / f"{number}.jsonl")
    return best("audit", "list")


SESSIONS = [("install", "ibutils2", "--demo", "healthy", "--yes", "--wave", "64"), ("triage", "--demo", "bringup")]
for words in SESSIONS:
    records = [record(hosts, *words) for hosts in (1000, 10_000)]
    for form in ("csv", "html", "cast"):
        compare(f"{form} of {words[0]}, 1,000 and 10,000 hosts", *(best("audit", "export", path, "--format", form) for path in records))

compare("list, 500 and 5,000 records", listing(records[0], 500), listing(records[0], 5000))
compare("list, 500 records of 1,000 and of 10,000 hosts", listing(records[0], 500), listing(records[1], 500))
