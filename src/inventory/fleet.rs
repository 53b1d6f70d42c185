//! The hosts of one session, and what is expected of them.

use std::collections::{BTreeMap, HashMap};

use super::{Address, Expectations, Mention, Mirrors, NodeSet, Places, Role, StatedWaiver};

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
    pub expected: Expectations,
    pub waivers: Vec<StatedWaiver>,
    pub mirrors: Mirrors,
    /// The SHA-256 of each tarball, by its file name.
    pub checksums: BTreeMap<String, String>,
    pub mentions: Vec<Mention>,
    pub warnings: Vec<String>,
    /// It stands for a saved topology, of which only the wiring is known.
    pub is_saved: bool,
    /// Its only host is an image that is being built, of which only the files count.
    pub is_an_image: bool,
    /// If it is read from a capture: when that was taken, in seconds since 1970.
    pub captured: Option<i64>,
}
