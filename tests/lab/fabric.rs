//! The live fabric, on real OpenSM and ibsim.

use crate::Lab;

#[test]
fn a_pulled_link_a_rising_counter_and_a_dead_master_each_show_at_the_next_sweep() {
    let lab = Lab::start(4, "fabric stack");
    let mut screen = lab.open("-w 'gpu[01-04]' --management ufm1 --read-only", 160, 50);
    let simulator = |command: &str| lab.write("lab/shared/ibsim", format!("{command}\n"));
    screen.shows("Master SM").press("3").shows("by ibdiagnet --sharp").shows("leaf02");
    simulator("Unlink \"S-0200000000b00010\"[3]");
    screen.shows("leaf02 port 3 ↔ gpu03 mlx5_1 is down").shows("✗ 1 dead cable");
    simulator("ReLink \"S-0200000000b00010\"[3]");
    screen.shows("leaf02 port 3 ↔ gpu03 mlx5_1 went down 1 time and came back");
    simulator("PerformanceSet \"S-0200000000b00000\"[2] PortCounters.SymbolErrorCounter=500");
    screen
        .shows("leaf01 port 2 ↔ gpu02 mlx5_0 has a rising SymbolErrorCounter")
        .press(":export crew.csv\r")
        .shows("wrote crew.csv");
    assert!(lab.read("crew.csv").contains("gpu02 mlx5_0 has a rising SymbolErrorCounter"));
    assert_eq!(lab.sh("stat -c %a crew.csv").out, "600\n", "an export is as private as its record");

    lab.write(
        "lab/shared/trees",
        "TreeID:513, Max Radix:2\n(0), AN:x, lid:9, port guid:0x0200000000c00019\n(1), \
             AN:x, lid:8, port guid:0x0200000000b00009\n",
    );
    lab.on(
        "ufm1",
        "echo '[JOBS][1][info ] - job_id_external: 7 job_id_sharp: 42 - Allocated quota { \
             q:2, o:23 } tree_id: 513' >/var/log/sharp_am.log.1",
    );
    screen.press("4").shows("1 of 511").shows("streaming 513  spine02 → leaf01");
    lab.on("ufm1", "kill -9 $(cat /run/opensm.pid)");
    screen
        .press("3")
        .shows("✗ no master")
        .press("9")
        .shows("subnet manager: ufm1 → no master")
        .shows("gpu03 mlx5_1 is down");
    assert_eq!(
        lab.on("ufm1", "ls /tmp | grep -c tmp || true")
            .trim()
            .parse::<u32>()
            .map(|folders| folders <= 1),
        Ok(true),
        "sweeps leave their folders behind"
    );
}

#[test]
fn without_nvidias_ibdiagnet_the_open_tools_give_what_they_can() {
    let lab = Lab::start(2, "fabric stack");
    lab.on("ufm1", "rm /usr/local/bin/ibdiagnet");
    let fabric = lab.run("fabric -w 'gpu[01-02]' --management ufm1 --json").exits(0).json();
    assert_eq!(
        fabric["summary"],
        serde_json::json!({ "nodes": 13, "switches": 4, "channel_adapters": 5, "aggregation_nodes": 4, "routers": 0 })
    );
    assert!(
        fabric["source"] == "ibnetdiscover"
            && fabric["engine"] == "updn"
            && fabric["trees_unknown"].is_string()
    );
    lab.run("hello -w 'gpu[01-02]' --management ufm1 --sat")
        .exits(0)
        .says("4 rails: LLT+SAT, osts 167")
        .says("ignore_sm_guids");
    ["ufm1", "gpu01", "gpu02"].iter().for_each(|host| {
        _ = lab.on(host, "printf '#!/bin/sh\\necho broken; exit 1\\n' >/usr/local/bin/sminfo")
    });
    assert!(lab.run("fabric -w 'gpu[01-02]' --management ufm1 --json").exits(3).json()["summary"]["nodes"].is_null());
}

#[test]
fn a_service_that_does_not_come_back_gets_its_old_file_and_a_changed_file_a_new_plan() {
    let lab = Lab::start(1, "fabric stack");
    let break_it = "/etc/init.d/opensmd stop; sed -i 's/^sharp_enabled 2/sharp_enabled 1/' \
             /etc/opensm/opensm.conf; echo lab_refuses_to_start 1 >>/etc/opensm/opensm.conf; \
             /etc/init.d/opensmd start";
    let before = lab.on("ufm1", &format!("{break_it}; cat /etc/opensm/opensm.conf"));
    lab.run("triage -w gpu01 --management ufm1 --fix --yes --allow-disruption")
        .exits(1)
        .says("opensm did not come up");
    assert_eq!(lab.on("ufm1", "daemon alive opensm && cat /etc/opensm/opensm.conf"), before);

    let mut screen = lab.open("triage -w gpu01 --management ufm1 --fix", 120, 60);
    screen.shows("Type ufm1");
    lab.on(
        "ufm1",
        "sed -i /lab_refuses/d /etc/opensm/opensm.conf; chown ops /etc/opensm/opensm.conf; \
             chmod 640 /etc/opensm/opensm.conf",
    );
    screen.press("ufm1\r").shows("has changed since the plan was made");
    crate::support::eventually(
        || screen.text(),
        || screen.text().matches("Type ufm1").count() == 2,
    );
    screen.press("ufm1\r").shows("✓ pass    5 Job creation");
    assert_eq!(
        lab.on("ufm1", "cd /etc/opensm; stat -c '%U %a' opensm.conf; head -n 1 opensm.conf"),
        "ops 640\n# The lab has a fat tree.\n"
    );
}

#[test]
fn an_appliance_is_read_over_its_command_line_and_gets_advice() {
    let lab = Lab::start(1, "fabric stack switch");
    let triage = |state: &str| {
        (
            lab.on("spine01", &format!("echo {state} >/etc/lab-appliance")),
            lab.run("triage -w gpu01 --appliance spine01 --fix --yes"),
        )
            .1
    };
    triage("No")
        .exits(3)
        .says("SHARP seems to be off in the UFM appliance")
        .says("ib sharp enable");
    triage("Yes").exits(3).says("which has no shell").says("✓ pass    3 Aggregation");
    triage("Perhaps").exits(3).says("printed `Enabled: Perhaps`");
}

#[test]
fn half_of_a_handover_is_never_undone() {
    let lab = Lab::start(1, "fabric stack switch");
    lab.on("ufm1", "/etc/init.d/sharp_am stop; /etc/init.d/opensmd stop");
    lab.on(
        "spine01",
        r#"switch-shell -c 'cli -h "enable" "configure terminal" "ib sm" "configuration write"'"#,
    );
    lab.run(
        "triage -w gpu01 --management ufm1 --switch spine01 --fix --yes --allow-disruption \
             --record r",
    )
    .exits(0);
    lab.run("undo r -w gpu01 --management ufm1 --yes --allow-disruption")
        .exits(3)
        .says("the part on spine01 cannot be done");
    lab.on("ufm1", "daemon alive opensm");
}

#[test]
fn the_routing_fix_gives_real_opensm_the_true_roots_of_an_odd_tree() {
    let lab = Lab::start(
        2,
        "fabric stack --pods=2 --spines=4 --directors --empty-leaves=4 --short-uplinks=1 --seed=7",
    );
    lab.on(
        "ufm1",
        "systemctl stop opensmd; sed -i '/routing_engine/d; /root_guid/d' \
             /etc/opensm/opensm.conf; systemctl start opensmd",
    );
    lab.run("triage -w 'gpu[01-02]' --management ufm1 --fix --yes --allow-disruption")
        .exits(0)
        .says("updn is active");
    assert_eq!(
        lab.on("ufm1", "cat /etc/opensm/sharp_roots.conf"),
        lab.read("lab/shared/ibsim.roots")
    );
}
