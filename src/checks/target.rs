//! One host, with all that has been read from it.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::assets;
use crate::assets::Image;
use crate::base::version;
use crate::facts::libraries::Origin;
use crate::facts::ports::Port;
use crate::facts::rises::Rises;
use crate::facts::services::Services;
use crate::facts::trial::Trial;
use crate::facts::{Facts, Known, number, value};
use crate::inventory::Role;
use crate::model::Subject;
use crate::remote::{Failure, Peer};

/// The names that filters, drift and `fleet.toml` know.
pub const ATTRIBUTES: &[&str] =
    &["os", "kernel", "gpu", "driver", "nccl", "gib", "ofed", "hpcx", "sharp", "firmware", "arch"];

#[derive(Clone)]
pub struct Host {
    pub name: Arc<str>,
    pub stated: Option<Role>,
    pub link: Option<Result<Peer, Failure>>,
    pub facts: Facts,
    pub rises: Rises,
    pub image: Known<Image>,
    /// Those that ran on it alone.
    pub trials: Vec<Arc<Trial>>,
}

impl Host {
    pub fn subject(&self) -> Subject {
        Subject::Host(self.name.clone())
    }

    pub fn rail(&self, port: &Port) -> Subject {
        Subject::Rail { host: self.name.clone(), port: port.name().into() }
    }
    pub fn trial(&self, kind: &str, rail: &str) -> Option<&Trial> {
        self.trials
            .iter()
            .map(|trial| &**trial)
            .rfind(|trial| trial.kind == kind && trial.rail.as_deref() == Some(rail))
    }

    pub fn is_reached(&self) -> bool {
        matches!(self.link, Some(Ok(_)))
    }

    pub fn has_gpus(&self) -> bool {
        value(&self.facts.gpus).is_some_and(|gpus| gpus.any())
    }

    /// A host with GPUs stays a compute host even if a subnet manager runs on it: that is a fault,
    /// not a role.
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

    /// The ports that are known to lead to the board's NVSwitches: by their card's marker, or as
    /// `nvlsm` is bound to one.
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

    /// The version that a job gets unless it brings its own: gIB's where that is switched on, else
    /// the loader's.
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
        let system = value(&self.facts.system);
        let gpus = value(&self.facts.gpus);
        let libraries = value(&self.facts.libraries);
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

            "sharp" => {
                let packaged = || {
                    value(&self.facts.packages)?
                        .version(&["sharp"])
                        .map(|found| version::upstream(found).into())
                };
                libraries?.usable_sharp()?.version.clone().or_else(packaged)
            }
            "firmware" => crate::base::majority(self.ports().map(|port| &port.firmware)).cloned(),
            recipe => self.recipe_version(recipe),
        }
    }

    /// The version of what a recipe installs, where that is there.
    pub fn recipe_version(&self, recipe: &str) -> Option<String> {
        if recipe == assets::NCCL_TESTS {
            return value(&self.facts.libraries)?.nccl_tests.clone();
        }
        if assets::get().tarball.contains_key(recipe) {
            return value(&self.facts.libraries)?.sharp.iter().find_map(|sharp| sharp.hpcx.clone());
        }
        let recipe = assets::get().recipe.get(recipe)?;
        value(&self.facts.packages)?.version(&[&recipe.apt[0], &recipe.rpm[0]]).map(str::to_owned)
    }

    /// The GPU driver that the next boot loads.
    pub fn next_driver(&self) -> Option<String> {
        let packaged = self.recipe_version(assets::NVIDIA_DRIVER);
        packaged
            .map(|packaged| version::upstream(&packaged).into())
            .or_else(|| self.attribute("driver"))
    }

    /// Whether its hardware has a use for a recipe. Only a driver tells a GPU's model, so without one
    /// a host is not taken for a tray of a rack.
    pub fn suits(&self, recipe: &str) -> bool {
        let gpus = value(&self.facts.gpus);
        match assets::get().recipe.get(recipe).and_then(|recipe| recipe.only_on) {
            None => true,
            Some(assets::Board::NvSwitch) => {
                gpus.is_some_and(|gpus| gpus.has_nvswitch) || self.has_nvlink_bridge()
            }
            Some(assets::Board::Rack) => gpus.is_some_and(|gpus| gpus.is_rack_scale()),
        }
    }

    pub fn attributes(&self) -> BTreeMap<String, String> {
        ATTRIBUTES
            .iter()
            .filter_map(|&name| Some((name.to_owned(), self.attribute(name)?)))
            .collect()
    }
}
