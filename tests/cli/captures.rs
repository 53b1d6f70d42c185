//! Captures of the simulated fleet.

use crate::support::{Home, PROJECT};

const ALL: &str = "fail unknown warn pass skip";

#[test]
fn every_scenarios_capture_gives_the_live_findings_and_an_anonymous_one_their_shape() {
    let listed = Home::new().run("demo --list --json").json();
    let names = listed["scenarios"].as_array().unwrap().iter().map(|each| &each["name"]);
    // That one is judged by its plan, which is no part of a capture.
    for scenario in names.filter(|name| *name != "miscabled") {
        let home = Home::new();
        let demo = format!("--demo {} --size 16", scenario.as_str().unwrap());
        let live = home.run(&format!("verify {demo} --json"));
        home.run(&format!("capture {demo} -o plain")).says("wrote plain");
        let replayed = home.run("verify --capture plain --json").says("DEMO").says("CAPTURE");
        assert_eq!(replayed.findings(ALL), live.findings(ALL), "{scenario}");
        assert_eq!(replayed.code, live.code);
        home.run("capture --capture plain --anonymise -o hidden").says("cannot know");
        assert_eq!(
            home.run("verify --capture hidden --json").shape(ALL),
            live.shape(ALL),
            "{scenario}"
        );
        let found = home
            .sh("zgrep -E 'gpu0[01]|ufm1|leaf0|spine0|02000000|0200:00|train|\"R0' hidden | head");
        assert_eq!(found.out, "", "{scenario}");
    }
}

#[test]
fn a_capture_shows_plans_and_changes_nothing() {
    let home = Home::new();
    home.run("capture --demo bringup --size 16 -o site");
    assert_eq!(home.sh("stat -c %a site").out, "600\n");
    home.run("capture --demo bringup -o site").exits(2).says("already exists");
    home.run("triage --capture site --fix --dry-run").says("+sharp_enabled = true");
    home.run("verify --capture site --only nccl.drift --fix --dry-run").says("libnccl2 2.26.2");
    home.run("triage --capture site --fix --yes --allow-disruption").exits(4);
    home.run("hello --capture site").exits(4);
    home.run("verify --capture site -w gpu099").exits(2).says("not in the capture");
    let compared = home.run("fabric --demo bringup --size 16 --plan site --json").json();
    assert_eq!(compared["cabling"], serde_json::json!([]));
    home.open("--capture site", 120, 35).shows("CAPTURE 20").shows("SHARP is off");
}

#[test]
fn a_capture_that_is_cut_newer_or_something_else_says_which() {
    let home = Home::new();
    home.run("capture --demo healthy --size 2 -o whole").exits(0);
    home.sh("head -c 900 whole >short; zcat whole >text; sed '$d' text >endless; sed '1s/1/2/' text >newer
             sed '9s/^./ /' text >wrapped; echo hello >other
             { echo 'Here it is:'; cat text; echo Regards; } | sed 's/$/\\r/' >mail").exits(0);
    for (file, why) in [
        ("short", "is cut off"),
        ("endless", "is cut off"),
        ("newer", "is newer than this sharpdeck"),
        ("wrapped", "damaged at line 9"),
        ("other", "is not a capture"),
    ] {
        home.run(&format!("verify --capture {file}")).exits(2).says(why);
    }
    home.run("verify --capture mail").exits(0);
}

#[test]
fn what_a_capture_lacks_is_not_run() {
    let home = Home::new();
    home.run("capture --demo healthy --size 2 -o whole").exits(0);
    home.sh("zcat whole | sed '/^= read gpus/,/^= exit/d' >part").exits(0);
    let ran = home.run("verify --capture part --only gpu.ecc --json").exits(3);
    assert!(ran.findings("unknown")[0].contains("not run"), "{:?}", ran.findings(ALL));
}

#[test]
fn the_script_captures_this_machine() {
    let home = Home::new();
    home.sh("sharpdeck capture --emit sh >capture.sh && sh capture.sh >here").exits(0);
    let facts = |targets: &str| {
        home.run(&format!("verify {targets} --json")).json()["hosts"][0]["facts"].clone()
    };
    assert!(facts("--local")["kernel"].is_string());
    assert_eq!(facts("--capture here"), facts("--local"));
}

#[test]
fn a_capture_in_format_1_gives_its_findings() {
    let ran =
        Home::new().run(&format!("verify --capture {PROJECT}/tests/fixtures/capture-1.gz --json"));
    let failures = ran.exits(1).findings("fail").join("\n");
    for fault in ["sm.ufm_sharp ufm1", "sm.routing ufm1", "rail.ipoib gpu003", "nccl.drift gpu008"]
    {
        assert!(failures.contains(fault), "{failures}");
    }
}
