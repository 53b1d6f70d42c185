use crate::{Lab, mirror};

#[test]
fn the_main_job_under_systemd() {
    an_operator_sees_the_fault_mends_it_undoes_it_and_installs_gib("", "systemctl start sharp_am");
}

#[test]
fn the_main_job_without_systemd() {
    an_operator_sees_the_fault_mends_it_undoes_it_and_installs_gib(
        "sysv",
        "$ service sharp_am start",
    );
}

fn an_operator_sees_the_fault_mends_it_undoes_it_and_installs_gib(flag: &str, command: &str) {
    let lab = Lab::start(8, &format!("fabric stack {flag}"));
    lab.on("ufm1", "/etc/init.d/sharp_am stop");
    let mut screen = lab.open("-w 'gpu[01-08]' --management ufm1 --record r", 120, 36);
    for text in [
        "9 of 9 hosts reached",
        "Aggregation nodes",
        "updn",
        "0 of 511",
        "Waits for step 4",
        "SHARP fails at step 4",
        "f Start sharp_am",
    ] {
        screen.shows(text);
    }
    screen.press("f").shows(command).shows("Type ufm1").press("ufm1\r");
    screen
        .shows("SHARP jobs start on 8 of 8")
        .shows("✓ 16 rails")
        .shows("fixed, its check passes")
        .press("q");
    assert_eq!(screen.ends(), 0);
    lab.on("ufm1", "daemon alive sharp_am");
    lab.run("audit verify r").exits(0);
    lab.run("audit show r --host ufm1 --verbose")
        .says("approved by typed ufm1")
        .says(command)
        .says("-1: changed");
    assert!(!lab.read("r").contains("5ec2e7"), "the subnet manager's key is in the record");

    lab.run("undo r -w 'gpu[01-08]' --management ufm1 --yes --allow-disruption").exits(0);
    lab.on("ufm1", "! daemon alive sharp_am");

    let install = format!("install nccl-gib -w 'gpu[01-08]' --yes --json {}", mirror("apt"));
    assert_eq!(lab.run(&install).exits(0).outcomes(), ["changed"; 8]);
    assert_eq!(lab.on("gpu08", "dpkg-query -W nccl-gib"), "nccl-gib\t1.1.2-1\n");
    assert_eq!(lab.run(&install).exits(0).outcomes(), ["unchanged"; 8]);
}

#[test]
fn hosts_that_are_down_refuse_or_hang_are_unknown_and_hold_up_no_other() {
    let lab = Lab::start(5, "stack");
    lab.on("gpu01", "kill $(cat /run/sshd.pid)");
    lab.on("gpu02", ": >/etc/ssh/authorized");
    lab.on("gpu03", "kill -STOP $(cat /run/sshd.pid)");
    lab.on("gpu05", "rm -r /sys/class/infiniband /usr/local/bin/nvidia-smi");
    let ran =
        lab.run("verify -w 'gpu[01-05]' --only ssh.,host.hardware --timeout 4 --json").exits(1);
    assert_eq!(
        ran.findings("unknown"),
        [
            "ssh.reach gpu01: connection refused",
            "ssh.reach gpu02: login refused",
            "ssh.reach gpu03: no answer in time"
        ]
    );
    assert_eq!(ran.findings("fail"), ["host.hardware gpu05: has no GPU and no RDMA port"]);
    assert!(ran.findings("pass").contains(&"host.hardware gpu04: has GPUs and RDMA ports".into()));
}

#[test]
fn host_fixes_mend_and_are_undone_from_a_later_session() {
    let lab = Lab::start(2, "stack");
    lab.on(
        "gpu01",
        "rm /etc/security/limits.d/site.conf /etc/profile.d/site.sh; cp /bin/true \
             /usr/local/bin/unattended-upgrade; echo 'APT::Periodic::Unattended-Upgrade \"1\";' \
             >/etc/apt/apt.conf.d/20auto",
    );
    lab.on(
        "gpu01",
        "rmdir /sys/module/nvidia_peermem; cd /usr/local/bin; cp /bin/true modinfo; printf \
             '#!/bin/sh\\nif [ $1 = -r ]; then rmdir /sys/module/nvidia_peermem; else mkdir \
             /sys/module/nvidia_peermem; fi\\n' >modprobe; chmod +x modprobe",
    );
    lab.write(
        "config/sharpdeck/checks/own.toml",
        "[[check]]\nid = 'flag'\nsummary = 'the flag is there'\ncommand = 'test -e \
             /etc/flag'\nfix = 'touch /etc/flag'\nundo = 'rm /etc/flag'\n",
    );
    let files = "find /etc /sys/module -type f -o -name 'nvidia*' | sort | xargs cksum 2>&1; true";
    let verify = "verify -w 'gpu[01-02]' -l ops --json --only \
         host.memlock,host.upgrades,gpu.direct,sharp.environment,site.";
    let before = lab.on("gpu01", files);
    let faults = lab.run(verify).findings("warn fail");
    assert!(faults.len() >= 4, "{faults:?}");
    assert_eq!(
        lab.run(&format!("{verify} --fix --yes --record r")).exits(0).findings("warn fail"),
        [""; 0]
    );

    lab.on(
        "gpu01",
        "cp /etc/profile.d/sharpdeck-sharp.sh /tmp/ours; echo edited \
             >>/etc/profile.d/sharpdeck-sharp.sh",
    );
    lab.run("undo r -w 'gpu[01-02]' --yes").exits(4).says("sharpdeck-sharp.sh has changed since");
    lab.on(
        "gpu01",
        "grep -q edited /etc/profile.d/sharpdeck-sharp.sh && cat /tmp/ours \
         >/etc/profile.d/sharpdeck-sharp.sh",
    );
    lab.run("undo r -w 'gpu[01-02]' --yes").exits(0);
    assert_eq!((lab.on("gpu01", files), lab.run(verify).findings("warn fail")), (before, faults));
    assert_eq!(
        lab.run("undo r -w 'gpu[01-02]' --yes --json").exits(0).outcomes(),
        ["unchanged"; 2]
    );

    lab.on(
        "gpu02",
        "rm /etc/ssh/host_key*; ssh-keygen -q -t ed25519 -N '' -f /etc/ssh/host_key; kill \
             -HUP $(cat /run/sshd.pid); sleep 0.5",
    );
    lab.configure("UserKnownHostsFile HOME/known\nStrictHostKeyChecking accept-new");
    lab.run("undo r -w 'gpu[01-02]' --yes").exits(4).says("not the one in the record");
}

#[test]
fn a_tool_that_an_ordinary_user_can_write_is_not_run_as_root() {
    let lab = Lab::start(1, "stack");
    lab.on(
        "gpu01",
        "chown ops /opt/mellanox/sharp/bin; printf '#!/bin/sh\\ntouch /ran\\n' \
         >/opt/mellanox/sharp/bin/sharp_hello",
    );
    lab.run("hello -w gpu01").exits(3).says("an ordinary user can write /opt/mellanox/sharp/bin");
    lab.on("gpu01", "test ! -e /ran");
}

#[test]
fn a_fix_that_cuts_off_its_canary_goes_no_further_and_a_failed_fix_fails_the_run() {
    let lab = Lab::start(9, "");
    let site = |fix: &str| {
        lab.write(
            "config/sharpdeck/checks/own.toml",
            format!(
                "[[check]]\nid = 'x'\nsummary = 'x'\ncommand = 'test -e /x'\nfix = '{fix}'\n\
                     undo = 'rm /y'\n"
            ),
        )
    };
    site("touch /y");
    lab.run("verify -w 'gpu[01-09]' --only site. --fix --yes --record r")
        .exits(1)
        .says("gpu[02-09]: skipped: the canary failed");
    assert_eq!(
        lab.run("undo r -w 'gpu[01-09]' --yes --json").exits(0).outcomes()[..2],
        ["changed", "unchanged"]
    );
    site(
        "touch /x; printf \"#!/bin/sh\\nsleep 99\" >/usr/local/bin/uname; chmod +x \
         /usr/local/bin/uname",
    );
    lab.run("verify -w 'gpu[01-09]' --only site. --fix --yes --timeout 5")
        .says("the host stopped answering")
        .says("gpu[02-09]: skipped");
    lab.on(
        "gpu02",
        "test ! -e /x; rm /etc/profile.d/site.sh; dpkg -i /srv/repo/apt/sharp_3.13*; mount \
             -t tmpfs -o ro none /etc/profile.d",
    );
    lab.run("verify -w gpu02 --only sharp.environment --fix --yes").exits(1).says("gpu02: failed");
}

#[test]
fn a_command_leaves_a_management_host_alone_unless_it_is_named() {
    let lab = Lab::start(1, "fabric");
    lab.write("list", "gpu01\nufm1\n");
    lab.run("run -i list -- touch /ran").exits(0).says("ufm1 (1) ── left alone");
    lab.on("ufm1", "test ! -e /ran");
    lab.run("run -w ufm1 -- touch /ran").exits(0).says("exit 0");
}
