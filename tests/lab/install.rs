//! Recipes and rollouts, with real apt and dnf and stand-in packages.

use crate::support::{Ran, eventually};
use crate::{KIT, Lab, REPOSITORY, mirror};

pub const ROCKY: &str =
    "printf 'ID=rocky\\nID_LIKE=rhel\\nVERSION_ID=9.4\\n' >/etc/os-release; rpm --initdb";

impl Lab {
    fn change(&self, line: &str) -> Vec<String> {
        self.run(&format!("{line} --yes --allow-disruption --json")).outcomes()
    }

    #[track_caller]
    fn round_trip(&self, recipe: &str, flags: &str, host: &str, trace: &str) {
        for (verb, outcome, is_there) in [
            ("install", "changed", true),
            ("install", "unchanged", true),
            ("uninstall", "changed", false),
            ("uninstall", "unchanged", false),
        ] {
            let ran = self
                .run(&format!("{verb} {recipe} -w {host} {flags} --yes --allow-disruption --json"));
            assert_eq!(ran.outcomes()[0], outcome, "{verb} {recipe}: {}", ran.json()["hosts"]);
            assert_eq!(
                self.try_on(host, &format!("test -e {trace}")).code == Some(0),
                is_there,
                "{verb} {recipe}"
            );
        }
    }

    fn every_package_recipe(&self, kind: &str) {
        for (recipe, package) in [
            ("nccl", "libnccl2"),
            ("nccl-dev", "libnccl-dev"),
            ("nccl-gib", ""),
            ("nccl-gib-plugins", ""),
            ("doca-ofed", ""),
            ("doca-ofed-userspace", ""),
            ("sharp", ""),
            ("ibutils2", ""),
            ("opensm", ""),
        ] {
            let flags = format!(
                "{} --autoremove {}",
                mirror(kind),
                if recipe == "opensm" { "--management gpu01" } else { "" }
            );
            self.round_trip(
                recipe,
                &flags,
                "gpu01",
                &format!("/usr/share/lab/{}", if package.is_empty() { recipe } else { package }),
            );
        }
        self.on("gpu01", "test ! -e /run/package-started-a-service -a ! -e /usr/sbin/policy-rc.d");
    }
}

#[test]
fn every_recipe_with_apt() {
    let lab = Lab::start(1, "");
    lab.every_package_recipe("apt");
    assert_eq!(lab.change("install opensm -w gpu01"), ["skipped not_management"]);
}

#[test]
fn every_recipe_with_dnf() {
    let lab = Lab::start(1, "");
    lab.on("gpu01", ROCKY);
    lab.every_package_recipe("rpm");
}

#[test]
fn hpcx_and_sharp_am() {
    let (lab, tarball) = (Lab::start(2, "fabric stack"), "hpcx-v2.25-lab.tbz");
    let sum = lab.sh(&format!("sha256sum <{KIT}/repo/{tarball}")).out[..64].to_owned();
    lab.round_trip(
        "hpcx",
        &format!("--repo {REPOSITORY}/{tarball} --sha256 {sum}"),
        "gpu01",
        "/opt/hpcx-v2.25-lab/sharp/bin/sharp_hello",
    );
    assert_eq!(
        lab.change(&format!(
            "install hpcx -w gpu01 --repo {REPOSITORY}/{tarball} --sha256 {}",
            "0".repeat(64)
        )),
        ["failed checksum"]
    );
    let shared = format!(
        "install hpcx -w 'gpu[01-02]' -l ops --from {KIT}/repo/{tarball} --prefix /lab/apps \
         --shared"
    );
    assert_eq!(
        lab.run(&format!("{shared} --yes --json")).exits(0).says("expect_folder").outcomes(),
        ["changed"; 2]
    );
    assert_eq!(
        lab.on("gpu02", ". /etc/profile.d/sharpdeck-sharp.sh; ls $OMPI_HOME; ls /var/tmp"),
        "README\n"
    );
    assert_eq!(lab.change(&shared), ["unchanged"; 2]);

    assert_eq!(lab.change("uninstall sharp-am -w ufm1"), ["changed"]);
    lab.round_trip("sharp-am", "", "ufm1", "/etc/init.d/sharp_am");
    assert_eq!(
        lab.change("install sharp-am -w 'gpu[01-02]' --management gpu02"),
        ["skipped not_management", "skipped not_master"]
    );
}

#[test]
fn versions_pins_holds_and_undo() {
    let lab = Lab::start(2, "");
    lab.on("gpu02", ROCKY);
    // Both kinds of host in one plan, from repositories that a site has put in the vendor's place.
    let fingerprint = std::fs::read_to_string(format!("{KIT}/repo/fingerprint")).unwrap();
    let site = format!(
        "[repository.cuda]\napt = '{REPOSITORY}/apt'\nrpm = '{REPOSITORY}/rpm'\napt_keys = \
         ['{REPOSITORY}/retired.asc', '{REPOSITORY}/key.asc']\nrpm_keys = \
         ['{REPOSITORY}/key.asc']\napt_fingerprint = '{0}'\nrpm_fingerprint = '{0}'\n",
        fingerprint.trim()
    );
    lab.write(
        "config/sharpdeck/assets/site.toml",
        site.replace("/key.asc']\nrpm", "/missing']\nrpm"),
    );
    assert_eq!(lab.change("install nccl -w gpu01"), ["failed missing_key"]);
    lab.write("config/sharpdeck/assets/site.toml", site);
    let both = |line: &str| lab.change(&format!("{line} -w 'gpu[01-02]'"));
    let versions = || {
        ["gpu01", "gpu02"]
            .map(|host| lab.on(host, "cat /usr/share/lab/libnccl* 2>/dev/null | uniq -c | xargs"))
    };
    lab.run("install nccl-dev -w 'gpu[01-02]' --dry-run")
        .exits(0)
        .says("+ libnccl2 2.27.5-1+cuda12.9")
        .says("+ libnccl-devel 2.27.5-1+cuda12.9");
    lab.on(
        "gpu01",
        "test -z \"$(ls /etc/apt/sources.list.d /var/lib/apt/lists/partial /tmp | grep -v \
             :)\" -a ! -e /var/lib/sharpdeck",
    );
    assert_eq!(both("install nccl-dev=2.26 --hold"), ["changed"; 2]);
    assert_eq!(both("install nccl"), ["failed held"; 2]);
    assert_eq!(both("install nccl --lift-holds --record r"), ["changed"; 2]);
    assert_eq!(
        versions(),
        ["2 2.27.5-1+cuda12.9\n"; 2],
        "the pair moves together, to the newest build that the driver can run"
    );
    assert_eq!(both("install nccl=2.26"), ["failed held"; 2], "the holds are back");
    assert_eq!(both("undo r"), ["changed"; 2]);
    assert_eq!(versions(), ["2 2.26.2-1+cuda12.8\n"; 2]);
    lab.write("fleet.toml", "hosts = 'gpu[01-02]'\n[expect.versions]\nnccl = '2.27.5'\n");
    lab.run("verify -i fleet.toml --only nccl.drift").exits(1);
    assert_eq!(lab.change("install -i fleet.toml --lift-holds"), ["changed"; 2]);
    lab.run("verify -i fleet.toml --only nccl.drift").exits(0);
}

#[test]
fn google_hosts_get_what_gib_needs_first() {
    let lab = Lab::start(4, "stack");
    for host in ["gpu01", "gpu02", "gpu03", "gpu04"] {
        lab.on(
            host,
            "mkdir -p /sys/class/dmi/id; echo Google >/sys/class/dmi/id/sys_vendor; echo \
                 H200 >/etc/lab-gpu",
        );
    }
    lab.on(
        "gpu01",
        "echo GB300 >/etc/lab-gpu; dpkg -i /srv/repo/apt/libnccl2_2.26*; apt-mark hold libnccl2",
    );
    lab.on("gpu02", "rm -r /sys/class/infiniband /sys/module/mlx5_ib");
    lab.on(
        "gpu03",
        "mkdir -p /usr/local/gib/lib64; echo 'Initializing gIB v1.1.0' \
         >/usr/local/gib/lib64/libnccl-net.so",
    );
    lab.on("gpu04", "echo ID=cos >/etc/os-release");
    assert_eq!(
        lab.change(&format!("install nccl-gib=1.1.0 -w 'gpu[01-04]' {}", mirror("apt"))),
        ["changed", "changed", "skipped unpackaged", "skipped cos"]
    );
    assert_eq!(
        lab.on(
            "gpu01",
            "grep ' status installed' /var/log/dpkg.log | tail -n 3 | cut -d' ' -f5 | xargs; \
             apt-mark showhold"
        ),
        "doca-ofed-userspace:all libnccl2:all nccl-gib:all\nlibnccl2\n"
    );
    assert_eq!(
        lab.on(
            "gpu02",
            "cat /usr/share/lab/doca-ofed; . /etc/profile.d/sharpdeck-gib.sh; echo $NCCL_NET \
             $LD_LIBRARY_PATH"
        ),
        "3.2.0-1\ngIB /usr/local/gib/lib64\n"
    );
    let skew = lab.run("triage -w 'gpu[01-03]' --json").exits(1).json();
    assert!(
        skew["first_failing_step"].is_null()
            && skew["steps"].as_array().unwrap().iter().all(|step| step["status"] == "skip")
    );
    lab.on("gpu03", "dpkg -i /srv/repo/apt/nccl-gib_1.1.2*");
    lab.run("verify -w 'gpu[01-03]' --only gib.version")
        .exits(1)
        .says("gIB is 1.1.2, but the fleet's is 1.1.0  gpu03");
}

#[test]
fn each_failure_is_caused_for_real_and_named() {
    let lock = "daemon start locker python3 -c 'import fcntl, time; file = \
             open(\"/var/lib/dpkg/lock-frontend\", \"w\"); fcntl.lockf(file, fcntl.LOCK_EX); \
             time.sleep(99)'; sleep 0.5";
    let interrupt = "echo 'kill -9 $PPID' >/etc/lab-postinst; dpkg -i /srv/repo/apt/nccl-gib_1.1.2*; rm \
             /etc/lab-postinst";
    let apt = mirror("apt");
    let rpm = mirror("rpm");
    let retired = format!("--repo-key {KIT}/repo/retired.asc");
    let cases = [
        (lock, format!("nccl-gib {apt}"), "locked"),
        (interrupt, format!("nccl-gib {apt}"), "interrupted"),
        (":", format!("nccl-gib --repo {REPOSITORY}/apt {retired}"), "missing_key"),
        (":", "nccl-gib --repo http://10.77.0.1:9/apt".into(), "unreachable"),
        (":", format!("nccl-gib=0.9.2 {apt}"), "dependency"),
        (":", format!("nccl-gib=7 {apt}"), "not_found"),
        ("mount -t tmpfs -o size=1m small /usr/local", format!("nccl-gib=0.9.3 {apt}"), "no_space"),
        (
            "printf 'ID=ubuntu\\nVERSION_ID=18.04\\n' >/etc/os-release",
            format!("nccl-gib {apt}"),
            "unsupported",
        ),
        (ROCKY, format!("nccl-gib --repo {REPOSITORY}/rpm {retired}"), "missing_key"),
        (ROCKY, "nccl-gib --repo https://10.77.0.1:9/rpm".into(), "unreachable"),
        (ROCKY, format!("nccl-gib=0.9.2 {rpm}"), "dependency"),
    ];
    let lab = Lab::start(cases.len(), "");
    for (number, (fault, line, cause)) in (1..).zip(&cases) {
        let host = format!("gpu{number:02}");
        lab.on(&host, fault);
        let ran = lab.run(&format!("install {line} -w {host} --yes --json")).exits(1);
        assert_eq!(ran.outcomes(), [format!("failed {cause}")], "{}", ran.json()["hosts"]);
        assert_eq!(
            lab.on(&host, "find /etc -name 'sharpdeck*'"),
            "",
            "a failed install leaves its repository behind"
        );
    }
    lab.on("gpu01", "test -e /var/lib/dpkg/lock-frontend && daemon stop locker");
    lab.run("verify -w gpu02 --only package. --fix --yes").exits(0);
    assert_eq!(
        lab.change(&format!("install nccl-gib -w 'gpu[01-02]' {apt}")),
        ["changed", "unchanged"]
    );
    lab.run(&format!("install nccl-gib -w gpu10 --repo {REPOSITORY}/rpm --yes"))
        .exits(1)
        .says("over plain http");
    lab.run("install nccl-gib -w gpu10 --repo file:///srv/repo/rpm --yes")
        .exits(0)
        .says("Signatures are NOT checked");
}

#[test]
fn a_bad_canary_a_spent_budget_and_busy_hosts() {
    let lab = Lab::start(6, "");
    let install = format!("install nccl-gib -w 'gpu[01-06]' {}", mirror("apt"));
    ["gpu01", "gpu03"].iter().for_each(|host| _ = lab.on(host, "echo 'exit 1' >/etc/lab-postinst"));
    lab.on("gpu06", "echo 4242 >/run/gpu-processes");
    assert_eq!(
        lab.change(&install),
        [
            "failed script_failed",
            "skipped stopped",
            "skipped stopped",
            "skipped stopped",
            "skipped stopped",
            "skipped busy"
        ]
    );
    (2..=6).for_each(|number| {
        _ = lab
            .on(&format!("gpu0{number}"), "test ! -e /var/lib/sharpdeck -a ! -e /var/log/dpkg.log")
    });
    assert_eq!(
        lab.change(&format!("{install} -x gpu01 --wave 2 --failure-budget 0")),
        ["changed", "failed script_failed", "changed", "skipped stopped", "skipped busy"]
    );
    lab.run(&format!("{install} -x 'gpu[01,03]' --yes")).exits(3);
    assert_eq!(lab.change(&format!("{install} -x 'gpu[01-05]' --busy")), ["changed"]);
}

#[test]
fn a_console_killed_in_mid_wave_loses_nothing_and_a_second_operator_is_told() {
    let lab = Lab::start(5, "");
    let hosts = ["gpu01", "gpu02", "gpu03", "gpu04", "gpu05"];
    hosts[1..].iter().for_each(|host| {
        _ = lab.on(
            host,
            "echo 'touch /lab/at-$(uname -n); until [ -e /lab/go ]; do sleep 0.1; done' \
                     >/etc/lab-postinst",
        )
    });
    let mut screen =
        lab.open(&format!("-w 'gpu[01-05]' --wave 2 --record r {}", mirror("apt")), 100, 30);
    screen
        .shows("5 of 5")
        .press(":install nccl-gib\r")
        .shows("$ apt-get install")
        .read_the_plan()
        .press("f")
        .shows("✓ gpu01");
    eventually(
        || "the wave".into(),
        || {
            ["gpu02", "gpu03"]
                .iter()
                .all(|host| lab.path(&format!("lab/shared/at-{host}")).exists())
        },
    );
    screen.shows("Setting up nccl-gib").shows("waiting").press("9").shows("approved");
    lab.on(
        "gpu02",
        "rm /etc/security/limits.d/site.conf /etc/profile.d/site.sh; mkdir -p \
             /opt/mellanox; dpkg-deb -x /srv/repo/apt/sharp_3.13* /",
    );
    lab.run("verify -w gpu02 --only sharp.environment --fix --yes")
        .says("is being changed by root@");
    crate::support::signal(screen.child.process_id().unwrap(), "KILL");
    screen.ends();
    lab.run("audit verify r").exits(3);
    lab.run("verify -w 'gpu[01-05]' --only ssh.")
        .says("in doubt on gpu[02-03]")
        .says("still running");
    let next =
        lab.start(&format!("install nccl-gib -w 'gpu[01-05]' --yes --json {}", mirror("apt")));
    lab.write("lab/shared/go", "");
    assert_eq!(
        Ran::of(next).exits(0).says("of an earlier session: changed").outcomes(),
        ["unchanged", "unchanged", "unchanged", "changed", "changed"]
    );
    hosts.iter().for_each(|host| {
        assert_eq!(
            lab.on(host, "dpkg --audit; dpkg-query -Wf '${db:Status-Abbrev}' nccl-gib"),
            "ii "
        )
    });
    assert!(!lab.run("verify -w gpu02 --only ssh.").err.contains("in doubt"));
}

#[test]
fn no_kill_leaves_a_change_that_the_record_lacks() {
    let lab = Lab::start(3, "");
    let mut random = fastrand::Rng::with_seed(8);
    let mut seen = 0;
    lab.write(
        "config/sharpdeck/checks/own.toml",
        "[[check]]\nid = 'x'\nsummary = 'x'\ncommand = 'rm /run/mended'\nfix = 'touch \
         /run/mended'\n",
    );
    let fix = |record: usize| {
        lab.start(&format!(
            "verify -w 'gpu[01-03]' --only site. --fix --yes --wave 1 --record r{record}"
        ))
    };
    let started = std::time::Instant::now();
    Ran::of(fix(0));
    let whole = started.elapsed();
    for round in 1..=16 {
        let mut child = fix(round);
        std::thread::sleep(whole.mul_f32((round as f32 - random.f32()) / 16.0));
        child.kill().and_then(|()| child.wait()).unwrap();
    }
    let intents: Vec<_> = (0..=16)
        .flat_map(|round| lab.events(&format!("r{round}")))
        .filter(|event| event["type"] == "intent")
        .collect();
    for host in ["gpu01", "gpu02", "gpu03"] {
        for change in lab.on(host, "ls /var/lib/sharpdeck/changes").lines() {
            assert!(
                intents.iter().any(|intent| intent["change"] == change && intent["hosts"] == host),
                "{change} on {host}"
            );
            seen += 1;
        }
    }
    assert!(seen > 3, "no kill came after a change");
}

#[test]
fn without_a_repository_or_without_ssh() {
    let lab = Lab::start(4, "");
    lab.on("gpu02", ROCKY);
    lab.sh(&format!(
        "mkdir stick; cp {KIT}/repo/apt/libnccl*2.27* {KIT}/repo/apt/nccl-gib_1.1.2* \
             {KIT}/repo/rpm/noarch/libnccl*2.27* stick"
    ))
    .exits(0);
    for outcome in ["changed", "unchanged"] {
        assert_eq!(
            lab.change("install nccl-dev -w 'gpu[01-02]' -l ops --from stick"),
            [outcome; 2]
        );
    }
    assert_eq!(lab.on("gpu01", "ls /usr/share/lab; ls /var/tmp"), "libnccl-dev\nlibnccl2\n");
    lab.write(
        "lab/shared/plan.sh",
        lab.run(&format!("install nccl-gib=1.1.0 -w gpu03 --emit sh {}", mirror("apt")))
            .exits(0)
            .out,
    );
    lab.on(
        "gpu03",
        "test ! -e /usr/local/gib && sh /lab/plan.sh && sh /lab/plan.sh && test -e \
             /usr/local/gib -a -e /etc/profile.d/sharpdeck-gib.sh",
    );
    std::fs::copy(crate::support::BINARY, lab.path("lab/shared/sharpdeck")).unwrap();
    lab.on(
        "gpu04",
        &format!(
            "/lab/sharpdeck install nccl-gib --local --yes --repo {REPOSITORY}/apt --repo-key \
             /srv/repo/key.asc && test -e /usr/local/gib"
        ),
    );
}

#[test]
fn undo_promises_only_what_it_can_do_and_takes_nothing_else_along() {
    let lab = Lab::start(1, "stack");
    lab.run("uninstall nccl -w gpu01 --yes").exits(0).says("1 host, cannot be undone");
    lab.run(&format!("install nccl -w gpu01 --yes --record r {}", mirror("apt")))
        .exits(0)
        .says("1 host, can be undone");
    lab.on("gpu01", "dpkg -i /srv/repo/apt/libnccl-dev_2.27*");
    lab.run("undo r -w gpu01 --yes").exits(4).says("another package now needs libnccl2");
    lab.on("gpu01", "printf '#!/bin/sh\\nexit 15\\n' >/usr/local/bin/nvidia-smi");
    lab.run("install ibutils2 -w gpu01 --yes")
        .exits(3)
        .says("whether it is idle could not be read");
}

#[test]
fn a_job_that_is_slow_to_file_its_status_is_not_taken_for_dead() {
    let lab = Lab::start(1, "");
    let slow = r#"#!/bin/sh\n[ "$1" != exit.new ] || sleep 3\nexec /bin/mv "$@"\n"#;
    lab.on("gpu01", &format!("printf '{slow}' >/usr/local/bin/mv; chmod +x /usr/local/bin/mv"));
    assert_eq!(lab.change(&format!("install nccl-gib -w gpu01 {}", mirror("apt"))), ["changed"]);
}
