//! From flags to a fleet, and to what answers for it.

use super::args::Common;
use crate::capture::Capture;
use crate::demo::{self, Demo, Scenario, Simulation, Wiring};
use crate::dump::Dump;
use crate::inventory::{Fleet, Inventory, NodeSet, Role, Selection};
use crate::settings::Settings;
use crate::state::State;

const LOCAL: &str = "localhost";

/// What answers the session's requests.
pub enum Ground {
    Hosts,
    Saved(Dump),
    Captured(Box<Capture>),
    Demo(Box<Simulation>),
}

impl Common {
    pub fn has_targets(&self) -> bool {
        self.demo.is_some()
            || self.topology.is_some()
            || self.capture.is_some()
            || self.names_hosts()
    }

    fn names_hosts(&self) -> bool {
        self.local
            || self.inventory.is_some()
            || self.resume.is_some()
            || !(self.include.is_empty()
                && self.management.is_empty()
                && self.switches.is_empty()
                && self.appliances.is_empty())
    }

    pub fn settings(&self) -> Result<Settings, String> {
        let mut settings = Settings::load()?;
        settings.fanout = self.fanout.unwrap_or(settings.fanout);
        settings.wave = self.wave.unwrap_or(settings.wave);
        settings.failure_budget = self.failure_budget.unwrap_or(settings.failure_budget);
        settings.command_seconds =
            self.timeout.map_or(settings.command_seconds, |seconds| seconds as u64);
        settings.theme = self.theme.clone().unwrap_or(settings.theme);
        settings.keymap = self.keymap.clone().unwrap_or(settings.keymap);
        if self.demo.is_some() {
            Demo::hasten(&mut settings);
        }
        // What is not happening to the fleet must alarm nobody.
        if self.demo.is_some() || self.capture.is_some() || self.topology.is_some() {
            settings.on_change.clear();
        }
        settings.on_change = self.on_change.clone().unwrap_or(settings.on_change);
        Ok(settings)
    }

    fn demo_size(&self) -> Result<usize, String> {
        Some(self.size.unwrap_or(demo::DEFAULT_SIZE))
            .filter(|size| *size <= demo::MAX_SIZE)
            .ok_or(format!("--size is over the limit of {} simulated hosts", demo::MAX_SIZE))
    }

    fn wiring(&self) -> Result<Wiring, String> {
        let Some(path) = &self.topology else { return Ok(Wiring::of_size(self.demo_size()?)) };
        let dump = Dump::open(path)?;
        let wiring = Wiring::like(dump.topology, dump.origin);
        wiring.ok_or(format!("{} has too few switches and adapters to simulate", path.display()))
    }

    pub fn simulation(&self, scenario: Scenario) -> Result<Simulation, String> {
        Ok(Simulation::new(scenario, self.wiring()?, self.seed.unwrap_or(0)))
    }

    pub fn ground(&self) -> Result<Ground, String> {
        if self.demo.is_none() && (self.seed.is_some() || self.demo_state.is_some()) {
            return Err("--seed and --demo-state are for a simulated fleet only".into());
        }
        if let Some(path) = &self.capture {
            return Ok(Ground::Captured(Box::new(Capture::open(path)?)));
        }
        if self.topology.is_some() && self.size.is_some() {
            return Err("--size cannot go with --topology, which has its own".into());
        }
        match (self.demo, &self.topology) {
            (Some(scenario), _) => {
                let simulation = self.simulation(scenario)?.kept_in(self.demo_state.clone())?;
                Ok(Ground::Demo(Box::new(simulation)))
            }
            (None, None) => Ok(Ground::Hosts),
            (None, Some(_)) if self.names_hosts() => {
                Err("--topology stands in for the hosts; it cannot go with other targets".into())
            }
            (None, Some(path)) => Ok(Ground::Saved(Dump::open(path)?)),
        }
    }

    pub fn fleet(&self, ground: &Ground, earlier: Option<&State>) -> Result<Fleet, String> {
        let selection = Selection {
            include: self.include.clone(),
            exclude: self.exclude.clone(),
            management: self.management.clone(),
            switches: self.switches.clone(),
            appliances: self.appliances.clone(),
            inventory: self.inventory.clone(),
            format: self.inventory_format,
        };
        if !self.has_targets() {
            return Err(
                "no targets: give -w NODESET, -i INVENTORY, --management NODESET, --local \
                     or --demo SCENARIO"
                    .into(),
            );
        }
        match ground {
            Ground::Saved(dump) => {
                Ok(Fleet { is_saved: true, ..selection.apply(dump.inventory())? })
            }
            Ground::Captured(capture) => {
                let fleet = among(selection, capture.inventory(), "the capture")?;
                Ok(Fleet { captured: Some(capture.site.taken), ..fleet })
            }
            Ground::Demo(..) if self.local || self.inventory.is_some() => {
                Err("--demo cannot go with --local or -i".into())
            }
            Ground::Demo(simulation) => {
                among(selection, simulation.inventory(), "the simulated fleet")
            }
            Ground::Hosts if self.size.is_some() => {
                Err("--size is for a simulated fleet only".into())
            }
            Ground::Hosts if self.local => this_machine(selection),
            Ground::Hosts if self.inventory.is_some() || !self.include.is_empty() => {
                selection.load()
            }
            Ground::Hosts => selection.apply(earlier.map(hosts_of).unwrap_or_default()),
        }
    }
}

/// Where there are no hosts but the inventory's.
fn among(selection: Selection, inventory: Inventory, place: &str) -> Result<Fleet, String> {
    let fabric = inventory.roles.iter().map(|(_, name)| name);
    let all: NodeSet = inventory.hosts.iter().chain(fabric).map(String::as_str).collect();
    let fleet = selection.apply(inventory)?;
    let strangers = fleet.hosts.minus(&all);
    if !strangers.is_empty() {
        return Err(format!("{strangers} is not in {place}, which is {all}"));
    }
    Ok(fleet)
}

fn hosts_of(earlier: &State) -> Inventory {
    let roles = earlier
        .hosts
        .iter()
        .map(|host| host.profile.role)
        .zip(earlier.names().iter().map(str::to_owned));
    let (compute, others): (Vec<_>, Vec<_>) = roles.partition(|(role, _)| *role == Role::Compute);
    Inventory {
        hosts: compute.into_iter().map(|(_, name)| name).collect(),
        roles: others,
        ..Inventory::default()
    }
}

fn this_machine(selection: Selection) -> Result<Fleet, String> {
    if !selection.include.is_empty() || selection.management.iter().any(|name| name != LOCAL) {
        return Err(format!(
            "--local is this machine alone, named {LOCAL}; it cannot go with other hosts"
        ));
    }
    let fleet = Selection { include: vec![LOCAL.into()], ..selection }.load()?;
    Ok(Fleet { hosts: fleet.named.clone(), ..fleet })
}
