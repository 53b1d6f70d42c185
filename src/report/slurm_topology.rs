//! Slurm's tree and blocks, from the compute rails alone: a storage leaf would join hosts that are
//! far apart.

use std::collections::BTreeSet;

use crate::base::{group_by, re};
use crate::checks::{Duty, Survey, described_hosts};
use crate::facts::gpu::Domain;
use crate::facts::value;
use crate::inventory::{NodeSet, Role, natural};

struct Placed<'a> {
    host: &'a str,
    /// The GUIDs of its rails' leaves.
    leaves: BTreeSet<u64>,
    subnets: BTreeSet<usize>,
    domain: Option<&'a Domain>,
}

/// Hosts that share their leaves.
struct Unit {
    hosts: Vec<String>,
    subnets: BTreeSet<usize>,
}

pub struct Layout {
    units: Vec<Unit>,
    /// NVLink domains, or where there are none, the units.
    blocks: Vec<Vec<String>>,
    /// The compute targets with no rail in any sweep.
    pub unplaced: NodeSet,
}

fn placed_hosts(survey: &Survey) -> Vec<Placed<'_>> {
    let subnets = survey
        .subnets()
        .iter()
        .enumerate()
        .filter(|(at, _)| survey.duties.of_subnet(*at) != Duty::Other);
    let topologies: Vec<_> =
        subnets.filter_map(|(at, subnet)| Some((at, subnet.whole()?))).collect();
    let mut rails = Vec::new();
    for host in survey.of_role(Role::Compute) {
        for port in survey.rails(host) {
            let leaves = topologies
                .iter()
                .filter_map(|(at, topology)| Some((*at, topology.switch_of(port.guid)?.guid)));
            rails.extend(leaves.map(|leaf| (&*host.name, leaf)));
        }
    }
    if survey.of_role(Role::Compute).next().is_none() {
        for (at, topology) in &topologies {
            for (host, own) in described_hosts::gpu_hosts(topology) {
                rails.extend(own.iter().map(|rail| (host, (*at, rail.leaf.guid))));
            }
        }
    }
    let placed = group_by(rails).into_iter().map(|(host, leaves)| Placed {
        host,
        subnets: leaves.iter().map(|(subnet, _)| *subnet).collect(),
        leaves: leaves.iter().map(|(_, leaf)| *leaf).collect(),
        domain: survey
            .host(host)
            .and_then(|host| value(&host.facts.gpus)?.gpus.first()?.domain.as_ref()),
    });
    placed.collect()
}

/// A host with a dead or a stray rail joins the unit that has most of its leaves.
fn units(hosts: &[Placed]) -> Vec<Unit> {
    let mut alike = group_by(hosts.iter().map(|host| (&host.leaves, host)));
    alike.sort_by_key(|(leaves, hosts)| std::cmp::Reverse((hosts.len(), leaves.len())));
    let mut units = Vec::<(&BTreeSet<u64>, Unit)>::new();
    for (leaves, hosts) in alike {
        let names = hosts.iter().map(|host| host.host.to_owned());
        match units.iter_mut().find(|(own, _)| own.intersection(leaves).count() * 2 > leaves.len())
        {
            Some((_, unit)) => unit.hosts.extend(names),
            None => units
                .push((leaves, Unit { hosts: names.collect(), subnets: hosts[0].subnets.clone() })),
        }
    }
    let mut units: Vec<_> = units.into_iter().map(|(_, unit)| unit).collect();
    units.iter_mut().for_each(|unit| unit.hosts.sort_by(|left, right| natural(left, right)));
    units.sort_by(|left, right| natural(&left.hosts[0], &right.hosts[0]));
    units
}

/// Every release of Slurm takes a range at the end of a name, if its numbers are of one width.
fn hostlist(names: &[String]) -> String {
    let by_stem =
        names.iter().map(|name| ((re!(r"\d+$").replace(name, ""), name.len()), name.as_str()));
    let terms =
        group_by(by_stem).into_iter().map(|(_, names)| NodeSet::from_iter(names).to_string());
    Vec::from_iter(terms).join(",")
}

fn unit_name(index: usize) -> String {
    format!("su{}", index + 1)
}

impl Layout {
    pub fn of(survey: &Survey) -> Self {
        let hosts = placed_hosts(survey);
        let units = units(&hosts);
        let domains =
            group_by(hosts.iter().filter_map(|host| Some((host.domain?, host.host.to_owned()))));
        let in_domain: NodeSet =
            domains.iter().flat_map(|(_, hosts)| hosts).map(String::as_str).collect();
        let rest = units.iter().map(|unit| {
            unit.hosts.iter().filter(|host| !in_domain.contains(host)).cloned().collect()
        });
        let mut blocks: Vec<Vec<_>> =
            domains.iter().map(|(_, hosts)| hosts.clone()).chain(rest).collect();
        blocks.retain(|block| !block.is_empty());
        let targets: NodeSet =
            survey.of_role(Role::Compute).map(|host| host.name.clone()).collect();
        Self {
            units,
            blocks,
            unplaced: targets.minus(&hosts.iter().map(|host| host.host).collect()),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.units.is_empty()
    }

    /// Each switch's name, whether it has nodes or switches, and those. No job may span fabrics that
    /// are not joined, so each has a top of its own.
    fn switches(&self) -> Vec<(String, bool, String)> {
        let units = self.units.iter().enumerate();
        let leaves =
            units.clone().map(|(index, unit)| (unit_name(index), true, hostlist(&unit.hosts)));
        let fabrics = group_by(units.map(|(index, unit)| (unit.subnets.first(), unit_name(index))));
        let tops = (1..).zip(&fabrics).map(|(number, (_, below))| {
            let name = if fabrics.len() == 1 { "top".into() } else { format!("top{number}") };
            (name, false, hostlist(below))
        });
        leaves.chain(tops).collect()
    }

    /// The smallest block, doubled for as long as the blocks suffice.
    fn block_sizes(&self) -> String {
        let smallest = self.blocks.iter().map(Vec::len).min().unwrap_or(1);
        let sizes =
            (0..=self.blocks.len().max(1).ilog2()).map(|power| (smallest << power).to_string());
        Vec::from_iter(sizes).join(",")
    }

    pub fn tree(&self) -> String {
        let line = |(name, has_nodes, below)| {
            format!("SwitchName={name} {}={below}\n", if has_nodes { "Nodes" } else { "Switches" })
        };
        self.switches().into_iter().map(line).collect()
    }

    pub fn blocks(&self) -> String {
        let lines = (1..)
            .zip(&self.blocks)
            .map(|(number, hosts)| format!("BlockName=block{number} Nodes={}\n", hostlist(hosts)));
        format!("{}BlockSizes={}\n", String::from_iter(lines), self.block_sizes())
    }

    /// For Slurm 25.05 and later, which wants `topology` as each entry's first key.
    pub fn yaml(&self) -> String {
        let mut text = String::from(
            "---\n- topology: fabric\n  cluster_default: true\n  tree:\n    switches:\n",
        );
        for (name, has_nodes, below) in self.switches() {
            let key = if has_nodes { "nodes" } else { "children" };
            text += &format!("      - switch: {name}\n        {key}: \"{below}\"\n");
        }
        text += &format!(
            "- topology: blocks\n  cluster_default: false\n  block:\n    block_sizes: [{}]\n    blocks:\n",
            self.block_sizes()
        );
        for (number, hosts) in (1..).zip(&self.blocks) {
            text +=
                &format!("      - block: block{number}\n        nodes: \"{}\"\n", hostlist(hosts));
        }
        text
    }
}
