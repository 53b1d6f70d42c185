//! A simulated fleet before its session begins: its hosts, its plan, and what it keeps in a file.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::scenario::Scenario;
use super::wiring::{self, Wiring};
use super::world::{Machine, World};
use crate::assets;
use crate::base::{Requirement, hash, text};
use crate::cabling::Plan;
use crate::inventory::{Inventory, Place, Role};
use crate::model::Subject;

const HOSTS_IN_A_RACK: usize = 4;

/// What the fleet file of the bare hosts expects.
const STACK: [&str; 10] = [
    "doca-ofed",
    "nvidia-driver",
    "fabric-manager",
    "cuda",
    "dcgm",
    "nccl",
    "nccl-dev",
    "sharp",
    "perftest",
    "nccl-tests",
];

pub struct Simulation {
    pub(super) world: World,
    pub(super) keeping: Option<PathBuf>,
    /// Of the cabling, where the scenario brings one.
    pub plan: Option<Plan>,
}

#[derive(Serialize, Deserialize)]
struct Kept {
    scenario: Scenario,
    compute: Vec<Machine>,
    ufm: Option<Machine>,
    switch_sm: bool,
}

pub(super) fn keep(world: &World, path: &Path) -> Result<(), String> {
    let kept = Kept {
        scenario: world.scenario,
        compute: world.compute.clone(),
        ufm: world.ufm.clone(),
        switch_sm: world.switch_sm,
    };
    let written = std::fs::write(path, serde_json::to_vec(&kept).unwrap_or_default());
    written.map_err(|error| format!("cannot write {}: {}", path.display(), text::io_reason(&error)))
}

impl Simulation {
    pub fn new(scenario: Scenario, wiring: Wiring, seed: u64) -> Self {
        let plan = (scenario == Scenario::Miscabled).then(|| {
            let mut plan = Plan::default();
            plan.add_topology(&wiring.topology);
            plan
        });
        Self { world: World::new(scenario, wiring, seed), keeping: None, plan }
    }

    /// Goes on from what the file holds, if it is there.
    pub fn kept_in(mut self, path: Option<PathBuf>) -> Result<Self, String> {
        if let Some(path) = path.as_ref().filter(|path| path.exists()) {
            let world = &mut self.world;
            let is_ours = |kept: &Kept| {
                let positions = kept.compute.iter().map(|machine| machine.position);
                kept.scenario == world.scenario && positions.eq((0..world.compute.len()).map(Some))
            };
            let kept = serde_json::from_slice(&text::read_bytes(path)?).ok().filter(is_ours);
            let kept = kept.ok_or(format!(
                "{} is not the state of a simulated fleet of this scenario and size",
                path.display()
            ))?;
            world.compute = kept.compute;
            if kept.ufm != world.ufm || kept.switch_sm != world.switch_sm {
                world.ufm = kept.ufm;
                world.switch_sm = kept.switch_sm;
                world.start_ufm();
            }
        }
        Ok(Self { keeping: path, ..self })
    }

    pub fn scenario(&self) -> Scenario {
        self.world.scenario
    }

    /// What was planted, named as culprits are.
    pub fn faults(&self) -> Vec<Subject> {
        super::planted::planted(&self.world)
    }

    pub fn inventory(&self) -> Inventory {
        let scenario = self.scenario();
        let wiring = &self.world.wiring;
        let mut inventory = Inventory { name: Some(scenario.to_string()), ..Inventory::default() };
        inventory.hosts = wiring.hosts.iter().map(|host| host.name.clone()).collect();
        for (number, unit) in (1..).zip(inventory.hosts.chunks(wiring::UNIT)) {
            inventory.groups.insert(format!("su{number}"), unit.join(","));
        }
        let (in_a_rack, height) =
            if scenario == Scenario::Nvl72 { (wiring::TRAYS, 2) } else { (HOSTS_IN_A_RACK, 10) };
        for (position, host) in inventory.hosts.iter().enumerate() {
            let unit = 2 + (position % in_a_rack) as u32 * height;
            let rack = format!("R{:02}", position / in_a_rack + 1);
            inventory.places.put(host, Place { rack, unit: Some(unit) });
        }
        if scenario != Scenario::GibSkew {
            inventory.roles.push((Role::Management, wiring::MANAGER.into()));
        }
        if scenario == Scenario::SwitchSm {
            inventory.roles.push((Role::Switch, wiring.top_switch().name.clone()));
        }
        if scenario == Scenario::Bare {
            inventory.expected.versions =
                STACK.iter().map(|&recipe| (recipe.into(), Requirement::Latest)).collect();
            let sources =
                format!("nccl-tests-{}.tar.gz", assets::get().tarball[assets::NCCL_TESTS].version);
            inventory.checksums.insert(sources.clone(), hash::sha256(sources));
        }
        inventory
    }
}
