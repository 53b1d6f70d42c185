use crate::Lab;
use crate::support::{BINARY, Home, PROJECT};

#[test]
fn the_packages_install_and_run_and_asciinema_plays_a_cast() {
    let lab = Lab::start(3, "");
    Home::new()
        .sh(&format!(
            "HOME={} {PROJECT}/.ci/package --binary {BINARY} {}",
            std::env::var("HOME").unwrap(),
            lab.path("lab/shared/dist").display()
        ))
        .exits(0);
    let works = "sharpdeck triage --demo healthy --size 2 --record /tmp/r && ls \
             /usr/share/man/man1/sharpdeck-verify.1.gz \
             /usr/share/bash-completion/completions/sharpdeck /usr/share/zsh/*/_sharpdeck \
             /usr/share/fish/vendor_completions.d/sharpdeck.fish";
    lab.on("gpu01", &format!("dpkg --force-depends -i /lab/dist/*.deb && {works}"));
    lab.on("gpu01", "cd /usr/share/doc/sharpdeck; grep -q libssh2/COPYING copyright && grep -q openssl/LICENSE copyright");
    assert!(lab.on("gpu01", "dpkg -s sharpdeck").contains("libgcc-s1"));
    lab.on("gpu02", &format!("rpm -i --nodeps /lab/dist/*.rpm && {works}"));
    lab.on("gpu03", &format!("tar -xf /lab/dist/*.tar.gz --strip-components=1 -C /usr && {works}"));
    let played = lab.on(
        "gpu01",
        "sharpdeck audit export /tmp/r --format cast >/tmp/cast && LANG=C.UTF-8 script -qec \
             'asciinema play -s 50 /tmp/cast' /dev/null",
    );
    assert!(played.contains("Triage") && played.contains("DEMO"), "{played}");
}
