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
    match (any_by_a_gpu(host, &linked), any_by_a_gpu(host, &down)) {
        (true, false) => false,
        (false, true) => true,
        _ => !down.is_empty() && down.len() >= linked.len() * 2,
    }
}

fn any_by_a_gpu(host: &Host, ports: &[&Port]) -> bool {
    value(&host.facts.cards).is_some_and(|cards| ports.iter().any(|port| cards.is_by_gpu(port)))
}

/// A host's ports, by the subnet that they are on.
type Groups<'a> = Vec<(Option<usize>, Vec<&'a Port>)>;

/// Takes the side fabrics out of the groups, and returns the votes on them.
fn set_aside(
    survey: &Survey,
    groups: &mut Groups,
    is_side: impl Fn(&[&Port]) -> bool,
) -> Vec<(usize, Vote)> {
    let sides = groups.extract_if(.., |(subnet, ports)| {
        subnet.is_some_and(|at| is_side(ports) && is_a_fabric_of_its_own(&survey.subnets()[at]))
    });
    sides.filter_map(|(subnet, _)| Some((subnet?, Vote::Side))).collect()
}

fn votes(survey: &Survey, host: &Host) -> Vec<(usize, Vote)> {
    let linked = survey.candidate_rails(host).filter(|port| port.has_link);
    let mut groups = group_by(linked.map(|port| (survey.subnet_holding(port), port)));
    let mut votes = Vec::new();
    let is_listed = !survey.expected(host).rails.is_empty();
    if !is_listed && groups.iter().any(|(_, ports)| any_by_a_gpu(host, ports)) {
        votes.extend(set_aside(survey, &mut groups, |ports| !any_by_a_gpu(host, ports)));
    }
    let sizes = groups.iter().map(|(_, ports)| ports.len());
    let most = sizes.clone().max().unwrap_or(0);
    if !is_listed && most * 2 > sizes.sum() {
        votes.extend(set_aside(survey, &mut groups, |ports| ports.len() * 2 <= most));
    }
    let is_clear = groups.len() == 1 && !has_rails_down(survey, host);
    let rest = if is_listed || is_clear { Vote::Main } else { Vote::Equal };
    votes.extend(groups.iter().filter_map(|(subnet, _)| Some(((*subnet)?, rest))));
    votes
}

fn duty(position: usize, subnet: &Subnet, votes: &[(usize, Vote)]) -> Duty {
    let [main, equal, side] = [Vote::Main, Vote::Equal, Vote::Side]
        .map(|vote| votes.iter().filter(|each| **each == (position, vote)).count());
    let carried = main + equal;
    if !votes.is_empty() && (carried == 0 || carried < side) {
        return Duty::Other;
    }
    if main > equal || shows_sharp(subnet) { Duty::Collectives } else { Duty::Doubtful }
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
    let by_subnet: Vec<_> =
        subnets.iter().enumerate().map(|(at, subnet)| duty(at, subnet, &votes)).collect();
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
