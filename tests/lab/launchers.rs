//! `bench` through a real Slurm and a real mpirun. Only the test programs are stand-ins.

use crate::support::eventually;
use crate::{KIT, Lab};

const SLURM: &str = "ClusterName=lab\nSlurmctldHost=ufm1\nAuthType=auth/none\nCredType=cred/none\nSlurmUser=root\nProctrackType=proctrack/pgid\nMpiDefault=none\n\
    SlurmdParameters=config_overrides\nReturnToService=2\nStateSaveLocation=/var/slurm\nSlurmdSpoolDir=/var/slurm\nNodeName=gpu[01-04] CPUs=2\nPartitionName=all Nodes=ALL Default=YES";
const BENCH: &str = "bench -w 'gpu[01-04]' --management ufm1 --json";

#[test]
fn slurm_launches_finds_the_slow_host_protects_a_job_and_drains() {
    let lab = Lab::start(4, "fabric stack");
    for (host, daemon) in
        [("ufm1", "slurmctld"), ("gpu01", "slurmd"), ("gpu02", "slurmd"), ("gpu03", "slurmd"), ("gpu04", "slurmd")]
    {
        lab.on(host, &format!("mkdir -p /etc/slurm /var/slurm; echo '{SLURM}' >/etc/slurm/slurm.conf; echo CgroupPlugin=cgroup/v1 >/etc/slurm/cgroup.conf; daemon start {daemon} {daemon} -D"));
    }
    eventually(
        || lab.try_on("gpu01", "cat /var/log/slurmd.out; sinfo").out,
        || lab.try_on("ufm1", "sinfo -h -o '%D %t'").out == "4 idle\n",
    );
    lab.write("lab/shared/slow-gpu03", "");
    let ran = lab.run(BENCH).exits(1);
    assert_eq!(ran.findings("fail warn unknown"), ["bench.pairs gpu03: slow, also with a fast partner"]);
    assert!(
        ran.findings("pass").contains(&"bench.sharp_used gpu[01-04]: NCCL used SHARP: 173 GB/s, +44%".into()),
        "{:?}",
        ran.findings("pass")
    );
    lab.on("ufm1", "test $(ls -d /lab/launched/srun-* | wc -l) = 6");

    lab.on("ufm1", "daemon start job srun -w gpu02 sleep 300");
    eventually(|| "the job".into(), || lab.try_on("gpu02", "ps ax | grep -q 'slee[p] 300'").code == Some(0));
    assert_eq!(
        lab.run("bench -w gpu02 --json").exits(3).findings("unknown"),
        ["bench.host gpu02: not tested: a Slurm job is running"]
    );
    lab.on("ufm1", "scontrol update nodename=gpu04 state=drain reason=earlier");
    lab.run("drain -w 'gpu[03-04]' --reason \"it's slow\" --yes --record r").exits(0);
    assert_eq!(lab.on("ufm1", "sinfo -hR -o '%N %E' | sort"), "gpu03 it's slow\ngpu04 earlier\n");
    lab.run("undo r -w 'gpu[03-04]' --yes").exits(0);
    assert_eq!(lab.on("ufm1", "sinfo -hR -o %N"), "gpu04\n");
}

#[test]
fn mpirun_launches() {
    let (lab, key) = (Lab::start(4, "fabric stack"), std::fs::read_to_string(format!("{KIT}/id")).unwrap());
    for host in ["gpu01", "gpu02", "gpu03", "gpu04"] {
        lab.on(host, &format!("umask 077; mkdir /root/.ssh; echo '{key}' >/root/.ssh/id_ed25519; echo 'StrictHostKeyChecking accept-new' >/root/.ssh/config"));
    }
    let ran = lab.run(&format!("{BENCH} --launcher mpirun")).exits(0);
    assert_eq!(ran.findings("pass").len(), 6, "{:?}", ran.findings("pass"));
    lab.on("ufm1", "test $(ls -d /lab/launched/mpirun-* | wc -l) -ge 2");
}
