//! perftest on each rail: in loopback, with two partners, and then only the suspects again.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::pairing::{self, Queue};
use crate::base::group_by;
use crate::checks::bench::paths::{Blame, Evidence, Rail, Way};
use crate::checks::{Host, Survey};
use crate::facts::perftest::{self, ALONE, FAR, LOOPBACK, NEAR, WITNESSED};
use crate::facts::ports::Port;
use crate::facts::shown::Transfer;
use crate::facts::trial::{ACCEPT, Trial};
use crate::inventory::NodeSet;
use crate::loads::{Load, Round};
use crate::remote::{Reply, Request};

/// A slow loopback is run once more.
pub const IN_LOOPBACK: [&str; 2] = [LOOPBACK, LOOPBACK];
pub const BETWEEN_HOSTS: [&str; 6] = [NEAR, FAR, WITNESSED, WITNESSED, ALONE, ALONE];

#[derive(Debug)]
pub struct Transfers {
    /// What each round runs.
    pub kinds: &'static [&'static str],
    /// On each rail.
    pub seconds: u64,
}

/// Each active rail of the sender, with the receiver's that has the same place among its rails.
pub fn matched(survey: &Survey, sender: &Host, receiver: &Host) -> Vec<Transfer> {
    let places = survey.rails(sender).zip(survey.rails(receiver));
    let active = places.filter(|(own, other)| own.is_active() && other.is_active());
    active.map(|(own, other)| Transfer::between(own, other)).collect()
}

/// The ways from another host to this one, for perftest's own TCP connection: the address that we
/// reach it at, its name, and its rails' addresses.
pub fn addresses(host: &Host) -> Vec<String> {
    let peer = host.link.iter().flatten().filter(|peer| peer.bastion.is_none());
    let reached_at = peer.filter_map(|peer| peer.address.parse::<std::net::SocketAddr>().ok());
    let reached_at =
        reached_at.map(|address| address.ip()).filter(|address| !address.is_loopback());
    let of_rails = host.ports().filter(|port| port.is_active()).filter_map(|port| {
        let of_its_interface = || port.interfaces.iter().find_map(|each| each.address.clone());
        port.ipv4_gid.map(|address| address.to_string()).or_else(of_its_interface)
    });
    reached_at
        .map(|address| address.to_string())
        .chain([host.name.to_string()])
        .chain(of_rails)
        .collect()
}

fn trial(survey: &Survey, kind: &str, [sender, receiver]: [&Arc<str>; 2]) -> Option<Trial> {
    let transfers = matched(survey, survey.host(sender)?, survey.host(receiver)?);
    (!transfers.is_empty()).then(|| Trial {
        sender: Some(sender.clone()),
        transfers,
        ..Trial::new(ACCEPT, kind, [sender, receiver].into_iter().cloned().collect())
    })
}

fn together(survey: &Survey, kind: &str, queues: Vec<Queue>) -> Round {
    let trials = |queue: Queue| {
        queue.iter().filter_map(|pair| trial(survey, kind, pair.each_ref())).collect()
    };
    Round {
        queues: queues.into_iter().map(trials).collect(),
        at_once: usize::MAX,
        is_provisional: false,
    }
}

fn on_only(mut trial: Trial, rails: &[Rail], way: Way) -> Trial {
    let end = usize::from(way == Way::In);
    trial.transfers.retain(|transfer| rails.iter().any(|rail| rail.port == transfer.rails[end]));
    trial
}

/// Each host with its rails that are to be tested again.
fn suspects(
    survey: &Survey,
    hosts: &NodeSet,
    is_suspect: impl Fn(&Rail) -> bool,
) -> Vec<(Arc<str>, Vec<Rail>)> {
    let known = hosts.iter().filter_map(|name| survey.host(name));
    let rails = known
        .flat_map(|host| survey.active_rails(host).map(move |port: &Port| Rail::of(host, port)));
    group_by(rails.filter(is_suspect).map(|rail| (rail.host.clone(), rail)))
}

fn loopbacks(survey: &Survey, hosts: &NodeSet, is_first: bool) -> Vec<Trial> {
    let evidence = Evidence::of(survey);
    let due = suspects(survey, hosts, |rail| is_first || evidence.is_weak_in_loopback(rail));
    let trials = due.iter().filter_map(|(host, rails)| {
        Some(on_only(trial(survey, LOOPBACK, [host, host])?, rails, Way::Out))
    });
    trials.collect()
}

/// Each suspect gets a partner of its own that it has not met, and that has done well on the same
/// rails: one of its own unit first, or for a test alone, one of a unit that no other pair uses.
fn with_witnesses(survey: &Survey, hosts: &NodeSet, kind: &str) -> Vec<Trial> {
    let evidence = Evidence::of(survey);
    let is_alone = kind == ALONE;
    let suspects = suspects(survey, hosts, |rail| match evidence.blame(rail) {
        Blame::Nothing(_) | Blame::Crowding(_) | Blame::Uplinks(_) | Blame::Cable(_) => false,
        Blame::Afar(_) | Blame::Uncrossed => is_alone,
        Blame::Undecided(..) | Blame::Untested(_) => !is_alone,
    });
    let units = survey.units(hosts);
    let unit_of: HashMap<_, _> = units
        .iter()
        .enumerate()
        .flat_map(|(number, unit)| unit.iter().map(move |host| (host, number)))
        .collect();
    let mut taken = HashSet::new();
    let mut trials = Vec::new();
    for (suspect, rails) in &suspects {
        if taken.contains(suspect) {
            continue;
        }
        let own = unit_of[suspect];
        let others = units
            .iter()
            .enumerate()
            .filter(|(number, _)| *number != own)
            .flat_map(|(_, unit)| unit);
        let candidates = units[own].iter().filter(|_| !is_alone).chain(others);
        let mut free = candidates.filter(|host| *host != suspect && !taken.contains(*host));
        let way = evidence.weak_way(&rails[0]);
        let found = free.find_map(|witness| {
            let ends = if way == Way::Out { [suspect, witness] } else { [witness, suspect] };
            let trial = on_only(trial(survey, kind, ends)?, rails, way);
            evidence.is_telling(&trial, way).then_some((witness, trial))
        });
        let Some((witness, trial)) = found else { continue };
        for host in [suspect, witness] {
            if is_alone {
                taken.extend(&units[unit_of[host]]);
            }
            taken.insert(host);
        }
        trials.push(trial);
    }
    trials
}

impl Load for Transfers {
    fn name(&self) -> &'static str {
        ACCEPT
    }

    fn purpose(&self) -> &'static str {
        "run perftest"
    }

    fn needs_idle_hosts(&self) -> bool {
        true
    }

    fn next_round(
        &self,
        survey: &Survey,
        hosts: &NodeSet,
        done: &[Vec<Arc<Trial>>],
    ) -> Option<Round> {
        Some(match *self.kinds.get(done.len())? {
            LOOPBACK => Round::of(loopbacks(survey, hosts, done.is_empty()), usize::MAX),
            NEAR => together(survey, NEAR, pairing::near(&survey.units(hosts))),
            FAR => together(survey, FAR, pairing::far(&survey.units(hosts))),
            kind => Round::of(with_witnesses(survey, hosts, kind), usize::MAX),
        })
    }

    fn partner(&self, trial: &Trial) -> Option<Request> {
        (trial.hosts.len() > 1).then(|| perftest::serve(trial, self.seconds))
    }

    fn request(&self, survey: &Survey, trial: &Trial) -> Request {
        let receiver =
            trial.receiver().filter(|_| trial.hosts.len() > 1).and_then(|name| survey.host(name));
        perftest::send(trial, self.seconds, &receiver.map_or(vec!["127.0.0.1".into()], addresses))
    }

    fn read(&self, trial: Trial, reply: &Reply) -> Trial {
        perftest::read(trial, reply)
    }

    fn evidence_name(&self, trial: &Trial) -> String {
        format!("{} {}", perftest::SEND, trial.kind)
    }
}
