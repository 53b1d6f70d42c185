//! What a fleet file can say, and what is refused in one.

use crate::support::Home;

fn with_file(text: &str) -> Home {
    let home = Home::new();
    home.write(
        "fleet.toml",
        format!("hosts = 'n[1-4]'\n[groups]\nlow = 'n[1-2]'\nodd = 'n1,n3'\n{text}"),
    );
    home
}

#[test]
fn a_wrong_name_is_refused_with_its_line_and_a_suggestion() {
    let waiver = "[[waiver]]\nhosts = 'n1'\nreason = 'x'\n";
    for (text, message) in [
        (
            "[expect.versions]\nncl = '2'",
            "fleet.toml:6: the name `ncl` is unknown; did you mean `nccl`?",
        ),
        (
            "[group.lwo.expect]\ngpus = 8",
            "fleet.toml:5: in [groups], the group `lwo` is unknown; did you mean `low`?",
        ),
        ("[group.low.expect]\ngpu = 8", "fleet.toml:6: `gpu` is unknown; did you mean `gpus`?"),
        ("[host.n1.expect.versions]\ndriver = '=>570'", "fleet.toml:6: `=>570` is not a version"),
        ("[expect.versions]\nos = '>=22'", "fleet.toml:6: `os` is not a number"),
        (
            "[expect]\nhold = ['ncll']",
            "fleet.toml:6: the recipe `ncll` is unknown; did you mean `nccl`?",
        ),
        (
            "[group.low.expect]\ngpus = 8\n[group.odd.expect]\ngpus = 4",
            "fleet.toml:7: `odd` and another section of the same size expect different things of n1",
        ),
        ("[mirror.apt]\nurl = 'http://me:pw@mirror'", "fleet.toml:6: `url` must be an http"),
        (
            "[mirror.dnf]\nurl = 'https://mirror'\nkey = 'gone.asc'",
            "fleet.toml:7: cannot read gone.asc",
        ),
        (
            &format!("{waiver}check = 'gpu.ec'\nuntil = 2030-01-01"),
            "fleet.toml:8: the check `gpu.ec` is unknown; did you mean `gpu.ecc`?",
        ),
        (
            &format!("{waiver}check = 'gpu.ecc'\nuntil = 'soon'"),
            "fleet.toml:9: `until` must be a date",
        ),
        (&format!("{waiver}check = 'gpu.ecc'"), "missing field `until`"),
    ] {
        with_file(text).run("hosts -i fleet.toml").exits(2).says(message);
    }
}

#[test]
fn a_waiver_counts_until_its_last_day_has_passed() {
    let home = Home::new();
    let verify = |until: &str| {
        home.write(
            "fleet.toml",
            format!(
                "hosts = 'localhost'\n[expect.versions]\narch = 'none'\n[[waiver]]\n\
                 check = 'host.expected'\nhosts = 'localhost'\nreason = 'on loan'\nuntil = {until}"
            ),
        );
        home.run("verify --local -i fleet.toml --only host.expected")
    };
    verify("2999-01-01").exits(0).says("waived (on loan)");
    verify("'2001-01-01'").exits(1).says("waiver of host.expected on localhost has ended");
}

#[test]
fn the_narrowest_expectation_stands() {
    let home = Home::new();
    let sections = [
        ("[expect.versions]\nkernel = '<1'\n", 1),
        ("[group.wide.expect.versions]\nkernel = '>=2'\n", 0),
        ("[group.narrow.expect.versions]\nkernel = 'absent'\n", 1),
        ("[host.localhost.expect.versions]\nkernel = 'latest'\n", 0),
    ];
    let mut text = "[groups]\nwide = 'localhost,other'\nnarrow = 'localhost'\n".to_owned();
    for (section, exit) in sections {
        text += section;
        home.write("fleet.toml", &text);
        home.run("verify --local -i fleet.toml --only host.expected").exits(exit);
    }
}
