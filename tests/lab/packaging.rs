//! Each way to install sharpdeck gives one that works away from its source.

use std::process::{Command, Stdio};

use crate::support::{BINARY, PROJECT, Ran};
use crate::{KIT, Lab};

const MEND: &str =
    "triage -w gpu01 --management ufm1 --fix --yes --allow-disruption --record /tmp/r";

/// In the project's folder, with the environment that cargo needs.
fn build(script: &str) {
    let mut command = Command::new("sh");
    command.args(["-ec", script]).current_dir(PROJECT).stdin(Stdio::null());
    Ran::of(command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()).exits(0);
}

impl Lab {
    fn shared(&self) -> String {
        self.path("lab/shared").display().to_string()
    }

    /// From gpu02, which has no copy of the project.
    fn is_mended_by(&self, program: &str) {
        self.on("ufm1", "/etc/init.d/sharp_am stop");
        self.sh(&format!("cp {KIT}/id {KIT}/known_hosts lab/shared")).exits(0);
        self.write("lab/shared/ssh_config", self.read("lab/ssh_config").replace(KIT, "/lab"));
        let settings = self.read("config/sharpdeck/config.toml");
        self.on(
            "gpu02",
            &format!("mkdir -p /etc/sharpdeck; echo '{settings}' >/etc/sharpdeck/config.toml"),
        );
        self.on("gpu02", &format!("rm -f /tmp/r; {program} -F /lab/ssh_config {MEND}"));
        self.on("ufm1", "pgrep -x sharp_am");
    }
}

#[test]
fn the_packages_install_and_mend_the_lab_and_asciinema_plays_a_cast() {
    let lab = Lab::start(3, "fabric stack");
    let stripped = format!("{}/sharpdeck", lab.shared());
    build(&format!(
        "strip -o {stripped} {BINARY}; .ci/package --binary {stripped} {}/dist",
        lab.shared()
    ));
    let is_whole = "sharpdeck --version && ls /usr/share/man/man1/sharpdeck-verify.1.gz \
             /usr/share/bash-completion/completions/sharpdeck /usr/share/zsh/*/_sharpdeck \
             /usr/share/fish/vendor_completions.d/sharpdeck.fish";
    lab.on("gpu02", &format!("dpkg --force-depends -i /lab/dist/*.deb && {is_whole}"));
    for notice in ["libssh2/COPYING", "openssl/LICENSE", "xz/COPYING", "Rust standard library"] {
        lab.on("gpu02", &format!("grep -q '{notice}' /usr/share/doc/sharpdeck/copyright"));
    }
    assert!(lab.on("gpu02", "dpkg -s sharpdeck").contains("libgcc-s1"));
    lab.on("gpu01", &format!("rpm -i --nodeps /lab/dist/*.rpm && {is_whole}"));
    lab.on(
        "gpu03",
        &format!("tar -xf /lab/dist/*.tar.gz --strip-components=1 -C /usr && {is_whole}"),
    );
    lab.is_mended_by("sharpdeck");
    let played = lab.on(
        "gpu02",
        "sharpdeck audit export /tmp/r --format cast >/tmp/cast && LANG=C.UTF-8 script -qec \
             'asciinema play -s 50 /tmp/cast' /dev/null",
    );
    assert!(played.contains("Triage") && played.contains("REC"), "{played}");
}

/// What is committed, unoptimised.
#[test]
#[ignore = "tests/run --every-case"]
fn it_mends_the_lab_when_installed_from_git_and_from_the_crate() {
    let lab = Lab::start(2, "fabric stack");
    let shared = lab.shared();
    let install = "CFLAGS=-O0 cargo install --locked --debug --target-dir target/installs";
    build(&format!("{install} --root {shared}/git --git file://{PROJECT} sharpdeck"));
    lab.is_mended_by("/lab/git/bin/sharpdeck");
    build(&format!(
        "cargo package --locked --no-verify --allow-dirty --target-dir {shared}
         tar -C {shared} -xf {shared}/package/*.crate
         {install} --root {shared}/crate --path {shared}/sharpdeck-*"
    ));
    lab.is_mended_by("/lab/crate/bin/sharpdeck");
}

#[test]
#[ignore = "tests/run --every-case"]
fn the_portable_deb_mends_the_lab() {
    let lab = Lab::start(2, "fabric stack");
    build(&format!(".ci/package {}/dist", lab.shared()));
    lab.on("gpu02", "dpkg --force-depends -i /lab/dist/*.deb");
    lab.is_mended_by("sharpdeck");
}
