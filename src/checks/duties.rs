//! Which subnets carry collectives. Hosts often have a second fabric for storage, which must not be held to SHARP.

use std::collections::{BTreeSet, HashSet};

use super::finding::*;
use super::{Check, Host, Judge, PRACTICE, Site, Survey, View};
use crate::base::{group_by, text, worded};
use crate::facts::fabric::Subnet;
use crate::facts::fabric::topology::Kind;
use crate::facts::ports::Port;
use crate::facts::value;
use crate::inventory::Role;

pub const LIST_THE_RAILS: &str =
    "To decide it yourself, list the rails in the fleet file: [expect] rails.";

pub const CHECKS: &[Check] = &[Check::new(
    "fabric.collectives",
    &["ibnetdiscover", "ports", "cards"],
    Judge::Subnet(said),
    PRACTICE,
    "SHARP is judged and fixed only on the subnets that carry collectives: those of the listed rails, else those beside the GPUs, else those with most of a host's ports.",
)
.infiniband()
.on_every_subnet()];

worded! {
    #[derive(Default)]
    pub enum Duty {
        #[default] Collectives = "collectives",
        /// One of several equals, and without aggregation nodes. Nothing about SHARP fails or is fixed there.
        Doubtful = "doubtful",
        Other = "other",
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Duties {
    /// In the order of the survey's subnets.
    by_subnet: Vec<Duty>,
    /// The devices that are only ever seen on other fabrics, by which a port of theirs that is down is known.
    other_devices: BTreeSet<String>,
}

/// What one host's ports say about one subnet.
#[derive(Clone, Copy, PartialEq)]
enum Vote {
    Main,
    Equal,
    Side,
}

fn shows_sharp(subnet: &Subnet) -> bool {
    subnet
        .topology
        .as_ref()
        .is_ok_and(|topology| topology.of_kind(Kind::AggregationNode).next().is_some())
}

/// A leaf that lost its uplinks looks like a small subnet too, but has no subnet manager.
fn is_a_fabric_of_its_own(subnet: &Subnet) -> bool {
    subnet.topology.is_ok() && !subnet.sm.as_ref().is_ok_and(|sm| sm.master.is_none())
}

/// Whether a host's dead ports look more like its rails than its live ones do, which may then be for storage.
fn has_rails_down(survey: &Survey, host: &Host) -> bool {
    let (linked, down): (Vec<_>, Vec<_>) =
        survey.candidate_rails(host).partition(|port| port.has_link);
    let is_by_gpu =
        |port: &&Port| value(&host.facts.cards).is_some_and(|cards| cards.is_by_gpu(port));
    match (linked.iter().any(is_by_gpu), down.iter().any(is_by_gpu)) {
        (true, false) => false,
        (false, true) => true,
        _ => !down.is_empty() && down.len() >= linked.len() * 2,
    }
}

fn votes(survey: &Survey, host: &Host) -> Vec<(usize, Vote)> {
    let linked = survey.candidate_rails(host).filter(|port| port.has_link);
    let mut groups = group_by(linked.map(|port| (survey.subnet_holding(port), port)));
    let mut votes = Vec::new();
    let mut set_aside = |groups: &mut Vec<(Option<usize>, Vec<&Port>)>,
                         is_side: &dyn Fn(&[&Port]) -> bool| {
        groups.retain(|(subnet, ports)| {
            let side = subnet
                .filter(|&at| is_side(ports) && is_a_fabric_of_its_own(&survey.subnets()[at]));
            votes.extend(side.map(|at| (at, Vote::Side)));
            side.is_none()
        });
    };
    let is_listed = !survey.fleet.expected.rails.is_empty();
    if !is_listed {
        let is_by_gpu =
            |port: &&Port| value(&host.facts.cards).is_some_and(|cards| cards.is_by_gpu(port));
        if groups.iter().any(|(_, ports)| ports.iter().any(is_by_gpu)) {
            set_aside(&mut groups, &|ports| !ports.iter().any(is_by_gpu));
        }
        let sizes = || groups.iter().map(|(_, ports)| ports.len());
        let most = sizes().max().unwrap_or(0);
        if most * 2 > sizes().sum() {
            set_aside(&mut groups, &|ports| ports.len() * 2 <= most);
        }
    }
    let is_clear = groups.len() == 1 && !has_rails_down(survey, host);
    let rest = if is_listed || is_clear { Vote::Main } else { Vote::Equal };
    votes.extend(groups.iter().filter_map(|(subnet, _)| Some(((*subnet)?, rest))));
    votes
}

impl Duties {
    pub fn of(survey: &Survey) -> Self {
        let subnets = survey.subnets();
        if subnets.len() < 2 && !survey.hosts.iter().any(|host| has_rails_down(survey, host)) {
            return Self::default();
        }
        // A storage server or a login node has a say only where no host has GPUs.
        let has_gpus = survey.hosts.iter().any(Host::has_gpus);
        let voters = || survey.of_role(Role::Compute).filter(|host| host.has_gpus() == has_gpus);
        let votes: Vec<_> = voters().flat_map(|host| votes(survey, host)).collect();
        let duty = |(at, subnet): (usize, &Subnet)| {
            let count = |vote| votes.iter().filter(|each| **each == (at, vote)).count();
            let carried = count(Vote::Main) + count(Vote::Equal);
            if !votes.is_empty() && (carried == 0 || carried < count(Vote::Side)) {
                Duty::Other
            } else if count(Vote::Main) > count(Vote::Equal) || shows_sharp(subnet) {
                Duty::Collectives
            } else {
                Duty::Doubtful
            }
        };
        let by_subnet: Vec<_> = subnets.iter().enumerate().map(duty).collect();
        let placed: HashSet<_> = voters()
            .flat_map(Host::ports)
            .filter_map(|port| {
                Some((&port.device, by_subnet[survey.subnet_holding(port)?] == Duty::Other))
            })
            .collect();
        let only_other = placed
            .iter()
            .filter(|(device, is_other)| *is_other && !placed.contains(&(*device, false)));
        Self { other_devices: only_other.map(|(device, _)| (*device).clone()).collect(), by_subnet }
    }

    pub fn of_subnet(&self, position: usize) -> Duty {
        self.by_subnet.get(position).copied().unwrap_or_default()
    }

    pub fn is_on_another_fabric(&self, survey: &Survey, port: &Port) -> bool {
        self.by_subnet.contains(&Duty::Other)
            && match survey.subnet_holding(port) {
                Some(position) => self.of_subnet(position) == Duty::Other,
                None => self.other_devices.contains(&port.device),
            }
    }
}

fn said(_: &View, site: &Site) -> Judged {
    let switches = text::count(site.seen()?.of_kind(Kind::Switch).count(), "switch");
    let subnet = format!("the subnet of {switches} on {}", site.subnet()?.port.name());
    Ok(match site.duty {
        Duty::Collectives => pass(format!("{subnet} carries collectives")),
        Duty::Doubtful => {
            warn(format!("{subnet} may be for collectives or for storage")).advise(LIST_THE_RAILS)
        }
        Duty::Other => pass(format!("{subnet} carries no collectives, and is not held to SHARP"))
            .advise(LIST_THE_RAILS),
    })
}
