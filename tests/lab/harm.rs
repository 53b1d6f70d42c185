//! Changes on hosts that fail, or that the site also changes: nothing of the site's is lost, and no
//! undo claims more than it did.

use crate::support::{Ran, eventually};
use crate::{KIT, Lab, mirror};

const HPCX: &str = "/opt/hpcx-v2.25-lab";

fn version(lab: &Lab, package: &str) -> String {
    lab.try_on("gpu01", &format!("dpkg-query -W -f '${{db:Status-Abbrev}}${{Version}}' {package}"))
        .out
}

#[test]
fn an_upgrade_that_failed_halfway_is_undone_and_a_change_whose_folder_is_gone_is_refused() {
    let lab = Lab::start(1, "");
    let install = |pin: &str, record: &str| {
        lab.run(&format!(
            "install nccl-gib={pin} -w gpu01 --yes {} --record {record}",
            mirror("apt")
        ))
    };
    install("1.1.0", "first").exits(0);
    lab.on("gpu01", "echo 'exit 1' >/etc/lab-postinst");
    install("1.1.2", "second").exits(1);
    lab.on("gpu01", "rm /etc/lab-postinst");
    lab.run("undo second -w gpu01 --yes").exits(0);
    assert_eq!(version(&lab, "nccl-gib"), "ii 1.1.0-1");
    lab.run("undo first -w ufm1 --yes").exits(3).says("not among the targets");
    lab.on("gpu01", "rm -r /var/lib/sharpdeck");
    lab.run("undo first -w gpu01 --yes").exits(4).says("is gone");
}

#[test]
fn hpcx_is_unpacked_whole_from_the_stated_file_and_keeps_what_the_site_added() {
    let lab = Lab::start(1, "");
    lab.sh(&format!(
        "mkdir stick; cp {KIT}/repo/hpcx-v2.25-lab.tbz {KIT}/repo/apt/ibutils2_*.deb stick"
    ))
    .exits(0);
    let install = |more: &str| lab.run(&format!("install {more} -w gpu01 --from stick --yes"));
    install(&format!("hpcx --sha256 {}", "0".repeat(64))).exits(2).says("has the SHA-256");
    install("hpcx=2.26").exits(1).says("is not HPC-X 2.26");
    lab.on("gpu01", &format!("mkdir -p {HPCX}/ompi"));
    install("hpcx").exits(1).says("in the way");
    lab.on("gpu01", &format!("rm -r {HPCX}"));
    install("hpcx --record r").exits(0);
    lab.on("gpu01", &format!("echo tuned >{HPCX}/site.conf"));
    lab.run("undo r -w gpu01 --yes").exits(4).says("site.conf");
    lab.run("uninstall hpcx -w gpu01 --yes").exits(1).says("site.conf");
    lab.on("gpu01", &format!("rm {HPCX}/site.conf"));
    lab.run("undo r -w gpu01 --yes").exits(0);
    lab.on("gpu01", &format!("test ! -e {HPCX}"));
}

#[test]
fn an_install_removes_no_package_of_the_sites_and_takes_no_key_over_http() {
    let lab = Lab::start(1, "stack");
    lab.on(
        "gpu01",
        "mkdir -p /tmp/p/DEBIAN; printf '%s\\n' 'Package: trainer' 'Version: 1' \
             'Architecture: all' 'Maintainer: site' 'Description: x' 'Depends: libnccl2 (>= \
             2.27)' >/tmp/p/DEBIAN/control; dpkg-deb -b /tmp/p /tmp/p.deb; dpkg -i /tmp/p.deb",
    );
    lab.run(&format!("install nccl=2.26.2 -w gpu01 --yes {}", mirror("apt")))
        .exits(1)
        .says("would remove trainer");
    lab.run(&format!("uninstall nccl -w gpu01 --dry-run {}", mirror("apt")))
        .exits(0)
        .says("cannot be undone");
    lab.on("gpu01", "dpkg -P trainer");
    let keyless =
        lab.run("install nccl=2.26.2 -w gpu01 --yes --repo http://10.77.0.1:8080/apt").exits(1);
    assert!(!keyless.out.contains("http://10.77.0.1:8080/apt/cuda"), "{}", keyless.out);
}

#[test]
fn undo_keeps_a_firewall_rule_that_the_site_had() {
    let lab = Lab::start(1, "fabric stack");
    lab.on("ufm1", "start-firewall ufw; ufw allow in on ib0 to any port 6126 proto tcp");
    lab.on(
        "gpu01",
        "nft add table inet own; nft add chain inet own out '{ type filter hook output \
             priority 0; }'; nft add rule inet own out tcp dport 6126 reject",
    );
    lab.run("triage --fix -w gpu01 --management ufm1 --yes --record r")
        .says("Open sharp_am's port");
    lab.run("undo r -w gpu01 --management ufm1 --yes").exits(0);
    assert!(lab.on("ufm1", "ufw status").contains("6126"));
}

#[test]
fn a_host_is_read_as_root_where_processes_are_hidden() {
    let lab = Lab::start(1, "");
    lab.on(
        "gpu01",
        "cp /usr/bin/bash /run/slurmstepd; daemon start job bash -c 'exec -a \"slurmstepd: \
             [77.batch]\" /run/slurmstepd -c \"sleep 600; :\"'; sleep 0.5; mount -o \
             remount,hidepid=2 /proc",
    );
    let ran = lab.run(&format!("install nccl-gib -w gpu01 -l ops --yes --json {}", mirror("apt")));
    assert_eq!(ran.outcomes(), ["skipped busy"]);
}

#[test]
fn a_tool_that_is_killed_or_fails_turns_no_fault_into_a_pass() {
    let lab = Lab::start(1, "stack");
    lab.on(
        "gpu01",
        "dpkg --unpack /srv/repo/apt/nccl-gib_1.1.2-1_all.deb; cp /usr/bin/sleep \
             /run/slurmd; (ulimit -l 64; daemon start slurmd /run/slurmd 600); echo \
             'APT::Periodic::Unattended-Upgrade \"1\";' >/etc/apt/apt.conf.d/20auto; ln -s \
             /bin/true /usr/local/bin/unattended-upgrade; sleep 0.3",
    );
    let verify =
        || lab.run("verify -w gpu01 --only package.state,host.memlock,host.upgrades --json");
    assert_eq!(verify().findings("warn fail").len(), 3);
    for (tool, body) in ["awk", "cat", "cut", "grep", "sed", "sort", "tr"]
        .map(|tool| (tool, "kill -KILL $$"))
        .into_iter()
        .chain([("apt-config", "exit 100"), ("dpkg-query", "exit 2")])
    {
        lab.on(
            "gpu01",
            &format!(
                "printf '#!/bin/sh\\n%s\\n' '{body}' >/usr/local/bin/{tool}; chmod +x \
                 /usr/local/bin/{tool}"
            ),
        );
        assert_eq!(verify().findings("pass"), [""; 0], "{tool}");
        lab.on("gpu01", &format!("rm /usr/local/bin/{tool}"));
    }
}

#[test]
fn a_management_hosts_secrets_are_never_fetched() {
    let lab = Lab::start(1, "fabric stack");
    lab.on(
        "ufm1",
        "echo 'site_word Zq01x' >>/etc/opensm/opensm.conf; echo 'site_word Zq02x' \
             >>/etc/sharp/sharp_am.cfg; cp /usr/bin/bash /run/slurmd; daemon start other \
             /run/slurmd -c 'sleep 600; :' Zq03x",
    );
    lab.run("verify -w gpu01 --management ufm1 --only sm.sharp_enabled --record r").exits(0);
    assert!(
        lab.read("r").contains("sharp_enabled 2")
            && lab.read("r").contains("process=slurmd")
            && !lab.read("r").contains("Zq0")
    );
}

#[test]
fn outputs_that_differ_only_in_a_secret_are_not_shown_as_one_and_an_alias_is_told_of() {
    let lab = Lab::start(3, "");
    let ran =
        lab.run("run -w 'gpu[01-03]' 'echo sm_key 0x$(uname -n | tr -d gpu | tr 3 1)'").exits(0);
    ran.says("gpu[01,03] (2)").says("gpu02 (1)").says("[masked:");
    lab.run("run -w gpu01,10.77.0.11 true").says("are the same machine");
}

#[test]
fn outputs_that_differ_past_the_cut_or_in_undecodable_bytes_are_not_shown_as_one() {
    let lab = Lab::start(3, "");
    lab.write("lab/shared/odd", r"[ $(uname -n) = gpu02 ] && printf '\376' || printf '\377'");
    for command in ["sh /lab/odd", "seq 200000; sh /lab/odd"] {
        let ran = lab.run(&format!("run -w 'gpu[01-03]' '{command}'")).exits(0);
        ran.says("gpu[01,03] (2)").says("gpu02 (1)");
    }
}

#[test]
fn a_fix_leaves_a_held_package_alone() {
    let lab = Lab::start(1, "");
    lab.run(&format!("install nccl=2.27.5 -w gpu01 --hold --yes {}", mirror("apt"))).exits(0);
    lab.write("fleet.toml", "hosts = 'gpu01'\n[expect.versions]\nnccl = '2.26.2'\n");
    lab.run("verify -i fleet.toml --only nccl.drift --fix --yes").exits(1).says("--lift-holds");
    assert_eq!(version(&lab, "libnccl2"), "hi 2.27.5-1+cuda12.9");
}

#[test]
fn a_long_change_by_an_operator_with_a_backslash_in_the_name_is_followed_to_its_end() {
    let lab = Lab::start(1, "");
    lab.on("gpu01", "echo 'sleep 6' >/etc/lab-postinst");
    let install = format!("install nccl-gib=1.1.2 -w gpu01 --yes --json {}", mirror("apt"));
    let ran = lab.sh(&format!(r"SUDO_USER='CORP\carol' sharpdeck -F lab/ssh_config {install}"));
    assert_eq!(ran.exits(0).outcomes(), ["changed"]);
}

#[test]
fn an_undo_from_a_cut_record_does_not_call_a_changed_host_unchanged() {
    let lab = Lab::start(2, "");
    let hosts = "-w 'gpu[01-02]' --yes";
    lab.run(&format!("install nccl-gib=1.1.0 {hosts} --record r {}", mirror("apt"))).exits(0);
    let record = lab.read("r");
    lab.write("cut", &record[..record.rfind(r#""intent""#).unwrap()]);
    let ran = lab.run(&format!("undo cut {hosts}")).says("is unfinished");
    assert!(!ran.out.contains("unchanged"), "{}", ran.out);
}

#[test]
fn a_limits_file_that_this_login_did_not_get_is_no_pass() {
    let lab = Lab::start(1, "stack");
    lab.on(
        "gpu01",
        "touch -d '30 days ago' /etc/security/limits.d/site.conf; prlimit --pid $(cat \
             /run/sshd.pid) --memlock=65536:65536",
    );
    lab.run("verify -w gpu01 --only host.memlock").exits(1).says("this login has 64 KiB");
}

#[test]
fn an_install_that_is_running_is_not_taken_for_a_crash() {
    let lab = Lab::start(1, "");
    lab.on(
        "gpu01",
        "echo 'touch /run/began; until [ -e /run/go ]; do sleep 0.1; done' >/etc/lab-postinst",
    );
    let install = lab.start(&format!("install nccl-gib -w gpu01 --yes {}", mirror("apt")));
    eventually(|| "dpkg".into(), || lab.try_on("gpu01", "test -e /run/began").code == Some(0));
    lab.run("verify -w gpu01 --only package.state").exits(3).says("is being changed by root@");
    lab.on("gpu01", "touch /run/go");
    Ran::of(install).exits(0);
}

#[test]
fn only_the_needed_files_of_a_folder_are_installed_and_an_undo_takes_them_away() {
    let lab = Lab::start(2, "");
    lab.on("gpu02", crate::install::ROCKY);
    lab.sh(&format!(
        "mkdir stick; cd {KIT}/repo; cp apt/*3.2.0* apt/mlnx* rpm/*/*3.2.0* rpm/*/mlnx* $HOME/stick"
    ))
    .exits(0);
    let installed = || ["gpu01", "gpu02"].map(|host| lab.try_on(host, "ls /usr/share/lab").out);
    lab.run("install doca-ofed -w 'gpu[01-02]' --from stick --yes --record r").exits(0);
    assert_eq!(installed(), ["doca-ofed\ndoca-ofed-userspace\n"; 2]);
    lab.run("undo r -w 'gpu[01-02]' --yes").exits(0);
    assert_eq!(installed(), [""; 2]);
}

#[test]
fn an_undo_leaves_a_dependency_that_the_site_has_since_asked_for() {
    let lab = Lab::start(1, "");
    lab.run(&format!("install doca-ofed -w gpu01 --yes --record r {}", mirror("apt"))).exits(0);
    lab.on("gpu01", "apt-mark manual doca-ofed-userspace");
    lab.run("undo r -w gpu01 --yes").exits(0);
    assert_eq!(lab.on("gpu01", "ls /usr/share/lab"), "doca-ofed-userspace\n");
}

#[test]
fn a_host_keeps_fifty_spent_folders_and_every_one_that_an_undo_needs() {
    let lab = Lab::start(1, "stack");
    lab.on("gpu01", "rm /etc/security/limits.d/site.conf /etc/profile.d/site.sh");
    let fix = |check: &str| {
        lab.run(&format!("verify -w gpu01 --only {check} --fix --yes --record {check}"))
    };
    let undo =
        |record: &str| lab.run(&format!("undo {record} -w gpu01 --yes --json")).exits(0).outcomes();
    fix("host.memlock");
    fix("sharp.environment");
    assert_eq!(undo("sharp.environment"), ["changed"]);
    lab.on(
        "gpu01",
        "cd /var/lib/sharpdeck/changes; for n in $(seq 60); do mkdir 3$n; echo 1 >3$n/exit; done",
    );
    assert_eq!(undo("sharp.environment"), ["unchanged"]);
    assert_eq!(lab.on("gpu01", "ls /var/lib/sharpdeck/changes | wc -l"), "52\n");
    assert_eq!(undo("sharp.environment"), ["unchanged"]);
    assert_eq!(undo("host.memlock"), ["changed"]);
}

#[test]
fn a_crashs_note_is_kept_for_the_machine_that_it_is_about() {
    let lab = Lab::start(2, "");
    lab.on(
        "gpu01",
        "echo 'touch /run/began; until [ -e /run/go ]; do sleep 0.1; done' >/etc/lab-postinst",
    );
    let mut install = lab.start(&format!("install nccl-gib -w gpu01 --yes {}", mirror("apt")));
    eventually(|| "dpkg".into(), || lab.try_on("gpu01", "test -e /run/began").code == Some(0));
    install.kill().unwrap();
    install.wait().unwrap();
    lab.on("gpu01", "touch /run/go");
    lab.configure("Host gpu01\nHostName 10.77.0.12");
    lab.run("run -w gpu01 true").says("is not the one that the change was sent to");
    lab.configure("");
    lab.run("run -w gpu01 true").says("of an earlier session");
}

#[test]
fn real_hosts_that_are_read_again_add_no_fact_to_the_record() {
    let lab = Lab::start(1, "fabric stack");
    lab.write(
        "config/sharpdeck/config.toml",
        "am_stable_seconds = 0\nreread_seconds = 1\nsweep_seconds = 1\n",
    );
    let _console = lab.open("-w gpu01 --management ufm1 --read-only --record r", 80, 24);
    let is_round = |event: &serde_json::Value| event["type"] == "read" && event["full"] == true;
    eventually(String::new, || lab.events("r").iter().filter(|event| is_round(event)).count() > 6);
    let events = lab.events("r");
    let later = events.split(is_round).skip(3).flatten();
    let facts: Vec<_> = later.filter(|event| event["type"] == "fact").collect();
    assert!(facts.is_empty(), "{facts:?}");
}
