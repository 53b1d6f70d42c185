//! A host as people see it, so that a replay needs no parser and no check.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::assets;
use crate::checks::{Host, Survey};
use crate::facts::ports::Port;
use crate::facts::value;
use crate::inventory::Role;
use crate::model::{Guid, RUNGS, Status};

/// By name. Hosts that are alike share one.
pub type Versions = Arc<BTreeMap<String, String>>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Profile {
    pub role: Role,
    /// The worst of its findings. None until it has been read.
    pub status: Option<Status>,
    pub rung: u8,
    pub attributes: Versions,
    /// Those that are installed.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub recipes: Versions,
    pub rails: Vec<Rail>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub boot: Option<Arc<str>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gpus: Option<usize>,
}

/// One port of one switch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Socket(pub Guid, pub u16);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rail {
    /// Device and port, as `mlx5_0:1`.
    pub name: String,
    pub active: bool,
    pub rate: u32,
    /// Where it is, or was last seen, plugged in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub leaf: Option<Socket>,
}

impl Rail {
    fn new(survey: &Survey, port: &Port) -> Self {
        let end = survey.subnets().iter().find_map(|subnet| subnet.history.leaf_end(port.guid));
        let leaf = end.map(|end| Socket(end.guid, end.port));
        Self { name: port.spec(), active: port.is_active(), rate: port.rate, leaf }
    }

    /// As findings name it: `mlx5_4`, or `mlx5_4:2` if it is not the first port.
    pub fn short_name(&self) -> &str {
        self.name.strip_suffix(":1").unwrap_or(&self.name)
    }
}

fn recipes_of(host: &Host) -> Versions {
    let names = assets::get().recipe.keys().map(String::as_str).chain(["hpcx"]);
    Arc::new(names.filter_map(|name| Some((name.to_owned(), host.attribute(name)?))).collect())
}

impl Profile {
    pub fn new(survey: &Survey, host: &Host, status: Option<Status>, rung: u8) -> Self {
        Self {
            role: host.role(),
            status,
            rung,
            attributes: Arc::new(host.attributes()),
            recipes: recipes_of(host),
            rails: survey.rails(host).map(|port| Rail::new(survey, port)).collect(),
            boot: value(&host.facts.system).map(|system| system.boot.as_str().into()),
            gpus: value(&host.facts.gpus).map(|gpus| gpus.gpus.len()),
        }
    }

    /// The highest rung that it has climbed.
    pub fn proof(&self) -> Option<&'static str> {
        RUNGS.get(usize::from(self.rung.checked_sub(1)?)).copied()
    }
}
