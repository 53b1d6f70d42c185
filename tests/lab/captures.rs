//! Captures of real hosts. The fault matrix takes one of each fault too.

use crate::Lab;
use crate::matrix::{OFF, TOOLS};
use crate::support::{Ran, eventually};

const TARGETS: &str = "-w 'gpu[01-02]' --management ufm1";
const ALL: &str = "fail unknown warn pass skip";

/// A capture starts no SHARP job.
pub fn assert_it_gives_the_faults(lab: &Lab, targets: &str, live: &Ran) {
    let read = |mut findings: Vec<String>| {
        findings
            .retain(|finding| !finding.contains("sharp.hello") && !finding.contains("sharp.quota"));
        findings
    };
    let faults = "fail unknown warn";
    lab.run(&format!("capture {targets} -o plain")).exits(0);
    assert_eq!(
        read(lab.run("triage --capture plain --json").findings(faults)),
        read(live.findings(faults))
    );
    lab.run("capture --capture plain --anonymise -o hidden").exits(0);
    assert_eq!(
        read(lab.run("triage --capture hidden --json").shape(faults)),
        read(live.shape(faults))
    );
}

#[test]
fn an_anonymous_capture_keeps_a_dead_cable_and_nothing_that_was_planted() {
    let lab = Lab::start(2, "fabric stack");
    lab.on("gpu01", "mkdir -p /home/wendeline; echo 'vault7.initech.example:1:1 [0] NCCL WARN Connect to 198.51.100.77<9> failed token=Zq7Xw9Kp' >/home/wendeline/job.log");
    let settings = "config/sharpdeck/config.toml";
    lab.write(settings, format!("nccl_log = '/home/wendeline/*.log'\n{}", lab.read(settings)));
    lab.run(&format!("verify {TARGETS}"));
    lab.write("lab/shared/ibsim", "Unlink \"S-0200000000b00010\"[33]\n");
    let is_down = |ran: &Ran| ran.findings("fail warn").concat().contains("is down");
    eventually(|| "the cable".into(), || is_down(&lab.run(&format!("fabric {TARGETS} --json"))));
    let live = lab.run(&format!("verify {TARGETS} --json"));
    lab.run(&format!("capture {TARGETS} -o plain")).exits(0);
    lab.run(&format!("capture {TARGETS} --anonymise -o hidden")).exits(0);
    lab.write(settings, "");
    let replayed = lab.run("verify --capture plain --json");
    assert!(is_down(&replayed));
    assert_eq!(replayed.findings(ALL), live.findings(ALL));
    assert_eq!(lab.run("verify --capture hidden --json").shape(ALL), live.shape(ALL));
    let serial = lab.sh("zgrep -om1 'serial=[0-9]*' plain | head -1 | cut -d= -f2").out;
    let names = "gpu01 ufm1 leaf01 spine01 wendeline vault7 initech 198.51.100 10.77.0. 0200000000b0 0200:0000";
    for planted in names.split(' ').chain([serial.trim()]) {
        lab.sh(&format!("zgrep -qF '{planted}' plain")).exits(0);
        assert_eq!(
            lab.sh(&format!("zgrep -iF '{planted}' hidden | cut -c1-300 | head -3")).out,
            ""
        );
    }
    lab.sh("zgrep -E 'Zq7Xw9Kp|5ec2e7|SHA256:' plain hidden").exits(1);
}

#[test]
fn the_scripts_output_goes_through_the_five_steps() {
    let lab = Lab::start(2, "fabric stack");
    lab.write("lab/shared/capture.sh", lab.run("capture --emit sh").exits(0).out);
    let triage = || {
        let both = ["ufm1", "gpu01"].map(|host| lab.on(host, "sh /lab/capture.sh"));
        assert!(!both.concat().contains("5ec2e7"));
        lab.write("sent", both.concat());
        lab.run("triage --capture sent --json")
    };
    let healthy = triage().exits(3);
    let statuses = healthy.json()["steps"].as_array().unwrap()[..3]
        .iter()
        .map(|step| step["status"].clone())
        .collect::<Vec<_>>();
    assert_eq!(statuses, ["pass"; 3], "{:#?}", healthy.findings(ALL));
    assert_eq!(healthy.findings("fail warn"), [""; 0]);
    lab.on(OFF.0, &format!("{TOOLS}{}", OFF.1));
    assert_eq!(triage().exits(1).json()["first_failing_step"], 1);
    lab.run("triage --capture sent --fix --dry-run").says("+sharp_enabled 2");
}
