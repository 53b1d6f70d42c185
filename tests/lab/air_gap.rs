//! A fleet file and a bundle, on apt and dnf hosts that can reach no repository.

use crate::install::ROCKY;
use crate::support::PROJECT;
use crate::{KIT, Lab, REPOSITORY, mirror};

const HOSTS: [&str; 4] = ["gpu01", "gpu02", "gpu03", "gpu04"];

const DEAD_APT: &str =
    "echo 'deb [trusted=yes] http://127.0.0.1:9/debian ./' >/etc/apt/sources.list";
const DEAD_DNF: &str = r"printf '[baseos]\nbaseurl=http://127.0.0.1:9/baseos\ngpgkey=file:///srv/repo/retired.asc\nskip_if_unavailable=False\n' >/etc/yum.repos.d/base.repo";
const CUT_OFF: &str = "nft 'add table ip gap; add chain ip gap out { type filter hook output priority 0; }; \
    add rule ip gap out tcp dport 8080 reject with tcp reset'";

const FLEET: &str = "hosts = 'gpu[01-04]'
[groups]
debian = 'gpu[01-02]'
rocky = 'gpu[03-04]'
[expect]
hold = ['nccl', 'ibutils2']
[expect.versions]
driver = '>=570'
doca-ofed = '3.2'
ibutils2 = 'latest'
nccl = '>=2.27,<2.28'
[group.debian.expect.versions]
gib = '1.1.2'
[group.rocky.expect.versions]
sharp = 'absent'
";

fn gapped() -> Lab {
    let lab = Lab::start(4, "");
    let plugins = "dpkg -i /srv/repo/apt/nccl-gib-plugins_1.1.2*";
    let rpms =
        "rpm -i --nosignature /srv/repo/rpm/noarch/libnccl-2.26* /srv/repo/rpm/noarch/sharp-3.9*";
    lab.on("gpu01", &format!("{DEAD_APT}; dpkg -i /srv/repo/apt/libnccl2_2.26*; {plugins}"));
    lab.on("gpu02", DEAD_APT);
    lab.on("gpu03", &format!("{ROCKY}; {DEAD_DNF}; {rpms}"));
    lab.on("gpu04", &format!("{ROCKY}; {DEAD_DNF}"));
    HOSTS.iter().for_each(|host| _ = lab.on(host, CUT_OFF));
    let mirrors = [("apt", "apt"), ("dnf", "rpm")].map(|(manager, folder)| {
        format!("[mirror.{manager}]\nurl = '{REPOSITORY}/{folder}'\nkey = '{KIT}/repo/key.asc'\n")
    });
    lab.write("fleet.toml", format!("{FLEET}{}", mirrors.concat()));
    lab
}

impl Lab {
    fn holdings(&self) -> [String; 4] {
        let script = "cd /usr/share/lab 2>/dev/null && grep -r . | sort; apt-mark showhold; grep exclude /etc/dnf/dnf.conf; true";
        HOSTS.map(|host| self.on(host, script))
    }
}

/// The lines of the manual's `sh` blocks, in their order.
fn manual() -> Vec<String> {
    let page = std::fs::read_to_string(format!("{PROJECT}/docs/air-gap.md")).unwrap();
    let blocks = page.split("```sh\n").skip(1).map(|block| block.split("```").next().unwrap());
    blocks.flat_map(str::lines).map(|line| line.replacen("sharpdeck ", "", 1)).collect()
}

#[test]
fn the_manuals_commands_converge_two_groups_from_a_bundle_and_undo_it() {
    let lab = gapped();
    let before = lab.holdings();
    let verify = || {
        lab.run("verify -i fleet.toml --only host.expected,host.drift,nccl.drift,package. --json")
    };
    verify().exits(1);
    lab.run("install -i fleet.toml --dry-run").exits(1).says("cannot be reached");

    let [capture, bundle, dry_run, install, fix, undo] = &manual()[..] else {
        panic!("{:?}", manual())
    };
    lab.run(capture).exits(0);
    lab.run(bundle).exits(0).says("wrote");
    lab.run(dry_run).exits(0).says("can be undone").says("+ doca-ofed-userspace");
    assert_eq!(lab.holdings(), before);
    assert_eq!(lab.run(&format!("{install} --yes --json")).exits(0).outcomes(), ["changed"; 4]);
    assert_eq!(verify().exits(0).findings("warn"), [""; 0]);
    let after = lab.holdings();
    assert!(
        after[..2]
            .iter()
            .all(|each| each.contains("nccl-gib-plugins:") && !each.contains("nccl-gib:"))
    );
    assert!(
        after[2].ends_with("excludepkgs = ibutils2,libnccl\n") && !after[2].contains("sharp"),
        "{}",
        after[2]
    );
    let again = lab.run("install -i fleet.toml --from stick --yes --json").exits(0);
    assert_eq!(again.outcomes(), ["unchanged"; 4]);

    lab.on("gpu02", "dpkg -P doca-ofed; apt-mark unhold libnccl2");
    lab.run(&format!("{fix} --only host.expected,package. --yes")).exits(0);
    assert_eq!(lab.holdings(), after);

    assert_eq!(lab.run(&format!("{undo} --yes --json")).exits(0).outcomes(), ["changed"; 4]);
    assert_eq!(lab.holdings(), before);
}

#[test]
fn a_bundle_that_is_incomplete_altered_or_for_another_system_changes_nothing() {
    let lab = gapped();
    lab.run("bundle doca-ofed=3.2 -i fleet.toml -w @debian -o stick").exits(0);
    let install = |targets: &str, bundle: &str| {
        lab.run(&format!("install doca-ofed=3.2 -i fleet.toml -w {targets} --from {bundle} --yes"))
    };
    install("gpu*", "stick")
        .exits(1)
        .says("the bundle is for debian-12-x86_64, and this host is rocky-9");
    install("@debian", &format!("stick --sha256 {}", "0".repeat(64)))
        .exits(2)
        .says("bundle.json has the SHA-256");
    for (damage, message) in [
        ("rm */doca-ofed-userspace*", "is missing"),
        ("echo >>$(ls */doca-ofed_*)", "has been altered"),
        (&format!("cp {KIT}/repo/apt/opensm_* debian*"), "is no part of the bundle"),
        ("rm bundle.json", "has lost its bundle.json"),
    ] {
        lab.sh(&format!("rm -rf copy; cp -r stick copy; cd copy; {damage}")).exits(0);
        install("@debian", "copy").exits(2).says(message);
    }
    lab.sh("mkdir -p loose/deep; cp stick/*/doca-ofed_* loose/deep").exits(0);
    install("@debian", "loose --dry-run").exits(1).says("cannot be met: doca-ofed-userspace");
    HOSTS.iter().for_each(|host| _ = lab.on(host, "test ! -e /var/lib/sharpdeck"));

    let wrong_key = format!("--repo-key {KIT}/repo/retired.asc");
    for group in ["@debian", "@rocky"] {
        let ran = lab
            .run(&format!("bundle ibutils2 -i fleet.toml -w {group} -o forged {wrong_key} --json"));
        assert_eq!(ran.exits(1).outcomes(), ["failed missing_key"; 2]);
    }
    assert!(!lab.path("forged").exists());
    lab.run("bundle doca-ofed=3.2 -i fleet.toml -w @rocky -o stick").exits(0);
    install("gpu*", "stick").exits(0);
}

#[test]
fn a_dead_repository_is_left_out_and_named_and_a_dry_run_knows_what_it_would_have_brought() {
    let lab = Lab::start(2, "");
    lab.on("gpu01", &format!("echo 'deb [trusted=yes] {REPOSITORY}/unlabelled ./' >/etc/apt/sources.list; apt-get update"));
    lab.on("gpu02", &format!("{ROCKY}; {DEAD_DNF}"));
    lab.run(&format!("install ibutils2 -w gpu02 --yes {}", mirror("rpm")))
        .exits(0)
        .says("The repository baseos does not answer");
    lab.run("uninstall ibutils2 -w gpu02 --yes").exits(0);

    lab.sh(&format!("cp {KIT}/repo/apt/doca-ofed_3.2* renamed.deb")).exits(0);
    let dry_run = || lab.run("install doca-ofed -w gpu01 --from renamed.deb --dry-run");
    dry_run().exits(0).says("+ doca-ofed-userspace");
    lab.on("gpu01", CUT_OFF);
    dry_run().exits(1);
}

#[test]
fn what_came_only_for_the_headers_goes_with_them() {
    let lab = Lab::start(2, "");
    lab.on("gpu02", ROCKY);
    for (host, kind, name) in [("gpu01", "apt", "libnccl-dev"), ("gpu02", "rpm", "libnccl-devel")] {
        lab.run(&format!("install {name} -w {host} --yes {}", mirror(kind))).exits(0);
        lab.run(&format!("uninstall nccl-dev -w {host} --autoremove --yes")).exits(0);
        assert_eq!(lab.try_on(host, "ls /usr/share/lab").out, "");
    }
}

#[test]
fn init_writes_a_group_for_each_kind_of_host() {
    let lab = Lab::start(4, "stack");
    ["gpu03", "gpu04"].iter().for_each(|host| _ = lab.on(host, "echo H200 >/etc/lab-gpu"));
    lab.run("verify -w 'gpu[01-04]' --only host.drift").says("most hosts have");
    lab.run("init -w 'gpu[01-04]'").exits(0);
    assert!(
        lab.read("fleet.toml").contains("[group.h200.expect.versions]"),
        "{}",
        lab.read("fleet.toml")
    );
    let ran = lab.run("verify -i fleet.toml --only host.drift,host.expected --json").exits(0);
    assert_eq!(ran.findings("warn"), [""; 0]);
}
