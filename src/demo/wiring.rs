//! How the simulated fleet is cabled: as a rail-optimised fat tree of Quantum-2 switches, or like a
//! saved topology.

use std::fmt::Write;

use crate::base::{group_by, majority, re};
use crate::facts::fabric::discovery;
use crate::facts::fabric::topology::{Kind, Node, Topology};
use crate::inventory::natural;

/// Hosts in a unit share eight leaves, one for each rail.
pub const UNIT: usize = 32;
/// The hosts of an NVL72 rack.
pub const TRAYS: usize = 18;
pub const MANAGER: &str = "ufm1";
const RAILS: usize = 8;
const ADAPTERS: u64 = 0x0200_0000_a000_0000;
const LEAVES: u64 = 0x0200_0000_b000_0000;
const SPINES: u64 = 0x0200_0000_c000_0000;

pub struct Cabled {
    pub name: String,
    /// Port GUIDs.
    pub rails: Vec<u64>,
}

#[derive(Default)]
pub struct Wiring {
    pub topology: Topology,
    pub hosts: Vec<Cabled>,
    /// The management host's port GUID.
    pub manager: u64,
    top: usize,
}

/// A node of the built-in fabric, with the lines of its cables.
struct Drawn {
    guid: u64,
    name: String,
    cables: String,
}

impl Drawn {
    fn new(base: u64, index: usize, name: String) -> Self {
        Self { guid: base + index as u64 * 16, name, cables: String::new() }
    }

    fn lid(&self) -> u64 {
        self.guid / 8 % 49_000 + 1
    }

    fn lead(&mut self, port: usize, peer: &Self, peer_port: usize) {
        let _ = writeln!(
            self.cables,
            "[{port}] \"X-{:x}\"[{peer_port}] # \"\" lid {} 4xNDR",
            peer.guid,
            peer.lid()
        );
    }

    fn join(&mut self, port: usize, peer: &mut Self, peer_port: usize) {
        self.lead(port, peer, peer_port);
        peer.lead(peer_port, self, port);
    }

    fn text(&self, kind: &str, model: u32) -> String {
        format!(
            "devid={model:#x}\n{kind} 64 \"X-{:x}\" # \"{}\" lid {}\n{}",
            self.guid,
            self.name,
            self.lid(),
            self.cables
        )
    }
}

/// Each adapter's port, by the host that its description names. Adapters that name none are a host
/// each.
fn hosts_in(topology: &Topology, manager: u64) -> Vec<Cabled> {
    let links = topology.of_kind(Kind::Switch).flat_map(|switch| &switch.links);
    let mut ports: Vec<_> = links
        .map(|link| (&topology.nodes[link.peer], link.peer_guid))
        .filter(|(node, guid)| node.kind == Kind::Adapter && *guid != manager)
        .collect();
    ports.sort_by(|left, right| natural(&left.0.name, &right.0.name));
    let host_of = |node: &Node| {
        let named = re!(r"^([A-Za-z][\w.-]*)(?: \S+)?$")
            .captures(&node.name)
            .map(|words| words[1].to_owned());
        named.filter(|name| name != MANAGER)
    };
    let mut hosts = group_by(ports.iter().filter_map(|(node, guid)| Some((host_of(node)?, *guid))));
    if hosts.is_empty() {
        hosts = (1..)
            .zip(&ports)
            .map(|(number, (_, guid))| (format!("node{number:04}"), vec![*guid]))
            .collect();
    }
    // The GPU hosts are those with the count of rails that most ports share; the rest serve them.
    let usual =
        majority(hosts.iter().flat_map(|(_, rails)| std::iter::repeat_n(rails.len(), rails.len())));
    hosts
        .into_iter()
        .filter(|(_, rails)| Some(rails.len()) == usual)
        .map(|(name, rails)| Cabled { name, rails })
        .collect()
}

impl Wiring {
    pub fn of_size(size: usize) -> Self {
        let units = size.div_ceil(UNIT);
        let switches = |base, word: &str, count| -> Vec<_> {
            (0..count)
                .map(|index| Drawn::new(base, index, format!("{word}{:02}", index + 1)))
                .collect()
        };
        let mut leaves = switches(LEAVES, "leaf", units * RAILS);
        let mut spines = switches(SPINES, "spine", (units * 4).min(16));
        let mut manager = Drawn::new(ADAPTERS, 0, format!("{MANAGER} mlx5_0"));
        let mut text = String::new();
        let width = size.to_string().len().max(3);
        for (host, rail) in (0..size).flat_map(|host| (0..RAILS).map(move |rail| (host, rail))) {
            let name = format!("gpu{:0width$} mlx5_{rail}", host + 1);
            let mut adapter = Drawn::new(ADAPTERS, (host + 1) * RAILS + rail, name);
            adapter.join(1, &mut leaves[host / UNIT * RAILS + rail], host % UNIT + 1);
            text += &adapter.text("Ca", 0x1021);
        }
        manager.join(1, &mut leaves[0], 64);
        text += &manager.text("Ca", 0x1021);
        for (down, leaf) in (1..).zip(&mut leaves) {
            for (up, spine) in (UNIT + 1..).zip(&mut spines) {
                leaf.join(up, spine, down);
            }
        }
        text.extend(leaves.iter().chain(&spines).map(|switch| switch.text("Switch", 0xd2f2)));
        let topology = discovery::read(&text).expect("the drawn fabric is whole");
        Self::like(topology, ADAPTERS).expect("the drawn fabric has hosts")
    }

    /// The management host takes the port that the dump was made from. None if no other adapter is
    /// on a switch.
    pub fn like(mut topology: Topology, manager: u64) -> Option<Self> {
        let hosts = Some(hosts_in(&topology, manager)).filter(|hosts| !hosts.is_empty())?;
        let switches =
            topology.nodes.iter().enumerate().filter(|(_, node)| node.kind == Kind::Switch);
        let (top, _) = switches.min_by_key(|(_, switch)| std::cmp::Reverse(switch.level))?;
        // One scenario logs in to this switch, so its name must do as a host's.
        let name = &mut topology.nodes[top].name;
        *name = re!(r"[^\w.-]").replace_all(name, "-").into_owned();
        Some(Self { topology, hosts, manager, top })
    }

    pub fn top_switch(&self) -> &Node {
        &self.topology.nodes[self.top]
    }

    pub fn leaf(&self, host: usize, rail: usize) -> &Node {
        let rails = &self.hosts[host % self.hosts.len()].rails;
        self.topology
            .switch_of(rails[rail % rails.len()])
            .expect("hosts were found from their switches")
    }

    /// The switches of a job's tree with their depths: its hosts' leaves on one rail, under a root
    /// if there are several.
    pub fn tree_over(&self, hosts: &[usize], job: usize) -> Vec<(u32, &Node)> {
        let mut leaves: Vec<_> = hosts.iter().map(|&host| self.leaf(host, job)).collect();
        leaves.dedup_by_key(|leaf| leaf.guid);
        if let [only] = leaves[..] {
            return vec![(0, only)];
        }
        let roots = self.topology.roots();
        let root = roots.get(job % roots.len().max(1)).copied().unwrap_or(self.top_switch());
        let below = leaves.into_iter().filter(|leaf| leaf.guid != root.guid);
        [(0, root)].into_iter().chain(below.map(|leaf| (1, leaf))).collect()
    }
}
