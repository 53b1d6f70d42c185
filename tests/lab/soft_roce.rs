//! `accept` and `reboot` with real perftest, RDMA and systemd, on two virtual machines.

use std::process::Child;

use crate::machines::Machines;
use crate::support::{Ran, eventually, signal};

/// An emulated processor moves a thousandth of the line's rate.
const FLEET: &str = "hosts = 'vm[1-2]'\n[expect.marks]\nrail = '1 Mb/s'\nloopback = '1 Mb/s'";
const RAILS: &str = "accept -i fleet.toml --yes --json --level quick --only bench.rails,rail.state";

fn start() -> Machines {
    let machines = Machines::start(2);
    machines.home.write("fleet.toml", FLEET);
    machines
}

impl Machines {
    fn while_loaded(&self, line: &str) -> Child {
        let child = self.home.start(line);
        for number in [2, 1] {
            self.on(number, "timeout 120 sh -c 'until pgrep -x ib_write_bw; do sleep 0.2; done'");
        }
        child
    }

    fn left_running(&self) -> String {
        let listing = "grep -lsaE 'SHARPDECK_(LOAD|SOAK)=' /proc/[0-9]*/environ | sed 's/environ/comm/' | xargs -r cat";
        [1, 2].map(|number| self.on(number, &format!("sleep 1; {listing}"))).concat()
    }
}

#[test]
fn perftest_proves_the_rails_leaves_nothing_and_names_the_one_that_is_down() {
    let machines = start();
    let home = &machines.home;
    let proven = home.run(RAILS).exits(3);
    assert_eq!(proven.shape("fail,unknown,warn"), [""; 0]);
    let json = proven.json();
    let rails = json["findings"]
        .as_array()
        .unwrap()
        .iter()
        .find(|each| each["check"] == "bench.rails")
        .unwrap();
    assert_eq!([&rails["status"], &rails["hosts"]], ["pass", "vm[1-2]"]);
    assert_eq!(json["rounds"], 2);

    let interrupted = machines.while_loaded(RAILS);
    signal(interrupted.id(), "INT");
    Ran::of(interrupted).exits(130);
    assert_eq!(machines.left_running(), "");

    let hurried = home.run(&format!("{RAILS} --timeout 6")).exits(3).says("timed out");
    assert_eq!(hurried.shape("fail"), [""; 0]);
    assert_eq!(machines.left_running(), "");

    machines.on(2, "ip link set eth2 down");
    let json = home.run(RAILS).exits(1).json();
    let culprits: Vec<_> =
        json["culprits"].as_array().unwrap().iter().map(|each| &each["name"]).collect();
    assert_eq!(culprits, ["vm2 rxe1"]);
    assert_eq!(
        [&json["hosts"][0]["verdict"], &json["hosts"][1]["verdict"]],
        ["incomplete", "rejected"]
    );
}

#[test]
#[ignore = "tests/run --every-case"]
fn a_burn_in_outlives_its_terminal_and_is_picked_up() {
    let machines = start();
    let burn_in =
        "accept -i fleet.toml --yes --json --level burn-in --soak-seconds 60 --only bench.soak";
    let cancelled = machines.while_loaded(burn_in);
    signal(cancelled.id(), "INT");
    Ran::of(cancelled).exits(130);
    assert_eq!(machines.left_running(), "");

    let dropped = machines.while_loaded(&format!("{burn_in} --record first.jsonl"));
    signal(dropped.id(), "HUP");
    Ran::of(dropped).exits(130);
    assert!(machines.left_running().contains("ib_write_bw"));
    // A run that picks a soak up never starts one, so this verdict is of the first's.
    let resumed =
        machines.home.run(&format!("{burn_in} --resume first.jsonl --record second.jsonl"));
    resumed.exits(3).says("it bore the soak");
    assert!(machines.home.read("second.jsonl").contains("no soak was left here"));
    assert_eq!(machines.left_running(), "");
}

#[test]
#[ignore = "tests/run --every-case"]
fn a_reboot_waits_for_a_new_boot_and_ends_the_finding() {
    let machines = start();
    let home = &machines.home;
    machines.on(1, "mkdir /run/sharpdeck; cat /proc/sys/kernel/random/boot_id >/run/sharpdeck/reboot-doca-ofed");
    home.run("verify -w vm1 --only host.reboot").says("active after a reboot: doca-ofed");
    let boot = || machines.on(1, "cat /proc/sys/kernel/random/boot_id");
    let before = boot();
    assert_eq!(home.run("reboot -w vm1 --yes --json").exits(0).outcomes(), ["changed"]);
    assert_ne!(boot(), before);
    home.run("verify -w vm1 --only host.reboot").says("no install waits");
}

#[test]
#[ignore = "tests/run --every-case"]
fn a_watcher_sees_a_real_port_and_a_real_kernel_log_and_a_burn_in_outlives_its_console() {
    let machines = start();
    let home = &machines.home;
    home.write("config/sharpdeck/config.toml", "reread_seconds = 0");
    let mut screen = home.open("-i fleet.toml --debug-log debug", 160, 50);
    screen.shows("2 of 2").press("9");
    let is_caught_up = || home.read("debug").matches(": read kernel.log").count() >= 4;
    eventually(|| home.read("debug"), is_caught_up);
    machines.on(1, "echo 'NVRM: Xid (PCI:0000:41:00): 79, GPU has fallen off the bus.' >/dev/kmsg");
    eventually(|| screen.text(), || home.read("debug").matches("vm1: read gpus").count() > 1);
    machines.on(2, "ip link set eth2 down");
    screen.shows("rxe1");
    machines.on(2, "ip link set eth2 up");

    screen.press(":accept --level burn-in --soak-seconds 300 --only bench.soak\r");
    machines.on(1, "timeout 120 sh -c 'until pgrep -x ib_write_bw; do sleep 0.2; done'");
    signal(screen.child.process_id().unwrap(), "KILL");
    let watchers = || machines.on(1, "pgrep -af 'sharpdeck-[w]atch|[d]mesg -w|[g]rep -aoE' || :");
    eventually(watchers, || watchers().is_empty());
    assert!(machines.left_running().contains("ib_write_bw"));
}
