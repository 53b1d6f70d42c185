//! A subnet's switches and cables as people see them.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use crate::base::majority;
use crate::checks::Site;
use crate::facts::fabric::topology::{Kind, Node, Topology};
use crate::inventory::natural;
use crate::model::Guid;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Switch {
    pub name: String,
    pub guid: Guid,
    pub lid: u32,
    /// 0 for a leaf.
    pub level: u32,
    /// Leaves that serve the same hosts share a number, from 0.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unit: Option<usize>,
    pub generation: Option<String>,
    pub firmware: Option<String>,
    pub aggregation_node: bool,
    /// The adapters and switches below it. A cable within a tier is listed at one of its ends.
    pub below: Vec<Cabled>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cabled {
    pub port: u16,
    pub name: String,
    pub guid: Guid,
    /// The port at the other end; 0 if the record does not say.
    #[serde(default)]
    pub far_port: u16,
    pub lid: u32,
    pub speed: String,
}

/// An adapter describes itself by its host's name and then its own.
fn hosts_of<'a>(topology: &'a Topology, leaf: &'a Node) -> impl Iterator<Item = &'a str> {
    let described = topology.peers(leaf, Kind::Adapter).map(|adapter| adapter.name.as_str());
    described.map(|name| name.split_once(' ').map_or(name, |(host, _)| host))
}

/// A leaf joins the unit that most of its hosts are in already, so that a stray cable joins none.
fn units(topology: &Topology, leaves: &[&Node]) -> HashMap<u64, usize> {
    let mut of_hosts = HashMap::new();
    let mut of_leaves = HashMap::new();
    let mut count = 0;
    for leaf in leaves {
        let hosts: Vec<_> = hosts_of(topology, leaf).collect();
        let Some(usual) = majority(hosts.iter().map(|host| of_hosts.get(host).copied())) else {
            continue;
        };
        let unit = usual.unwrap_or(count);
        count = count.max(unit + 1);
        of_leaves.insert(leaf.guid, unit);
        for host in hosts {
            of_hosts.entry(host).or_insert(unit);
        }
    }
    of_leaves
}

impl Switch {
    fn new(site: &Site, topology: &Topology, node: &Node, unit: Option<usize>) -> Self {
        let firmware = site.subnet.and_then(|subnet| subnet.report()?.firmware.get(&node.guid));
        let mut below = Vec::new();
        for link in &node.links {
            let peer = &topology.nodes[link.peer];
            let is_lower = (peer.level, peer.guid) < (node.level, node.guid);
            if peer.kind == Kind::Adapter || (peer.kind == Kind::Switch && is_lower) {
                below.push(Cabled {
                    port: link.port,
                    name: peer.name.clone(),
                    guid: Guid(link.peer_guid),
                    far_port: link.peer_port,
                    lid: link.peer_lid,
                    speed: link.speed.to_string(),
                });
            }
        }
        below.shrink_to_fit();
        Self {
            name: node.name.clone(),
            guid: Guid(node.guid),
            lid: node.lid,
            level: node.level,
            unit,
            generation: node.hardware().map(|device| device.name.clone()),
            firmware: firmware.cloned(),
            aggregation_node: topology.peers(node, Kind::AggregationNode).next().is_some(),
            below,
        }
    }

    /// From the top down.
    pub fn all(site: &Site) -> Vec<Self> {
        let Ok(topology) = site.seen() else { return Vec::new() };
        let mut nodes: Vec<_> = topology.of_kind(Kind::Switch).collect();
        nodes.sort_by(|left, right| {
            right.level.cmp(&left.level).then_with(|| natural(&left.name, &right.name))
        });
        let units = units(topology, &nodes[nodes.partition_point(|node| node.level > 0)..]);
        let switch = |node: &&Node| Self::new(site, topology, node, units.get(&node.guid).copied());
        nodes.iter().map(switch).collect()
    }
}
