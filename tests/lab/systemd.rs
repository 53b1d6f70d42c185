//! Fixes and installs under real systemd and logind: units that cannot start, logouts, and changes
//! that die.

use crate::support::{Ran, eventually};
use crate::{Lab, mirror};

const SHARP_OFF: &str = "sed -i 's/^sharp_enabled 2/sharp_enabled 1/' /etc/opensm/opensm.conf";
const DAEMONS: &str = "cat /run/opensm.pid /run/sharp_am.pid /etc/opensm/opensm.conf; daemon alive opensm && \
         daemon alive sharp_am";

fn triage(lab: &Lab, more: &str) -> Ran {
    lab.run(&format!("triage -w gpu01 --management ufm1 {more}"))
}

fn fix(lab: &Lab) -> Ran {
    triage(lab, "--fix --yes --allow-disruption")
}

fn drop_in(lab: &Lab, lines: &str) {
    let folder = "/etc/systemd/system/sharp_am.service.d";
    lab.on(
        "ufm1",
        &format!("mkdir -p {folder}; printf '{lines}' >{folder}/own.conf; systemctl daemon-reload"),
    );
}

#[test]
fn what_could_not_be_started_again_is_never_stopped() {
    let lab = Lab::start(1, "fabric stack");
    let before = lab.on("ufm1", &format!("{SHARP_OFF}; {DAEMONS}"));

    let mut screen = lab.open("triage -w gpu01 --management ufm1 --fix", 160, 60);
    screen.shows("Type ufm1");
    lab.on("ufm1", "systemctl mask opensmd");
    screen
        .press("ufm1\r")
        .shows("the subnet manager is up. nothing was stopped: opensmd could not be started again");
    screen.ends();
    fix(&lab).exits(1).says("opensmd is masked, so it could not be started");
    assert_eq!(lab.on("ufm1", DAEMONS), before);

    let by_hand = "systemctl unmask opensmd; systemctl stop opensmd; /etc/lab-units/opensmd start; \
             systemctl restart sharp_am";
    let before = lab.on("ufm1", &format!("{by_hand}; {DAEMONS}"));
    fix(&lab).exits(1).says("opensm was started outside opensmd.service");
    assert_eq!(lab.on("ufm1", DAEMONS), before);
}

#[test]
fn a_failed_rescue_is_said_and_leads_with_the_subnet_manager() {
    let lab = Lab::start(1, "fabric stack");
    lab.on("ufm1", &format!("{SHARP_OFF}; touch /etc/lab-sm-is-broken"));
    fix(&lab).exits(1).says(
        "failed: the subnet manager is DOWN. opensm did not come up; putting things \
                 back failed too",
    );
}

#[test]
fn a_units_state_and_journal_explain_sharp_am_and_its_start_limit_is_reset() {
    let lab = Lab::start(1, "fabric stack");
    drop_in(
        &lab,
        "[Unit]\\nStartLimitIntervalSec=600\\nStartLimitBurst=3\\n[Service]\\n\
         Restart=on-failure\\n",
    );
    lab.on(
        "ufm1",
        "echo 'the licence server is asleep' >/etc/lab-am-error; systemctl restart sharp_am; true",
    );
    eventually(String::new, || {
        lab.on("ufm1", "journalctl -u sharp_am").contains("repeated too quickly")
    });
    triage(&lab, "")
        .exits(1)
        .says("sharp_am is not running: its unit failed")
        .says("the licence server is asleep");

    lab.on("ufm1", "rm /etc/lab-am-error /etc/init.d/sharp_am; systemctl disable sharp_am");
    fix(&lab).exits(0).says("will not start after a reboot");

    lab.on(
        "ufm1",
        "systemctl stop sharp_am; rm /etc/systemd/system/sharp_am.service; systemctl mask sharp_am",
    );
    assert_eq!(
        triage(&lab, "--fix --yes --json").exits(1).says("its unit is masked").json()["plans"],
        serde_json::json!([])
    );
}

#[test]
fn a_crash_loop_fails() {
    let lab = Lab::start(1, "fabric stack");
    lab.write("config/sharpdeck/config.toml", "am_stable_seconds = 600\n");
    drop_in(&lab, "[Service]\\nRestart=always\\n");
    for restarts in ["1\n", "2\n"] {
        lab.on("ufm1", "kill -9 $(cat /run/sharp_am.pid)");
        let has_returned =
            "systemctl -q is-active sharp_am && systemctl show --value -p NRestarts sharp_am; true";
        eventually(String::new, || lab.on("ufm1", has_returned) == restarts);
    }
    lab.run("verify -w gpu01 --management ufm1 --only sharp.am_running")
        .exits(1)
        .says("sharp_am keeps dying");
}

#[test]
fn a_service_without_its_program_gets_an_install() {
    let lab = Lab::start(1, "fabric stack");
    lab.on("ufm1", "systemctl stop sharp_am; dpkg -r sharp");
    triage(&lab, &format!("--fix --yes --allow-disruption {}", mirror("apt")))
        .exits(0)
        .says("Install sharp");
}

#[test]
fn ufms_daemons_outlive_the_operators_login() {
    let lab = Lab::start(1, "fabric stack");
    lab.on(
        "ufm1",
        "become-ufm bare; sed -i 's/= true/= false/' /opt/ufm/files/conf/gv.cfg; start-ufm; \
             start-logind",
    );
    let outlive = || {
        triage(&lab, "-l ops --fix --yes --allow-disruption").exits(0);
        eventually(String::new, || lab.on("ufm1", "loginctl --no-legend list-sessions").is_empty());
        lab.on(
            "ufm1",
            "daemon alive opensm && daemon alive sharp_am && cat /proc/$(cat \
                 /run/sharp_am.pid)/cgroup",
        )
    };
    assert!(outlive().contains("ufm-enterprise.service"));
    lab.on("ufm1", "daemon stop sharp_am");
    assert!(outlive().contains("system.slice"));
}

/// Starts an install, and kills sharpdeck while the package's own script waits for /go.
fn abandon_install(lab: &Lab) {
    lab.on("gpu01", "echo 'touch /begun; until [ -e /go ]; do sleep 0.1; done' >/etc/lab-postinst");
    let mut deck = lab.start(&format!(
        "install nccl-gib=1.1.2 -w gpu01 -l ops --yes --record r {}",
        mirror("apt")
    ));
    eventually(String::new, || lab.on("gpu01", "ls /").contains("begun"));
    deck.kill().unwrap();
    deck.wait().unwrap();
}

#[test]
fn a_change_outlives_a_logout_that_kills_the_users_processes() {
    let lab = Lab::start(1, "");
    lab.on("gpu01", "start-logind");
    abandon_install(&lab);
    eventually(String::new, || lab.on("gpu01", "loginctl --no-legend list-sessions").is_empty());
    lab.on("gpu01", "touch /go");
    eventually(String::new, || {
        lab.on("gpu01", "cat /var/lib/sharpdeck/changes/*/exit 2>&1; true") == "0\n"
    });
}

#[test]
fn a_change_that_died_harms_no_service_and_is_mended_and_undone() {
    let lab = Lab::start(1, "");
    let policy = "/usr/sbin/policy-rc.d";
    let own = lab.on(
        "gpu01",
        &format!("printf '#!/bin/sh\\nexit 104\\n' | tee {policy}; chmod +x {policy}"),
    );
    abandon_install(&lab);
    lab.on("gpu01", "systemctl kill -s KILL 'run-*.scope'; touch /go");
    lab.try_on("gpu01", &format!("{policy} any start")).exits(104);

    // What a power cut leaves of a file that was not yet on disk.
    lab.on("gpu01", &format!(": >{policy}"));
    lab.run("verify -w gpu01 --only package.state").exits(1).says("policy-rc.d");
    lab.run("verify -w gpu01 --only package.state --fix --yes").exits(0);
    assert_eq!(lab.on("gpu01", &format!("cat {policy}*")), own);

    assert_eq!(lab.run("undo r -w gpu01 --yes --json").exits(0).outcomes(), ["changed"]);
    assert_eq!(
        lab.on("gpu01", "find /etc/apt -name 'sharpdeck*'; dpkg -l | grep '^.i.*nccl-gib'; true"),
        ""
    );
}

#[test]
fn a_change_that_could_not_be_put_back_is_still_undone() {
    let lab = Lab::start(1, "stack");
    lab.on("gpu01", "rm /etc/security/limits.d/site.conf");
    lab.run("verify -w gpu01 --only host.memlock --fix --yes --record r");
    lab.on("gpu01", "for status in /var/lib/sharpdeck/changes/*/exit; do echo 78 >$status; done");
    assert_eq!(lab.run("undo r -w gpu01 --yes --json").exits(0).outcomes(), ["changed"]);
}

#[test]
fn a_log_that_was_not_read_to_its_end_names_no_routing_engine() {
    let lab = Lab::start(1, "fabric stack");
    let cut_short =
        r#"#!/bin/sh\n/usr/bin/timeout "$@" || exit\ncase $* in *STANDBY*) exit 124; esac\n"#;
    lab.on("ufm1", &format!("cd /usr/local/bin; printf '{cut_short}' >timeout; chmod +x timeout"));
    let found = lab.run("verify -w gpu01,ufm1 --only sm.routing --json").findings("unknown");
    assert!(found[0].contains("does not say which routing engine"), "{found:?}");
}

#[test]
fn a_backup_is_on_disk_before_its_file_changes() {
    let lab = Lab::start(1, "fabric stack");
    let spy = r#"printf '#!/bin/sh\necho "$(grep ^sharp_enabled /etc/opensm/opensm.conf) $*" >>/synced\n' >/usr/local/bin/sync"#;
    lab.on("ufm1", &format!("{SHARP_OFF}; {spy}; chmod +x /usr/local/bin/sync"));
    fix(&lab).exits(0);
    lab.on(
        "ufm1",
        "grep -q '^sharp_enabled 1 .*/before/etc/opensm/opensm.conf' /synced && grep -q \
             exit.new /synced",
    );
}

#[test]
fn a_log_that_opensm_has_not_flushed_gets_advice() {
    let lab = Lab::start(1, "fabric stack");
    lab.on(
        "ufm1",
        "systemctl stop opensmd; sed -i /force_log_flush/d /etc/opensm/opensm.conf; systemctl \
         start opensmd",
    );
    let routing = || lab.run("verify -w gpu01 --management ufm1 --only sm.routing");
    routing().exits(3).says("pkill -USR1");
    lab.on("ufm1", "kill -USR1 $(cat /run/opensm.pid)");
    eventually(String::new, || !routing().out.contains("does not say"));
}

#[test]
fn the_first_releases_note_and_backups_are_found_and_undone() {
    let lab = Lab::start(1, "");
    let stored = format!("{}/tests/fixtures/release-0.1", crate::support::PROJECT);
    lab.sh(&format!("cp -r {stored}/. {} lab/shared", crate::support::BINARY)).exits(0);
    let limits = "/etc/security/limits.d/99-sharpdeck-memlock.conf";
    let setup = format!(
        "cd /lab; mkdir -p /var/lib/sharpdeck /state/sharpdeck/pending; cp -r host/changes /var/lib/sharpdeck
         cp pending.json /state/sharpdeck/pending; printf '%s - memlock unlimited\\n' '*' root >{limits}"
    );
    let undo = "XDG_STATE_HOME=/state ./sharpdeck undo memlock.jsonl --local --yes";
    lab.try_on("gpu01", &format!("{setup}; {undo}"))
        .exits(0)
        .says("of an earlier session: changed");
    assert_eq!(lab.on("gpu01", &format!("cat {limits}")), "# the site was here\n");
}

#[test]
fn a_fabric_manager_that_would_not_survive_a_reboot_is_enabled_and_that_is_undone() {
    let lab = Lab::start(1, "");
    lab.on(
        "gpu01",
        "printf '[Service]\\nExecStart=/bin/sleep 999\\n[Install]\\nWantedBy=multi-user.target\\n' \
         >/etc/systemd/system/nvidia-fabricmanager.service; systemctl start nvidia-fabricmanager",
    );
    let state = || lab.on("gpu01", "systemctl show -p UnitFileState,MainPID nvidia-fabricmanager");
    let before = state();
    lab.run("verify -w gpu01 --only gpu.fabric_boot --fix --yes --record r")
        .exits(0)
        .says("starts at boot");
    assert_eq!(state(), before.replace("disabled", "enabled"));
    lab.run("undo r -w gpu01 --yes").exits(0);
    assert_eq!(state(), before);
}
