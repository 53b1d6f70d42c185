//! `verify` from cron: changes only, the site's own command, and the formats that others read.

use serde_json::Value;

use crate::support::{Home, Ran, eventually};

fn night(home: &Home, scenario: &str, more: &str) -> Ran {
    home.run(&format!("verify --demo {scenario} --size 16 --changes {more}"))
}

#[track_caller]
fn assert_silent(ran: Ran) {
    let ran = ran.exits(0);
    assert_eq!((ran.out.as_str(), ran.err.as_str()), ("", ""));
}

#[test]
fn only_what_changed_is_printed() {
    let home = Home::new();
    assert_silent(night(&home, "healthy", ""));
    night(&home, "ipoib-down", "").exits(1).says("gpu[005-006]: fail: IPoIB is down (rail.ipoib)");
    home.run("verify --demo healthy --size 16").exits(0);
    assert_silent(night(&home, "ipoib-down", ""));
    night(&home, "healthy", "").exits(1).says("gpu[005-006]: no longer: IPoIB is down");
    assert_silent(night(&home, "healthy", ""));
}

#[test]
fn each_change_goes_to_the_sites_command() {
    let home = Home::new();
    let printed = night(&home, "ipoib-down", "--json --on-change 'cat >>events'").exits(1).json();
    let events = home.events("events");
    assert_eq!(events.len(), printed["changes"].as_array().unwrap().len());
    let down = events.iter().find(|event| event["what"] == "rail.ipoib").unwrap();
    let fields = ["event", "status", "hosts", "demo"].map(|name| down[name].clone());
    assert_eq!(fields, ["began", "fail", "gpu[005-006]", "ipoib-down"].map(Value::from));
}

#[test]
fn a_command_that_fails_or_hangs_is_reported_and_stops_nothing() {
    let home = Home::new();
    home.write(
        "config/sharpdeck/config.toml",
        "on_change_seconds = 1\non_change = 'touch alarmed'",
    );
    let only = "--only rail.ipoib";
    night(&home, "ipoib-down", &format!("{only} --on-change 'echo no mail >&2; exit 7'"))
        .exits(1)
        .says("IPoIB is down")
        .says("the on_change command ended with exit status: 7: no mail");
    night(&home, "healthy", &format!("{only} --on-change 'sleep 300 & echo $! >pid; wait'"))
        .exits(1)
        .says("was killed after 1 s");
    let process = format!("/proc/{}/cmdline", home.read("pid").trim());
    eventually(
        || "its child to end".into(),
        || std::fs::read(&process).unwrap_or_default().is_empty(),
    );
    assert_silent(night(&home, "healthy", only));
    night(&home, "ipoib-down", only).exits(1);
    assert!(!home.path("alarmed").exists(), "a demo ran the site's real command");
}

#[test]
fn an_open_console_runs_the_command_too() {
    let home = Home::new();
    let mut console = home.open("demo ipoib-down --size 16 --on-change 'cat >>events'", 120, 35);
    console.shows("IPoIB is down").press("6").shows("ip link set").read_the_plan().press("f");
    let has_ended = |event: &Value| event["event"] == "ended" && event["what"] == "rail.ipoib";
    eventually(|| console.text(), || home.events("events").iter().any(has_ended));
}

#[test]
fn junit_has_a_case_for_each_check() {
    let home = Home::new();
    let ran = home.run("verify --demo bringup --size 32 --format junit").exits(1);
    home.write("report.xml", &ran.out);
    let script = "import xml.etree.ElementTree as tree\n\
        suite = tree.parse('report.xml').find('testsuite')\n\
        assert int(suite.get('failures')) == len(suite.findall('testcase/failure')) > 0\n\
        print(*[case.get('name') + ':' + case[0].tag for case in suite])";
    home.write("read.py", script);
    home.sh("python3 read.py").exits(0).says("ssh.reach:error").says("rail.ipoib:failure");
    assert_eq!(ran.err, "");
}
