//! Finding the port that a plan means.

use std::collections::{HashMap, HashSet};

use super::{PlannedEnd, described, labels};
use crate::base::re;
use crate::facts::fabric::topology::{Kind, Node, Topology};
use crate::facts::number;
use crate::inventory::short_name;
use crate::model::{End, Guid};

/// An adapter's port as its own host knows it. That counts before what the adapter says of itself.
pub struct Reported<'a> {
    pub host: &'a str,
    /// Its device's or its interface's.
    pub name: &'a str,
    pub guid: u64,
    pub port: u16,
}

pub enum Found {
    At(End),
    /// The right host's adapter, which the plan and the fabric name in different ways.
    ByHost(End),
    /// It is not on the fabric, and has no GUID.
    Absent(End),
    /// Why it cannot be told.
    Unchecked(&'static str),
}

/// `mlx`, `ibp` or `hca`.
fn scheme(device: &str) -> &str {
    device.split(|c: char| !c.is_alphabetic()).next().unwrap_or_default()
}

/// A switch's name without its domain. A director's chip keeps its slot.
fn switch_key(name: &str) -> String {
    let (chassis, chip) = name.split_at(name.find('/').unwrap_or(name.len()));
    format!("{}{chip}", chassis.split('.').next().unwrap_or(chassis)).to_lowercase()
}

#[derive(Default)]
pub struct Names<'a> {
    topologies: &'a [&'a Topology],
    switches: HashMap<String, &'a Node>,
    /// By host and device; with its port, where a host has said.
    adapters: HashMap<(String, String), (&'a Node, Option<u16>)>,
    /// Each adapter's host and devices, by its GUID.
    known_as: HashMap<u64, Vec<(String, String)>>,
    hosts: HashSet<String>,
    asked: HashSet<String>,
    numbered: HashMap<u16, String>,
}

impl<'a> Names<'a> {
    pub fn new(
        topologies: &'a [&'a Topology],
        reported: &[Reported],
        numbered: &HashMap<u16, String>,
    ) -> Self {
        let mut names = Self { topologies, numbered: numbered.clone(), ..Self::default() };
        for each in reported {
            names.asked.insert(short_name(each.host));
            if let Some((_, node)) = names.node(each.guid) {
                names.add_adapter(each.host, each.name, node, Some(each.port));
            }
        }
        let spoken_for: HashSet<_> =
            names.known_as.iter().map(|(guid, names)| (*guid, names[0].0.clone())).collect();
        for node in topologies.iter().flat_map(|topology| &topology.nodes) {
            match (node.kind, described(&node.name)) {
                (Kind::Switch, _) => _ = names.switches.insert(switch_key(&node.name), node),
                (Kind::Adapter | Kind::Router, Some((host, device))) => {
                    let is_another_hosts = names.known_as.contains_key(&node.guid)
                        && !spoken_for.contains(&(node.guid, short_name(host)));
                    if !is_another_hosts {
                        names.add_adapter(host, device, node, None);
                    }
                }
                _ => {}
            }
        }
        names
    }

    fn add_adapter(&mut self, host: &str, device: &str, node: &'a Node, port: Option<u16>) {
        let name = (short_name(host), device.to_lowercase());
        self.hosts.insert(name.0.clone());
        self.adapters.entry(name.clone()).or_insert((node, port));
        self.known_as.entry(node.guid).or_default().push(name);
    }

    /// With the position of its topology.
    pub fn node(&self, guid: u64) -> Option<(usize, &'a Node)> {
        self.topologies
            .iter()
            .enumerate()
            .find_map(|(at, topology)| Some((at, topology.by_port(guid)?)))
    }

    fn across_from(&self, end: &End) -> Option<(&'a Node, u16)> {
        let (at, node) = self.node(end.guid.0)?;
        let link = node.links.iter().find(|link| link.port == end.port)?;
        Some((&self.topologies[at].nodes[link.peer], link.peer_port))
    }

    fn by_guid(&self, planned: &PlannedEnd) -> Option<&'a Node> {
        let named = || number(&planned.node.to_lowercase()).filter(|_| planned.node.len() > 15);
        Some(self.node(planned.guid.or_else(named)?)?.1)
    }

    /// None unless it is a switch that is there.
    pub fn switch(&self, planned: &PlannedEnd) -> Option<Found> {
        let name = switch_key(&planned.node);
        if let Some((chip, port)) = labels::chip_and_port(&planned.port) {
            return Some(Found::At(self.switches.get(&format!("{name}/{chip}"))?.end(port)));
        }
        let node = self.by_guid(planned).or(self.switches.get(&name).copied())?;
        (node.kind == Kind::Switch).then(|| match labels::port_of(&planned.port, node.model) {
            Some(port) => Found::At(node.end(port)),
            None => Found::Unchecked("no rule gives the number of a port with such a label"),
        })
    }

    /// The names that the plan's adapter may have, the likeliest first, and its port if it is given.
    fn devices(&self, planned: &PlannedEnd) -> (Vec<String>, Option<u16>) {
        let label = planned.port.to_lowercase();
        if let Some(parts) = re!(r"^(?:.*port ?|p)?(\d+)$").captures(&label) {
            let number: u16 = parts[1].parse().unwrap_or(1);
            let usual = vec![format!("mlx5_{}", number.saturating_sub(1)), format!("hca-{number}")];
            return (self.numbered.get(&number).map_or(usual, |name| vec![name.clone()]), None);
        }
        let word = label.rsplit(' ').next().unwrap_or_default();
        match re!(r"^(.+)(?:/p?|:)(\d+)$").captures(word) {
            Some(parts) => (vec![parts[1].into()], parts[2].parse().ok()),
            None => (vec![word.into()], None),
        }
    }

    /// What stands where the plan's adapter should, if names cannot say whether it is that one.
    fn stand_in(&self, host: &str, devices: &[String], far: &End) -> Option<Found> {
        let (node, port) = self.across_from(far).filter(|(node, _)| node.kind == Kind::Adapter)?;
        let Some(names) = self.known_as.get(&node.guid) else {
            let why = "the adapter there has no host's name, and the planned host was not read";
            return (!self.asked.contains(host)).then_some(Found::Unchecked(why));
        };
        let is_named_alike = |(_, own): &(String, String)| {
            devices.iter().any(|device| scheme(device) == scheme(own))
        };
        (names[0].0 == host && !names.iter().any(is_named_alike))
            .then(|| Found::ByHost(node.end(port)))
    }

    /// Anything but a switch that is there. `far` is the cable's other end, if that is one.
    pub fn other(&self, planned: &PlannedEnd, far: Option<&End>) -> Found {
        let host = short_name(&planned.node);
        let (devices, port) = self.devices(planned);
        let port = port.or_else(|| planned.guid.and(labels::port_of(&planned.port, 0)));
        let named = || {
            devices
                .iter()
                .find_map(|device| self.adapters.get(&(host.clone(), device.clone())).copied())
        };
        if let Some((node, reported)) =
            self.by_guid(planned).map(|node| (node, None)).or_else(named)
        {
            let only = node.links.first().filter(|_| node.links.len() == 1).map(|link| link.port);
            return Found::At(node.end(port.or(reported).or(only).unwrap_or(1)));
        }
        let chip = labels::chip_and_port(&planned.port);
        let number = chip.as_ref().map(|(_, port)| *port).or(labels::port_of(&planned.port, 0));
        let is_switch =
            planned.is_switch.unwrap_or(number.is_some() && !self.hosts.contains(&host));
        // A plan that gave a GUID knew which adapter it meant.
        let may_stand_in =
            planned.is_switch != Some(true) && planned.guid.is_none() && chip.is_none();
        if let Some(found) =
            far.filter(|_| may_stand_in).and_then(|far| self.stand_in(&host, &devices, far))
        {
            return found;
        }
        let (node, port) = match (chip, is_switch) {
            (Some((chip, port)), _) => (format!("{}/{}", planned.node, chip.to_uppercase()), port),
            (None, true) => (planned.node.to_string(), number.unwrap_or(0)),
            (None, false) if described(&planned.node).is_none() => {
                (planned.node.to_string(), port.unwrap_or(1))
            }
            (None, false) => (format!("{} {}", planned.node, devices[0]), port.unwrap_or(1)),
        };
        Found::Absent(End {
            node: node.into(),
            guid: Guid(planned.guid.unwrap_or(0)),
            port,
            is_switch,
        })
    }
}
