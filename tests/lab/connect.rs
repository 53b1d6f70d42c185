//! Each way of connecting, against real OpenSSH.

use crate::support::{Ran, eventually};
use crate::{KIT, Lab};

pub const PASSWORD: &str = "lab-pa55word";
pub const TRANSPORTS: [&str; 2] = ["libssh2", "openssh"];

impl Lab {
    pub fn sshd(&self, host: &str, lines: &str) {
        self.on(
            host,
            &format!(
                "[ -e /etc/ssh/first ] || cp /etc/ssh/sshd_config /etc/ssh/first; {{ echo \
                 '{lines}'; cat /etc/ssh/first; }} >/etc/ssh/sshd_config"
            ),
        );
        self.on(
            host,
            "pid=$(cat /run/sshd.pid); kill $pid; while [ -e /proc/$pid ]; do sleep 0.02; \
                 done; $(command -v sshd) -f /etc/ssh/sshd_config -oPidFile=/run/sshd.pid \
                 -E /var/log/sshd.log || exit; until [ -s /run/sshd.pid ]; do sleep \
                 0.02; done",
        );
    }

    /// Connects as `ssh` does, and returns the transport that was used.
    #[track_caller]
    pub fn reaches(&self, flags: &str) -> String {
        self.sh("ssh -F lab/ssh_config gpu01 true; rm -f r").exits(0);
        self.run(&format!("run -w gpu01 --record r {flags} -- uname -n"))
            .exits(0)
            .says("\ngpu01\n");
        self.events("r")
            .iter()
            .find_map(|event| event["peer"]["transport"].as_str().map(str::to_owned))
            .unwrap()
    }

    /// Takes the lab's own key away, and lets the hosts accept `public` instead.
    pub fn authorize(&self, hosts: &[&str], public: &str) {
        hosts
            .iter()
            .for_each(|host| _ = self.on(host, &format!("echo '{public}' >/etc/ssh/authorized")));
    }

    #[track_caller]
    fn assert_no_file_holds(&self, secret: &str) {
        self.sh(&format!("grep -rF -- '{secret}' state r* 2>/dev/null"))
            .out
            .lines()
            .for_each(|line| panic!("a secret was stored: {line}"));
    }
}

#[test]
fn keys_certificates_and_the_agent() {
    let lab = Lab::start(1, "");
    lab.sh("ssh-keygen -q -t ed25519 -N '' -f ca").exits(0);
    for kind in ["ed25519", "ecdsa", "rsa"] {
        lab.sh(&format!("ssh-keygen -q -t {kind} -N '' -f {kind}; cp {kind} agent-{kind}"))
            .exits(0);
        lab.authorize(&["gpu01"], &lab.read(&format!("{kind}.pub")));
        lab.configure(&format!("IdentityFile HOME/{kind}"));
        assert_eq!(lab.reaches(""), "libssh2", "{kind}");
        lab.authorize(&["gpu01"], &format!("cert-authority {}", lab.read("ca.pub")));
        lab.sh(&format!(
            "ssh-keygen -q -s ca -I test -n root {kind}.pub; cp {kind}-cert.pub \
                 agent-{kind}-cert.pub"
        ))
        .exits(0);
        assert_eq!(lab.reaches("") == "openssh", kind == "rsa", "{kind} certificate");

        let mut agent = std::process::Command::new("ssh-agent")
            .arg("-Da")
            .arg(lab.path(&format!("{kind}.sock")))
            .stdout(std::process::Stdio::null())
            .spawn()
            .unwrap();
        eventually(|| "the agent".into(), || lab.path(&format!("{kind}.sock")).exists());
        lab.sh(&format!("SSH_AUTH_SOCK={kind}.sock ssh-add -q agent-{kind}")).exits(0);
        lab.configure(&format!("IdentityAgent HOME/{kind}.sock\nIdentitiesOnly no"));
        let checked = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
            lab.reaches("");
            lab.authorize(&["gpu01"], &lab.read(&format!("{kind}.pub")));
            assert_eq!(lab.reaches("") == "openssh", kind == "rsa", "{kind} in the agent");
        }));
        agent.kill().and_then(|()| agent.wait()).unwrap();
        checked.unwrap();
    }
}

#[test]
fn a_passphrase_or_password_is_asked_for_once_and_tried_on_one_host() {
    let lab = Lab::start(3, "");
    let hosts = ["gpu01", "gpu02", "gpu03"];
    lab.sh("ssh-keygen -q -t ed25519 -N open-5esame -f locked").exits(0);
    lab.authorize(&hosts, &lab.read("locked.pub"));
    for (way, client, server, prompt, secret) in [
        ("a key", "IdentityFile HOME/locked", "", "assphrase", "open-5esame"),
        (
            "a password",
            "User careful",
            "KbdInteractiveAuthentication no",
            "Password for careful",
            PASSWORD,
        ),
        (
            "PAM",
            "User careful",
            "UsePAM yes\nPasswordAuthentication no",
            "Password for careful",
            PASSWORD,
        ),
    ] {
        lab.configure(client);
        for transport in TRANSPORTS {
            hosts
                .iter()
                .for_each(|host| (lab.on(host, ": >/var/log/sshd.log"), lab.sshd(host, server)).1);
            let mut screen = lab.open(
                &format!("run -w 'gpu[01-03]' --transport {transport} -- echo in"),
                150,
                24,
            );
            screen
                .shows(prompt)
                .press("a-typo\r")
                .shows("That was refused")
                .press(&format!("{secret}\r"))
                .shows("gpu[01-03] (3) ── exit 0");
            assert!(screen.ends() == 0 && !screen.bytes().contains(secret), "{way} by {transport}");
            let tried = hosts.iter().filter(|host| {
                lab.try_on(host, "grep -E 'Failed (password|keyboard)' /var/log/sshd.log").code
                    == Some(0)
            });
            assert!(tried.count() <= 1, "{way} by {transport}: a typo reached several hosts");
        }
        lab.assert_no_file_holds(secret);
    }
    assert_eq!(
        lab.run("run -w gpu01 --json -- true").exits(3).json()["hosts"][0]["outcome"],
        "unreachable"
    );
}

#[test]
fn sudo_with_a_password_a_terminal_or_not_at_all() {
    let lab = Lab::start(3, "fabric stack");
    for (user, transport) in ["careful", "strict"]
        .into_iter()
        .flat_map(|user| TRANSPORTS.map(|transport| (user, transport)))
    {
        let mut screen = lab.open(
            &format!(
                "run -w 'gpu[01-03]' -l {user} --transport {transport} --sudo -- 'id -un; cat'"
            ),
            120,
            24,
        );
        screen
            .shows("sudo password")
            .press("a-typo\r")
            .shows("That was refused")
            .press(&format!("{PASSWORD}\r"))
            .shows("gpu[01-03] (3) ── exit 0\nroot\n");
        assert_eq!(screen.ends(), 0, "{user} by {transport}");
    }
    let mut console = lab.open("-w gpu01 --management ufm1 -l strict", 120, 36);
    console
        .shows("sudo password")
        .press(PASSWORD)
        .shows("************")
        .press("\r")
        .shows("✓ 4 Aggregation manager")
        .press(&format!("8echo {PASSWORD}-\r"))
        .shows("  [masked:typed]-");
    lab.assert_no_file_holds(PASSWORD);
    lab.run("run -w gpu01 -l cshell --sudo -- id -un").exits(0).says("root");
    let unprivileged = lab.run("verify -w gpu01 --management ufm1 -l guest --json").exits(3);
    assert!(
        unprivileged.findings("unknown").iter().all(|finding| finding.contains("needs root"))
            && unprivileged.findings("pass").len() > 15,
        "{:#?}",
        unprivileged.findings("unknown")
    );
}

#[test]
fn one_login_to_the_bastion_and_one_finding_when_it_is_dead() {
    let lab = Lab::start(13, "");
    lab.sshd("gpu13", "UsePAM yes\nPasswordAuthentication no");
    lab.configure(
        "Host gpu13\n  User careful\n  PubkeyAuthentication no\nHost gpu* !gpu13\n  \
             ProxyJump gpu13",
    );
    for transport in TRANSPORTS {
        lab.on("gpu13", ": >/var/log/sshd.log");
        let mut screen = lab.open(
            &format!(
                "run -w 'gpu[01-12]' --transport {transport} -- 'echo from ${{SSH_CLIENT%% *}}'"
            ),
            120,
            24,
        );
        screen
            .shows("assword")
            .press(&format!("{PASSWORD}\r"))
            .shows("gpu[01-12] (12) ── exit 0\nfrom 10.77.0.23");
        assert_eq!(
            (screen.ends(), lab.on("gpu13", "grep -c Accepted /var/log/sshd.log").trim()),
            (0, "1"),
            "{transport}"
        );
    }
    lab.on("gpu13", "kill $(cat /run/sshd.pid)");
    let findings = lab.run("verify -w 'gpu[01-12]' --json").exits(3).findings("unknown");
    assert!(
        findings.len() == 1
            && findings[0].starts_with("ssh.reach gpu[01-12]:")
            && findings[0].contains("bastion gpu13"),
        "{findings:?}"
    );
}

#[test]
fn a_dead_address_does_not_hide_a_live_one() {
    let lab = Lab::start(2, "");
    lab.sshd("gpu01", "Port 2201");
    lab.configure("Host twice\n  HostKeyAlias 10.77.0.12");
    lab.write("hosts", "10.77.0.11 twice\n10.77.0.12 twice\n");
    let run = "sharpdeck run -F lab/ssh_config -w twice --transport libssh2 -- uname -n";
    lab.sh(&format!("unshare -m sh -c 'mount --bind hosts /etc/hosts; RESOLV_MULTI=on {run}'"))
        .exits(0)
        .says("\ngpu02\n");
}

#[test]
fn ssh_config_and_the_system_ssh_for_what_libssh2_cannot_do() {
    let lab = Lab::start(1, "");
    lab.sshd("gpu01", "Port 2201\nMaxStartups 10:30:100");
    lab.write("more/a.conf", "Match originalhost gpu0? user root\n  Port 2201\n");
    lab.configure("Include HOME/more/*.conf\nHostKeyAlias 10.77.0.11");
    assert_eq!(lab.reaches(""), "libssh2");
    lab.configure("Match exec \"test %n = gpu01\"\n  ProxyCommand nc %h 2201");
    assert_eq!(lab.reaches(""), "libssh2");
    lab.configure("Host many*\n  HostName 10.77.0.11\n  Port 2201");
    lab.sh("ulimit -Sn 64; sharpdeck run -F lab/ssh_config -w 'many[1-80]' -f 80 -- true").exits(0);
    lab.configure("");
    lab.sshd("gpu01", "MACs umac-128@openssh.com\nCiphers aes128-ctr");
    assert_eq!(lab.reaches(""), "openssh");
    assert!(lab.read("r").contains("\"reason\":\""));
}

#[test]
fn host_keys_get_the_verdict_that_ssh_gives() {
    let lab = Lab::start(1, "");
    let own = std::fs::read_to_string(format!("{KIT}/etc/ssh/host_key.pub")).unwrap();
    lab.write("own.pub", &own);
    lab.sh("for key in ca other; do ssh-keygen -q -t ed25519 -N '' -f $key; done; ssh-keygen \
             -q -s ca -I host -h -n 10.77.0.11 own.pub; echo \"10.77.0.11 $(cat own.pub)\" \
             >hashed; ssh-keygen -qH -f hashed >/dev/null")
        .exits(0);
    lab.on("gpu01", &format!("echo '{}' >/etc/ssh/certificate", lab.read("own-cert.pub").trim()));
    lab.sshd("gpu01", "HostCertificate /etc/ssh/certificate");
    let other = lab.read("other.pub");
    let ca = lab.read("ca.pub");
    let mut verdicts = String::new();
    let files = [
        format!("10.77.0.11 {own}"),
        lab.read("hashed"),
        format!("junk\n10.*.1? {own}"),
        format!("@cert-authority 10.* {ca}"),
        format!("10.77.0.11 {other}10.77.0.11 {own}"),
        String::new(),
        format!("10.*,!10.77.0.11 {own}"),
        format!("[10.77.0.11]:2222 {own}"),
        format!("@cert-authority 11.* {ca}"),
        format!("10.77.0.11 {other}"),
        format!("10.77.0.11 {own}@revoked * {own}"),
        format!("10.77.0.11 {other}@cert-authority 10.* {ca}"),
        format!("10.77.0.11 {own}@cert-authority 10.* {ca}@revoked * {ca}"),
    ];
    for (strictness, file) in ["yes", "accept-new"]
        .into_iter()
        .flat_map(|strictness| files.iter().map(move |file| (strictness, file)))
    {
        lab.configure(&format!(
            "UserKnownHostsFile HOME/known\nUpdateHostKeys no\nStrictHostKeyChecking {strictness}"
        ));
        let [theirs, ours] = [
            "ssh -F lab/ssh_config gpu01 true",
            "sharpdeck run -F lab/ssh_config -w gpu01 -- true",
        ]
        .map(|command| (lab.write("known", file), lab.sh(command).code == Some(0)).1);
        assert_eq!(ours, theirs, "{strictness}: {file}");
        verdicts.push(if ours { 'y' } else { 'n' });
    }
    assert_eq!(verdicts, "yyyyynnnnnnynyyyyyyyyynnyn");

    lab.configure("UserKnownHostsFile HOME/known\nStrictHostKeyChecking ask");
    lab.write("known", format!("10.77.0.11 {other}"));
    lab.run("trust -w gpu01 --yes").exits(3).says("CHANGED");
    lab.write("known", "");
    lab.run("trust -w gpu01").exits(4).says("gpu01  ssh-ed25519 SHA256:");
    lab.open("-w gpu01", 100, 30)
        .shows("not known yet")
        .press(":trust\r")
        .shows("SHA256:")
        .press("f")
        .shows("1 of 1 host reached");
    lab.sh("ssh -F lab/ssh_config -o BatchMode=yes gpu01 true").exits(0);
}

#[test]
fn a_connection_killed_in_mid_command_is_lost_and_comes_back() {
    let lab = Lab::start(1, "");
    let cut = "until [ -s /tmp/session ]; do sleep 0.05; done; kill -9 $(cat /tmp/session); rm \
             /tmp/session";
    for transport in TRANSPORTS {
        let child = lab.start(&format!(
            "run -w gpu01 --transport {transport} --json -- 'echo begun; ps -o ppid= -p \
                 $(ps -o sid= -p $$) >/tmp/session; sleep 60'"
        ));
        lab.on("gpu01", cut);
        let host = Ran::of(child).exits(3).json()["hosts"][0].clone();
        assert!(host["outcome"] == "lost" && host["exit"].is_null(), "{transport}: {host}");
    }
    let mut console = lab.open("-w gpu01 --timeout 2", 100, 30);
    console.shows("1 of 1 host reached");
    lab.on("gpu01", "ip link set eth0 down");
    console.shows("0 of 1 host reached");
    lab.on("gpu01", "ip link set eth0 up");
    console.shows("1 of 1 host reached");
}
