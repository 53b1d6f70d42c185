//! The recipes from the driver up, with real apt and dnf and stand-in packages.

use crate::install::ROCKY;
use crate::{Lab, REPOSITORY, mirror};

pub const WITH_NVSWITCH: &str = "d=/sys/bus/pci/devices/0000:07:00.0; mkdir -p $d; echo 0x10de >$d/vendor; echo 0x068000 >$d/class";
pub const WITH_MPI: &str =
    "mkdir -p /opt/hpcx-site/ompi/include; touch /opt/hpcx-site/ompi/include/mpi.h";

const STACK: &str = "container-toolkit dcgm cuda perftest imex nvidia-driver=580.95.05";
const VERSIONS: &str = "cd /usr/share/lab && grep -H . nvidia-[of]* nvidia-imex cuda* data*cuda* libnvidia-compute; true";

fn one_plan_brings_a_matching_stack_and_undo_removes_it(kind: &str, system: &str) {
    let lab = Lab::start(2, "");
    ["gpu01", "gpu02"].iter().for_each(|host| _ = lab.on(host, &format!("{system}\ntrue")));
    lab.on("gpu01", WITH_NVSWITCH);
    let install = format!("install {STACK} -w gpu[01-02] {} --yes --json", mirror(kind));
    let ran = lab.run(&format!("{install} --record stack.jsonl"));
    assert_eq!(ran.outcomes(), ["changed", "changed"], "{}", ran.json()["hosts"]);
    let shared = "nvidia-open:580.95.05-1\ncuda-toolkit:13.0.2-1\ndatacenter-gpu-manager-4-cuda13:4.4.1-1\nlibnvidia-compute:580.95.05-1\n";
    assert_eq!(lab.on("gpu01", VERSIONS), format!("nvidia-fabricmanager:580.95.05-1\n{shared}"));
    assert_eq!(lab.on("gpu02", VERSIONS), shared);
    lab.on("gpu01", "systemctl is-enabled nvidia-fabricmanager nvidia-dcgm && ! systemctl is-active nvidia-dcgm");
    lab.run("verify -w gpu01 --only host.reboot")
        .says("active after a reboot: fabric-manager, nvidia-driver");

    let upgrade = format!("install nvidia-driver=590.44.01 -w gpu01 {} --dry-run", mirror(kind));
    lab.run(&upgrade).exits(1).says("held");
    lab.run(&format!("{upgrade} --lift-holds"))
        .exits(0)
        .says("nvidia-fabricmanager")
        .says("590.44.01");

    lab.run("undo stack.jsonl -w gpu[01-02] --yes").exits(0);
    assert_eq!(lab.on("gpu01", VERSIONS), "");
    lab.run("verify -w gpu01 --only host.reboot").says("no install waits");
}

#[test]
fn by_apt() {
    one_plan_brings_a_matching_stack_and_undo_removes_it("apt", "");
}

#[test]
fn by_dnf() {
    one_plan_brings_a_matching_stack_and_undo_removes_it("rpm", ROCKY);
}

#[test]
fn a_driver_that_could_not_be_built_is_refused_and_nccl_tests_is_built_once() {
    let lab = Lab::start(3, "");
    let apt = mirror("apt");
    lab.run(&format!("install nvidia-driver=581.1.1 -w gpu01 {apt} --dry-run"))
        .exits(1)
        .says("needs the headers");

    lab.on("gpu01", WITH_MPI);
    lab.run(&format!(
        "install cuda=13.0.2 nvidia-driver=580.95.05 nccl-dev -w gpu[01-03] {apt} --yes"
    ))
    .exits(0);
    let install = format!("install nccl-tests -w gpu[01-03] --repo {REPOSITORY} --yes --json");
    lab.run(&install).exits(1).says("no checksum is known");
    let sum = lab.on("gpu01", "sha256sum /srv/repo/nccl-tests-*");
    let install = format!("{install} --sha256 {}", &sum[..64]);
    let ran = lab.run(&install);
    assert_eq!(ran.outcomes(), ["changed"; 3], "{}", ran.json()["hosts"]);
    // The stand-in's build writes the name of the host that it ran on.
    assert_eq!(lab.on("gpu03", "cat /opt/nccl-tests/all_reduce_perf"), "gpu01\n");
    assert_eq!(lab.run(&install).outcomes(), ["unchanged"; 3]);
}

#[test]
fn a_reboot_spares_the_operators_own_machine_and_busy_hosts() {
    // The lab's hosts share this machine's kernel, and so its boot id.
    let lab = Lab::start(2, "");
    lab.write("fleet.toml", "hosts = 'gpu[01-02]'");
    lab.run("reboot -i fleet.toml --dry-run").exits(3).says("sharpdeck itself runs there");
    lab.on("gpu02", "echo 4242 >/run/gpu-processes");
    assert_eq!(
        lab.run("reboot -w gpu[01-02] --dry-run --json").exits(3).outcomes(),
        ["planned", "skipped busy"]
    );
}
