//! Faults, single and combined: each gets the right first step and cause, its fix mends it, and
//! undo restores the files.

use crate::support::assert_current;
use crate::{Lab, mirror};

const FILES: &str = "find /etc/opensm /etc/sharp /etc/profile.d /etc/init.d /opt/ufm/files/conf -type f \
         2>/dev/null | sort | xargs -r ls -l --time-style=+ | cut -d' ' -f1,3,4,5-; cat \
         /etc/opensm/* /etc/sharp/* /opt/ufm/files/conf/*.cfg /opt/ufm/files/conf/*/* \
         2>/dev/null; true";

/// What a fault's script on ufm1 may use.
pub const TOOLS: &str = r#"conf=/etc/opensm/opensm.conf ufm=/opt/ufm/files/conf
sm() { /etc/init.d/sharp_am stop; /etc/init.d/opensmd stop; sed -i "$1" $conf; /etc/init.d/opensmd start; /etc/init.d/sharp_am start; }
am() { /etc/init.d/sharp_am stop; echo "$1" >>/etc/sharp/sharp_am.cfg; /etc/init.d/sharp_am start; }
block() { nft add table inet site; nft add chain inet site in '{ type filter hook input priority 0; }'; nft add rule inet site in "$@" reject with tcp reset; }
ufm() { become-ufm $1; sed -i "$2" $ufm/gv.cfg; start-ufm; }
"#;

struct Case {
    name: &'static str,
    /// Hosts, and what is done on each.
    fault: &'static [(&'static str, &'static str)],
    step: Option<u64>,
    /// The start of the first failing finding, as `check hosts: summary`.
    cause: &'static str,
    is_mended: bool,
}

pub const OFF: (&str, &str) = ("ufm1", "sm 's/^sharp_enabled 2/sharp_enabled 1/'");
pub const MINHOP: (&str, &str) =
    ("ufm1", "sm 's/^routing_engine .*/routing_engine ftree/; /root_guid/d'");
pub const AM_DOWN: (&str, &str) = ("ufm1", "/etc/init.d/sharp_am stop");
const IPOIB: (&str, &str) = ("gpu02", "ip link set ib0 down");
const NO_LIBRARY: (&str, &str) = ("gpu03", "dpkg -r sharp");
pub const ONBOARD: (&str, &str) = (
    "spine01",
    r#"switch-shell -c 'cli -h "enable" "configure terminal" "ib sm" "configuration write"'"#,
);
pub const STOPPED: (&str, &str) = ("ufm1", "/etc/init.d/sharp_am stop; /etc/init.d/opensmd stop");
const RAIL_DOWN: &str =
    "cd /sys/class/infiniband/mlx5_1/ports/1; echo '1: DOWN' >state; echo '2: Polling' >phys_state";

fn check(case: &Case) {
    let lab = Lab::start(3, "fabric stack switch");
    case.fault.iter().for_each(|(host, script)| _ = lab.on(host, &format!("{TOOLS}{script}")));
    let targets = "-w 'gpu[01-03]' --management ufm1 --switch spine01";
    let triage = |more: &str| lab.run(&format!("triage {targets} --json {more}"));
    let found = triage("");
    crate::captures::assert_it_gives_the_faults(&lab, targets, &found);
    let files = || ["ufm1", "gpu02"].map(|host| lab.on(host, FILES));
    let Some(step) = case.step else {
        return assert_eq!(
            [found.exits(0), lab.run(&format!("verify {targets} --json"))]
                .map(|ran| ran.findings("warn unknown fail"))
                .concat(),
            [""; 0]
        );
    };
    let failures = found.findings("fail");
    let before = files();
    assert!(
        found.json()["first_failing_step"] == step && failures[0].starts_with(case.cause),
        "{:#?}",
        found.findings("fail unknown")
    );
    let fixed = triage(&format!("--fix --yes --allow-disruption --record r {}", mirror("apt")));
    if !case.is_mended {
        return assert_eq!(
            (fixed.findings("fail"), &fixed.json()["changes"]),
            (failures, &serde_json::json!([])),
            "a fix was offered that does not mend"
        );
    }
    assert_eq!(fixed.findings("fail unknown"), [""; 0], "{}", fixed.err);
    fixed.exits(0);
    lab.run(&format!("undo r {targets} --yes --allow-disruption")).exits(0);
    assert_eq!(files(), before);
}

macro_rules! matrix {
    ($($test:ident: $name:literal, [$($fault:expr),*], $step:expr, $cause:literal, $is_mended:literal;)+) => {
        const CASES: &[Case] = &[$(Case { name: $name, fault: &[$($fault),*], step: $step, cause: $cause, is_mended: $is_mended }),+];
        $(
            #[test]
            fn $test() {
                check(CASES.iter().find(|case| case.name == $name).unwrap());
            }
        )+
    };
}

matrix! {
    healthy: "Nothing (`healthy`)", [], None, "", false;
    healthy_ufm: "Nothing, under UFM 6.23 with its default", [("ufm1", "ufm bare ''; sed -i '/= true/d' $ufm/gv.cfg; echo 6.23.1 >/opt/ufm/version/release")], None, "", false;
    healthy_ucx: "TCP 6126 is closed, but sharp_am uses UCX", [("ufm1", "block tcp dport 6126; am 'smx_protocol 1'")], None, "", false;
    sharp_disabled: "`sharp_enabled 1`", [OFF], Some(1), "sm.sharp_enabled ufm1: sharp_enabled is 1", true;
    sharp_ignored: "`sharp_enabled 0`, overriding an earlier 2", [("ufm1", "sm '$a sharp_enabled 0'")], Some(1), "sm.sharp_enabled ufm1: sharp_enabled is 0", true;
    ufm_off: "SHARP is off in UFM (`sharp-disabled`)", [("ufm1", "ufm bare 's/= true/= false/'")], Some(1), "sm.ufm_sharp ufm1: SHARP is off", true;
    ufm_old_default: "UFM 6.22 with no setting", [("ufm1", "ufm bare '/= true/d'")], Some(1), "sm.ufm_sharp ufm1: SHARP is off", true;
    ufm_docker: "SHARP is off in UFM in Docker", [("ufm1", "ufm docker 's/= true/= false/'")], Some(1), "sm.ufm_sharp ufm1: SHARP is off", true;
    ufm_pair: "SHARP is off on the active one of a UFM pair", [("ufm1", "ufm ha 's/= true/= false/'")], Some(1), "sm.ufm_sharp ufm1: SHARP is off", true;
    no_master: "No subnet manager", [STOPPED], Some(1), "sm.master ufm1: no master", true;
    switch_master: "A switch's is the only subnet manager (`switch-sm`)", [STOPPED, ONBOARD], Some(1), "sm.onboard ufm1: the onboard subnet manager of spine01", true;
    switch_beside: "A switch's runs beside the host's", [STOPPED, ONBOARD, ("ufm1", "/etc/init.d/opensmd start")], Some(1), "sm.onboard ufm1: the onboard subnet manager of spine01", true;
    distribution: "A distribution's OpenSM", [("ufm1", "touch /etc/lab-distribution-opensm; sm ''")], Some(1), "sm.build ufm1: OpenSM 3.3", false;
    compute_master: "The master is on a compute node", [STOPPED, ("gpu01", "/etc/lab-units/opensmd start")], Some(1), "sm.placement ufm1: the master subnet manager runs on the compute node gpu01", false;
    fall_back: "ftree falls back to minhop (`bad-routing`)", [MINHOP], Some(2), "sm.routing ufm1: ftree is configured, but OpenSM fell back to minhop", true;
    no_engine: "No engine is set", [("ufm1", "sm /routing_engine/d")], Some(2), "sm.routing ufm1: minhop is active", true;
    engine_by_flag: "minhop is set on OpenSM's command line", [("ufm1", "echo -R minhop >/etc/lab-sm-options; sm ''")], Some(2), "sm.routing ufm1: updn is configured, but", false;
    no_roots: "updn without its root file", [("ufm1", "sm /root_guid/d")], Some(2), "sm.routing ufm1: updn is configured, but", true;
    lash: "LASH", [("ufm1", "sm 's/^routing_engine .*/routing_engine lash/'")], Some(2), "sm.routing ufm1: lash is active", true;
    dor: "dor on a tree", [("ufm1", "sm 's/^routing_engine .*/routing_engine dor/'")], Some(2), "sm.routing ufm1: dor is active", true;
    old_switch: "Old firmware and no aggregation node (`missing-an`)", [("ufm1", "touch /lab/old-b00010; sm ''")], Some(3), "fabric.aggregation_nodes : no aggregation node on leaf02", false;
    stage_errors: "Errors in ibdiagnet's SHARP stage", [("ufm1", "echo 2 >/lab/sharp-stage-errors")], Some(3), "fabric.sharp_stage ufm1: ibdiagnet's SHARP stage has 2 errors", false;
    am_down: "sharp_am is stopped (`am-down`)", [AM_DOWN], Some(4), "sharp.am_running ufm1: sharp_am is not running", true;
    am_died: "sharp_am died after its start", [AM_DOWN, ("ufm1", "echo 'critical error. Exiting.' >>/var/log/sharp_am.log")], Some(4), "sharp.am_running ufm1: sharp_am died", true;
    am_not_root: "sharp_am is not root", [("ufm1", "touch /run/sharp_am-drops-root; am ''; sleep 0.2")], Some(4), "sharp.am_running ufm1: sharp_am does not run as root", false;
    am_no_service: "sharp_am has no service", [AM_DOWN, ("ufm1", "/opt/mellanox/sharp/sbin/sharp_daemons_setup.sh -r")], Some(4), "sharp.am_running ufm1: sharp_am is not set up", true;
    am_in_docker: "sharp_am is stopped in UFM in Docker", [("ufm1", "ufm docker ''; daemon stop sharp_am")], Some(4), "sharp.am_running ufm1: sharp_am is not running", true;
    am_in_docker_pair: "sharp_am is stopped in a UFM pair in Docker", [("ufm1", "ufm 'docker ha' ''; daemon stop sharp_am")], Some(4), "sharp.am_running ufm1: sharp_am is not running", true;
    am_no_record: "The subnet manager restarted under sharp_am", [("ufm1", "/etc/init.d/opensmd stop; /etc/init.d/opensmd start")], Some(4), "sharp.am_record ufm1: sharp_am has no service record", true;
    nftables: "nftables closes TCP 6126", [("ufm1", "block tcp dport 6126")], Some(4), "sharp.am_reach ufm1: no host can reach sharp_am on TCP 6126", true;
    other_port: "nftables closes another `smx_sock_port`", [("ufm1", "am 'smx_sock_port 6200'; block tcp dport 6200")], Some(4), "sharp.am_reach ufm1: no host can reach sharp_am on TCP 6200", true;
    ufw: "ufw closes TCP 6126", [("ufm1", "start-firewall ufw")], Some(4), "sharp.am_reach ufm1: no host can reach sharp_am", true;
    firewalld: "firewalld closes TCP 6126", [("ufm1", "start-firewall firewalld")], Some(4), "sharp.am_reach ufm1: no host can reach sharp_am", true;
    one_cut_off: "One host cannot reach sharp_am", [("gpu02", "ip route add prohibit 10.78.0.10")], Some(4), "sharp.am_reach gpu02: cannot reach sharp_am", false;
    ipoib_down: "IPoIB is down on a host (`ipoib-down`)", [IPOIB], Some(4), "rail.ipoib gpu02: IPoIB is down", true;
    ipoib_manager: "IPoIB is down beside sharp_am", [("ufm1", IPOIB.1)], Some(4), "rail.ipoib ufm1: IPoIB is down", true;
    ipoib_bare: "IPoIB has no address", [("gpu02", "ip address flush ib0")], Some(4), "rail.ipoib gpu02: IPoIB has no address", false;
    no_library: "No SHARP library (`no-libsharp`)", [NO_LIBRARY], Some(5), "sharp.library gpu03: the SHARP library is missing", true;
    old_library: "Another SHARP version", [("gpu03", "dpkg -i /srv/repo/apt/sharp_3.9*")], Some(5), "sharp.drift gpu03: SHARP is 3.9.0", true;
    no_reservation: "No reservation", [("ufm1", "am 'reservation_mode TRUE'")], Some(5), "sharp.hello gpu[01-03]: every host fails alike, so look at sharp_am on ufm1: \
             sharp_am has no reservation", false;
    rail_down: "One rail is down", [("gpu01", RAIL_DOWN)], Some(5), "rail.state gpu01: mlx5_1 is down", false;
    leaf_down: "One rail is down on every host of a leaf", [("gpu01", RAIL_DOWN), ("gpu02", RAIL_DOWN), ("gpu03", RAIL_DOWN)], Some(5), "rail.state gpu[01-03]: every rail on leaf02 is down", false;
    unexplained: "sharp_hello fails with words that are not known", [("gpu01", "echo 'the moon is wrong' >/etc/lab-hello-error")], Some(5), "sharp.hello gpu01: it fails for a reason that is not recognised", false;
    am_and_ipoib: "sharp_am is stopped and IPoIB is down", [AM_DOWN, IPOIB], Some(4), "rail.ipoib gpu02", true;
    bringup: "SHARP off, minhop, IPoIB down, no library and NCCL drift (`bringup`)", [OFF, MINHOP, IPOIB, NO_LIBRARY, ("gpu01", "dpkg -i /srv/repo/apt/libnccl2_2.26*")], Some(1), "sm.sharp_enabled ufm1", true;
}

#[test]
fn the_manual_lists_the_matrix() {
    let row = |case: &Case| {
        let step = case.step.map_or("none".into(), |step| step.to_string());
        let check = case
            .cause
            .split(' ')
            .next()
            .filter(|id| !id.is_empty())
            .map_or(String::new(), |id| format!("`{id}`"));
        format!(
            "| {} | {step} | {check} | {} |\n",
            case.name,
            if case.is_mended {
                "mended, then undone"
            } else if case.step.is_some() {
                "advice"
            } else {
                "no warning"
            }
        )
    };
    let head = "# The fault matrix\n\n<!-- Made from tests/lab/matrix.rs. -->\n\nEach fault is \
             made in [the lab](testing.md) and triaged over SSH. Where it is mended, `triage \
             --fix` must end with nothing failed\nor unknown, and `undo` must restore the files \
             byte for byte. Names in brackets are the demo's scenarios.\n\n| Fault | First \
             failing step | Check | Result |\n|---|---|---|---|\n";
    assert_current(
        "docs/fault-matrix.md",
        &(head.to_owned() + &CASES.iter().map(row).collect::<String>()),
    );
}
