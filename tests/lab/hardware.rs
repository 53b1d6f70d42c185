//! GPUs, cables and UFM: found by real scripts, remembered between runs, and handed to real Slurm.

use crate::Lab;
use crate::support::{PROJECT, eventually};

const TARGETS: &str = "-w 'gpu[01-04]' --management ufm1";
const LEAF_2: &str = "\"S-0200000000b00010\"";

impl Lab {
    /// Returns once a sweep shows that ibsim has done it.
    fn simulate(&self, command: &str, proof: &str) {
        self.write("lab/shared/ibsim", format!("{command}\n"));
        eventually(|| command.into(), || self.try_on("ufm1", proof).code == Some(0));
    }

    /// What a real slurmctld from some root folder makes of a topology.conf.
    fn loaded_by_slurm(&self, root: &str, plugin: &str, topology: &str) -> String {
        self.write("slurm/topology.conf", topology);
        self.write("slurm/slurm.conf", format!(
            "ClusterName=lab\nSlurmctldHost=localhost\nAuthType=auth/none\nCredType=cred/none\nSlurmUser=root\nMailProg=/bin/true\n\
             StateSaveLocation=/mnt\nSlurmctldPidFile=/mnt/pid\nSelectType=select/cons_tres\nTopologyPlugin=topology/{plugin}\n\
             NodeName=gpu[01-04] NodeHostname=localhost Port=[7001-7004]\nPartitionName=all Nodes=ALL\n"
        ));
        let inside = "slurmctld -Di >/mnt/log 2>&1 & for _ in $(seq 100); do scontrol ping | grep -q UP && break; sleep 0.2; done; \
                      scontrol show topology || cat /mnt/log";
        let outside = format!(
            "mount --bind slurm {root}/mnt; mount --rbind /dev {root}/dev; SLURM_CONF=/mnt/slurm.conf chroot {root}/ sh -c \"$0\""
        );
        self.sh(&format!(
            "unshare --mount --pid --fork --mount-proc={root}/proc sh -c '{outside}' '{inside}'"
        ))
        .exits(0)
        .out
    }
}

#[test]
fn a_bad_gpu_and_a_bad_rail_are_named_for_a_technician() {
    let lab = Lab::start(4, "fabric stack");
    let verify = format!("verify {TARGETS} --only gpu.,link.,rail. --json");
    lab.on("gpu02", "ln -s mlxlink-stand-in /usr/local/bin/mlxlink");
    lab.run(&verify).exits(0);
    lab.on("gpu01", ": >/etc/lab-gpu-brake; for n in 63 48 94 94; do echo \"NVRM: Xid (PCI:0000:40:00): $n, pid=7, name=a-users-program, x\"; done >/run/kernel-log");
    lab.on("gpu02", "echo 4E-9 >/run/symbol-ber; cd /sys/class/infiniband/mlx5_1/ports/1/counters; echo 9 >symbol_error");
    lab.on("gpu03", "echo 99999 >/sys/class/infiniband/mlx5_0/ports/1/counters/port_xmit_wait; echo 4 >/sys/class/infiniband/mlx5_1/device/current_link_width");
    lab.on("gpu04", "echo 'NVRM: Xid (PCI:0000:40:00): 13, Graphics Exception' >/run/kernel-log");
    let found = lab.run(&format!("{verify} --work-order order.csv --record r")).json();
    let names: Vec<_> = found["culprits"]
        .as_array()
        .unwrap()
        .iter()
        .map(|culprit| culprit["name"].as_str().unwrap())
        .collect();
    let wanted = ["gpu01 GPU 0", "gpu01 GPU 1", "gpu03 mlx5_1", "leaf02 port 2 ↔ gpu02 mlx5_1"];
    assert_eq!(std::collections::BTreeSet::from_iter(names), wanted.into());
    let order = lab.read("order.csv");
    for words in [
        "serial 1650000000001",
        "serial SN-mlx5_1",
        "Symbol BER: 4E-9",
        "rising symbol_error",
        "also Xid 63",
    ] {
        assert!(order.contains(words), "{words}: {order}");
    }
    assert!(!lab.read("r").contains("a-users-program"));

    let retest = format!("retest 'leaf02 port 2' {TARGETS} --seconds 0");
    lab.run(&retest).says("a link has a high Symbol BER");
    lab.on("gpu02", "rm /run/symbol-ber");
    assert_eq!(
        lab.run(&format!("{retest} --json")).exits(0).findings("warn fail unknown"),
        [""; 0]
    );
    lab.run(&format!("retest 'gpu01 GPU 1' {TARGETS} --seconds 0")).exits(1).says("power brake");

    lab.on("gpu04", "printf '#!/bin/sh\\n' >/usr/local/bin/dmesg");
    lab.run("verify -w gpu04 --only gpu.xid").exits(3).says("the kernel's log cannot be read");
}

#[test]
fn a_cable_that_died_last_night_is_still_down_until_that_is_accepted() {
    let lab = Lab::start(4, "fabric stack");
    let fabric = format!("fabric {TARGETS}");
    let is_linked = "ibnetdiscover | grep -q 'b00010\".33.'";
    lab.run(&fabric).exits(0);
    lab.simulate(&format!("Unlink {LEAF_2}[33]"), &format!("! {is_linked}"));
    for _ in 0..2 {
        lab.run(&fabric).exits(1).says("leaf02 port 33 ↔ spine01 port 2 is down");
    }
    lab.simulate(&format!("ReLink {LEAF_2}[33]"), is_linked);
    assert_eq!(lab.run(&format!("{fabric} --json")).json()["bad_links"], serde_json::json!([]));

    let errors = format!("PerformanceSet {LEAF_2}[2] PortCounters.SymbolErrorCounter=500");
    lab.simulate(&errors, "ibqueryerrors | grep -q '== 500'");
    lab.run(&fabric).says("leaf02 port 2 ↔ gpu02 mlx5_1 has a rising SymbolErrorCounter");

    lab.simulate(&format!("Unlink {LEAF_2}[33]"), &format!("! {is_linked}"));
    lab.run(&format!("{fabric} --accept-wiring")).says("without 1 cable");
    assert!(!lab.run(&fabric).out.contains("is down"));
}

#[test]
fn ufms_alarms_join_the_culprits_over_checked_https() {
    let lab = Lab::start(4, "fabric stack");
    let pin = lab.on("ufm1", "become-ufm bare >/dev/null; cd /run
        openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost -keyout ufm.pem -out ufm.crt 2>/dev/null
        cat ufm.crt >>ufm.pem; daemon start ufm-rest ufm-rest >/dev/null; until [ -d ufm ]; do sleep 0.1; done
        openssl pkey -in ufm.pem -pubout -outform der | openssl dgst -sha256 -binary | base64");
    let alarm = r#"[{"event_type": 915, "severity": "Critical", "name": "BER critical", "related_object_name": "0200000000b00010_3"}]"#;
    lab.on("ufm1", &format!("echo '{alarm}' >/run/ufm/alarms"));
    let ask = |secret: &str, trust: &str| {
        lab.write("secret", format!("{secret}\r\n"));
        lab.write(
            "config/sharpdeck/config.toml",
            format!("ufm_secret_file = '~/secret'\n{trust}\n"),
        );
        lab.sh("rm -f r log").exits(0);
        let ran = lab.run(&format!("verify {TARGETS} --only ufm. --record r --debug-log log"));
        let written = lab.read("r") + &lab.read("log");
        assert!(!written.contains("t0ken") && !written.contains("pa55"));
        ran
    };
    let pinned = format!("ufm_pin = 'sha256//{}'", pin.trim());
    ask("lab-t0ken", &pinned)
        .exits(1)
        .says("cable leaf02 port 3 ↔ gpu03 mlx5_1")
        .says("BER critical");
    ask("admin:lab \"pa55", "ufm_ca = '/run/ufm.crt'").exits(1).says("BER critical");
    ask("wrong", &pinned).exits(3).says("UFM refuses the secret");
    ask("lab-t0ken", "").exits(3).says("certificate");
    ask("lab-t0ken", "ufm_pin = 'sha256//AAAA'").exits(3).says("pinned");
}

#[test]
fn slurm_loads_the_tree() {
    let lab = Lab::start(4, "fabric stack storage");
    let tree = lab.run(&format!("topology {TARGETS} --format slurm")).exits(0).out;
    assert_eq!(tree, "SwitchName=su1 Nodes=gpu[01-04]\nSwitchName=top Switches=su1\n");
    let shown = lab.loaded_by_slurm("", "tree", &tree);
    for line in [
        "SwitchName=su1 Level=0 LinkSpeed=1 Nodes=gpu[01-04]",
        "SwitchName=top Level=1 LinkSpeed=1 Nodes=gpu[01-04] Switches=su1",
    ] {
        assert!(shown.contains(line), "{shown}");
    }
}

#[test]
#[ignore = "tests/run --every-case"]
fn slurm_loads_the_blocks() {
    let root = concat!(env!("CARGO_TARGET_TMPDIR"), "/slurm-root");
    assert!(
        std::process::Command::new(format!("{PROJECT}/tests/lab/slurm-root"))
            .arg(root)
            .status()
            .unwrap()
            .success()
    );
    let lab = Lab::start(4, "fabric stack");
    for (host, clique) in [("gpu01", 1), ("gpu02", 1), ("gpu03", 2), ("gpu04", 2)] {
        lab.on(host, &format!("echo GB200 >/etc/lab-gpu; echo Completed >/etc/lab-gpu-fabric
            sed -i 's/group fabric .*/& clusterUuid=1-1 cliqueId={clique}/' /usr/local/bin/nvidia-smi"));
    }
    let blocks = lab.run(&format!("topology {TARGETS} --format slurm-block")).exits(0).out;
    assert_eq!(
        blocks,
        "BlockName=block1 Nodes=gpu[01-02]\nBlockName=block2 Nodes=gpu[03-04]\nBlockSizes=2,4\n"
    );
    let shown = lab.loaded_by_slurm(root, "block", &blocks);
    println!("{shown}");
    for line in [
        "BlockName=block1 BlockIndex=0 Nodes=gpu[01-02] BlockSize=2",
        "BlockName=block2 BlockIndex=1 Nodes=gpu[03-04] BlockSize=2",
    ] {
        assert!(shown.contains(line), "{shown}");
    }
}
