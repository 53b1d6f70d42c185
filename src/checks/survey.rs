//! Everything that has been read from a fleet. The engine fills it; checks and plans only look.

use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::Arc;

use super::Host;
use crate::assets;
use crate::base::{group_by, worded};
use crate::cabling::Plan;
use crate::facts::fabric::Subnet;
use crate::facts::ports::Port;
use crate::facts::trial::Trial;
use crate::facts::{Facts, value};
use crate::inventory::marks::{Bandwidth, Marked};
use crate::inventory::{Expected, Fleet, NodeSet, Role};
use crate::model::Waiver;
use crate::settings::Settings;

/// A host with this many Ethernet ports up for each InfiniBand one does its collectives over RoCE.
const ROCE_OUTNUMBERS: usize = 4;

#[derive(Clone)]
pub struct Survey {
    pub fleet: Rc<Fleet>,
    pub settings: Rc<Settings>,
    /// In the order of the fleet's names.
    pub hosts: Vec<Host>,
    /// None until the first sweep has been tried.
    pub subnets: Option<Vec<Subnet>>,
    pub duties: Duties,
    /// Of the cabling.
    pub plan: Option<Rc<Plan>>,
    /// The container image to judge.
    pub image: Option<String>,
    /// Those that ran on several hosts together.
    pub joint_trials: Vec<Arc<Trial>>,
    pub waivers: Vec<Waiver>,
}

impl Survey {
    pub fn new(fleet: Rc<Fleet>, settings: Rc<Settings>) -> Self {
        let host = |name: &Arc<str>| Host {
            name: name.clone(),
            stated: fleet.roles.get(&**name).copied(),
            link: None,
            facts: Facts::default(),
            rises: Default::default(),
            image: None,
            trials: Vec::new(),
        };
        let hosts = fleet.hosts.names().iter().map(host).collect();
        Self {
            fleet,
            settings,
            hosts,
            subnets: None,
            duties: Duties::default(),
            plan: None,
            image: None,
            joint_trials: Vec::new(),
            waivers: Vec::new(),
        }
    }

    pub fn host(&self, name: &str) -> Option<&Host> {
        self.fleet.hosts.position(name).map(|index| &self.hosts[index])
    }

    pub fn expected(&self, host: &Host) -> &Expected {
        self.fleet.expected.of(&host.name)
    }

    /// The site's own.
    pub fn mark(&self, host: &str, marked: Marked) -> Option<Bandwidth> {
        self.fleet.expected.of(host).marks.get(&marked).copied()
    }

    /// The hosts that share all their leaves. Those whose leaves are not known are one unit.
    pub fn units(&self, hosts: &NodeSet) -> Vec<Vec<Arc<str>>> {
        let leaves = |host: &Host| -> BTreeSet<String> {
            self.rails(host).filter_map(|port| self.leaf_of(port)).map(str::to_owned).collect()
        };
        let known = hosts.iter().filter_map(|name| self.host(name));
        let units = group_by(known.map(|host| (leaves(host), host.name.clone())));
        units.into_iter().map(|(_, members)| members).collect()
    }

    pub fn all_trials(&self) -> impl Iterator<Item = &Trial> + Clone {
        self.hosts
            .iter()
            .flat_map(|host| &host.trials)
            .chain(&self.joint_trials)
            .map(|trial| &**trial)
    }

    pub fn trials<'a>(&'a self, kind: &'a str) -> impl Iterator<Item = &'a Trial> + Clone {
        self.all_trials().filter(move |trial| trial.kind == kind)
    }

    /// Positions in the fleet.
    pub fn indexes(&self, hosts: &NodeSet) -> Vec<usize> {
        hosts.iter().filter_map(|name| self.fleet.hosts.position(name)).collect()
    }

    pub fn of_role(&self, role: Role) -> impl Iterator<Item = &Host> + Clone {
        self.hosts.iter().filter(move |host| host.role() == role)
    }

    /// The ports that the fleet file lists as rails, else those of the host's main link layer.
    pub fn candidate_rails<'a>(&'a self, host: &'a Host) -> impl Iterator<Item = &'a Port> + Clone {
        let infiniband = host.ports().filter(|port| port.is_infiniband);
        let fastest = infiniband.clone().map(|port| port.rate).max().unwrap_or(0);
        let roce = host
            .ports()
            .filter(|port| !port.is_infiniband && port.is_active() && port.rate >= fastest);
        let is_infiniband = infiniband.count() * ROCE_OUTNUMBERS > roce.count();
        let listed = &self.expected(host).rails[..];
        host.ports().filter(move |port| match listed {
            [] => port.is_infiniband == is_infiniband,
            listed => listed.iter().any(|name| *name == port.device || *name == port.spec()),
        })
    }

    /// The ports that carry collectives.
    pub fn rails<'a>(&'a self, host: &'a Host) -> impl Iterator<Item = &'a Port> + Clone {
        self.candidate_rails(host).filter(|port| !self.duties.is_on_another_fabric(self, port))
    }

    pub fn active_rails<'a>(&'a self, host: &'a Host) -> impl Iterator<Item = &'a Port> + Clone {
        self.rails(host).filter(|port| port.is_active())
    }

    /// The position of the subnet that a port is, or was, part of.
    pub fn subnet_holding(&self, port: &Port) -> Option<usize> {
        self.subnets().iter().position(|subnet| subnet.holds(port.guid))
    }

    /// The position of the subnet that a host manages, or has its rails on.
    pub fn home_subnet(&self, host: &Host) -> Option<usize> {
        match host.role() {
            Role::Management => self.subnet_holding(host.sm_port()?),
            _ => self.rails(host).find_map(|port| self.subnet_holding(port)),
        }
    }

    pub fn subnets(&self) -> &[Subnet] {
        self.subnets.as_deref().unwrap_or_default()
    }

    /// The switch that a port is, or was last seen, cabled to.
    pub fn leaf_of(&self, port: &Port) -> Option<&str> {
        self.subnets().iter().find_map(|subnet| subnet.history.leaf_of(port.guid))
    }

    /// The Google machine family of a host.
    pub fn family(&self, host: &Host) -> Option<&'static assets::Platform> {
        if let Some(stated) = &self.fleet.platform {
            return assets::get().family(stated);
        }
        let is_google = value(&host.facts.system).is_some_and(|system| system.is_google);
        let gpus = value(&host.facts.gpus).filter(|_| is_google)?;
        assets::get().platform.iter().find(|family| gpus.is_model(&family.gpu))
    }
}

worded! {
    #[derive(Default)]
    pub enum Duty {
        #[default] Collectives = "collectives",
        /// One of several equals, and without aggregation nodes. Nothing about SHARP fails or is
        /// fixed there.
        Doubtful = "doubtful",
        Other = "other",
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Duties {
    /// In the order of the survey's subnets.
    pub by_subnet: Vec<Duty>,
    /// The devices that are only ever seen on other fabrics, by which a port of theirs that is down
    /// is known.
    pub other_devices: BTreeSet<String>,
}

impl Duties {
    pub fn of_subnet(&self, position: usize) -> Duty {
        self.by_subnet.get(position).copied().unwrap_or_default()
    }

    pub fn is_on_another_fabric(&self, survey: &Survey, port: &Port) -> bool {
        self.by_subnet.contains(&Duty::Other)
            && match survey.subnet_holding(port) {
                Some(position) => self.of_subnet(position) == Duty::Other,
                None => self.other_devices.contains(&port.device),
            }
    }
}
