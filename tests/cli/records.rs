//! Records: what they hold, and what can be made from them.

use std::os::unix::fs::PermissionsExt;

use crate::support::{Home, PROJECT};

const MENDED: &str =
    "triage --demo bringup --size 16 --fix --yes --allow-disruption --ticket CHG-7 --record r";

#[test]
fn a_change_is_a_chain_from_evidence_to_recheck() {
    let home = Home::new();
    let ran = home.run(MENDED);
    let events = home.events("r");
    let last_hash = home.run("audit verify r --json").exits(0).json()["last_hash"].clone();
    ran.says(last_hash.as_str().unwrap());
    let after = |start: usize, kind: &str, holds: &dyn Fn(&serde_json::Value) -> bool| {
        start
            + events[start..]
                .iter()
                .position(|event| event["type"] == kind && holds(event))
                .unwrap()
    };
    let fact = after(0, "fact", &|event| event["fact"] == "configs");
    let findings = after(fact, "findings", &|_| true);
    let finding = events[findings]["changed"]
        .as_array()
        .unwrap()
        .iter()
        .find(|finding| finding["check"] == "sm.ufm_sharp" && finding["evidence"][0] == "configs")
        .unwrap();
    let approved = after(findings, "approved", &|event| event["how"] == "--yes --allow-disruption");
    assert!(
        after(findings, "planned", &|event| event["plan"]["id"] == events[approved]["plan"]
            && event["plan"]["findings"][0] == finding["id"])
            < approved
    );
    ["intent", "result", "rechecked"].iter().fold(approved, |start, kind| {
        after(start, kind, &|event| event["change"] == events[approved]["change"])
    });
    assert_eq!(home.path("r").metadata().unwrap().permissions().mode() & 0o777, 0o600);

    let history = home
        .run("audit show r --host gpu005 --verbose")
        .exits(0)
        .says("ip link set dev ib0 up")
        .says("CHG-7");
    assert!(!history.out.contains("Turn SHARP on"));
    assert_eq!(home.run("audit show r --since 2100-01-01T00:00:00Z").exits(0).out, "");
    home.run("undo r --local").exits(4).says("simulated");
    home.run("verify --demo bringup --size 16 --record before");
    home.run("audit diff before r")
        .exits(0)
        .says("gpu[015-016]  nccl: 2.26.2 → 2.27.5")
        .says("routing engine: minhop → ar_updn");
    home.run("verify --local");
    home.run("audit list").exits(0).says("verify --local");
}

#[test]
fn a_signature_is_checked_by_us_and_by_the_manuals_own_script() {
    let home = Home::new();
    home.sh("for key in own other; do ssh-keygen -q -t ed25519 -N '' -f $key; echo \"$key $(cat \
             $key.pub)\" >$key.signers; done; sharpdeck run --local --sign own --record r -- \
             true")
        .exits(0);
    home.run("audit verify r --signers own.signers").exits(0).says("signed by own");
    home.run("audit verify r --signers other.signers").exits(1).says("not in other.signers");
    let manual = std::fs::read_to_string(format!("{PROJECT}/docs/records.md")).unwrap();
    home.write("check.sh", manual.split("```bash\n").nth(1).unwrap().split("```").next().unwrap());
    home.sh("bash check.sh r own.signers own").exits(0).says("Good \"sharpdeck\" signature");
    home.sh("sed '3s/\"t\":/\"t\":1/' r >edited; sed '$d' r >cut; sed \
             '$s/U1NIU0lHAAAAAQ/U1NIU0lHAAAAAg/' r >forged")
        .exits(0);
    home.sh("bash check.sh edited").exits(1).says("line 4");
    assert_eq!(home.run("audit verify edited --json").exits(1).json()["line"], 3);
    assert_eq!(home.run("audit verify cut --json").exits(3).json()["verdict"], "unfinished");
    home.run("audit verify forged").exits(1);
    home.run("undo edited --local").exits(4).says("broken at line 3");
}

#[test]
fn a_secret_split_across_reads_at_any_offset_is_in_no_file() {
    let home = Home::new();
    let line = "token=Zq7Xw9Kp https://me:Zq7Xw9Kp@mirror/";
    home.write("secret", line);
    let commands: String = (1..line.len())
        .map(|at| format!("head -c {at} secret; sleep 0.02; tail -c +{} secret; echo\n", at + 1))
        .collect();
    home.write("commands", commands);
    let ran = home
        .sh("sharpdeck shell --local --record r <commands; for format in cast html csv; do \
             sharpdeck audit export r --format $format >$format; done")
        .exits(0);
    assert_eq!(
        ran.out.matches("token=[masked:password] https://[masked:credentials]@mirror/").count(),
        line.len() - 1
    );
    home.sh("rm secret; grep -rE 'Zq7|9Kp' .").exits(1);
}

#[test]
fn exports_keep_a_hosts_text_as_text() {
    let home = Home::new();
    home.run(
        "run --local --ticket '=cmd()' --record r -- 'printf \
             \"<script>alert(1)</script>\\033[2J\"'",
    )
    .exits(0);
    let page = home.run("audit export r --format html").exits(0).says("&lt;script&gt;alert(1)").out;
    assert!(
        !page.contains("<script")
            && !page.contains("http:")
            && !page.contains("https:")
            && !page.contains('\x1b')
    );
    home.run("verify --local --ticket '=cmd()' --record v");
    home.run("audit export v --format csv")
        .says("localhost,ssh.reach,pass,reached,,")
        .says(",'=cmd(),");
}

#[test]
fn the_cast_is_version_2_with_a_marker_at_each_change() {
    let home = Home::new();
    home.run(MENDED);
    home.sh("sharpdeck audit export r --format cast >cast").exits(0);
    let cast = home.events("cast");
    let mut screen = vt100::Parser::new(37.try_into().unwrap(), 120.try_into().unwrap(), 0);
    assert_eq!(
        (cast[0]["version"].as_u64(), cast.iter().filter(|event| event[1] == "m").count()),
        (Some(2), 4)
    );
    assert!(cast[1..].is_sorted_by(|left, right| left[0].as_f64() <= right[0].as_f64()));
    cast.iter()
        .filter(|event| event[1] == "o")
        .for_each(|event| screen.process(event[2].as_str().unwrap().as_bytes()));
    assert!(
        screen.screen().contents().contains("✓ 2 Routing engine")
            && screen.screen().contents().contains("DEMO")
    );
}

#[test]
fn the_list_claims_no_more_than_it_read() {
    let home = Home::new();
    home.run("run --local true").exits(0);
    home.sh("cd state/sharpdeck/records; mv * a.jsonl; sed s/true/fake/ a.jsonl >b.jsonl; sed '$d' a.jsonl >c.jsonl; echo x >d.jsonl").exits(0);
    let verdicts = |flag: &str| {
        let listed = home.run(&format!("audit list --json {flag}")).json();
        listed["records"]
            .as_array()
            .unwrap()
            .iter()
            .map(|record| record["verdict"].clone())
            .collect::<Vec<_>>()
    };
    assert_eq!(verdicts(""), ["sealed", "sealed", "unfinished", "unreadable"]);
    assert_eq!(verdicts("--verify"), ["intact", "broken", "unfinished", "unreadable"]);
}

#[test]
fn pruning_keeps_what_is_new_and_what_an_undo_needs() {
    let home = Home::new();
    let folder = "state/sharpdeck/records";
    home.run("run --local true").exits(0);
    home.sh(&format!("cd {folder}; mv * old.jsonl; cp {PROJECT}/tests/fixtures/release-0.1/memlock.jsonl .; touch -d '40 days ago' *; cp old.jsonl new.jsonl")).exits(0);
    let left = || home.sh(&format!("ls {folder} | xargs")).out;
    home.run("audit prune --older-than 30").exits(4);
    home.run("audit prune --older-than 30 --dry-run").exits(0).says("Would delete 1 record");
    assert_eq!(left(), "memlock.jsonl new.jsonl old.jsonl\n");
    home.run("audit prune --older-than 30 --yes").exits(0).says("still stands");
    assert_eq!(left(), "memlock.jsonl new.jsonl\n");
}

#[test]
fn a_signer_is_found_behind_another_namespace_and_after_its_key_has_expired() {
    let home = Home::new();
    home.sh(
        "ssh-keygen -q -t ed25519 -N '' -f key; sharpdeck run --local --sign key --record r true
        echo \"git namespaces=\\\"git\\\" $(cat key.pub)\" >two; echo \"own $(cat key.pub)\" >>two
        echo \"own valid-before=\\\"$(date -u +%Y%m%d%H%M%S)\\\" $(cat key.pub)\" >expired
        echo \"own valid-before=\\\"20200101\\\" $(cat key.pub)\" >earlier; sleep 2",
    )
    .exits(0);
    home.run("audit verify r --signers two").exits(0).says("signed by own");
    home.run("audit verify r --signers expired").exits(0).says("has expired but held");
    home.run("audit verify r --signers earlier").exits(1);
}
