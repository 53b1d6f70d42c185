"""A wave of 16 lab hosts beside the canary before it, with a package that sleeps 10 s, driven from the console."""

import json
import subprocess

from common import BINARY, PROJECT, SCRATCH, Console, percentile

script, folder, record = str(PROJECT / "tests/lab/lab"), str(SCRATCH / "lab"), SCRATCH / "record"
with subprocess.Popen([script, "serve", folder, "17"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as lab:
    assert lab.stdout
    hub = lab.stdout.readline().split()[1]
    for number in range(1, 18):
        subprocess.run([script, "on", folder, f"gpu{number:02}", "echo 'sleep 10' >/etc/lab-postinst"], check=True)
    mirror = ["--repo", "http://10.77.0.1:8080/apt", "--repo-key", f"{folder}/kit/repo/key.asc"]
    console = Console(["nsenter", "-t", hub, "-n", BINARY, "-F", f"{folder}/ssh_config", "-w", "gpu[01-17]", "--record", str(record), *mirror])
    console.drain(3)
    console.until(b":install nccl-gib\r", b"apt_get")
    console.drain(1.5)
    console.until(b"f", b"waiting")
    keys = []
    while '"type":"rechecked"' not in record.read_text():
        keys += console.tour()
        console.drain(0.1)
    console.close()

events = [json.loads(line) for line in record.read_text().splitlines()]
sent, results = [event["t"] for event in events if event["type"] == "intent"], [event for event in events if event["type"] == "result"]
assert len(sent) == 2 and [result["ending"]["outcome"] for result in results] == ["changed"] * 17
one, sixteen = (results[0]["t"] - sent[0]) / 1000, (results[-1]["t"] - sent[1]) / 1000
print(f"one host {one:.1f} s, a wave of 16 {sixteen:.1f} s ({sixteen / one:.2f}x)")
print(f"key to frame meanwhile: {percentile(keys, 0.5):.1f} ms median, {max(keys):.0f} ms at worst")
