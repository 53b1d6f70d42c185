//! What the fleet file says each compute host should have.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::NodeSet;
use super::marks::{Bandwidth, Marked};
use crate::base::{Requirement, group_by};

/// A capture stores it, so a new field must be optional.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Expected {
    pub gpus: Option<usize>,
    /// The RDMA devices that carry collectives. Others, such as storage adapters, are not rails.
    pub rails: Vec<String>,
    /// Gb/s.
    pub rate: Option<u32>,
    /// The folder of the `libnccl.so.2` that jobs use, where neither the loader nor a login's
    /// library path leads to it.
    pub nccl_path: Option<String>,
    /// By the name of a fact or a recipe.
    pub versions: BTreeMap<String, Requirement>,
    /// The recipes whose packages are held. An empty list overrides a wider one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hold: Option<Vec<String>>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub marks: BTreeMap<Marked, Bandwidth>,
}

/// What is expected of a group, or of hosts by name. A capture stores it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Scope {
    pub hosts: NodeSet,
    /// The members of a group are compared with one another.
    pub is_group: bool,
    pub expected: Expected,
}

/// Hosts with the same number are compared with one another.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct PeerGroup(usize);

#[derive(Clone, Debug, Default)]
pub struct Expectations {
    pub of_all: Expected,
    /// The widest first.
    scopes: Vec<Scope>,
    /// Only the hosts that some scope holds.
    by_host: HashMap<Arc<str>, (PeerGroup, Arc<Expected>)>,
}

impl Expected {
    fn overlaid(mut self, narrower: &Self) -> Self {
        self.gpus = narrower.gpus.or(self.gpus);
        self.rate = narrower.rate.or(self.rate);
        self.nccl_path = narrower.nccl_path.clone().or(self.nccl_path);
        self.hold = narrower.hold.clone().or(self.hold);
        self.versions.extend(narrower.versions.clone());
        self.marks.extend(narrower.marks.clone());
        if !narrower.rails.is_empty() {
            self.rails = narrower.rails.clone();
        }
        self
    }

    /// Whether it matters which of the two stands.
    pub fn contradicts(&self, other: &Self) -> bool {
        self.clone().overlaid(other) != other.clone().overlaid(self)
    }

    pub fn held(&self) -> &[String] {
        self.hold.as_deref().unwrap_or_default()
    }
}

impl Scope {
    /// A host's own section is narrower than any group's.
    pub fn width(&self) -> (bool, usize) {
        (self.is_group, self.hosts.len())
    }
}

impl Expectations {
    pub fn new(of_all: Expected, mut scopes: Vec<Scope>) -> Self {
        scopes.sort_by_key(|scope| std::cmp::Reverse(scope.width()));
        let memberships = scopes.iter().enumerate().flat_map(|(position, scope)| {
            scope.hosts.names().iter().map(move |host| (host.clone(), position))
        });
        let alike = group_by(memberships).into_iter().map(|(host, positions)| (positions, host));
        let mut by_host = HashMap::new();
        for (positions, hosts) in group_by(alike) {
            let layers = positions.iter().map(|&position| &scopes[position].expected);
            let expected = Arc::new(layers.fold(of_all.clone(), Expected::overlaid));
            let narrowest_group = positions.iter().rfind(|&&position| scopes[position].is_group);
            let peers = PeerGroup(narrowest_group.map_or(0, |position| position + 1));
            by_host.extend(hosts.into_iter().map(|host| (host, (peers, expected.clone()))));
        }
        Self { of_all, scopes, by_host }
    }

    pub fn of(&self, host: &str) -> &Expected {
        self.by_host.get(host).map_or(&self.of_all, |(_, expected)| expected)
    }

    pub fn peer_group(&self, host: &str) -> PeerGroup {
        self.by_host.get(host).map(|(peers, _)| *peers).unwrap_or_default()
    }

    pub fn scopes(&self) -> &[Scope] {
        &self.scopes
    }

    /// Every section of the file.
    pub fn sections(&self) -> impl Iterator<Item = &Expected> {
        [&self.of_all].into_iter().chain(self.scopes.iter().map(|scope| &scope.expected))
    }

    /// The versions that no group or host states otherwise.
    pub fn shared_versions(&self) -> BTreeMap<String, String> {
        let is_shared = |name: &String, wanted: &Requirement| {
            self.sections().all(|each| each.versions.get(name).is_none_or(|own| own == wanted))
        };
        let shared = self.of_all.versions.iter().filter(|(name, wanted)| is_shared(name, wanted));
        shared.map(|(name, wanted)| (name.clone(), wanted.to_string())).collect()
    }
}
