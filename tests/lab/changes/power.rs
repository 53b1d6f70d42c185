//! Real power cuts on a virtual machine, during a fix of a site's file and during an apt install.
//! Each takes a boot, so they run only with `EVERY_CASE=1`.

use crate::machines::Machines;

use super::bench::{Bench, Rig};
use super::catalogue::{Change, UPGRADES, host_fix, on_host};
use super::cut::Recovery;
use crate::support::Home;
use crate::{KIT, Lab};

/// The job stands still, with nothing more written, until the plug is pulled.
const WAIT: &str = "echo >/run/cut/made; sleep 600";

fn start() -> Machines {
    // The lab builds the packages.
    drop(Lab::start(1, "sysv"));
    let vm = Machines::start(1);
    vm.home
        .sh(&format!("tar -C {KIT} -c repo/apt | ssh -F ssh_config vm1 tar -C /srv -x"))
        .exits(0);
    vm
}

impl Rig for Machines {
    fn home(&self) -> &Home {
        &self.home
    }

    fn shell(&self, _: &str, script: &str) -> String {
        self.on(1, script)
    }
}

fn cut_the_power(change: Change, is_wanted: fn(&str) -> bool) {
    let change = Change { targets: "-w vm1", ..change };
    let bench = Bench::new(start(), &change);
    let whole = bench.whole().unwrap_or_else(|why| panic!("{why}"));
    let places = whole.places.iter().filter(|(_, place)| is_wanted(place));
    let recoveries = [Recovery::Undo, Recovery::Finish].into_iter().cycle();
    for ((at, place), recovery) in places.zip(recoveries) {
        bench.on("sync");
        bench.arm(&at.to_string(), WAIT);
        let [record, line] = bench.line(&change.command);
        let mut operator = bench.rig.home.start(&line);
        bench.on("timeout 900 sh -c 'until [ -e /run/cut/made ]; do sleep 1; done'");
        bench.rig.control(1, &["cut"]).exits(0);
        operator.kill().unwrap();
        operator.wait().unwrap();
        bench.rig.control(1, &["up"]).exits(0);
        if let Err(why) = bench.recover(&whole, &record, true, recovery) {
            panic!("at {at}, {place}; {recovery:?}: {why}");
        }
        println!("{}: power cut at {place}; {recovery:?}", change.name);
    }
}

#[test]
#[ignore = "tests/run --every-case"]
fn during_a_fix() {
    let file = "/etc/apt/apt.conf.d/99sharpdeck-no-upgrades";
    let own_file = format!("{UPGRADES}; echo '# the site was here' >{file}").leak();
    cut_the_power(host_fix("stop_upgrades", "host.upgrades", own_file), |_| true);
}

#[test]
#[ignore = "tests/run --every-case"]
fn during_an_install() {
    let own_policy =
        r"printf '#!/bin/sh\nexit 0\n' >/usr/sbin/policy-rc.d; chmod +x /usr/sbin/policy-rc.d";
    let command =
        format!("install nccl-gib=1.1.2 --repo file:///srv/repo/apt --repo-key {KIT}/repo/key.asc");
    let is_wanted = |place: &str| {
        ["step ", "cut-point", "mv /usr/sbin"].iter().any(|word| place.contains(word))
    };
    cut_the_power(on_host("nccl-gib", command, own_policy), is_wanted);
}
