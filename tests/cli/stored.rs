//! What users stored with an earlier release opens whole. `tests/fixtures/README.md` says where
//! each file came from.

use crate::support::{Home, PROJECT};

fn with_old_record() -> Home {
    let home = Home::new();
    home.sh(&format!("cp {PROJECT}/tests/fixtures/format-1.jsonl old")).exits(0);
    home
}

#[test]
fn a_record_in_format_1_verifies_shows_exports_and_replays() {
    let home = with_old_record();
    home.run("audit verify old").exits(0);
    let kinds = "session,connection,fact,finding,fabric,test,plan,change,command,note,notice";
    let shown = home.run(&format!("audit show old --json --kind {kinds}")).exits(0).json();
    let entries = shown["entries"].as_array().unwrap();
    for kind in kinds.split(',') {
        assert!(entries.iter().any(|entry| entry["kind"] == kind), "no {kind}");
    }
    home.run("audit show old --kind test")
        .says("sharp_hello on mlx5_7:1: passed")
        .says("sharp_hello hangs")
        .says("bench started");
    home.run("audit export old --format html")
        .exits(0)
        .says("+sharp_enabled = true")
        .says("cable on order");
    let table =
        home.run("audit export old --format csv").exits(0).says("ufm1,fabric.link_quality,skip,");
    assert_eq!(table.out.matches("a fault for ").count(), 16);
    home.run("audit export old --format cast").exits(0).says("Operations with an inverse");
    home.open("replay old", 100, 40)
        .shows("REPLAY")
        .press(":seek end\r")
        .shows("✓ routing")
        .press("5")
        .shows("16 rails")
        .shows("both kinds of tree");
}

#[test]
fn a_record_in_format_1_is_resumed_with_its_notes_owners_and_waivers() {
    let home = with_old_record();
    home.run("verify --demo bringup --size 8 --resume old --record new").exits(1);
    let table = home.run("audit export new --format csv").exits(0).out;
    let row = |start: &str| table.lines().find(|line| line.starts_with(start)).unwrap();
    assert!(row("gpu006,rail.rate,skip").contains("cable on order"));
    assert!(row("gpu006,").contains(",cabling,reseated twice,"));
    assert!(row("gpu002,ssh.reach,skip").contains("away"));
}

#[test]
fn every_operation_of_a_record_in_format_1_is_reversed_or_said_to_be_final() {
    let undone = with_old_record()
        .run("undo old --demo bringup --size 8 --dry-run")
        .says("it cannot be undone");
    let inverses = [
        "Lift the drain of change test-7",
        "\"ib sm\"",
        "sharp_daemons_setup.sh -r",
        "unpacked into /opt/hpcx",
        "apt-mark unhold",
        "libnccl2=2.26.2-1",
        "/etc/yum.repos.d/sharpdeck-gib.repo back as it was before change test-7",
        "systemctl enable",
        "modprobe -r",
        "from the nftables chain inet",
        "--remove-rich-rule",
        "ufw delete",
        "ufmd sharp_stop",
        "service sharp_am stop",
        "ufm_ha_cluster stop",
        "service opensmd start",
        "ib1 down",
        "/etc/a.conf back as it was before change test-7",
        "/etc/b.conf back as it was before change test-7",
        "/etc/c.conf back as it was before change test-7",
        "ldconfig",
        "/opt/ufm/files/conf/gv.cfg back as it was before change test-1",
    ];
    inverses.into_iter().fold(undone, |undone, command| undone.says(command));
}

#[test]
fn the_first_releases_settings_theme_keymap_checks_and_fleet_file_open() {
    let home = Home::new();
    let stored = format!("{PROJECT}/tests/fixtures/release-0.1");
    home.sh(&format!(
        "mkdir config; cp -r {stored}/config config/sharpdeck; cp {stored}/fleet.toml ."
    ))
    .exits(0);
    home.run("hosts -i fleet.toml").exits(0).says("box1,gpu[001-004],login1,spine01,ufm1");
    home.run("verify --local --only site.").exits(0).says("it greets");
    home.run("install own --demo healthy --size 1 --dry-run").exits(0).says("Install own");
    home.open("demo healthy --size 2", 100, 30).shows("Triage").press("Z").shows("newest first");
}
