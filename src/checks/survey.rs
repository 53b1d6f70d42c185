//! Everything that has been read from a fleet. The engine fills it; checks and plans only look.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::duties::Duties;
use crate::assets::{self, Image};
use crate::base::version;
use crate::facts::bench::Trial;
use crate::facts::fabric::Subnet;
use crate::facts::libraries::Origin;
use crate::facts::ports::Port;
use crate::facts::services::Services;
use crate::facts::{Facts, Known, number, value};
use crate::inventory::{Fleet, NodeSet, Role};
use crate::remote::{Failure, Peer};
use crate::settings::Settings;

/// A host with this many Ethernet ports up for each InfiniBand one does its collectives over RoCE.
const ROCE_OUTNUMBERS: usize = 4;

/// The names that filters, drift and `fleet.toml` know.
pub const ATTRIBUTES: &[&str] =
    &["os", "kernel", "gpu", "driver", "nccl", "gib", "ofed", "hpcx", "sharp", "firmware", "arch"];

#[derive(Clone)]
pub struct Host {
    pub name: Arc<str>,
    pub stated: Option<Role>,
    pub link: Option<Result<Peer, Failure>>,
    pub facts: Facts,
    pub image: Known<Image>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Waiver {
    pub check: String,
    pub hosts: NodeSet,
    pub reason: String,
}

#[derive(Clone)]
pub struct Survey {
    pub fleet: Rc<Fleet>,
    pub settings: Rc<Settings>,
    /// In the order of the fleet's names.
    pub hosts: Vec<Host>,
    /// None until the first sweep has been tried.
    pub subnets: Option<Vec<Subnet>>,
    pub duties: Duties,
    /// The container image to judge.
    pub image: Option<String>,
    pub trials: Vec<Trial>,
    pub waivers: Vec<Waiver>,
}

impl Host {
    pub fn is_reached(&self) -> bool {
        matches!(self.link, Some(Ok(_)))
    }

    pub fn has_gpus(&self) -> bool {
        value(&self.facts.gpus).is_some_and(|gpus| gpus.any())
    }

    /// A host with GPUs stays a compute host even if a subnet manager runs on it: that is a fault, not a role.
    pub fn role(&self) -> Role {
        // A distribution's stopped `opensm` is on many hosts, and means nothing.
        let is_meant_to = |services: &Services| {
            self.has_ports() && (services.has_unit("opensmd") || services.has_unit("sharp_am"))
        };
        let manages = || {
            value(&self.facts.services)
                .is_some_and(|services| services.manages_fabric() || is_meant_to(services))
        };
        self.stated.unwrap_or_else(|| {
            if !self.has_gpus() && manages() { Role::Management } else { Role::Compute }
        })
    }

    fn all_ports(&self) -> &[Port] {
        value(&self.facts.ports).map_or(&[], |ports| &ports.0)
    }

    /// The ports that are known to lead to the board's NVSwitches: by their card's marker, or as `nvlsm` is bound to one.
    fn bridge_ports(&self) -> Vec<&Port> {
        let marked = value(&self.facts.cards).map_or(&[][..], |cards| &cards.bridges);
        let bound = value(&self.facts.services)
            .and_then(|services| number(services.argument("nvlsm", &["-g", "--guid"])?));
        self.all_ports()
            .iter()
            .filter(|port| marked.contains(&port.device) || Some(port.guid) == bound)
            .collect()
    }

    pub fn has_nvlink_bridge(&self) -> bool {
        !self.bridge_ports().is_empty()
    }

    /// The RDMA ports that lead out of the host.
    pub fn ports(&self) -> impl Iterator<Item = &Port> + Clone {
        let bridges = self.bridge_ports();
        self.all_ports()
            .iter()
            .filter(move |port| !bridges.iter().any(|bridge| bridge.shares_card_with(port)))
    }

    pub fn has_ports(&self) -> bool {
        self.ports().next().is_some()
    }

    pub fn runs(&self, daemon: &str) -> bool {
        value(&self.facts.services).is_some_and(|services| services.running(daemon).is_some())
    }

    pub fn gib(&self) -> Option<&str> {
        let packaged = value(&self.facts.packages).and_then(|packages| packages.gib());
        packaged.or_else(|| value(&self.facts.libraries)?.gib.as_deref()).map(version::upstream)
    }

    /// The version that a job gets unless it brings its own: gIB's where that is switched on, else the loader's.
    pub fn nccl(&self) -> Option<&str> {
        let libraries = value(&self.facts.libraries)?;
        let from_gib = libraries
            .nccl
            .iter()
            .find(|copy| copy.origin == Origin::Gib && libraries.gib_on_library_path);
        let library = from_gib.or(libraries.nccl.first()).and_then(|copy| copy.version.as_deref());
        library.or_else(|| value(&self.facts.packages)?.nccl().map(version::upstream))
    }

    /// One of [`ATTRIBUTES`], or the version of a recipe's package.
    pub fn attribute(&self, name: &str) -> Option<String> {
        let (system, gpus, libraries) =
            (value(&self.facts.system), value(&self.facts.gpus), value(&self.facts.libraries));
        match name {
            "os" => Some(system?.name()),
            "kernel" => Some(system?.kernel.clone()),
            "arch" => Some(system?.arch.clone()),
            "gpu" => Some(gpus?.gpus.first()?.name.trim_start_matches("NVIDIA ").into()),
            "driver" => gpus?.driver.clone(),
            "nccl" => self.nccl().map(str::to_owned),
            "gib" => self.gib().map(str::to_owned),
            "ofed" => Some(
                libraries?.ofed.as_ref()?.trim_start_matches(|c: char| !c.is_ascii_digit()).into(),
            ),
            "hpcx" => libraries?.sharp.iter().find_map(|sharp| sharp.hpcx.clone()),
            "sharp" => {
                let packaged = || {
                    value(&self.facts.packages)?
                        .version(&["sharp"])
                        .map(|found| version::upstream(found).into())
                };
                libraries?.usable_sharp()?.version.clone().or_else(packaged)
            }
            "firmware" => crate::base::majority(self.ports().map(|port| &port.firmware)).cloned(),
            recipe => {
                let recipe = assets::get().recipe.get(recipe)?;
                value(&self.facts.packages)?
                    .version(&[&recipe.apt[0], &recipe.rpm[0]])
                    .map(str::to_owned)
            }
        }
    }

    pub fn attributes(&self) -> BTreeMap<String, String> {
        ATTRIBUTES
            .iter()
            .filter_map(|&name| Some((name.to_owned(), self.attribute(name)?)))
            .collect()
    }
}

impl Survey {
    pub fn new(fleet: Rc<Fleet>, settings: Rc<Settings>) -> Self {
        let host = |name: &Arc<str>| Host {
            name: name.clone(),
            stated: fleet.roles.get(&**name).copied(),
            link: None,
            facts: Facts::default(),
            image: None,
        };
        let hosts = fleet.hosts.names().iter().map(host).collect();
        Self {
            fleet,
            settings,
            hosts,
            subnets: None,
            duties: Duties::default(),
            image: None,
            trials: Vec::new(),
            waivers: Vec::new(),
        }
    }

    pub fn host(&self, name: &str) -> Option<&Host> {
        self.fleet.hosts.position(name).map(|index| &self.hosts[index])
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
        host.ports().filter(move |port| match &self.fleet.expected.rails[..] {
            [] => port.is_infiniband == is_infiniband,
            listed => listed.iter().any(|name| *name == port.device || *name == port.spec()),
        })
    }

    /// The ports that carry collectives.
    pub fn rails<'a>(&'a self, host: &'a Host) -> impl Iterator<Item = &'a Port> + Clone {
        self.candidate_rails(host).filter(|port| !self.duties.is_on_another_fabric(self, port))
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
        let platforms = &assets::get().platform;
        let stated = self.fleet.platform.as_deref().map(|name| name.replace(['-', '_'], " "));
        platforms.iter().find(|platform| match &stated {
            Some(name) => platform.name.eq_ignore_ascii_case(name),
            None => {
                value(&host.facts.system).is_some_and(|system| system.is_google)
                    && value(&host.facts.gpus).is_some_and(|gpus| gpus.is_model(&platform.gpu))
            }
        })
    }
}
