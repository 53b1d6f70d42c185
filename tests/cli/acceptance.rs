//! `accept` and its certificate, on simulated fleets.

use crate::support::Home;

#[test]
fn it_needs_consent_and_a_part_is_never_accepted() {
    let home = Home::new();
    let accept = "accept --demo healthy --size 4 --json";
    home.run(accept).exits(4).says("--yes");
    home.run(&format!("{accept} --yes --read-only")).exits(4);
    let seconds = |level| {
        home.run(&format!("{accept} --dry-run --level {level}")).exits(0).json()["estimated_seconds"].as_u64()
    };
    assert!(seconds("quick") < seconds("standard") && seconds("standard") < seconds("burn-in"));
    let part = home.run(&format!("{accept} --yes --only bench.rails")).exits(3).json();
    assert_eq!([&part["verdict"], &part["hosts"][0]["verdict"]], ["incomplete"; 2]);
}

#[test]
fn a_certificate_that_cannot_be_written_is_refused_before_any_load() {
    let accept = "accept --demo healthy --size 2 --yes --certificate missing/c.html";
    Home::new().run(accept).exits(2).says("cannot write missing/c.html");
}

#[test]
fn a_host_that_is_tested_again_is_not_said_to_be_left_out() {
    let home = Home::new();
    let accept = "accept --demo slow-rail --size 6 --level quick --only bench.rails";
    home.run(&format!("{accept} --yes --record r")).exits(1);
    let plan = home.run(&format!("{accept} --dry-run --resume r")).exits(0);
    assert!(!plan.out.contains("will not be loaded"), "{}", plan.out);
}

#[test]
fn a_missing_tool_names_its_recipe_and_blames_no_host() {
    let home = Home::new();
    let bare = "--demo bare --size 4 --demo-state hosts.json --yes";
    for line in ["install", "reboot", "uninstall perftest dcgm nccl-tests"] {
        home.run(&format!("{line} {bare}")).exits(0);
    }
    let ran = home.run(&format!("accept {bare} --json --only bench.")).exits(3);
    assert_eq!(ran.json()["culprits"], serde_json::json!([]));
    ran.says("the recipe perftest").says("the recipe dcgm").says("the recipe nccl-tests");
}

#[test]
fn a_bad_mark_is_refused_with_its_line() {
    let home = Home::new();
    for (mark, words) in
        [("'fast'", "number"), ("'380 Gbit'", "Gb/s"), ("380", "unit"), ("'-1 Gb/s'", "above 0")]
    {
        home.write("fleet.toml", format!("hosts = 'a'\n[expect.marks]\nrail = {mark}\n"));
        home.run("hosts -i fleet.toml").exits(2).says("fleet.toml:3").says(words);
    }
}

#[test]
fn the_certificate_is_made_from_the_signed_record() {
    let home = Home::new();
    home.sh("ssh-keygen -q -t ed25519 -N '' -f key").exits(0);
    home.run("accept --demo slow-rail --size 8 --yes --sign key --record run.jsonl --certificate page.html").exits(1);
    let export = |format| home.run(&format!("audit export run.jsonl --format {format}"));
    let page = export("certificate").exits(0).out;
    assert_eq!(page, home.read("page.html"));
    for words in [
        "REJECTED",
        "class=\"stamp\">DEMO",
        "Signed by",
        "<svg",
        "serial 165",
        "firmware 28.",
        "disks",
        "360 Gb/s",
    ] {
        assert!(page.contains(words), "{words}");
    }
    let json = export("certificate-json").json();
    assert_eq!(
        (&json["verdict"], json["culprits"].as_array().unwrap().len()),
        (&"rejected".into(), 2)
    );
    let table = export("certificate-csv").out;
    assert_eq!(
        table
            .lines()
            .filter(|row| row.contains(",bench.rails,") && row.contains(",360 Gb/s,"))
            .count(),
        7 * 8
    );

    home.write("run.jsonl", home.read("run.jsonl").replace("\"rejected\"", "\"accepted\""));
    export("certificate").exits(1).says("has been altered");
    home.run("verify --demo healthy --size 2 --record other.jsonl");
    home.run("audit export other.jsonl --format certificate").exits(2).says("no acceptance");
}

#[test]
fn one_key_starts_it_in_the_console() {
    let home = Home::new();
    let mut screen = home.open("demo bad-gpu --size 4", 80, 24);
    screen.shows("gpu").press("A").shows("Enter starts an acceptance").press("\r");
    screen.shows("REJECTED").shows("2 culprits").shows("2 accepted");
}

#[test]
fn a_lone_host_is_not_shown_as_its_own_peer() {
    let home = Home::new();
    home.run("accept --demo healthy --size 1 --level quick --yes --certificate page.html");
    let page = home.read("page.html");
    assert!(page.contains("gpu.count") && !page.contains("among 1 peers"), "{page}");
    let verified = home.run("verify --demo healthy --size 1 --json").json();
    let findings = verified["findings"].as_array().unwrap();
    let count = findings.iter().find(|finding| finding["check"] == "gpu.count").unwrap();
    assert_eq!((count["values"].is_array(), count.get("against")), (true, None));
}
