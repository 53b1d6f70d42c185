//! The simulated machines, and what each scenario does to them.

use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Serialize};

use super::faults::{Hardware, draw};
use super::scenario::Scenario;
use super::wiring::{MANAGER, Wiring};
use crate::facts::fabric::topology::Node;
use crate::facts::keyfile;
use crate::plans::{Op, environment};
use crate::remote::Cause;

pub const OPENSM_CONF: &str = "/opt/ufm/files/conf/opensm/opensm.conf";
pub const UFM_CONF: &str = "/opt/ufm/files/conf/gv.cfg";

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Machine {
    pub name: String,
    /// Its place among the compute hosts.
    pub position: Option<usize>,
    pub dead: Option<Cause>,
    pub has_old_kernel: bool,
    pub is_ipoib_down: bool,
    pub packages: BTreeMap<String, String>,
    /// Slurm's reason.
    pub drained: Option<String>,
    pub held: Vec<String>,
    pub reboots: u32,
    /// Of a host that began bare: the packages that were there when it last booted.
    pub booted_with: Vec<String>,
    pub files: BTreeMap<String, String>,
}

pub struct Job {
    pub ends: i64,
    pub exit: i32,
    pub log: String,
    pub ops: Vec<Op>,
    /// Each file before and after.
    pub files: HashMap<String, [Option<String>; 2]>,
}

#[derive(Default)]
pub struct World {
    pub scenario: Scenario,
    pub seed: u64,
    pub hardware: Hardware,
    /// On the dirty uplink.
    pub uplink_errors: std::cell::Cell<u64>,
    /// When the session began, in seconds since 1970.
    pub origin: i64,
    /// No job runs until this time.
    pub reserved_until: std::cell::Cell<Option<i64>>,
    /// Milliseconds since the session began.
    pub now: i64,
    pub wiring: Wiring,
    pub compute: Vec<Machine>,
    /// The compute hosts' places, by name.
    positions: HashMap<String, usize>,
    pub ufm: Option<Machine>,
    pub switch_sm: bool,
    pub is_sm_running: bool,
    /// As of the subnet manager's last start.
    pub is_sharp_on: bool,
    pub engine: String,
    pub am_started: Option<i64>,
    /// The host and rail whose cable is bad.
    pub bad_cable: Option<(usize, usize)>,
    /// By host and change.
    pub jobs: HashMap<(String, String), Job>,
}

fn pairs(pairs: &[(&str, &str)]) -> BTreeMap<String, String> {
    pairs.iter().map(|&(key, value)| (key.into(), value.into())).collect()
}

impl World {
    pub fn new(scenario: Scenario, mut wiring: Wiring, seed: u64) -> Self {
        use Scenario::*;
        let hardware = Hardware::plant(scenario, &mut wiring, seed);
        // Without a seed, the faults lie where the manual's examples have them.
        let shift = if seed == 0 { 0 } else { draw(seed, "shift", wiring.hosts.len()) };
        let size = wiring.hosts.len();
        let has = |fault| {
            scenario == fault
                || (scenario == Bringup
                    && [SharpDisabled, BadRouting, IpoibDown, NoLibsharp].contains(&fault))
        };
        let packages = match scenario {
            Bare => BTreeMap::new(),
            GibSkew => pairs(&[("nccl-gib", "1.1.2"), ("doca-ofed", "3.2.0-1")]),
            _ => pairs(&[
                ("libnccl2", "2.27.5-1+cuda12.9"),
                ("sharp", "3.13.0-1"),
                ("doca-ofed", "3.2.0-1"),
            ]),
        };
        let machine = |position: usize| Machine {
            name: wiring.hosts[position].name.clone(),
            position: Some(position),
            packages: packages.clone(),
            ..Machine::default()
        };
        let compute: Vec<_> = (0..size).map(machine).collect();
        let positions = compute.iter().map(|machine| machine.name.clone()).zip(0..).collect();
        let mut world = Self {
            scenario,
            seed,
            hardware,
            wiring,
            compute,
            positions,
            switch_sm: has(SwitchSm),
            ..Self::default()
        };
        // A run of hosts from some per cent of the way through the fleet; in a small fleet, fewer.
        let mut strike =
            |applies: bool, percent: usize, count: usize, fault: &dyn Fn(&mut Machine)| {
                let count = if applies { count.min(size.div_ceil(8)) } else { 0 };
                for position in (size * percent / 100..size).take(count) {
                    fault(&mut world.compute[(position + shift) % size]);
                }
            };
        strike(has(IpoibDown), 29, 4, &|machine| machine.is_ipoib_down = true);
        strike(has(NoLibsharp), 50, 3, &|machine| drop(machine.packages.remove("sharp")));
        strike(has(Bringup) && size > 2, 88, 5, &|machine| {
            machine.has_old_kernel = true;
            machine.packages.insert("libnccl2".into(), "2.26.2-1+cuda12.8".into());
        });
        strike(has(GibSkew), 60, 3, &|machine| {
            machine.packages.insert("nccl-gib".into(), "1.1.0".into());
            machine.files = pairs(&[(environment::GIB_PROFILE, ""), (environment::GIB_LOADER, "")]);
        });
        for (percent, cause) in [(14, Cause::Timeout), (75, Cause::Refused)] {
            strike(has(Bringup) && size >= 8, percent, 1, &|machine| machine.dead = Some(cause));
        }
        if scenario != GibSkew {
            let opensm = format!(
                "# Routing\nrouting_engine {}\nroot_guid_file (null)\n\n# 0 ignore, 1 disable, \
                 2 enable\nsharp_enabled 2\nsm_key 0x0000000000000001\n",
                if has(BadRouting) { "ftree" } else { "ar_updn" }
            );
            let ufm = format!(
                "[Server]\nfabric_interface = ib0\n\n[Sharp]\n# Needs a restart of UFM\n\
                 sharp_enabled = {}\nsharp_allocation_enabled = false\n",
                !has(SharpDisabled)
            );
            world.ufm = Some(Machine {
                name: MANAGER.into(),
                files: pairs(&[(OPENSM_CONF, &opensm), (UFM_CONF, &ufm)]),
                ..Machine::default()
            });
            let unlucky = (size * 63 / 100 + shift) % size;
            world.bad_cable =
                has(Bringup).then_some((unlucky, world.wiring.hosts[unlucky].rails.len() / 2));
            // Three seconds before a lull between jobs.
            world.now = -657_000;
            if !world.switch_sm {
                world.start_ufm();
            }
            world.am_started.take_if(|_| has(AmDown));
        }
        world
    }

    pub fn machine(&self, name: &str) -> Option<&Machine> {
        match self.positions.get(name) {
            Some(&position) => self.compute.get(position),
            None => self.ufm.as_ref().filter(|ufm| ufm.name == name),
        }
    }

    pub fn machine_mut(&mut self, name: &str) -> Option<&mut Machine> {
        match self.machine(name)?.position {
            Some(position) => self.compute.get_mut(position),
            None => self.ufm.as_mut(),
        }
    }

    /// The GUIDs of a machine's ports.
    pub fn ports_of(&self, machine: &Machine) -> &[u64] {
        match machine.position {
            Some(position) => &self.wiring.hosts[position].rails,
            None => std::slice::from_ref(&self.wiring.manager),
        }
    }

    /// The switch that a scenario gives old firmware.
    pub fn unlucky_leaf(&self) -> &Node {
        self.wiring.leaf(self.seed as usize, 2 + self.seed as usize % 8)
    }

    pub fn gpus_in_a_host(&self) -> usize {
        if self.scenario == Scenario::Nvl72 { 4 } else { 8 }
    }

    /// Hosts that did not begin bare came with NVIDIA's driver and tools.
    pub fn has_tool(&self, machine: &Machine, package: &str) -> bool {
        self.scenario != Scenario::Bare || machine.packages.contains_key(package)
    }

    /// The same, for what only a boot starts.
    pub fn has_started(&self, machine: &Machine, package: &str) -> bool {
        self.scenario != Scenario::Bare || machine.booted_with.iter().any(|name| name == package)
    }

    pub fn bad_port(&self) -> Option<u64> {
        self.bad_cable.map(|(position, rail)| self.wiring.hosts[position].rails[rail])
    }

    pub fn setting(&self, path: &str, section: Option<&str>, key: &str) -> Option<&str> {
        keyfile::get(self.ufm.as_ref()?.files.get(path)?, section, key)
    }

    /// Without a root file, ftree fails on a fabric with aggregation nodes.
    pub fn start_ufm(&mut self) {
        let has_roots = self.setting(OPENSM_CONF, None, "root_guid_file").is_some();
        let configured =
            self.setting(OPENSM_CONF, None, "routing_engine").unwrap_or("minhop").split(',');
        self.engine = configured
            .into_iter()
            .find(|engine| *engine != "ftree" || has_roots)
            .unwrap_or("minhop")
            .into();
        self.is_sharp_on = self.setting(UFM_CONF, Some("Sharp"), "sharp_enabled") == Some("true")
            && self.setting(OPENSM_CONF, None, "sharp_enabled") == Some("2");
        self.is_sm_running = true;
        self.start_am();
    }

    pub fn start_am(&mut self) {
        self.am_started =
            (self.is_sm_running && self.is_sharp_on && self.engine != "minhop").then_some(self.now);
    }

    pub fn shows_aggregation_nodes(&self) -> bool {
        self.is_sharp_on && !self.switch_sm
    }
}
