//! `bench` through a real Slurm and a real mpirun. Only the test programs are stand-ins.

use crate::support::eventually;
use crate::{KIT, Lab};

pub const SLURM: &str = "ClusterName=lab\nSlurmctldHost=ufm1\nAuthType=auth/none\nCredType=cred/none\n\
         SlurmUser=root\nProctrackType=proctrack/pgid\nMpiDefault=none\n\
         SlurmdParameters=config_overrides\nReturnToService=2\nStateSaveLocation=/var/slurm\n\
         SlurmdSpoolDir=/var/slurm\nNodeName=gpu[01-04] CPUs=2\nPartitionName=all Nodes=ALL \
         Default=YES";
const BENCH: &str = "bench -w 'gpu[01-04]' --management ufm1 --json";

pub fn start_slurm(lab: &Lab, settings: &str) {
    let files = format!(
        "mkdir -p /etc/slurm /var/slurm; cd /etc/slurm; echo '{settings}' >slurm.conf; echo CgroupPlugin=cgroup/v1 >cgroup.conf
         ! grep -q GresTypes slurm.conf || printf 'Name=gpu File=/dev/%s\\n' zero full >gres.conf"
    );
    for (host, daemon) in [
        ("ufm1", "slurmctld"),
        ("gpu01", "slurmd"),
        ("gpu02", "slurmd"),
        ("gpu03", "slurmd"),
        ("gpu04", "slurmd"),
    ] {
        lab.on(host, &format!("{files}; daemon start {daemon} {daemon} -D"));
    }
    eventually(
        || lab.try_on("gpu01", "cat /var/log/slurmd.out; sinfo").out,
        || lab.try_on("ufm1", "sinfo -hN -o %t").out == "idle\n".repeat(4),
    );
}

#[test]
fn slurm_launches_finds_the_slow_host_protects_a_job_and_drains() {
    let lab = Lab::start(4, "fabric stack");
    start_slurm(&lab, SLURM);
    lab.write("lab/shared/slow-gpu03", "");
    let ran = lab.run(BENCH).exits(1);
    assert_eq!(
        ran.findings("fail warn unknown"),
        ["bench.pairs gpu03: slow, also with a fast partner"]
    );
    assert!(
        ran.findings("pass")
            .contains(&"bench.sharp_used gpu[01-04]: NCCL used SHARP: 173 GB/s, +44%".into()),
        "{:?}",
        ran.findings("pass")
    );
    lab.on("ufm1", "test $(ls -d /lab/launched/srun-* | wc -l) = 6");

    lab.on("ufm1", "daemon start job srun -w gpu02 sleep 300");
    eventually(
        || "the job".into(),
        || lab.try_on("gpu02", "ps ax | grep -q 'slee[p] 300'").code == Some(0),
    );
    assert_eq!(
        lab.run("bench -w gpu02 --json").exits(3).findings("unknown"),
        ["coll_test", "host"]
            .map(|test| format!("bench.{test} gpu02: not run: a Slurm job is running"))
    );
    lab.on("ufm1", "scontrol update nodename=gpu04 state=drain reason=earlier");
    lab.run("drain -w 'gpu[03-04]' --reason \"it's slow\" --yes --record r").exits(0);
    assert_eq!(lab.on("ufm1", "sinfo -hR -o '%N %E' | sort"), "gpu03 it's slow\ngpu04 earlier\n");
    lab.run("undo r -w 'gpu[03-04]' --yes").exits(0);
    assert_eq!(lab.on("ufm1", "sinfo -hR -o %N"), "gpu04\n");

    lab.on("ufm1", "scontrol update nodename=gpu01 state=down reason=PSU");
    lab.run("drain -w gpu01,gpu03 --reason slow --yes --record down")
        .exits(0)
        .says("already down (PSU)");
    lab.run("audit show down --host gpu03").says("Drain gpu[01,03] in Slurm: changed");
    let lifted = lab
        .run("drain -w 'gpu[01-04]' --undrain --yes --json")
        .exits(0)
        .says("gpu04 is drained (earlier)");
    assert_eq!(
        lifted.outcomes(),
        ["unchanged not_drained", "unchanged not_drained", "changed", "changed"]
    );
    assert_eq!(lab.on("ufm1", "sinfo -hR -o '%N %E'"), "gpu01 PSU\n");
    lab.run("drain -w gpu03,gpu09 --reason slow --yes")
        .exits(1)
        .says("gpu09: failed: Slurm has no node of this name");
}

#[test]
fn srun_asks_for_what_the_site_needs_and_its_refusal_blames_no_host() {
    let lab = Lab::start(4, "fabric stack");
    let site = SLURM
        .replace("CPUs=2", "CPUs=2 Gres=gpu:2\nGresTypes=gpu\nSelectType=select/cons_tres")
        .replace("all Nodes=ALL Default=YES", "other Default=YES\nPartitionName=gpu Nodes=ALL");
    start_slurm(&lab, &site);
    let bench = "bench -w 'gpu[01-02]' --json";
    assert_eq!(lab.run(bench).findings("fail unknown"), [""; 0]);
    let environment = lab.read("lab/shared/environment-gpu02");
    for variable in ["SLURM_JOB_PARTITION=gpu", "SLURM_STEP_GPUS=0,1", "SLURM_MPI_TYPE=pmi"] {
        assert!(environment.contains(variable), "no {variable} in {environment}");
    }

    let refused = lab
        .run(&format!("{bench} --launcher-arg=--partition=none"))
        .exits(3)
        .says("no rank started");
    assert_eq!(refused.findings("fail"), [""; 0]);

    lab.on("ufm1", "salloc --no-shell -p gpu -w gpu03");
    lab.run("bench -w gpu03").exits(3).says("Slurm has allocated it");
}

#[test]
fn mpirun_launches() {
    let lab = Lab::start(4, "fabric stack");
    let key = std::fs::read_to_string(format!("{KIT}/id")).unwrap();
    for host in ["gpu01", "gpu02", "gpu03", "gpu04"] {
        lab.on(
            host,
            &format!(
                "umask 077; mkdir /root/.ssh; echo '{key}' >/root/.ssh/id_ed25519; echo \
                 'StrictHostKeyChecking accept-new' >/root/.ssh/config"
            ),
        );
    }
    // The site's profile, and an HPC-X that sharpdeck did not install, on the launching hosts
    // alone.
    for host in ["gpu01", "gpu02"] {
        lab.on(
            host,
            "echo 'export NCCL_NET=own' >/etc/profile; echo 'hpcx_load() { export \
                 UCX_TLS=loaded; }' >/opt/mellanox/hpcx-init.sh",
        );
    }
    let ran = lab.run(&format!("{BENCH} --launcher mpirun")).exits(0);
    let environment = lab.read("lab/shared/environment-gpu04");
    assert!(
        environment.contains("NCCL_NET=own") && environment.contains("UCX_TLS=loaded"),
        "{environment}"
    );
    assert_eq!(ran.findings("pass").len(), 7, "{:?}", ran.findings("pass"));
    lab.on("ufm1", "test $(ls -d /lab/launched/mpirun-* | wc -l) -ge 2");
}

#[test]
fn a_job_is_explained_by_its_id_and_slurm_shows_in_the_console() {
    let lab = Lab::start(4, "fabric stack");
    start_slurm(&lab, SLURM);
    let said = r#"for rank in 0 1 2; do echo "gpu0$((rank + 2)):7:8 [0] NCCL INFO comm 0x1 rank $rank nranks 3 - Init COMPLETE"; done
        seq 20000 | sed 's/^/top-1 error at step /'
        for rank in 0 2; do echo "[rank$rank]:[E] [Rank $rank] Watchdog caught collective operation timeout"; done; exit 1"#;
    lab.write("lab/shared/job.sh", format!("#!/bin/sh\n{said}\n"));
    lab.try_on("ufm1", "sbatch --wait -w 'gpu[02-04]' -o \"/var/tmp/it's %j.out\" /lab/job.sh")
        .exits(1);
    lab.on("gpu03", "rm /etc/security/limits.d/site.conf");
    let targets = "-w 'gpu[01-04]' --management ufm1";
    let found = lab.run(&format!("explain --job 1 {targets} --json")).exits(1).json();
    assert_eq!(
        [&found["facts"]["cause"], &found["job"]["state"], &found["suspects"]],
        ["collective_timeout", "FAILED", "gpu03"]
    );
    assert_eq!(found["now"][0]["check"], "host.memlock");
    lab.on("ufm1", "scontrol update nodename=gpu04 state=drain reason=PSU; sbatch -w gpu01 -o /dev/null --wrap 'sleep 300'");
    let mut console = lab.open(&format!("{targets} --read-only"), 120, 35);
    console
        .shows("1 drained or down")
        .shows("1 in jobs")
        .press(":host gpu04\r")
        .shows("drained (PSU)");
}
