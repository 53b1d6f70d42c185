//! The subnet's nodes and links, from `ibnetdiscover`.

use std::collections::{HashMap, HashSet, VecDeque};

use serde::{Deserialize, Serialize};

use crate::assets::{self, Device};
use crate::base::worded;
use crate::facts::number;

pub const ID: &str = "ibnetdiscover";
const AGGREGATION_NODE: u32 = 0xcf09;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Switch,
    Adapter,
    AggregationNode,
    Router,
}

worded! {
    pub enum Shape { Tree = "tree", DragonflyPlus = "DragonFly+", Hypercube = "hypercube", Irregular = "irregular" }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Link {
    pub port: u16,
    /// An index into the nodes.
    pub peer: usize,
    pub peer_port: u16,
    /// Of the peer's port; a switch has one GUID for all.
    pub peer_guid: u64,
    pub peer_lid: u32,
    /// Width and speed, such as `4xNDR`.
    pub speed: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Node {
    pub guid: u64,
    pub kind: Kind,
    pub model: u32,
    pub name: String,
    pub lid: u32,
    pub links: Vec<Link>,
    /// For a switch, how many hops it is above the nearest adapter's switch.
    pub level: u32,
}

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
}

fn between<'a>(text: &'a str, open: &str, close: &str) -> Option<&'a str> {
    Some(text.split_once(open)?.1.split_once(close)?.0)
}

fn hex(text: &str) -> Option<u64> {
    u64::from_str_radix(text, 16).ok()
}

fn lid_in(text: &str) -> u32 {
    text.split_once("lid ").and_then(|(_, rest)| rest.split(' ').next()?.parse().ok()).unwrap_or(0)
}

/// `MF0;leaf01:MQM9700/U1` is `leaf01`. Unmanaged switches all share one description, so theirs gets the GUID's end.
fn short_name(description: &str, kind: Kind, guid: u64) -> String {
    match between(description, "MF0;", ":") {
        Some(name) => name.trim().into(),
        None if kind == Kind::Switch && description.contains("Mellanox Technologies") => {
            format!("switch-{:06x}", guid & 0xff_ffff)
        }
        None => description.trim().into(),
    }
}

fn node(line: &str, model: u32) -> Option<Node> {
    let (head, comment) = line.split_once('#').unwrap_or((line, ""));
    let (description, tail) = comment.split_once('"').and_then(|(_, rest)| rest.rsplit_once('"')).unwrap_or_default();
    let kind = match head.split_whitespace().next()? {
        "Switch" => Kind::Switch,
        "Ca" if model == AGGREGATION_NODE || description.contains("Aggregation Node") => Kind::AggregationNode,
        "Ca" => Kind::Adapter,
        "Rt" => Kind::Router,
        _ => return None,
    };
    let guid = hex(between(head, "\"", "\"")?.get(2..)?)?;
    Some(Node {
        guid,
        kind,
        model,
        name: short_name(description, kind, guid),
        lid: lid_in(tail),
        links: Vec::new(),
        level: 0,
    })
}

/// The peer's node GUID, and the link without its peer's index.
fn link(line: &str) -> Option<(u64, Link)> {
    let (head, comment) = line.split_once('#').unwrap_or((line, ""));
    let (peer, far) = head.split_once('"')?.1.split_once('"')?;
    let (guid, tail) = (hex(peer.get(2..)?)?, comment.rsplit_once('"').map_or("", |(_, tail)| tail));
    let (port, peer_port) = (between(head, "[", "]")?.parse().ok()?, between(far, "[", "]")?.parse().ok()?);
    let speed = tail.split_whitespace().nth(2).unwrap_or_default().into();
    Some((
        guid,
        Link {
            port,
            peer: 0,
            peer_port,
            peer_guid: between(far, "(", ")").and_then(hex).unwrap_or(guid),
            peer_lid: lid_in(tail),
            speed,
        },
    ))
}

impl Topology {
    pub fn read(text: &str) -> Result<Self, String> {
        let (mut found, mut model) = (Vec::<(Node, Vec<(u64, Link)>)>::new(), 0);
        for line in text.lines().map(str::trim) {
            if let Some(id) = line.strip_prefix("devid=") {
                model = number(id).unwrap_or(0) as u32;
            } else if line.starts_with('[') {
                found.last_mut().into_iter().for_each(|(_, links)| links.extend(link(line)));
            } else if line.starts_with(['S', 'C', 'R']) {
                // Most nodes are adapters, with one link.
                found.extend(node(line, model).map(|node| (node, Vec::with_capacity(1))));
            }
        }
        if found.is_empty() {
            return Err("ibnetdiscover found no nodes".into());
        }
        found.sort_by_key(|(node, _)| node.guid);
        let mut index: HashMap<_, _> =
            found.iter().enumerate().map(|(position, (node, _))| (node.guid, position)).collect();
        let mut nodes = Vec::with_capacity(found.len());
        for (mut node, links) in found {
            node.links.reserve_exact(links.len());
            for (guid, link) in links {
                let peer =
                    *index.get(&guid).ok_or("the topology is cut off: a link leads to a node that it does not list")?;
                index.entry(link.peer_guid).or_insert(peer);
                node.links.push(Link { peer, ..link });
            }
            nodes.push(node);
        }
        let mut topology = Self { nodes, index };
        topology.rank_switches();
        Ok(topology)
    }

    fn rank_switches(&mut self) {
        let is_leaf = |node: &Node| node.kind == Kind::Switch && self.peers(node, Kind::Adapter).next().is_some();
        let mut seen: Vec<_> = self.nodes.iter().map(is_leaf).collect();
        let mut queue: VecDeque<_> = (0..seen.len()).filter(|&index| seen[index]).collect();
        while let Some(index) = queue.pop_front() {
            for peer in self.nodes[index].links.iter().map(|link| link.peer).collect::<Vec<_>>() {
                if self.nodes[peer].kind == Kind::Switch && !std::mem::replace(&mut seen[peer], true) {
                    self.nodes[peer].level = self.nodes[index].level + 1;
                    queue.push_back(peer);
                }
            }
        }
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

    /// The switch that an adapter or an aggregation node hangs on, found by link: GUID offsets vary.
    pub fn switch_of(&self, guid: u64) -> Option<&Node> {
        self.peers(self.by_port(guid)?, Kind::Switch).next()
    }

    /// Each cable once, from its switch's side.
    pub fn cables(&self) -> impl Iterator<Item = (&Node, &Link)> {
        let order = |node: &Node, port| (node.kind != Kind::Switch, node.level, node.guid, port);
        let all = self.nodes.iter().flat_map(|node| node.links.iter().map(move |link| (node, link)));
        all.filter(move |(node, link)| order(node, link.port) < order(&self.nodes[link.peer], link.peer_port))
    }

    pub fn counts(&self) -> Counts {
        let count = |kind| Some(self.of_kind(kind).count());
        let (switches, channel_adapters) = (count(Kind::Switch), count(Kind::Adapter));
        Counts {
            nodes: Some(self.nodes.len()),
            switches,
            channel_adapters,
            aggregation_nodes: count(Kind::AggregationNode),
            routers: count(Kind::Router),
        }
    }

    /// The switches at the top.
    pub fn roots(&self) -> Vec<&Node> {
        let top = self.of_kind(Kind::Switch).map(|switch| switch.level).max();
        self.of_kind(Kind::Switch).filter(|switch| Some(switch.level) == top).collect()
    }

    pub fn shape(&self) -> Shape {
        let switches = self.of_kind(Kind::Switch);
        let sideways = |node: &&Node| self.peers(node, Kind::Switch).any(|peer| peer.level == node.level);
        let degree = |node| self.peers(node, Kind::Switch).map(|peer| peer.guid).collect::<HashSet<_>>().len() as u32;
        let count = switches.clone().count();
        match switches.clone().filter(sideways).map(|node| node.level).min() {
            None => Shape::Tree,
            Some(1..) => Shape::DragonflyPlus,
            Some(0) if count >= 4 && switches.clone().all(|node| 1usize.checked_shl(degree(node)) == Some(count)) => {
                Shape::Hypercube
            }
            Some(0) => Shape::Irregular,
        }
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

impl Node {
    pub fn hardware(&self) -> Option<&'static Device> {
        assets::get().device(self.model)
    }

    /// One end of a cable: `leaf03 port 17`, or `gpu081 mlx5_4`.
    pub fn end(&self, port: u16) -> String {
        if self.kind == Kind::Switch || port > 1 { format!("{} port {port}", self.name) } else { self.name.clone() }
    }
}
