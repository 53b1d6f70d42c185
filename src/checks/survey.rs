//! Everything that has been read from a fleet. The engine fills it; checks and plans only look.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::assets::{self, Image};
use crate::base::version;
use crate::facts::bench::Trial;
use crate::facts::fabric::Subnet;
use crate::facts::libraries::Origin;
use crate::facts::ports::Port;
use crate::facts::reach::Endpoint;
use crate::facts::services::Services;
use crate::facts::{Facts, Known, keyfile, value};
use crate::inventory::{Fleet, NodeSet, Role};
use crate::remote::{Failure, Peer};
use crate::settings::Settings;

const AM_PORT: u16 = 6126;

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
            !self.ports().is_empty() && (services.has_unit("opensmd") || services.has_unit("sharp_am"))
        };
        let manages =
            || value(&self.facts.services).is_some_and(|services| services.manages_fabric() || is_meant_to(services));
        self.stated.unwrap_or_else(|| if !self.has_gpus() && manages() { Role::Management } else { Role::Compute })
    }

    pub fn ports(&self) -> &[Port] {
        value(&self.facts.ports).map_or(&[], |ports| &ports.0)
    }

    pub fn runs(&self, daemon: &str) -> bool {
        value(&self.facts.services).is_some_and(|services| services.running(daemon).is_some())
    }

    /// None if `sharp_am` does not run here; false while it may still die of its start.
    pub fn is_am_stable(&self) -> Option<bool> {
        Some(value(&self.facts.services)?.running("sharp_am")?.is_stable)
    }

    pub fn gib(&self) -> Option<&str> {
        let packaged = value(&self.facts.packages).and_then(|packages| packages.gib());
        packaged.or_else(|| value(&self.facts.libraries)?.gib.as_deref()).map(version::upstream)
    }

    /// The version that a job gets unless it brings its own: gIB's where that is switched on, else the loader's.
    pub fn nccl(&self) -> Option<&str> {
        let libraries = value(&self.facts.libraries)?;
        let from_gib = libraries.nccl.iter().find(|copy| copy.origin == Origin::Gib && libraries.gib_on_library_path);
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
            "ofed" => Some(libraries?.ofed.as_ref()?.trim_start_matches(|c: char| !c.is_ascii_digit()).into()),
            "hpcx" => libraries?.sharp.iter().find_map(|sharp| sharp.hpcx.clone()),
            "sharp" => {
                let packaged =
                    || value(&self.facts.packages)?.version(&["sharp"]).map(|found| version::upstream(found).into());
                libraries?.usable_sharp()?.version.clone().or_else(packaged)
            }
            "firmware" => crate::base::majority(self.ports().iter().map(|port| &port.firmware)).cloned(),
            recipe => {
                let recipe = assets::get().recipe.get(recipe)?;
                value(&self.facts.packages)?.version(&[&recipe.apt[0], &recipe.rpm[0]]).map(str::to_owned)
            }
        }
    }

    pub fn attributes(&self) -> BTreeMap<String, String> {
        ATTRIBUTES.iter().filter_map(|&name| Some((name.to_owned(), self.attribute(name)?))).collect()
    }

    pub fn am_setting(&self, key: &str) -> Option<&str> {
        keyfile::get(&value(&self.facts.configs)?.am.text, None, key)
    }

    /// Clients reach `sharp_am` over UCX instead of TCP.
    pub fn am_uses_ucx(&self) -> bool {
        self.am_setting("smx_protocol") == Some("1")
    }

    /// Where this host's `sharp_am` listens.
    pub fn am_endpoint(&self) -> Option<Endpoint> {
        value(&self.facts.configs).filter(|_| self.runs("sharp_am") && !self.am_uses_ucx())?;
        let named = self.am_setting("smx_sock_interface");
        let interfaces =
            self.ports().iter().filter(|port| port.is_infiniband).filter_map(|port| port.interface.as_ref());
        let interface =
            interfaces.filter(|each| named.is_none_or(|name| name == each.name)).find(|each| each.address.is_some())?;
        let port = self.am_setting("smx_sock_port").and_then(|port| port.parse().ok()).unwrap_or(AM_PORT);
        Some(Endpoint { interface: interface.name.clone(), address: interface.address.clone()?, port })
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
        Self { fleet, settings, hosts, subnets: None, image: None, trials: Vec::new(), waivers: Vec::new() }
    }

    pub fn host(&self, name: &str) -> Option<&Host> {
        self.fleet.hosts.position(name).map(|index| &self.hosts[index])
    }

    pub fn of_role(&self, role: Role) -> impl Iterator<Item = &Host> + Clone {
        self.hosts.iter().filter(move |host| host.role() == role)
    }

    pub fn rails<'a>(&'a self, host: &'a Host) -> impl Iterator<Item = &'a Port> + Clone {
        value(&host.facts.ports).into_iter().flat_map(|ports| ports.rails(&self.fleet.expected.rails))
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
