"""`explain` on 1 GB of NCCL INFO lines from 4,096 ranks, beside grep."""

from common import BINARY, SCRATCH, measure

log = SCRATCH / "nccl.log"
ranks = [f"gpu{rank // 8:03}:{5000 + rank}:{9000 + rank} [{rank % 8}] NCCL INFO " for rank in range(4096)]
once = ["NCCL version 2.27.5+cuda12.9", "NET/gIB : Initializing gIB v1.1.2", "Using network gIB", "comm 0x55 rank 1 nranks 4096 - Init COMPLETE"]
often = ["Channel 03/0 : 17[1] -> 25[1] [send] via NET/gIB/1/GDRDMA", "AllReduce: 1073741824 Bytes -> Algo RING proto SIMPLE channel{Lo..Hi}={0..15}", "Trees [0] 2/-1/-1->1->0"]
with log.open("w") as file:
    file.writelines(f"{rank}{line}\n" for line in once for rank in ranks)
    block = "".join(f"{rank}{line}\n" for rank in ranks for line in often)
    file.writelines(block for _ in range(10**9 // len(block) + 1))
    file.write("gpu417:8336:12336 [0] transport/net_ib.cc:2451 NCCL WARN NET/IB: Got completion from peer with status=12 opcode=0\n")

grep = min(measure(["grep", "-c", "NCCL WARN", str(log)])[0] for _ in range(3))
ours, said = min(measure([BINARY, "explain", str(log)], exits=(1,)) for _ in range(3))
assert "gpu417" in said
print(f"{log.stat().st_size / 1e9:.2f} GB: grep {grep.seconds:.2f} s, explain {ours.seconds:.2f} s ({ours.seconds / grep.seconds:.1f}x), at most {ours.megabytes:.0f} MB")
