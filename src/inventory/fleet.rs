//! The hosts of one session, and what is expected of them.

use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Serialize};

use super::{Address, NodeSet, Places, Role};

/// What the fleet file says the compute hosts should have.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Expected {
    pub gpus: Option<usize>,
    /// The RDMA devices that carry collectives. Others, such as storage adapters, are not rails.
    pub rails: Vec<String>,
    /// Gb/s.
    pub rate: Option<u32>,
    /// The folder of the `libnccl.so.2` that jobs use, where neither the loader nor a login's
    /// library path leads to it.
    pub nccl_path: Option<String>,
    /// Fact or recipe name to version.
    pub versions: BTreeMap<String, String>,
}

/// The hosts of one session.
#[derive(Clone, Debug, Default)]
pub struct Fleet {
    pub name: Option<String>,
    pub colour: Option<String>,
    pub platform: Option<String>,
    pub hosts: NodeSet,
    /// The hosts that `-w` named. Only these may be changed if they manage the fabric.
    pub named: NodeSet,
    /// The inventory's management hosts and switches that were not selected, but that triage needs.
    pub implied: NodeSet,
    /// Roles that were stated. The rest are detected.
    pub roles: HashMap<String, Role>,
    pub addresses: HashMap<String, Address>,
    pub groups: BTreeMap<String, NodeSet>,
    /// Those that are named with their source, as `partition:debug`.
    pub sourced_groups: BTreeMap<String, NodeSet>,
    pub places: Places,
    pub expected: Expected,
    pub warnings: Vec<String>,
    /// It stands for a saved topology, of which only the wiring is known.
    pub is_saved: bool,
    /// If it is read from a capture: when that was taken, in seconds since 1970.
    pub captured: Option<i64>,
}
