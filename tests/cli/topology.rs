//! Saved topologies: what is read from them, what is refused, and the demo and the console on one.

use crate::support::{Home, PROJECT};

const ODD: &str =
    "40 4 --spines=4 --pods=2 --directors --empty-leaves=4 --short-uplinks=1 --strays=1";

fn with_dump(seed: u64) -> Home {
    let home = Home::new();
    let generate = format!("{PROJECT}/tests/lab/topology {ODD} --seed={seed}");
    home.sh(&format!("{generate} >dump && {generate} --roots >roots")).exits(0);
    home
}

#[test]
fn the_roots_come_from_the_wiring_however_the_dump_was_saved() {
    for seed in 0..4 {
        let home = with_dump(seed);
        home.sh(r#"gzip <dump >packed; sed 's/"MF0;[^"]*"/"x"/' dump >renamed; (echo '[root@ufm ~]# ibnetdiscover'; cat dump) | sed 's/$/\r/' >logged"#).exits(0);
        let cables = home.read("dump").lines().filter(|line| line.starts_with('[')).count() / 2;
        for file in ["dump", "packed", "renamed", "logged"] {
            let fabric = home.run(&format!("fabric --topology {file} --json")).exits(0).json();
            assert_eq!(
                fabric["roots"],
                serde_json::json!(home.read("roots").lines().collect::<Vec<_>>()),
                "{file}"
            );
            assert_eq!(
                (&fabric["links"], &fabric["summary"]["switches"]),
                (&cables.into(), &24.into()),
                "{file}"
            );
        }
    }
}

#[test]
fn a_file_that_is_no_whole_dump_is_refused_with_its_place() {
    let home = with_dump(0);
    home.sh("head -n 99 dump >lines; head -c -9 dump >bytes; gzip <dump | head -c 900 >packed; \
             echo hello >other")
        .exits(0);
    for (file, words) in [
        ("lines", "the cable on line 13 leads to a node that is not listed"),
        ("bytes", "is cut off or damaged"),
        ("packed", "packed is cut off"),
        ("other", "no line describes a switch"),
        ("missing", "cannot read missing"),
    ] {
        home.run(&format!("fabric --topology {file}")).exits(2).says(words);
    }
    home.run("verify --topology dump").exits(2).says("has no hosts to work on");
    home.run("fabric --topology dump -w gpu01").exits(2).says("cannot go with other targets");
}

#[test]
fn the_console_opens_a_dump_and_the_demo_is_wired_like_one() {
    let home = with_dump(0);
    let mut screen = home.open("--topology dump", 120, 40);
    screen
        .shows("of 4 uplinks")
        .press("3")
        .shows("from a dump made on")
        .shows("director1/S01/U1")
        .press("q");
    assert_eq!(screen.ends(), 0);

    home.sh("sed -i '1i # Initiated from node 0200000000a00000 port 0200000000a00000' dump")
        .exits(0);
    let fabric = home.run("fabric --demo healthy --topology dump --json").exits(0).json();
    assert_eq!(fabric["roots"].as_array().unwrap().len(), 8);
    home.run("triage --demo am-down --topology dump --fix --yes --allow-disruption")
        .exits(0)
        .says("every rail created a job");
    home.run("hosts --demo healthy --topology dump").exits(0).says("gpu[01-40]");
}
