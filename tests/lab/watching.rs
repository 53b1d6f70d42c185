//! The watchers of an open console. The timers that would find the same are far off.

use crate::Lab;
use crate::support::{Screen, eventually, signal};

const XID: &str = "NVRM: Xid (PCI:0000:41:00): 79, pid=1, GPU has fallen off the bus.";
/// The brackets keep a pattern from finding its own command line.
const WATCHER: &str = "pgrep -f 'bash.*sharpdeck-[w]atch'";
const OURS: &str = "pgrep -af 'sharpdeck-[w]atch|[t]ail -n 0|[g]rep -aoE'";

fn lab(hosts: usize, flags: &str) -> Lab {
    let lab = Lab::start(hosts, flags);
    let settings =
        "am_stable_seconds = 1\nrefresh_seconds = 1\nsweep_seconds = 3000\nreread_seconds = 0";
    lab.write("config/sharpdeck/config.toml", settings);
    lab
}

impl Lab {
    pub fn await_watching(&self, host: &str) {
        eventually(|| format!("{host}'s watcher"), || self.try_on(host, WATCHER).code == Some(0));
    }

    /// It has begun, and what it might have missed has been read.
    fn await_watcher(&self, host: &str) {
        let is_caught_up = || {
            let log = self.read("debug");
            log.lines().filter(|line| line.contains(&format!("{host}: read kernel.log"))).count()
                > 1
        };
        eventually(|| format!("{host}'s watcher"), is_caught_up);
    }

    fn watch(&self, flags: &str) -> Screen {
        self.open(&format!("{flags} --read-only --debug-log debug"), 160, 50)
    }

    pub fn await_no_watcher(&self, host: &str) {
        eventually(|| self.try_on(host, OURS).out, || self.try_on(host, OURS).code == Some(1));
    }
}

#[test]
fn a_port_an_xid_and_the_managers_log_each_give_cause_and_a_killed_console_leaves_nothing() {
    let lab = lab(2, "fabric stack sysv");
    lab.configure("Host gpu02\n  User ops");
    let mut screen = lab.watch("-w 'gpu[01-02]' --management ufm1");
    screen.shows("Master SM").press("9");
    let hosts = ["gpu01", "gpu02", "ufm1"];
    hosts.iter().for_each(|host| lab.await_watcher(host));

    lab.write("lab/shared/ibsim", "Unlink \"S-0200000000b00010\"[33]\n");
    screen.shows("leaf02 port 33");
    lab.on("gpu02", &format!("echo '{XID}' >>/run/kernel-log"));
    screen.shows("Xid 79");
    lab.on("gpu01", "echo '1: DOWN' >/sys/class/infiniband/mlx5_1/ports/1/state");
    screen.shows("mlx5_1");
    lab.on("gpu02", "echo 9 >/sys/class/infiniband/mlx5_0/ports/1/counters/symbol_error");
    screen.shows("symbol_error");

    signal(screen.child.process_id().unwrap(), "KILL");
    hosts.iter().for_each(|host| lab.await_no_watcher(host));
}

#[test]
fn a_quiet_host_starts_no_process_and_a_frozen_one_is_stale_and_delays_no_other() {
    let lab = lab(2, "sysv");
    let mut screen = lab.watch("-w 'gpu[01-02]'");
    screen.shows("2 of 2").press("9");
    lab.await_watcher("gpu01");
    lab.await_watcher("gpu02");
    let started =
        "a=$(cut -d' ' -f5 /proc/loadavg); sleep 7; echo $(($(cut -d' ' -f5 /proc/loadavg) - a))";
    // The two are sleep and cut. A young host still gives cause, as its addresses settle.
    eventually(|| lab.read("debug"), || lab.on("gpu01", started) == "2\n");

    lab.on("gpu02", "kill -STOP $(pgrep sshd)");
    screen.shows("1 STALE");
    lab.on("gpu01", &format!("echo '{XID}' >>/run/kernel-log"));
    screen.shows("Xid 79").shows("1 STALE");
    lab.on("gpu02", "kill -CONT $(pgrep sshd)");
    eventually(|| screen.text(), || !screen.text().contains("STALE"));

    let children = "pgrep -f '[t]ail -n 0|[g]rep -aoE'";
    let orphans = lab.on("gpu01", &format!("{children}; kill -KILL $({WATCHER} | tail -n 1)"));
    let is_replaced = || {
        let now = lab.try_on("gpu01", children).out;
        !now.is_empty() && now.lines().all(|pid| !orphans.lines().any(|old| old == pid))
    };
    eventually(|| lab.try_on("gpu01", OURS).out, is_replaced);
    screen.press("q").ends();
    lab.await_no_watcher("gpu01");
}

#[test]
fn a_host_that_gives_no_second_session_or_no_root_is_still_live() {
    let lab = lab(2, "sysv");
    lab.sshd("gpu01", "MaxSessions 1");
    lab.on("gpu02", "rm /usr/bin/sudo");
    lab.configure("Host gpu02\n  User guest");
    let mut screen = lab.watch("-w 'gpu[01-02]'");
    screen.shows("2 of 2").press("9").shows("gpu01 cannot be watched");
    lab.await_watching("gpu02");
    for (host, device) in [("gpu01", "mlx5_0"), ("gpu02", "mlx5_1")] {
        lab.on(host, &format!("echo '1: DOWN' >/sys/class/infiniband/{device}/ports/1/state"));
        screen.shows(device);
    }
}
