//! Subjects, culprits and acceptance, as the JSON and the exports give them.

use serde_json::{Value, json};

use crate::support::Home;

fn of_kind(culprits: &Value, kind: &str) -> Vec<Value> {
    culprits.as_array().unwrap().iter().filter(|culprit| culprit["kind"] == kind).cloned().collect()
}

fn handover(home: &Home, line: &str) -> String {
    home.run(&format!("{line} --record r"));
    let page = home.run("audit export r --format html").exits(0).out;
    std::fs::remove_file(home.path("r")).unwrap();
    page
}

#[test]
fn one_bad_cable_is_one_culprit_and_a_healthy_fleet_has_none() {
    let home = Home::new();
    let result = home.run("verify --demo bringup --size 64 --json --record r").exits(1).json();
    let [cable] = &of_kind(&result["culprits"], "cable")[..] else {
        panic!("{}", result["culprits"])
    };
    assert_eq!([&cable["name"], &cable["hosts"]], ["leaf13 port 9 ↔ gpu041 mlx5_4", "gpu041"]);
    assert!(cable["action"].as_str().unwrap().starts_with("Reseat") && cable["cause"].is_string());
    let findings = result["findings"].as_array().unwrap();
    assert!(findings.iter().all(|finding| finding["subjects"][0]["kind"].is_string()));
    let slow = findings
        .iter()
        .find(|finding| finding["check"] == "rail.rate" && finding["status"] == "warn")
        .unwrap();
    assert_eq!(slow["subjects"], json!([{ "kind": "rail", "name": "gpu041 mlx5_4" }]));
    assert_eq!([&slow["values"][0]["value"], &slow["against"]["value"]], [100.0, 400.0]);
    let page = home.run("audit export r --format html").out;
    assert!(page.find("leaf13 port 9").unwrap() < page.find("<h2 id=\"hosts\">").unwrap());
    assert!(home.run("verify --demo bringup --size 64").out.starts_with("To mend\n"));
    for command in ["verify", "triage", "fabric", "hello", "bench"] {
        let result = home.run(&format!("{command} --demo healthy --size 4 --json")).exits(0).json();
        assert_eq!(result["culprits"], json!([]), "{command}");
    }
}

#[test]
fn a_host_is_accepted_only_when_all_that_acceptance_needs_was_run() {
    let home = Home::new();
    for (line, why) in [
        ("verify --demo missing-an --size 8 --only gpu.", "the fabric has not been swept"),
        ("verify --demo healthy --size 8", "it needs `sharpdeck hello`"),
        ("triage --demo sharp-disabled --size 8", "blocked by step 1"),
    ] {
        let page = handover(&home, line);
        assert!(page.contains(why), "{line}");
        assert!(
            !page.split("Accepted (").nth(1).unwrap().lines().next().unwrap().contains("gpu"),
            "{line}"
        );
    }
    assert!(handover(&home, "triage --demo healthy --size 8").contains(">Accepted (9)<"));
}

#[test]
fn a_host_that_a_load_left_out_is_listed() {
    let ran = Home::new().run("bench --demo no-libsharp --size 8 --json").exits(3);
    assert!(
        ran.findings("unknown")
            .contains(&"bench.coll_test gpu005: not run: no SHARP library".into())
    );
}

#[test]
fn a_load_is_recorded_before_it_is_sent_and_refused_if_it_cannot_be() {
    let home = Home::new();
    home.run("hello --demo healthy --size 2 --record r").exits(0);
    let events = home.events("r");
    let [started, tried] = ["load_started", "trial"]
        .map(|kind| events.iter().position(|event| event["type"] == kind).unwrap());
    assert!(started < tried);
    for load in ["hello", "bench"] {
        home.run(&format!("{load} --demo healthy --size 2 --record /dev/full"))
            .exits(4)
            .says("cannot write the record");
    }
}

#[test]
fn the_record_is_sealed_when_the_output_cannot_be_written() {
    let home = Home::new();
    home.sh("sharpdeck verify --demo healthy --size 4 --record r >/dev/full")
        .exits(1)
        .says("cannot write the output");
    home.run("audit verify r").exits(0).says("intact");
}

#[test]
fn a_fix_or_an_operation_that_this_version_does_not_know_refuses_no_record() {
    let home = Home::new();
    home.run("triage --demo ipoib-down --size 8 --fix --yes --record r").exits(0);
    let whole = home.run("audit show r").exits(0).out;
    assert!(home.read("r").contains("\"raise_ipoib\"") && home.read("r").contains("\"op\":\""));
    home.write(
        "r",
        home.read("r").replace("raise_ipoib", "new_fix").replace("\"op\":\"", "\"op\":\"new_"),
    );
    let shown = home.run("audit show r").exits(1).out;
    assert_eq!(shown.lines().last(), whole.lines().last());
}

#[test]
fn explain_lets_no_warning_hide_wrong_values_and_gives_each_host_its_own_details() {
    let home = Home::new();
    let table = "# size count type redop root time algbw busbw #wrong time algbw busbw #wrong\n\
             1073741824 1 float sum -1 9 370 370 12 9 370 370 12\n# Avg bus bandwidth : 370\n\
             n:1:1 [0] NCCL WARN x\n";
    let chatter = "n:1:1 [0] NCCL INFO Channel 00 connected\n".repeat(250_000);
    for text in [table.to_owned(), format!("n:1:1 [0] NCCL WARN y\n{chatter}{table}")] {
        home.write("log", text);
        home.run("explain log").exits(1).says("wrong values");
    }
    let lines = [("a1", "mlx5_0"), ("a2", "mlx5_7")].map(|(host, device)| {
        format!(
            "{host}: CA '{device}'\n{host}: Port 1:\n{host}: State: Down\n{host}: Link \
                 layer: InfiniBand\n"
        )
    });
    home.write("ports", lines.concat());
    home.run("explain ports").exits(1).says("a1\n          mlx5_0").says("a2\n          mlx5_7");
}

#[test]
fn a_stored_keymap_takes_a_key_from_the_default() {
    let home = Home::new();
    home.write("config/sharpdeck/keymaps/default.toml", "log = 'w'\n");
    home.open("demo healthy --size 2", 100, 30).shows("Triage").press("w").shows("newest first");
}

#[test]
fn the_debug_log_has_each_request_and_no_secret() {
    let home = Home::new();
    home.run("run --local --debug-log log 'echo password=hunter2hunter2 >&2'").exits(0);
    let log = home.read("log");
    assert!(
        log.contains("localhost: change command")
            && log.contains("password=")
            && !log.contains("hunter2"),
        "{log}"
    );
    home.run("run --local --debug-log log true").exits(2).says("cannot write log");
}

#[test]
fn a_flag_after_the_command_is_refused_and_not_sent() {
    let home = Home::new();
    for line in [
        "'touch ran' --dry-run",
        "touch ran --read-only",
        "touch ran -x localhost",
        "'touch ran' --json",
    ] {
        home.run(&format!("run --local {line}")).exits(2).says("nothing was run");
        assert!(!home.path("ran").exists(), "{line}");
    }
    home.run("run --local -- echo --dry-run").exits(0).says("--dry-run");
    home.run("run --local echo -x other").exits(0).says("-x other");
}

#[test]
fn a_session_is_not_resumed_without_the_file_that_gave_its_hosts() {
    let home = Home::new();
    home.run("run --local --record r true").exits(0);
    home.run("run --resume r true").exits(2).says("with --local; give that again");
    home.run("run --resume r --local true").exits(0);
}

#[test]
fn exit_0_means_that_it_was_recorded_and_done() {
    let home = Home::new();
    home.run("verify --demo healthy --size 2 --record /dev/full").exits(3);
    home.write("key", "not a key");
    home.run("verify --demo healthy --size 2 --sign key").exits(2).says("cannot sign with key");
    home.run("install opensm --demo healthy --size 2 -w gpu001 --yes").exits(3);
}

#[test]
fn no_text_passes_for_an_entry_of_its_own_and_an_unsigned_record_says_so() {
    let home = Home::new();
    home.run("run --local --ticket 'T1\n2030-01-01 forged' --record r true").exits(0);
    home.run("audit show r").exits(0).says("\n    2030-01-01 forged");
    home.run("audit verify r").exits(0).says("not signed");
}

#[test]
fn explain_passes_no_file_that_also_shows_a_failure() {
    let home = Home::new();
    let ports = "a1: CA 'mlx5_0'\na1: Port 1:\na1: State: Active\na1: Link layer: InfiniBand\n";
    let summary = "Fabric Summary\nTotal Nodes : 9\nIB Switches : 2\nIB Aggregation Nodes : 2\n";
    for (good, bad, exit) in [
        (ports, "pdsh@head: a2: ssh exited with exit code 255\n".to_owned(), 3),
        (ports, "clush: a[2-3] (2): exited with exit code 255\n".into(), 3),
        (summary, summary.replace("Nodes : 2", "Nodes : 0"), 1),
        (
            "Test Passed.\n",
            "sharp_hello: error while loading shared libraries: libsharp_coll.so.5: cannot open\n"
                .into(),
            1,
        ),
    ] {
        home.write("text", good);
        home.run("explain text").exits(0);
        home.write("text", format!("{good}{bad}"));
        home.run("explain text").exits(exit);
    }
}

#[test]
fn a_large_file_is_known_by_its_end_too() {
    let home = Home::new();
    let noise =
        "Jan 02 03:04:05 123456 [1A2B] 0x02 -> osm_sa: a request was answered\n".repeat(150_000);
    home.write(
        "log",
        noise + "Jan 02 03:04:06 123456 [1A2B] 0x02 -> minhop tables configured on all switches\n",
    );
    home.run("explain log").exits(1).says("minhop is active");
}
