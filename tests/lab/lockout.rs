//! No run costs an account more than plain `ssh` or `sudo` would, under real pam_faillock and sshd's
//! per-source penalties.

use crate::connect::{PASSWORD, TRANSPORTS};
use crate::support::eventually;
use crate::{Lab, PEERS};

const FAILLOCK: &str = "mkdir -p /run/faillock; printf '%s\\n' 'auth required pam_faillock.so preauth' \
    'auth sufficient pam_unix.so nodelay' 'auth [default=die] pam_faillock.so authfail' 'account required pam_unix.so' \
    'session required pam_unix.so' | tee /etc/pam.d/sudo >/etc/pam.d/sshd; echo nodelay >/etc/security/faillock.conf";
const DROP_CONNECTIONS: &str = "pkill -KILL -P $(cat /run/sshd.pid)";
const HOSTS: [&str; 2] = ["gpu01", "gpu02"];

impl Lab {
    fn with_faillock() -> Self {
        let lab = Self::start(2, "");
        HOSTS.iter().for_each(|host| _ = lab.on(host, FAILLOCK));
        lab
    }

    /// One host, read every second, whose logins run the script `/etc/gate`.
    fn with_gate() -> Self {
        let lab = Self::start(1, "");
        lab.write("config/sharpdeck/config.toml", "refresh_seconds = 1\nreread_seconds = 1\n");
        lab.sshd("gpu01", "UsePAM yes");
        let rule = "account required pam_exec.so quiet stdout /bin/sh /etc/gate";
        lab.on("gpu01", &format!("echo '{rule}' >>/etc/pam.d/sshd"));
        lab
    }

    /// The logins that the gate has counted.
    fn tries(&self) -> usize {
        self.on("gpu01", "cat /run/tries").len()
    }

    /// On each host, since the last call.
    fn take_failures(&self, user: &str) -> [usize; 2] {
        let list =
            format!("faillock --user {user} | grep -c ' V$'; faillock --user {user} --reset");
        HOSTS.map(|host| self.on(host, &list).trim().parse().unwrap())
    }

    /// Its build has no PAM. Without it, the system's sshd stays, and only the logins are counted.
    fn current_sshd(&self, host: &str, lines: &str) {
        if std::path::Path::new(PEERS).join("bin/sshd").exists() {
            self.sh(&format!("cd {PEERS}; tar -c bin/sshd libexec/sshd-* lib/lib[cgkz]*.so* >$HOME/lab/shared/sshd.tar")).exits(0);
            self.on(host, &format!("mkdir -p {PEERS}/var/empty /var/empty; tar -C {PEERS} -xf /lab/sshd.tar; ln -sf {PEERS}/bin/sshd /usr/local/bin; sed -i /UsePAM/d /etc/ssh/*config"));
        }
        self.sshd(host, lines);
    }

    fn logged(&self, host: &str, pattern: &str) -> usize {
        self.on(host, &format!("grep -cE '{pattern}' /var/log/sshd.log; true"))
            .trim()
            .parse()
            .unwrap()
    }

    /// Keeps a console open until it has read gpu01 in full five times.
    fn leave_open(&self, console: &mut crate::support::Screen) {
        eventually(|| console.text(), || self.read("open").matches(r#""full":true"#).count() > 5);
        console.child.kill().unwrap();
        console.ends();
        self.sh("rm open").exits(0);
    }
}

#[test]
fn ten_unattended_runs_a_typo_and_an_open_console_lock_nobody_out() {
    let lab = Lab::with_faillock();
    lab.write("config/sharpdeck/config.toml", "refresh_seconds = 1\nreread_seconds = 1\n");
    HOSTS.iter().for_each(|host| lab.current_sshd(host, ""));
    for user in ["careful", "strict"] {
        for _ in 0..5 {
            lab.run(&format!("run -w 'gpu[01-02]' -l {user} --sudo true"))
                .exits(3)
                .says("none was given");
        }
        assert_eq!(lab.take_failures(user), [0, 0], "{user}");
    }
    let mut console =
        lab.open("-w 'gpu[01-02]' --management gpu02 -l careful --record open", 120, 30);
    console
        .shows("sudo password")
        .press("a-typo\r")
        .shows("That was refused")
        .press(&format!("{PASSWORD}\r"));
    lab.leave_open(&mut console);
    assert_eq!(lab.take_failures("careful").iter().sum::<usize>(), 1);
    assert_eq!(HOSTS.map(|host| lab.logged(host, "penalty|Failed publickey")), [0, 0]);
    lab.sh(&format!("echo {PASSWORD} | ssh -F lab/ssh_config careful@gpu01 sudo -S true")).exits(0);
}

#[test]
fn a_sudo_that_asks_only_once_proves_no_typo() {
    let lab = Lab::with_faillock();
    HOSTS.iter().for_each(|host| _ = lab.on(host, "echo 'Defaults passwd_tries=1' >>/etc/sudoers"));
    let mut screen = lab.open("run -w 'gpu[01-02]' -l careful --sudo id", 120, 30);
    screen
        .shows("sudo password")
        .press("a-typo\r")
        .shows("That was refused")
        .press(&format!("{PASSWORD}\r"));
    assert_eq!(screen.shows("gpu[01-02] (2) ── exit 0").ends(), 0);
    assert_eq!(lab.take_failures("careful").iter().sum::<usize>(), 1);
}

#[test]
fn a_login_that_one_host_refuses_is_not_repeated() {
    let lab = Lab::with_faillock();
    lab.write("config/sharpdeck/config.toml", "refresh_seconds = 1\nreread_seconds = 1\n");
    HOSTS.iter().for_each(|host| lab.sshd(host, "UsePAM yes\nPasswordAuthentication no"));
    lab.on("gpu02", "usermod -p $(openssl passwd -6 another) ops");
    lab.configure("User ops\nPubkeyAuthentication no");
    for transport in TRANSPORTS {
        let mut console = lab.open(
            &format!("-w 'gpu[01-02]' -f 1 --transport {transport} --read-only --record open"),
            120,
            30,
        );
        console.shows("Password for ops").press(&format!("{PASSWORD}\r"));
        eventually(|| console.text(), || lab.read("open").contains("login refused"));
        lab.leave_open(&mut console);
        let [first, second] = lab.take_failures("ops");
        assert!(first == 0 && (1..=2).contains(&second), "{transport}: {first} and {second}");
    }
}

#[test]
fn a_silent_hang_up_is_tried_again_once_where_we_had_logged_in() {
    let lab = Lab::with_gate();
    let hang_up = "echo 'echo >>/run/tries; kill -KILL $PPID' >/etc/gate; : >/run/tries";
    for transport in TRANSPORTS {
        lab.on("gpu01", hang_up);
        lab.run(&format!("run -w gpu01 --transport {transport} true")).says("login refused");
        assert_eq!(lab.tries(), 1, "{transport}");

        lab.on("gpu01", ": >/etc/gate");
        let flags = format!("-w gpu01 --transport {transport} --read-only --record {transport}");
        let console = lab.open(&flags, 120, 30);
        eventually(|| console.text(), || lab.read(transport).contains(r#""full":true"#));
        lab.on("gpu01", &format!("{hang_up}; {DROP_CONNECTIONS}"));
        eventually(|| console.text(), || lab.read(transport).contains("login refused"));
        assert_eq!(lab.tries(), 2, "{transport}");
    }
}

#[test]
fn channels_that_lost_their_connection_share_one_refused_login() {
    let lab = Lab::with_gate();
    for transport in TRANSPORTS {
        lab.on("gpu01", ": >/etc/gate; : >/run/tries");
        let flags = format!("-w gpu01 --transport {transport} --record {transport}");
        let mut console = lab.open(&flags, 120, 30);
        eventually(|| console.text(), || lab.read(transport).contains(r#""full":true"#));
        lab.on("gpu01", "echo 'echo >>/run/tries; sleep 3; echo no job; exit 1' >/etc/gate");
        lab.on("gpu01", DROP_CONNECTIONS);
        eventually(|| console.text(), || lab.tries() > 0);
        // A read waits at the gate, and now a command wants a channel too.
        console.press(":shell\r").press("true\r");
        eventually(|| console.text(), || lab.read(transport).contains("login refused: no job"));
        assert_eq!(lab.tries(), 1, "{transport}");
    }
}

#[test]
fn a_refusal_shows_the_servers_words() {
    let lab = Lab::start(1, "");
    lab.sshd("gpu01", "UsePAM yes");
    lab.on("gpu01", "printf 'account required %s\\n' 'pam_echo.so you have no job here' pam_deny.so >>/etc/pam.d/sshd");
    for transport in TRANSPORTS {
        lab.run(&format!("run -w gpu01 -l ops --transport {transport} true"))
            .exits(3)
            .says("login refused: you have no job here");
    }
    lab.on("gpu01", "sed -i '/pam_echo\\|pam_deny/d' /etc/pam.d/sshd; sed -i '/^careful/s/:19000:/:0:/' /etc/shadow; echo 'password required pam_unix.so' >>/etc/pam.d/sshd");
    lab.configure("User careful\nPubkeyAuthentication no");
    let mut screen = lab.open("run -w gpu01 true", 250, 30);
    screen
        .shows("Password for careful")
        .press(&format!("{PASSWORD}\r"))
        .shows("the password has expired");
}

#[test]
fn a_bastion_that_refuses_a_proxy_command_is_asked_once() {
    let lab = Lab::start(4, "");
    lab.authorize(&["gpu04"], "");
    lab.configure(
        "Host gpu* !gpu04\nProxyCommand ssh -F HOME/lab/ssh_config -oBatchMode=yes -W %h:%p gpu04",
    );
    for (runs, transport) in (1..).zip(TRANSPORTS) {
        lab.run(&format!("run -w 'gpu[01-03]' --transport {transport} true"))
            .exits(3)
            .says("ProxyCommand is refused")
            .says("Permission denied");
        assert_eq!(lab.logged("gpu04", "^Connection from"), runs);
    }
}

#[test]
fn a_login_that_only_ssh_can_make_earns_no_penalty() {
    let lab = Lab::start(1, "");
    lab.sh("for key in ca own; do ssh-keygen -q -t ed25519 -N '' -f $key; done; cp own hidden; ssh-keygen -q -s ca -I a -n root own.pub; rm own").exits(0);
    lab.authorize(&["gpu01"], &format!("cert-authority {}", lab.read("ca.pub")));
    lab.current_sshd("gpu01", "");
    lab.configure("CertificateFile HOME/own-cert.pub\nIdentitiesOnly no");
    lab.sh("ssh-agent sh -ec 'ssh-add -q hidden; for n in 1 2 3 4 5 6; do sharpdeck run -F lab/ssh_config -w gpu01 true; done'").exits(0);
    assert_eq!(
        [lab.logged("gpu01", "^Connection from"), lab.logged("gpu01", "^Accepted publickey")],
        [6, 6]
    );
}
