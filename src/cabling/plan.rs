//! The cables that should be there, as their files name them.

use std::collections::HashMap;

use crate::base::re;
use crate::facts::fabric::topology::{Kind, Node, Topology};
use crate::inventory::Places;

/// The host and the device in an adapter's description. One from the factory has neither.
pub fn described(description: &str) -> Option<(&str, &str)> {
    let parts = re!(r"^([A-Za-z][\w.-]*)(?: (\S+))?$").captures(description)?;
    Some((parts.get(1)?.as_str(), parts.get(2).map_or("", |device| device.as_str())))
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct PlannedEnd {
    /// A switch, or an adapter's host.
    pub node: Box<str>,
    /// A switch's port by its number or label, or an adapter with its port.
    pub port: Box<str>,
    pub guid: Option<u64>,
    /// Where the file says.
    pub is_switch: Option<bool>,
}

impl PlannedEnd {
    /// As a plan would name a port that a sweep found.
    pub fn of(node: &Node, port: u16) -> Self {
        let is_switch = node.kind == Kind::Switch;
        let (name, port) = match described(&node.name) {
            _ if is_switch => (&*node.name, port.to_string()),
            Some((host, device)) if !device.is_empty() => (host, format!("{device}/P{port}")),
            _ => (&*node.name, format!("P{port}")),
        };
        Self {
            node: name.into(),
            port: port.into(),
            guid: Some(node.guid),
            is_switch: Some(is_switch),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Plan {
    pub cables: Vec<[PlannedEnd; 2]>,
    pub places: Places,
    /// The adapter that each of a host's port numbers stands for, where a file says.
    pub adapters: HashMap<u16, String>,
}

impl Plan {
    /// Adds an earlier sweep.
    pub fn add_topology(&mut self, topology: &Topology) {
        for (node, link) in topology.cables() {
            let peer = &topology.nodes[link.peer];
            if peer.kind != Kind::AggregationNode {
                self.cables
                    .push([PlannedEnd::of(node, link.port), PlannedEnd::of(peer, link.peer_port)]);
            }
        }
    }
}
