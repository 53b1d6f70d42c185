//! The aggregation trees in use, and the switches' limits.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};

use super::{Host, Site};
use crate::assets::TreeLimit;
use crate::facts::fabric::topology::Topology;
use crate::facts::hello::TreeType;
use crate::facts::logs::sharp_am::Job;
use crate::facts::{keyfile, value};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tree {
    pub id: u64,
    /// As printed, or else derived from the id: streaming ids follow the low-latency ones.
    #[serde(rename = "type")]
    pub kind: Option<TreeType>,
    pub root: String,
    pub jobs: Vec<u64>,
    /// Depth and switch, in pre-order.
    pub nodes: Vec<(u32, String)>,
}

/// One subnet's trees.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Allocation {
    /// Why the trees are not known, if they are not.
    pub gap: Option<String>,
    pub generation: Option<String>,
    pub limit: Option<TreeLimit>,
    pub streaming: Option<String>,
    pub is_dynamic: Option<bool>,
    pub trees: Vec<Tree>,
    /// The jobs on those trees.
    pub jobs: Vec<Job>,
}

pub fn is_dynamic(manager: &Host) -> Option<bool> {
    Some(
        keyfile::flag(&value(&manager.facts.configs)?.am.text, None, "dynamic_tree_allocation")
            .unwrap_or(true),
    )
}

fn why_unlisted(site: &Site) -> String {
    match site.subnet.map(|subnet| &subnet.diagnosis) {
        Some(Ok(None)) => "Trees are read with NVIDIA's ibdiagnet (the ibutils2 recipe).".into(),
        Some(Ok(Some(_))) => "ibdiagnet wrote no tree file.".into(),
        Some(Err(reason)) => reason.clone(),
        None => "There has been no sweep.".into(),
    }
}

/// The lower half of a switch's table is for low latency.
fn type_by_id(id: u64, limit: TreeLimit) -> TreeType {
    if id < u64::from(limit.total.div_ceil(2)) { TreeType::Llt } else { TreeType::Sat }
}

impl Allocation {
    pub fn of(site: &Site) -> Self {
        let topology = site.topology().ok();
        let report = site.subnet.and_then(|subnet| subnet.report());
        let oldest = topology.and_then(Topology::oldest_switch);
        let reported =
            || report?.tree_table.map(|total| TreeLimit { total, llt: total / 2, sat: total / 2 });
        let limit = oldest.and_then(|device| device.trees).or_else(reported);
        let is_dynamic = site.manager.and_then(is_dynamic);
        let logged = site
            .manager
            .and_then(|host| value(&host.facts.am_log))
            .map_or(&[][..], |log| &log.jobs);
        let name = |guid: u64| {
            topology
                .and_then(|topology| topology.switch_of(guid))
                .map_or(format!("{guid:#018x}"), |switch| switch.name.clone())
        };
        let listed = report.and_then(|report| report.trees.as_deref());
        let trees: Vec<_> = listed
            .unwrap_or_default()
            .iter()
            .map(|tree| {
                // The log never says that a job ended, so a dynamic tree is given to the latest
                // jobs that named its id.
                let sharing =
                    listed.unwrap_or_default().iter().filter(|other| other.id == tree.id).count();
                let named = logged
                    .iter()
                    .rev()
                    .filter(|job| job.trees.contains(&tree.id))
                    .map(|job| job.id);
                let jobs = named
                    .take(if is_dynamic == Some(false) { usize::MAX } else { sharing })
                    .collect();
                let derived = limit.map(|limit| type_by_id(tree.id, limit));
                let nodes: Vec<_> =
                    tree.nodes.iter().map(|&(depth, guid)| (depth, name(guid))).collect();
                Tree {
                    id: tree.id,
                    kind: tree.printed_type.or(derived),
                    root: nodes.first().map(|(_, name)| name.clone()).unwrap_or_default(),
                    jobs,
                    nodes,
                }
            })
            .collect();
        let gap = listed.is_none().then(|| why_unlisted(site));
        let jobs = logged
            .iter()
            .filter(|job| trees.iter().any(|tree| tree.jobs.contains(&job.id)))
            .cloned()
            .collect();
        Self {
            gap,
            generation: oldest.map(|device| device.name.clone()),
            limit,
            streaming: oldest.and_then(|device| device.streaming.clone()),
            is_dynamic,
            trees,
            jobs,
        }
    }

    /// How many ids of one type are in use. Trees in different parts of a fabric share ids.
    pub fn count(&self, kind: TreeType) -> usize {
        self.trees
            .iter()
            .filter(|tree| tree.kind == Some(kind))
            .map(|tree| tree.id)
            .collect::<HashSet<_>>()
            .len()
    }

    /// How many of them the busiest switch holds, which is what the limit is for.
    pub fn most_on_a_switch(&self, kind: TreeType) -> usize {
        let mut ids = HashMap::<&str, HashSet<u64>>::new();
        for tree in self.trees.iter().filter(|tree| tree.kind == Some(kind)) {
            for (_, switch) in &tree.nodes {
                ids.entry(switch).or_default().insert(tree.id);
            }
        }
        ids.values().map(HashSet::len).max().unwrap_or(0)
    }

    /// How many SHARP jobs are running, if that can be told. Static trees exist without one.
    pub fn running(&self) -> Option<usize> {
        match (&self.gap, self.is_dynamic) {
            (None, Some(true) | None) => {
                Some(self.jobs.len().max(usize::from(!self.trees.is_empty())))
            }
            _ => None,
        }
    }
}
