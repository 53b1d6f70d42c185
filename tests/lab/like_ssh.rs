//! Where `ssh` connects so do we, and where it refuses so do we.

use std::io::Write;

use crate::connect::TRANSPORTS;
use crate::support::{Ran, eventually};
use crate::{KIT, Lab};

#[test]
fn restrictions_in_ssh_config_hold() {
    let lab = Lab::start(1, "");
    lab.on("gpu01", "ssh-keygen -q -t rsa -b 1024 -N '' -f /etc/ssh/short");
    lab.sshd("gpu01", "HostKey /etc/ssh/short");
    lab.write("known", format!("10.77.0.11 {}", lab.on("gpu01", "cat /etc/ssh/short.pub")));
    let mut verdicts = String::new();
    for lines in [
        "UserKnownHostsFile HOME/known",
        "UserKnownHostsFile HOME/known\nRequiredRSASize 2048",
        "PubkeyAcceptedAlgorithms rsa-sha2-512",
        "StrictHostKeyCheking yes",
        "AddressFamily inet6",
        "PreferredAuthentications publickey # only",
        "Match host 10.77.0.11,GPU01\nPort 9",
        "Ciphers -aes*",
    ] {
        lab.configure(&format!("BatchMode yes\nUpdateHostKeys no\n{lines}"));
        let [theirs, ours] =
            ["ssh -F lab/ssh_config gpu01 true", "sharpdeck run -F lab/ssh_config -w gpu01 true"]
                .map(|line| lab.sh(line).code == Some(0));
        assert_eq!(ours, theirs, "{lines}");
        verdicts.push(if ours { 'y' } else { 'n' });
    }
    assert_eq!(verdicts, "ynnnnyny");
}

#[test]
fn an_open_control_master_is_used_for_a_host_and_for_a_bastion() {
    let lab = Lab::start(2, "");
    lab.configure("ControlPath HOME/master-%h\nHost gpu02\nProxyJump gpu01");
    lab.sh("ssh -F lab/ssh_config -fMN gpu01 >/dev/null 2>&1").exits(0);
    lab.authorize(&["gpu01"], "");
    let ran = lab.run("run -w 'gpu[01-02]' echo in");
    lab.sh("ssh -F lab/ssh_config -O exit gpu01").exits(0);
    ran.exits(0).says("gpu[01-02] (2)");
}

#[test]
fn a_connection_that_the_server_dropped_while_idle_is_made_again() {
    let lab = Lab::start(1, "");
    lab.sshd("gpu01", "ChannelTimeout session:*=1s\nUnusedConnectionTimeout 1s");
    let mut shell = lab.start("shell -w gpu01");
    let mut input = shell.stdin.take().unwrap();
    writeln!(input, "echo one").unwrap();
    eventually(String::new, || {
        lab.on("gpu01", "cat /var/log/sshd.log").contains("terminating inactive")
    });
    writeln!(input, "echo two").unwrap();
    drop(input);
    Ran::of(shell).exits(0).says("two");
}

#[test]
fn a_command_that_times_out_is_ended_under_max_sessions_1() {
    let lab = Lab::start(1, "");
    lab.sshd("gpu01", "MaxSessions 1");
    lab.run("run -w gpu01 --timeout 2 sleep 701").exits(3);
    lab.try_on("gpu01", "pgrep -fx 'sleep 701'").exits(1);
}

#[test]
fn the_system_ssh_logs_in_again_for_a_session_that_the_server_refuses() {
    let lab = Lab::start(1, "");
    lab.sshd("gpu01", "MaxSessions 1");
    lab.on("gpu01", "echo 'strict ALL=(ALL) NOPASSWD: ALL' >>/etc/sudoers");
    lab.run("run -w gpu01 -l strict --transport openssh --sudo id").exits(0).says("uid=0");
}

#[test]
fn a_host_made_anew_is_trusted_against_a_file_of_fingerprints() {
    let lab = Lab::start(2, "");
    let old = std::fs::read_to_string(format!("{KIT}/etc/ssh/host_key.pub")).unwrap();
    lab.on("gpu01", "cd /etc/ssh; rm host_key*; ssh-keygen -q -t ed25519 -N '' -f host_key");
    lab.sshd("gpu01", "");
    let fingerprint = lab.on("gpu01", "ssh-keygen -lf /etc/ssh/host_key.pub");
    lab.write("right", format!("gpu01 {fingerprint}"));
    lab.write("wrong", format!("gpu02 {fingerprint}"));
    lab.configure("UserKnownHostsFile HOME/known");
    for transport in TRANSPORTS {
        let known = format!("# mine\n10.77.0.11,10.77.0.12 {old}");
        lab.write("known", &known);
        let trust =
            |more: &str| lab.run(&format!("trust -w 'gpu[01-02]' --transport {transport} {more}"));
        trust("--yes").exits(3).says("--replace takes it");
        trust("--replace").exits(4).says("in place of SHA256:");
        trust("--replace --yes --fingerprints wrong").exits(4).says("NOT in the file");
        assert_eq!(lab.read("known"), known);
        trust(&format!("--replace --yes --fingerprints right --record {transport}")).exits(0);
        assert!(lab.read("known").starts_with(&format!("# mine\n10.77.0.12 {old}10.77.0.11 ")));
        lab.run(&format!("audit show {transport}")).says("trusted, in place of SHA256:");
        lab.sh("ssh -F lab/ssh_config gpu01 true").exits(0);
    }
}
