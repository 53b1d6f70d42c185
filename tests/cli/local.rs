//! Checks and loads on this machine, with stand-ins for the tools that need a GPU.

use std::os::unix::fs::PermissionsExt;

use crate::support::{Home, Ran, eventually, signal};

fn tool(home: &Home, name: &str, script: &str) {
    let name = format!("bin/{name}");
    home.write(&name, format!("#!/bin/sh\n{script}\n"));
    std::fs::set_permissions(home.path(&name), PermissionsExt::from_mode(0o755)).unwrap();
}

/// The last GPU's count of uncorrected errors is `last`.
fn with_gpus(count: usize, last: &str) -> Home {
    let mut home = Home::new();
    let rows: String = (0..count)
        .map(|index| {
            format!(
                "{index}, NVIDIA H200, 570.1, 16, 16, {}, 9.0\n",
                if index + 1 == count { last } else { "0" }
            )
        })
        .collect();
    tool(
        &home,
        "nvidia-smi",
        &format!("case \"$*\" in *--query-gpu=index,name*) printf '{rows}';; esac"),
    );
    home.wrapper = vec!["env".into(), format!("PATH={}:/usr/bin:/bin", home.path("bin").display())];
    home
}

fn reaches(home: &Home, bandwidth: f64) {
    let row = format!(
        "1073741824 1 float sum -1 9 {bandwidth} {bandwidth} 0 9 {bandwidth} {bandwidth} 0"
    );
    tool(
        home,
        "all_reduce_perf",
        &format!("echo '{row}'; echo '# Avg bus bandwidth : {bandwidth}'"),
    );
}

fn with_an_endless_load() -> Home {
    let home = with_gpus(2, "0");
    tool(
        &home,
        "all_reduce_perf",
        &format!("echo $$ >{}; exec sleep 300", home.path("pid").display()),
    );
    home
}

fn is_running(home: &Home) -> bool {
    let pid = home.read("pid");
    !pid.is_empty()
        && std::fs::read(format!("/proc/{}/cmdline", pid.trim())).is_ok_and(|line| !line.is_empty())
}

#[test]
fn a_load_ends_with_its_timeout() {
    let home = with_an_endless_load();
    home.run("bench --local --timeout 8").exits(3);
    assert!(!home.read("pid").is_empty(), "it never started");
    eventually(|| "the load to end".into(), || !is_running(&home));
}

#[test]
fn a_load_ends_with_any_signal() {
    for name in ["INT", "TERM", "HUP"] {
        let home = with_an_endless_load();
        let child = home.start("bench --local --record r");
        eventually(|| "the load to start".into(), || is_running(&home));
        signal(child.id(), name);
        Ran::of(child).exits(130);
        eventually(|| format!("the load to end on {name}"), || !is_running(&home));
        home.run("audit verify r").exits(0);
    }
}

#[test]
fn the_next_start_ends_a_load_that_a_crash_left() {
    let home = with_an_endless_load();
    let child = home.start("bench --local");
    eventually(|| "the load to start".into(), || is_running(&home));
    signal(child.id(), "KILL");
    drop(Ran::of(child));
    home.run("run --local true").exits(0).says("in doubt on localhost");
    eventually(|| "the load to end".into(), || !is_running(&home));
}

#[test]
fn a_bandwidth_with_nothing_to_hold_it_against_does_not_pass() {
    let home = with_gpus(2, "0");
    reaches(&home, 0.01);
    let ran = home.run("bench --local --json");
    assert!(
        ran.findings("fail unknown").iter().any(|line| line.starts_with("bench.host")),
        "{}",
        ran.out
    );
}

#[test]
fn a_diff_shows_a_fall_in_bandwidth_and_no_noise() {
    let home = with_gpus(8, "0");
    for bandwidth in [660.0, 655.0, 440.0] {
        reaches(&home, bandwidth);
        home.run(&format!("bench --local --record {bandwidth}"));
    }
    home.run("audit diff 660 440").exits(0).says("bench.host bus bandwidth: 660 GB/s → 440 GB/s");
    home.run("audit diff 660 655").exits(0).says("Nothing differs.");
}

#[test]
fn the_whole_of_an_nccl_log_is_judged() {
    let home = with_gpus(1, "0");
    let ranks: String =
        (0..600).map(|pid| format!("n:{pid}:1 [0] NCCL INFO Using network IB\n")).collect();
    home.write("log", ranks + "n:1:1 [0] NCCL WARN Got completion with error 12\n");
    home.write(
        "config/sharpdeck/config.toml",
        format!("nccl_log = '{}'", home.path("log").display()),
    );
    home.run("verify --local --only nccl.log").exits(1);
}

#[test]
fn a_gpu_that_cannot_be_read_does_not_pass() {
    let ran =
        with_gpus(2, "[GPU requires reset]").run("verify --local --only gpu.ecc --json").exits(3);
    assert_eq!(ran.json()["findings"][0]["subjects"][0]["name"], "localhost GPU 1");
}

#[test]
fn a_read_that_hangs_ends_with_the_session() {
    let home = with_an_endless_load();
    std::fs::rename(home.path("bin/all_reduce_perf"), home.path("bin/nvidia-smi")).unwrap();
    let child = home.start("verify --local");
    eventually(|| "the read to start".into(), || is_running(&home));
    signal(child.id(), "TERM");
    Ran::of(child).exits(130);
    assert!(!is_running(&home));
}

#[test]
fn a_gpu_in_error_does_not_pass_even_where_all_are() {
    for cell in ["[Unknown Error]", "[GPU is lost]", "ERR!"] {
        with_gpus(1, cell).run("verify --local --only gpu.driver").exits(1).says(cell);
    }
}
