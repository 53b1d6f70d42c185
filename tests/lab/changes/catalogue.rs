//! The changes. Package recipes come from their table. A fix needs a fault to mend, so a test fails
//! until a new one has a row here.

use std::collections::BTreeSet;

use crate::install::ROCKY;
use crate::matrix::{AM_DOWN, MINHOP, OFF, ONBOARD, STOPPED};
use crate::support::PROJECT;
use crate::{KIT, mirror};

pub struct Change {
    /// The fix or recipe, and then what sets this row apart.
    pub name: String,
    pub lab: &'static str,
    /// Hosts, and what is done on each.
    pub fault: Vec<(&'static str, &'static str)>,
    /// Where its job runs.
    pub host: &'static str,
    pub targets: &'static str,
    pub command: String,
    /// What an operator runs to finish it.
    pub finish: String,
    pub can_undo: bool,
    /// It is cut inside its steps too. The plain package recipes all run the same functions.
    pub is_cut_inside: bool,
}

pub const SITE_CHECK: &str = "[[check]]\nid = 'flag'\nsummary = 'the flag is there'\n\
    command = 'test -e /run/flag'\nfix = 'touch /run/flag'\nundo = 'rm -f /run/flag'\n";

/// For the fixes that only a fleet file asks for.
pub const FLEET_FILES: [(&str, &str); 2] = [
    ("holds.toml", "hosts = 'gpu01'\n[expect]\nhold = ['nccl']"),
    ("absent.toml", "hosts = 'gpu01'\n[expect.versions]\nnccl = 'absent'"),
];

/// So that a removal can be undone.
const OFFERED: &str =
    "echo 'deb [trusted=yes] file:///srv/repo/apt ./' >/etc/apt/sources.list; apt-get update";

const NO_PEERMEM: &str = r"rmdir /sys/module/nvidia_peermem; cd /usr/local/bin; cp /bin/true modinfo
    printf '#!/bin/sh\nm=/sys/module/nvidia_peermem; if [ $1 = -r ]; then rm -rf $m; else mkdir -p $m; fi\n' >modprobe
    chmod +x modprobe";
pub const UPGRADES: &str = r#"cp /bin/true /usr/local/bin/unattended-upgrade
    echo 'APT::Periodic::Unattended-Upgrade "1";' >/etc/apt/apt.conf.d/20auto"#;
const FABRIC_MANAGER: &str = r"printf '[Service]\nExecStart=/bin/sleep 9999\n[Install]\nWantedBy=multi-user.target\n' \
    >/etc/systemd/system/nvidia-fabricmanager.service; systemctl start nvidia-fabricmanager";
/// A container may not raise a hard limit, so this `prlimit` changes what /proc shows of it.
const LIMITED_SLURMD: &str = r#"cd /usr/local/bin; cp /bin/sleep slurmd
    printf '[Service]\nExecStart=/usr/local/bin/slurmd 9999\nLimitMEMLOCK=65536\n' >/etc/systemd/system/slurmd.service
    systemctl start slurmd
    printf '%s\n' '#!/bin/sh' 'limits=/proc/$2/limits; umount -q $limits; [ $3 = --memlock=unlimited ] || exit 0' \
        'sed "/^Max locked/s/65536/unlimited/g" $limits >/run/limits && mount --bind /run/limits $limits' >prlimit
    chmod +x prlimit"#;
const APT_DRIVER: &str = "dpkg -i /srv/repo/apt/*nvidia-*[en]_580*";
const DNF_DRIVER: &str = "rpm -i /srv/repo/rpm/noarch/*nvidia-*[en]-580*";
const READY_TO_BUILD: &str = "dpkg -i /srv/repo/apt/cuda-toolkit_13* /srv/repo/apt/libnccl*_2.27*";
const GIB_OFF: &str = "mkdir -p /sys/class/dmi/id; echo Google >/sys/class/dmi/id/sys_vendor
    echo H200 >/etc/lab-gpu; dpkg -i /srv/repo/apt/nccl-gib_1.1.0*
    for n in 2 3 4 5 6 7; do add-adapter mlx5_$n $n; done";

pub fn on_host(name: &str, command: String, fault: &'static str) -> Change {
    Change {
        name: name.into(),
        lab: "stack",
        fault: vec![("gpu01", fault)],
        host: "gpu01",
        targets: "-w gpu01",
        finish: command.clone(),
        command,
        can_undo: true,
        is_cut_inside: true,
    }
}

pub fn host_fix(name: &str, check: &str, fault: &'static str) -> Change {
    on_host(name, format!("verify --only {check} --fix"), fault)
}

fn manager_fix(name: &str, check: &str, fault: &[(&'static str, &'static str)]) -> Change {
    Change {
        lab: "fabric stack",
        fault: fault.into(),
        host: "ufm1",
        targets: "-w gpu01 --management ufm1",
        finish: format!("verify --only sm.master,sharp.am_running,{check} --fix"),
        ..host_fix(name, check, "")
    }
}

fn fixes() -> Vec<Change> {
    let port = |name, fault| manager_fix(name, "sharp.am_reach", &[("ufm1", fault)]);
    let dor = ("ufm1", r"sm 's/^routing_engine .*/routing_engine dor\ndor_hyper_cube_mode TRUE/'");
    vec![
        Change {
            lab: "fabric stack switch",
            targets: "-w gpu01 --management ufm1 --switch spine01",
            ..manager_fix("disable_switch_sm", "sm.onboard", &[STOPPED, ONBOARD])
        },
        host_fix("enable_fabric_manager", "gpu.fabric_boot", FABRIC_MANAGER),
        manager_fix("enable_sharp", "sm.sharp_enabled", &[OFF]),
        manager_fix(
            "enable_sharp in UFM",
            "sm.ufm_sharp",
            &[("ufm1", "ufm bare 's/= true/= false/'")],
        ),
        Change {
            can_undo: false,
            ..host_fix("finish_dpkg", "package.state", "dpkg --unpack /srv/repo/apt/opensm_*")
        },
        host_fix("gib_environment", "gib.enabled", GIB_OFF),
        Change {
            is_cut_inside: false,
            ..host_fix("install", &format!("sharp.library {}", mirror("apt")), "dpkg -P sharp")
        },
        Change { targets: "-i holds.toml", ..host_fix("hold", "package.held", "") },
        Change {
            targets: "-i absent.toml",
            is_cut_inside: false,
            ..host_fix("uninstall", "host.expected", OFFERED)
        },
        host_fix("memlock", "host.memlock", "rm /etc/security/limits.d/site.conf"),
        port("open_am_port in nftables", "block tcp dport 6126"),
        port("open_am_port in ufw", "start-firewall ufw"),
        host_fix("peermem", "gpu.direct", NO_PEERMEM),
        manager_fix("raise_ipoib", "rail.ipoib", &[("ufm1", "ip link set ib0 down")]),
        Change {
            lab: "fabric stack --cube",
            ..manager_fix("set_am_key", "sharp.tree_mode", &[dor])
        },
        manager_fix("set_routing", "sm.routing", &[MINHOP]),
        host_fix("sharp_environment", "sharp.environment", "rm /etc/profile.d/site.sh"),
        host_fix("site", "site.", ""),
        host_fix("slurmd_memlock", "host.memlock", LIMITED_SLURMD),
        manager_fix("start_am", "sharp.am_running", &[AM_DOWN]),
        manager_fix("start_sm", "sm.master", &[STOPPED]),
        host_fix("stop_upgrades", "host.upgrades", UPGRADES),
    ]
}

fn table(name: &str) -> toml::Table {
    let text = std::fs::read_to_string(format!("{PROJECT}/assets/recipes.toml")).unwrap();
    text.parse::<toml::Table>().unwrap()[name].as_table().unwrap().clone()
}

fn recipes() -> Vec<Change> {
    let mut changes = Vec::new();
    for (kind, system) in [("apt", ""), ("rpm", ROCKY)] {
        let install = |name: &str, words: &str| {
            on_host(
                &format!("{name} by {kind}"),
                format!("install {words} {}", mirror(kind)),
                system,
            )
        };
        for (name, recipe) in table("recipe") {
            let role =
                if recipe.get("management_only").is_some() { "--management gpu01" } else { "" };
            let words = match name.as_str() {
                "nvidia-driver" => "nvidia-driver=580.95.05".into(),

                _ => format!("{name} {role}"),
            };
            let mut change = Change { lab: "", is_cut_inside: false, ..install(&name, &words) };
            if recipe.get("fit").is_some() {
                change.fault.push(("gpu01", if kind == "apt" { APT_DRIVER } else { DNF_DRIVER }));
            }
            changes.push(change);
        }
        changes
            .push(Change { lab: "", ..install("nccl-gib 1.1.0, held", "nccl-gib=1.1.0 --hold") });
    }
    let unregistered = ("ufm1", "/opt/mellanox/sharp/sbin/sharp_daemons_setup.sh -r");
    changes.extend([
        on_host("nccl downgraded", format!("install nccl=2.26.2 {}", mirror("apt")), ""),
        Change {
            fault: vec![("gpu01", READY_TO_BUILD), ("gpu01", crate::gpu_stack::WITH_MPI)],
            ..on_host(
                "nccl-tests",
                format!("install nccl-tests --from {KIT}/repo/nccl-tests-2.16.9.tar.gz"),
                "",
            )
        },
        on_host("hpcx", format!("install hpcx --from {KIT}/repo/hpcx-v2.25-lab.tbz"), ""),
        Change {
            command: "install sharp-am".into(),
            finish: "install sharp-am".into(),
            targets: "-w ufm1",
            ..manager_fix("sharp-am", "", &[AM_DOWN, unregistered])
        },
    ]);
    changes
}

pub fn all() -> Vec<Change> {
    fixes().into_iter().chain(recipes()).collect()
}

#[test]
fn every_fix_and_recipe_has_a_row() {
    let files = std::fs::read_dir(format!("{PROJECT}/src/plans/fixes")).unwrap();
    let fixes = files.map(|file| file.unwrap().file_name().to_string_lossy().replace(".rs", ""));
    let help = crate::support::Home::new().run("install no-such-recipe -w gpu01").err;
    let recipes =
        help.split("use one of ").nth(1).unwrap().split(',').map(|name| name.trim().to_owned());
    let rows: BTreeSet<_> =
        all().iter().map(|change| change.name.split(' ').next().unwrap().to_owned()).collect();
    let missing: BTreeSet<_> = fixes.chain(recipes).filter(|name| !rows.contains(name)).collect();
    assert_eq!(Vec::from_iter(missing), ["mod", "remedy"]);
}
