//! Which subnets carry collectives. Hosts often have a second fabric for storage, which must not be
//! held to SHARP.

use std::collections::HashSet;

use super::survey::Duties;
use super::{Duty, Host, Survey};
use crate::base::group_by;
use crate::facts::fabric::Subnet;
use crate::facts::fabric::topology::Kind;
use crate::facts::ports::Port;
use crate::facts::value;
use crate::inventory::Role;

pub const LIST_THE_RAILS: &str =
    "To decide it yourself, list the rails in the fleet file: [expect] rails.";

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

/// Whether a host's dead ports look more like its rails than its live ones do, which may then be
/// for storage.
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

pub fn assign(survey: &Survey) -> Duties {
    let subnets = survey.subnets();
    if subnets.len() < 2 && !survey.hosts.iter().any(|host| has_rails_down(survey, host)) {
        return Duties::default();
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
    let only_other =
        placed.iter().filter(|(device, is_other)| *is_other && !placed.contains(&(*device, false)));
    Duties { other_devices: only_other.map(|(device, _)| (*device).clone()).collect(), by_subnet }
}
