//! The aggregation trees in use, against the switches' limits and `sharp_am`'s settings.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};

use super::finding::*;
use super::{Check, Host, Judge, SHARP_MANUAL, SHARP_SETUP, Site, View};
use crate::assets::TreeLimit;
use crate::base::re;
use crate::facts::fabric::topology::{Shape, Topology};
use crate::facts::hello::TreeType;
use crate::facts::logs::sharp_am::Job;
use crate::facts::{keyfile, value};

/// `sharp_am`'s default for `max_trees_to_build`.
const DEFAULT_TREES: usize = 126;

pub const CHECKS: &[Check] = &[
    Check::new(
        "sharp.trees",
        &["ibdiagnet"],
        Judge::Subnet(exhaustion),
        SHARP_SETUP,
        "On each switch, the ids of dynamic trees in use stay under nine tenths of the oldest switch's limit. None on an idle fabric is healthy.",
    )
    .infiniband(),
    Check::new(
        "sharp.tree_roots",
        &["configs", "ibnetdiscover"],
        Judge::Subnet(roots),
        SHARP_MANUAL,
        "With more than 126 root switches, `max_trees_to_build` is at least their number.",
    )
    .infiniband()
    .step(5)
    .remedy("sets it and restarts sharp_am"),
    Check::new(
        "sharp.tree_mode",
        &["configs", "ibnetdiscover"],
        Judge::Subnet(mode),
        SHARP_MANUAL,
        "Trees are dynamic, except on a hypercube. DragonFly+ has `dynamic_tree_algorithm 1`, which a tree may have too.",
    )
    .infiniband()
    .remedy("sets the key and restarts sharp_am"),
];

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
#[serde(default)]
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

fn is_dynamic(manager: &Host) -> Option<bool> {
    Some(
        keyfile::flag(&value(&manager.facts.configs)?.am.text, None, "dynamic_tree_allocation")
            .unwrap_or(true),
    )
}

impl Allocation {
    pub fn of(site: &Site) -> Self {
        let (topology, report) =
            (site.topology().ok(), site.subnet.and_then(|subnet| subnet.report()));
        let oldest = topology.and_then(Topology::oldest_switch);
        let reported =
            || report?.tree_table.map(|total| TreeLimit { total, llt: total / 2, sat: total / 2 });
        let (limit, is_dynamic) = (
            oldest.and_then(|device| device.trees).or_else(reported),
            site.manager.and_then(is_dynamic),
        );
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
                // The log never says that a job ended, so a dynamic tree is given to the latest jobs that named its id.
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
                let derived = limit.map(|limit| {
                    if tree.id < u64::from(limit.total.div_ceil(2)) {
                        TreeType::Llt
                    } else {
                        TreeType::Sat
                    }
                });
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
        let gap = match site.subnet.map(|subnet| &subnet.diagnosis) {
            _ if listed.is_some() => None,
            Some(Ok(None)) => {
                Some("Trees are read with NVIDIA's ibdiagnet (the ibutils2 recipe).".into())
            }
            Some(Ok(Some(_))) => Some("ibdiagnet wrote no tree file.".into()),
            Some(Err(reason)) => Some(reason.clone()),
            None => Some("There has been no sweep.".into()),
        };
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
    fn most_on_a_switch(&self, kind: TreeType) -> usize {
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

fn exhaustion(_: &View, site: &Site) -> Judged {
    only_if(
        !matches!(site.subnet()?.diagnosis, Ok(None)),
        "needs NVIDIA's ibdiagnet (the ibutils2 recipe)",
    )?;
    let allocation = Allocation::of(site);
    allocation.gap.clone().map_or(Ok(()), |gap| Err(Gap::Unknown(gap)))?;
    only_if(allocation.is_dynamic != Some(false), "static trees are all built in advance")?;
    let limit = allocation.limit.ok_or(Gap::Skip("these switches' limit is not published"))?;
    let tenths = [(TreeType::Llt, limit.llt), (TreeType::Sat, limit.sat)].map(|(kind, most)| {
        (allocation.most_on_a_switch(kind) * 10 / (most as usize).max(1), kind)
    });
    // A type that was only derived from a tree's id is a guess, and fails nothing.
    let mut listed =
        site.subnet()?.report().into_iter().flat_map(|report| report.trees.iter().flatten());
    let full =
        if listed.all(|tree| tree.printed_type.is_some()) { Status::Fail } else { Status::Warn };
    Ok(match tenths[0].max(tenths[1]) {
        (10.., kind) => Verdict::new(full, format!("every {kind} tree of a switch is taken"))
            .advise("New jobs there fall back until others end."),
        (9, kind) => warn(format!("{kind} trees are nearly used up")),
        _ => pass("trees are left for new jobs"),
    })
}

/// Offers to set a key, in the syntax that real files have. A file written with `=` is left to its author.
fn set(verdict: Verdict, host: &Host, key: &str, setting: impl ToString) -> Verdict {
    let setting = setting.to_string();
    if value(&host.facts.configs)
        .is_some_and(|configs| re!(r"(?m)^\s*\w+\s*=").is_match(&configs.am.text))
    {
        return verdict
            .advise(format!("Set {key} to {setting} in sharp_am.cfg, and restart sharp_am."));
    }
    verdict.fix(Fix::SetAmKey { key: key.into(), value: setting })
}

fn roots(_: &View, site: &Site) -> Judged {
    let roots = site.topology()?.roots().len();
    if roots <= DEFAULT_TREES {
        return Ok(pass("sharp_am can use every root switch"));
    }
    let host = site.manager()?;
    need(&host.facts.configs)?;
    only_if(
        host.am_setting("dynamic_tree_algorithm") != Some("1"),
        "only the fat-tree algorithm has this limit",
    )?;
    Ok(
        match host
            .am_setting("max_trees_to_build")
            .and_then(|most| most.parse().ok())
            .unwrap_or(DEFAULT_TREES)
        {
            most if most < roots => set(
                warn(format!("{roots} root switches, but sharp_am builds only {most} trees")),
                host,
                "max_trees_to_build",
                roots,
            ),
            _ => pass("sharp_am can use every root switch"),
        },
    )
}

/// The wiring only suggests a shape. The engine that routes it is the site's own word.
fn mode(_: &View, site: &Site) -> Judged {
    let host = site.manager()?;
    let shape = site.topology()?.shape;
    need(&host.facts.configs)?;
    let engine = value(&host.facts.sm_log).and_then(|log| log.engine.as_deref());
    let is_quasi = host.am_setting("dynamic_tree_algorithm") == Some("1");
    Ok(match (shape, is_dynamic(host) == Some(true)) {
        (Shape::Hypercube, true) if engine == Some("dor") => {
            set(fail("dynamic trees do not work on a hypercube"), host, "dynamic_tree_allocation", "FALSE")
        }
        (Shape::Hypercube, false) => pass("static trees, as a hypercube needs"),
        (_, false) => warn("trees are static; dynamic ones are recommended")
            .advise("If the site has no reason for that, set dynamic_tree_allocation TRUE and restart sharp_am."),
        (Shape::DragonflyPlus, _) if engine == Some("dfp") && !is_quasi => {
            set(warn("the fat-tree algorithm is set, on a DragonFly+"), host, "dynamic_tree_algorithm", 1)
        }
        _ if is_quasi => pass("trees are dynamic, by the quasi-fat-tree algorithm"),
        _ => pass("trees are dynamic"),
    })
}
