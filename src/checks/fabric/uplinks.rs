//! `fabric.uplinks`

use std::collections::{BTreeSet, HashMap};

use crate::base::{group_by, majority};
use crate::checks::check::{Check, Judge, Observations, PRACTICE, faults_or};
use crate::checks::gap::{Judged, only_if};
use crate::checks::site::Site;
use crate::checks::view::View;
use crate::facts::fabric::topology::{Kind, Node, Topology};
use crate::model::verdict::{pass, warn};
use crate::model::{Basis, Metric, Suspect};

pub const CHECK: Check = Check::new(
    "fabric.uplinks",
    &["ibnetdiscover"],
    Judge::Wiring(judge),
    PRACTICE,
    "A leaf has as many uplinks as most of the leaves that share its spines.",
)
.infiniband()
.on_every_subnet();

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

fn judge(_: &View, site: &Site) -> Judged<Observations> {
    let topology = site.topology()?;
    only_if(topology.nodes.iter().any(|node| node.level > 0), "the switches are all in one tier")?;
    let mut short = short_leaves(topology);
    short.sort_by_key(|&(leaf, own, usual)| (own * 1000 / usual, &leaf.name));
    let faults = short.into_iter().map(|(leaf, own, usual)| {
        let verdict = warn("short", format!("{} has {own} of {usual} uplinks", leaf.name))
            .suspecting(Suspect::Uplink)
            .measured(Metric::Uplinks, own as f64, Basis::Limit { value: usual as f64 })
            .advise(
                "Hosts under such a leaf share less bandwidth. Check its cables against the plan.",
            );
        (leaf.as_switch(), Ok(verdict))
    });
    faults_or(faults.collect(), site.subject(), pass("every leaf has its peers' uplinks"))
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;

    &[(Warn, |s| {
        rewire(s, |node| node.links.retain(|link| (link.port, link.peer_port) != (34, 1)))
    })]
};
