//! The subnet's nodes and links.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};

pub use super::node::{Kind, Link, Node, Shape};
use super::tiers;
use crate::assets;
use crate::assets::Device;

pub const ID: &str = "ibnetdiscover";

/// The Fabric Summary's counts. None where the source does not say.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Counts {
    pub nodes: Option<usize>,
    pub switches: Option<usize>,
    pub channel_adapters: Option<usize>,
    pub aggregation_nodes: Option<usize>,
    pub routers: Option<usize>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Topology {
    /// In GUID order, so that two sweeps compare equal whatever order they found the nodes in.
    pub nodes: Vec<Node>,
    /// Node and port GUIDs to nodes.
    index: HashMap<u64, usize>,
    pub shape: Shape,
}

/// A GUID as the fabric's tools and our JSON write it.
pub fn guid_text(guid: u64) -> String {
    format!("{guid:#018x}")
}

impl Topology {
    pub(super) fn new(mut nodes: Vec<Node>) -> Self {
        let ports =
            nodes.iter().flat_map(|node| &node.links).map(|link| (link.peer_guid, link.peer));
        let index = ports.chain(nodes.iter().map(|node| node.guid).zip(0..)).collect();
        let shape = tiers::rank(&mut nodes);
        Self { nodes, index, shape }
    }

    pub fn by_port(&self, guid: u64) -> Option<&Node> {
        self.index.get(&guid).map(|&index| &self.nodes[index])
    }

    pub fn of_kind(&self, kind: Kind) -> impl Iterator<Item = &Node> + Clone {
        self.nodes.iter().filter(move |node| node.kind == kind)
    }

    pub fn peers<'a>(&'a self, node: &'a Node, kind: Kind) -> impl Iterator<Item = &'a Node> {
        node.links.iter().map(|link| &self.nodes[link.peer]).filter(move |peer| peer.kind == kind)
    }

    /// The switch that an adapter or an aggregation node hangs on, found by link: GUID offsets
    /// vary.
    pub fn switch_of(&self, guid: u64) -> Option<&Node> {
        self.peers(self.by_port(guid)?, Kind::Switch).next()
    }

    /// Each cable once, from its switch's side.
    pub fn cables(&self) -> impl Iterator<Item = (&Node, &Link)> {
        let order = |node: &Node, port| (node.kind != Kind::Switch, node.level, node.guid, port);
        let all =
            self.nodes.iter().flat_map(|node| node.links.iter().map(move |link| (node, link)));
        all.filter(move |(node, link)| {
            order(node, link.port) < order(&self.nodes[link.peer], link.peer_port)
        })
    }

    pub fn counts(&self) -> Counts {
        let count = |kind| Some(self.of_kind(kind).count());
        let switches = count(Kind::Switch);
        let channel_adapters = count(Kind::Adapter);
        Counts {
            nodes: Some(self.nodes.len()),
            switches,
            channel_adapters,
            aggregation_nodes: count(Kind::AggregationNode),
            routers: count(Kind::Router),
        }
    }

    /// The switches of the top tier. Several switches in one tier have none.
    pub fn roots(&self) -> Vec<&Node> {
        let switches = self.of_kind(Kind::Switch);
        let top = switches.clone().map(|switch| switch.level).max().unwrap_or(0);
        if top == 0 && switches.clone().count() > 1 {
            return Vec::new();
        }
        switches.filter(|switch| switch.level == top).collect()
    }

    /// A switch's cables to the tier above.
    pub fn uplinks<'a>(&'a self, switch: &'a Node) -> impl Iterator<Item = &'a Link> {
        switch.links.iter().filter(|link| self.nodes[link.peer].level == switch.level + 1)
    }

    /// The pairs of switches with adapters that have no switch above them both, so that no up/down
    /// route joins them.
    pub fn without_common_top(&self) -> Vec<[&Node; 2]> {
        let at_or_above = |switch| {
            let mut found: Vec<&Node> = vec![switch];
            let mut guids = HashSet::from([switch.guid]);
            while let Some(lower) = found.pop() {
                found.extend(
                    self.uplinks(lower)
                        .map(|link| &self.nodes[link.peer])
                        .filter(|upper| guids.insert(upper.guid)),
                );
            }
            guids
        };
        let carrying = self
            .of_kind(Kind::Switch)
            .filter(|switch| self.peers(switch, Kind::Adapter).next().is_some());
        let reach: Vec<_> = carrying.map(|switch| (switch, at_or_above(switch))).collect();
        let pairs = reach
            .iter()
            .enumerate()
            .flat_map(|(at, one)| reach[at + 1..].iter().map(move |other| (one, other)));
        pairs
            .filter(|(one, other)| one.1.is_disjoint(&other.1))
            .map(|(one, other)| [one.0, other.0])
            .collect()
    }

    /// The cables between switches that the shape does not call for.
    pub fn strays(&self) -> impl Iterator<Item = (&Node, &Link)> {
        self.cables().filter(|(node, link)| {
            let peer = &self.nodes[link.peer];
            let is_off_tier = self.shape == Shape::Tree && peer.level != node.level + 1;
            peer.kind == Kind::Switch && (is_off_tier || peer.guid == node.guid)
        })
    }

    /// Where a directed route such as `0,1,49` leaves the known part of the subnet.
    pub fn end_of_route(&self, origin: u64, route: &str) -> Option<String> {
        let mut node = self.by_port(origin)?;
        for port in route.split(',').skip(1) {
            let port = port.parse().ok()?;
            match node.links.iter().find(|link| link.port == port) {
                Some(link) => node = &self.nodes[link.peer],
                None => return Some(format!("behind {}", node.end(port))),
            }
        }
        Some(format!("at {}", node.name))
    }

    /// The oldest generation of switch that does SHARP, which sets the subnet's limits.
    pub fn oldest_switch(&self) -> Option<&'static Device> {
        let capable = self
            .of_kind(Kind::Switch)
            .filter_map(Node::hardware)
            .filter(|device| device.sharp > Some(assets::Ability::None));
        capable.min_by_key(|device| device.id)
    }
}
