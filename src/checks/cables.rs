//! The cables: those that are down, slow or counting errors, those that a leaf lacks, and those that do not belong.

use std::collections::{BTreeSet, HashMap};

use serde::{Deserialize, Serialize};

use super::finding::*;
use super::{Check, Judge, PRACTICE, Site, View};
use crate::base::{group_by, majority, text, worded};
use crate::facts::fabric::Subnet;
use crate::facts::fabric::history::{Cable, History, Likeness};
use crate::facts::fabric::topology::{Kind, Node, Topology};

/// A family of hosts with fewer cables than this has no speed of its own, and is compared by device alone.
const SMALLEST_FAMILY: usize = 3;
/// Gb/s of one lane.
const LANES: [(&str, u32); 9] = [
    ("SDR", 2),
    ("DDR", 4),
    ("QDR", 8),
    ("FDR10", 10),
    ("FDR", 14),
    ("EDR", 25),
    ("HDR", 50),
    ("NDR", 100),
    ("XDR", 200),
];
const FOR_THE_CREW: &str =
    "`sharpdeck fabric --csv`, or `e` in the Fabric pane, lists the cables for the crew.";

const fn cables(id: &'static str, judge: fn(&View, &Site) -> Judged, rule: &'static str) -> Check {
    Check::new(id, &["ibnetdiscover"], Judge::Subnet(judge), PRACTICE, rule)
        .infiniband()
        .on_every_subnet()
}

pub const CHECKS: &[Check] = &[
    cables(
        "fabric.links",
        links,
        "Every cable that an earlier sweep of this session saw is still up.",
    ),
    cables(
        "fabric.link_quality",
        link_quality,
        "No cable is slower than those between like devices, has flapped, or has error counters that rise between sweeps.",
    ),
    cables(
        "fabric.uplinks",
        uplinks,
        "A leaf has as many uplinks as most of the leaves that share its spines.",
    ),
    cables(
        "fabric.strays",
        strays,
        "In a tree, every cable between switches joins two adjacent tiers.",
    ),
];

worded! {
    pub enum Fault { Down = "down", Flapping = "flapping", Errors = "errors", Slow = "slow" }
}

/// A cable to send someone to.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BadLink {
    pub from: String,
    pub to: String,
    pub fault: Fault,
    pub detail: String,
}

impl std::fmt::Display for BadLink {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} ↔ {} {}", self.from, self.to, self.detail)
    }
}

fn gigabits(speed: &str) -> Option<u32> {
    let (lanes, name) = speed.split_once('x')?;
    Some(lanes.parse::<u32>().ok()? * LANES.iter().find(|(each, _)| *each == name)?.1)
}

/// The commonest speed among each cable's likes.
fn usual_speeds(history: &History) -> HashMap<&Likeness, &str> {
    let commonest = |cables: &[&'_ Cable]| {
        majority(cables.iter().map(|cable| gigabits(&cable.speed))).flatten()
    };
    let mut usual = HashMap::new();
    for (_, same_devices) in group_by(history.cables().map(|cable| (cable.likeness.models, cable)))
    {
        for (likeness, family) in
            group_by(same_devices.iter().map(|cable| (&cable.likeness, *cable)))
        {
            let likes = if family.len() < SMALLEST_FAMILY { &same_devices } else { &family };
            let rate = commonest(likes);
            let example = likes.iter().find(|cable| gigabits(&cable.speed) == rate);
            usual.extend(example.map(|cable| (likeness, &*cable.speed)));
        }
    }
    usual
}

pub fn bad_links(subnet: &Subnet) -> Vec<BadLink> {
    let history = &subnet.history;
    let usual = usual_speeds(history);
    let mut bad = Vec::new();
    for cable in history.cables() {
        let mut add = |fault, detail| {
            bad.push(BadLink {
                from: cable.ends[0].clone(),
                to: cable.ends[1].clone(),
                fault,
                detail,
            })
        };
        if cable.is_down {
            add(Fault::Down, "is down".into());
            continue;
        }
        if cable.drops > 0 {
            add(
                Fault::Flapping,
                format!("went down {} and came back", text::count(cable.drops as usize, "time")),
            );
        }
        if let Some(counter) = history.rising(cable) {
            add(Fault::Errors, format!("has a rising {counter}"));
        }
        let usual = usual[&cable.likeness];
        if gigabits(&cable.speed).is_some_and(|own| Some(own) < gigabits(usual)) {
            add(Fault::Slow, format!("runs at {}, not {usual}", cable.speed));
        }
    }
    bad
}

/// The first of some faults as the summary, and all of them as details if there are more.
fn listing(status: Status, faults: Vec<String>) -> Option<Verdict> {
    let verdict = Verdict::new(status, text::some_of(&faults, 1));
    match faults.len() {
        0 => None,
        1 => Some(verdict),
        _ => Some(verdict.details(faults)),
    }
}

fn faulty(site: &Site, is_wanted: fn(Fault) -> bool) -> Judged<Vec<String>> {
    site.topology()?;
    Ok(bad_links(site.subnet()?)
        .iter()
        .filter(|link| is_wanted(link.fault))
        .map(BadLink::to_string)
        .collect())
}

fn links(view: &View, site: &Site) -> Judged {
    only_if(!view.survey.fleet.is_saved, "one dump cannot show a cable going down")?;
    Ok(match listing(Status::Fail, faulty(site, |fault| fault == Fault::Down)?) {
        Some(verdict) => verdict.advise(FOR_THE_CREW),
        None => pass("no cable has gone down since this session's first sweep"),
    })
}

fn link_quality(view: &View, site: &Site) -> Judged {
    Ok(
        match (
            listing(Status::Warn, faulty(site, |fault| fault != Fault::Down)?),
            &site.subnet()?.counters,
        ) {
            (Some(verdict), _) => verdict.advise(FOR_THE_CREW),
            (None, _) if view.survey.fleet.is_saved => pass("no cable is slower than its likes"),
            (None, Err(reason)) => unknown(reason),
            (None, Ok(_)) => pass("no cable is slow, flapping or counting errors"),
        },
    )
}

/// Each leaf with fewer uplinks than most of those under the same spines: its count, and theirs.
pub fn short_leaves(topology: &Topology) -> Vec<(&Node, usize, usize)> {
    let leaves = topology.of_kind(Kind::Switch).filter(|switch| switch.level == 0);
    let counts: HashMap<_, _> =
        leaves.clone().map(|leaf| (leaf.guid, topology.uplinks(leaf).count())).collect();
    let spines_of = |leaf| topology.uplinks(leaf).map(|link| link.peer).collect::<BTreeSet<_>>();
    let mut short = Vec::new();
    for (spines, members) in group_by(leaves.map(|leaf| (spines_of(leaf), leaf))) {
        let beside =
            spines.iter().flat_map(|&spine| topology.peers(&topology.nodes[spine], Kind::Switch));
        let peers: BTreeSet<_> = beside.map(|peer| peer.guid).collect();
        let theirs: Vec<_> = peers.iter().filter_map(|guid| counts.get(guid).copied()).collect();
        let usual = majority(theirs.iter().copied()).unwrap_or(0);
        for leaf in members.into_iter().filter(|leaf| counts[&leaf.guid] < usual) {
            let own = counts[&leaf.guid];
            let has_twin = theirs.iter().filter(|count| **count == own).count() > 1;
            // Such as the pair that carries the management hosts.
            let is_another_kind = has_twin && own * 4 <= usual;
            if !is_another_kind {
                short.push((leaf, own, usual));
            }
        }
    }
    short
}

fn uplinks(_: &View, site: &Site) -> Judged {
    let topology = site.topology()?;
    only_if(topology.nodes.iter().any(|node| node.level > 0), "the switches are all in one tier")?;
    let mut short = short_leaves(topology);
    short.sort_by_key(|&(leaf, own, usual)| (own * 1000 / usual, &leaf.name));
    let faults = short
        .iter()
        .map(|(leaf, own, usual)| format!("{} has {own} of {usual} uplinks", leaf.name));
    Ok(match listing(Status::Warn, faults.collect()) {
        Some(verdict) => verdict.advise(
            "Hosts under such a leaf share less bandwidth. Check its cables against the plan.",
        ),
        None => pass("every leaf has its peers' uplinks"),
    })
}

fn strays(_: &View, site: &Site) -> Judged {
    let topology = site.topology()?;
    let faults = topology.strays().map(|(node, link)| {
        format!(
            "{} ↔ {} does not join two adjacent tiers",
            node.end(link.port),
            topology.nodes[link.peer].end(link.peer_port)
        )
    });
    Ok(match listing(Status::Warn, faults.collect()) {
        Some(verdict) => verdict.advise("Pull it, or move it to the port that the plan gives."),
        None => pass("no stray cable joins two switches"),
    })
}
