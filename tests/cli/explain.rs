//! `explain`, on texts written here after the tools' sources.

use serde_json::{Value, json};

use crate::support::Home;

const START: &str =
    "a1:7:7 [0] NCCL INFO Using network IB\nb2:7:7 [0] NCCL INFO Using network IB\n";

fn explained(text: &str) -> Value {
    let home = Home::new();
    home.write("text", text);
    let ran = home.run("explain --json text");
    assert_eq!(ran.code == Some(1), ran.json()["status"] == "fail");
    ran.json()
}

fn timeout(rank: usize) -> String {
    format!(
        "[rank{rank}]:[E ProcessGroupNCCL.cpp:6] [Rank {rank}] Watchdog caught collective operation timeout: WorkNCCL(SeqNum=9)\n"
    )
}

#[test]
fn each_tools_failure_has_its_cause_under_any_prefix() {
    let prefixes = [
        "",
        "Jan  5 10:00:01 n7 job[31]: ",
        "2026-01-05T10:00:01.5Z stdout F ",
        "worker-1  | ",
        "> ",
        "n07: ",
    ];
    for (kind, cause, text) in [
        (
            "nccl_log",
            "gpu_oom",
            "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2 GiB",
        ),
        (
            "nccl_log",
            "bad_interface",
            "ncclSystemError: System call failed.\nLast error:\nsocketStartConnect: Connect to 10.0.0.9<4100> failed : No route to host",
        ),
        (
            "nccl_log",
            "other",
            "n1:1:1 [0] NCCL INFO Using network IB\nsrun: error: n1: task 0: Exited with exit code 1",
        ),
        (
            "nccl_log",
            "link_retries",
            "NET/IB: Got completion from peer 10.0.0.9<4100> with status=12",
        ),
        (
            "package_log",
            "dependency",
            "  - package a requires b, but none of the providers can be installed",
        ),
        (
            "opensm_log",
            "other",
            "[7F00] 0x01 -> sm_mad_ctrl_send_err_cb: ERR 3113: MAD completed in error",
        ),
        (
            "nccl_log",
            "other",
            "n1:1:1 [0] NCCL INFO Using network IB\nn1:1:1 [0] NCCL INFO init.cc:90 -> 2",
        ),
        (
            "nccl_tests",
            "too_few_gpus",
            "n1: Test CUDA failure common.cu:9 'invalid device ordinal'",
        ),
        (
            "nvidia_smi",
            "no_driver",
            "NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA driver.",
        ),
        ("kernel_log", "gpu_ecc", "NVRM: Xid (PCI:0000:18:00): 94, pid=5, Contained"),
        (
            "kernel_log",
            "nic_firmware",
            "mlx5_core 0000:18:00.0: device's health compromised - reached miss count",
        ),
        (
            "perftest",
            "link_retries",
            " Completion with error at client\n Failed status-transport retry counter exceeded (12): wr_id 0",
        ),
        ("opensm_log", "cannot_bind", "OpenSM 3.3.24\nError from osm_opensm_bind (0x2A)"),
        (
            "package_log",
            "file_conflict",
            "dpkg: error processing archive a.deb (--unpack):\n trying to overwrite '/usr/bin/x', which is also in package b",
        ),
        (
            "package_log",
            "dkms_build",
            "Setting up x-dkms (1) ...\nError! Bad return status for module build on kernel: 6.8.0",
        ),
        (
            "ibdiagnet",
            "narrow_link",
            "-E- Link: leaf1/P3<-->n1/U1/P1 - Unexpected actual link width 2x",
        ),
        ("ibqueryerrors", "link_errors", "   GUID 0x20 port 3: [SymbolErrorCounter == 9]"),
        (
            "sharp_hello",
            "no_am",
            "[n1:0:5 unique id 0] ERROR Failed to connect: unable to connect to AM",
        ),
    ] {
        for prefix in prefixes {
            let found = explained(
                &text.lines().map(|line| format!("{prefix}{line}\n")).collect::<String>(),
            );
            let told = [&found["kind"], &found["status"], &found["facts"]["cause"]];
            assert_eq!(told, [kind, "fail", cause], "{prefix}{text}");
        }
    }
}

#[test]
fn a_cause_goes_before_its_symptoms_wherever_it_stands() {
    let closed = "a1:7:9 [0] socket.cc:5 NCCL WARN socketProgress: Connection closed by remote peer b2<4100>\n";
    let memory = "b2:7:9 [0] alloc.h:5 NCCL WARN Cuda failure 2 'out of memory'\n";
    for text in [[START, closed, &timeout(0), memory], [memory, &timeout(0), closed, START]] {
        let facts = &explained(&text.concat())["facts"];
        assert_eq!([&facts["cause"], &facts["cause_hosts"]], [&json!("gpu_oom"), &json!(["b2"])]);
    }
}

#[test]
fn a_hang_names_the_ranks_and_hosts_that_never_arrived() {
    let ready = |host, rank| {
        format!("{host}:7:8 [0] NCCL INFO comm 0x1 rank {rank} nranks 3 - Init COMPLETE\n")
    };
    let spliced = format!("a1:7:7 [0] NCCL INFO Channel 0{}", timeout(1));
    let found = explained(
        &[START, &ready("a1", 0), &ready("a1", 1), &ready("b2", 2), &timeout(0), &spliced].concat(),
    );
    assert_eq!(
        [&found["facts"]["timed_out_ranks"], &found["facts"]["silent_ranks"]],
        [&json!([0, 1]), &json!([2])]
    );
    assert_eq!(found["findings"][0]["details"][0], "2 ranks timed out; these did not: 2, on b2");
}

#[test]
fn healthy_text_is_not_blamed() {
    for more in [
        "a1:7:9 [0] proxy.cc:5 NCCL WARN [Proxy Service 0] Failed to execute operation Close from rank 0, retcode 3\n",
        "a1:7:7 [0] NCCL INFO NET/Socket : GPU Direct RDMA Disabled for HCA 0 'eth0'\n",
        "epoch 3: top-1 error 0.21, timeout=600, 0 failed samples\n",
        "epoch 3: lossa1:7:7 [0] NCCL INFO cudaDriverVersion 12080\n",
    ] {
        let found = explained(&[START, more].concat());
        assert_eq!(
            [&found["status"], &found["facts"]["cause"]],
            [&json!("pass"), &Value::Null],
            "{more}"
        );
    }
}

#[test]
fn a_complaint_that_is_not_recognised_does_not_pass() {
    let of_nccl = [START, "a1:7:7 [0] x.cc:1 NCCL WARN Something new\n"].concat();
    for text in [&of_nccl, "[1.0] mlx5_core 0000:01:00.0 eth0: TX timeout detected\n"] {
        assert_eq!(explained(text)["status"], "unknown", "{text}");
    }
}

#[test]
fn pasted_outputs_go_through_the_five_steps() {
    let summary = "Fabric Summary\nTotal Nodes : 9\nIB Switches : 2\nIB Aggregation Nodes : 0\n";
    let hello =
        "Sharp: here it is\n[n1:0:1 - context.c:1] INFO tree_type:LLT treeID:0x0\nTest Passed.\n";
    let mail = explained(&["[Sharp]\nsharp_enabled = false\n", summary, hello].concat());
    assert_eq!([&mail["kind"], &mail["first_failing_step"]], [&json!("ufm_conf"), &json!(1)]);
    assert!(!mail["findings"].to_string().contains("\"hosts\":\"Sharp"));
    let home = Home::new();
    home.write("gv.cfg", "[Sharp]\nsharp_enabled = true\n");
    home.write("summary", summary);
    home.run("explain gv.cfg summary")
        .exits(1)
        .says("blocked by step 3")
        .says("Ask next for opensm.log");
}

#[test]
fn a_folder_or_an_archive_is_one_job() {
    let home = Home::new();
    home.write("job/start.log", START);
    home.write("job/deep/rank0.err", timeout(0));
    home.write("job/rank2.err", timeout(2));
    home.sh("cp /bin/true job/core; gzip job/rank2.err; tar cf job.tar job; gzip -k job.tar; python3 -c \"
import bz2, lzma, shutil
for name, module in ('bz2', bz2), ('xz', lzma): module.open('job.' + name, 'wb').write(open('job.tar', 'rb').read())
shutil.make_archive('job', 'zip', 'job')\"").exits(0);
    for name in ["job", "job.tar", "job.tar.gz", "job.bz2", "job.xz", "job.zip"] {
        let found = home.run(&format!("explain --json {name}")).exits(1).json();
        assert_eq!(found["facts"]["silent_ranks"], json!([1]), "{name}");
    }
}

#[test]
fn what_is_no_log_is_unknown_and_what_is_past_a_limit_is_refused() {
    let home = Home::new();
    home.sh(": >empty; echo 'Dear all, the meeting is at noon.' >prose; cp /bin/true binary
             head -c 20000000 /dev/zero | tr '\\0' a >line
             python3 -c \"
import tarfile
huge = tarfile.TarInfo('huge'); huge.size = 1 << 40
open('huge.tar', 'wb').write(huge.tobuf())\"")
        .exits(0);
    for name in ["empty", "prose", "binary", "/dev/zero"] {
        home.run(&format!("explain {name}")).exits(3).says("bug report");
    }
    home.run("explain line").exits(2).says("a line over the limit of 16 MiB");
    home.run("explain huge.tar").exits(2).says("the limit of 16 GiB");
}

#[test]
fn a_job_is_explained_beside_its_cables() {
    let home = Home::new();
    let demo = "--demo bringup --size 64";
    home.run(&format!("explain --job 88100 {demo}"))
        .exits(1)
        .says("2 of 2 errors point at gpu041")
        .says("leaf13 port 9 ↔ gpu041 mlx5_4 runs at 1xNDR");
    home.run(&format!("explain --job 7 {demo}")).exits(3).says("Slurm knows no job 7");
    home.run(&format!("explain --job '7;x' {demo}")).exits(2).says("not a job's id");
    home.open("demo bringup --size 64", 120, 35)
        .shows("drained or down")
        .press(":job 88100\r")
        .shows("points at gpu");
}
