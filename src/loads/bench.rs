//! The data-path tests, on idle hosts, from one rail up to the whole fleet.

use std::collections::HashSet;
use std::sync::Arc;

use super::{Load, Round, rails};
use crate::checks::bench::trials::{is_slow, typical};
use crate::checks::{Host, Survey, View};
use crate::facts::bench::{
    BENCH, COLL_TEST, FLEET, FLEET_WITH_SHARP, HOST, Options, PAIR, RE_PAIR, SHARP_BENCHMARK, UNIT,
};
use crate::facts::trial::Trial;
use crate::facts::{bench, value};
use crate::inventory::NodeSet;
use crate::model::Platform;
use crate::remote::{Reply, Request};

#[derive(Debug)]
pub struct Bench {
    pub options: Options,
    /// What each round runs.
    pub kinds: &'static [&'static str],
}

/// One pair goes first, to try the launcher; then the other pairs, and then a host that is left over.
pub const PAIRS: [&str; 4] = [PAIR, PAIR, PAIR, RE_PAIR];
const ALL: [&str; 9] =
    [COLL_TEST, SHARP_BENCHMARK, HOST, PAIR, PAIR, PAIR, RE_PAIR, FLEET, FLEET_WITH_SHARP];

impl Bench {
    pub fn whole(options: Options) -> Self {
        Self { options, kinds: &ALL }
    }
}

fn units(survey: &Survey, hosts: &NodeSet) -> Vec<Trial> {
    let units = survey.units(hosts).into_iter().filter(|members| members.len() > 1);
    units.map(|members| blank(survey, UNIT, &members)).collect()
}

fn blank<'a>(survey: &Survey, kind: &str, hosts: impl IntoIterator<Item = &'a Arc<str>>) -> Trial {
    let hosts: NodeSet = hosts.into_iter().cloned().collect();
    let counts =
        hosts.iter().filter_map(|name| Some(value(&survey.host(name)?.facts.gpus)?.gpus.len()));
    Trial { gpus: counts.min().unwrap_or(0), ..Trial::new(BENCH, kind, hosts) }
}

fn sharp_benchmark(survey: &Survey, hosts: &NodeSet) -> Option<Trial> {
    let rails = hosts
        .iter()
        .filter_map(|name| survey.host(name))
        .filter_map(|host| Some((&host.name, *rails::testable(survey, host).first()?)));
    let (hosts, ports): (Vec<_>, Vec<_>) = rails.unzip();
    (hosts.len() > 1)
        .then(|| Trial { rail: Some(ports[0].spec()), ..blank(survey, SHARP_BENCHMARK, hosts) })
}

/// Halves are paired, so that a pair crosses the spines, and leaves any NVLink domain, wherever it
/// can. A host that is left over goes with the first, in a later round.
fn pairs(survey: &Survey, hosts: &NodeSet, paired: &[&Trial]) -> Vec<Trial> {
    let names = hosts.names();
    let tested: HashSet<_> = paired.iter().flat_map(|trial| trial.hosts.names()).collect();
    let (first, second) = names.split_at(names.len() / 2);
    let untested = first
        .iter()
        .zip(second)
        .filter(|(one, other)| !tested.contains(one) && !tested.contains(other));
    let most = if paired.is_empty() { 1 } else { usize::MAX };
    let trials: Vec<_> =
        untested.take(most).map(|(one, other)| blank(survey, PAIR, [one, other])).collect();
    if !trials.is_empty() {
        return trials;
    }
    let left_over = names.iter().skip(1).find(|name| !tested.contains(name));
    left_over.map(|name| blank(survey, PAIR, [&names[0], name])).into_iter().collect()
}

/// Each host of a slow or failed pair is tried again with a host of the fastest pair.
fn re_pairs(survey: &Survey, hosts: &NodeSet, paired: &[&Trial]) -> Vec<Trial> {
    let usual = typical(paired.iter().copied());
    let fastest = paired
        .iter()
        .filter(|trial| trial.has_passed())
        .max_by(|left, right| left.peak.unwrap_or(0.0).total_cmp(&right.peak.unwrap_or(0.0)));
    let suspects = paired
        .iter()
        .filter(|trial| is_slow(trial, usual) || trial.failure.is_some())
        .flat_map(|trial| trial.hosts.names());
    let trials = suspects.filter(|suspect| hosts.contains(suspect)).filter_map(|suspect| {
        let partner = fastest?
            .hosts
            .names()
            .iter()
            .find(|partner| *partner != suspect && hosts.contains(partner))?;
        Some(blank(survey, RE_PAIR, [partner, suspect]))
    });
    trials.collect()
}

impl Load for Bench {
    fn name(&self) -> &'static str {
        BENCH
    }

    fn purpose(&self) -> &'static str {
        "run the data-path tests"
    }

    fn needs_idle_hosts(&self) -> bool {
        true
    }

    fn obstacle(&self, host: &Host) -> Option<&'static str> {
        (!host.has_gpus()).then_some("it has no GPU")
    }

    fn next_round(
        &self,
        survey: &Survey,
        hosts: &NodeSet,
        done: &[Vec<Arc<Trial>>],
    ) -> Option<Round> {
        let settings = &survey.settings;
        let paired: Vec<_> = done
            .iter()
            .flatten()
            .map(|trial| &**trial)
            .filter(|trial| trial.kind == PAIR)
            .collect();
        let kind = *self.kinds.get(done.len())?;
        if survey.joint_trials.iter().any(|trial| trial.is_refused) {
            return None;
        }
        let runs_across = hosts.len() > 1
            && (kind == FLEET || View::new(survey).platform == Platform::InfiniBand);
        Some(match kind {
            COLL_TEST => Round {
                queues: rails::by_leaf(survey, hosts, |host, _| {
                    Some(blank(survey, kind, [&host.name]))
                }),
                at_once: settings.hello_limit,
                is_provisional: false,
            },
            SHARP_BENCHMARK => Round::of(sharp_benchmark(survey, hosts), 1),
            HOST => Round::of(
                hosts.names().iter().map(|name| blank(survey, kind, [name])),
                settings.fanout,
            ),
            PAIR => Round::of(pairs(survey, hosts, &paired), settings.wave),
            UNIT => Round::of(units(survey, hosts), settings.wave),
            RE_PAIR => Round::of(re_pairs(survey, hosts, &paired), 1),
            _ => Round::of(runs_across.then(|| blank(survey, kind, hosts.names())), 1),
        })
    }

    fn request(&self, survey: &Survey, trial: &Trial) -> Request {
        let host_key = |name: &str| {
            let peer = survey.host(name)?.link.as_ref()?.as_ref().ok()?;
            Some(format!("{name}={}", peer.host_key.as_ref()?))
        };
        let host_keys: Vec<_> = trial.hosts.iter().filter_map(host_key).collect();
        trial.request(rails::sharp_folder(survey, trial), &host_keys, &self.options)
    }

    fn read(&self, trial: Trial, reply: &Reply) -> Trial {
        trial.read(reply)
    }

    fn evidence_name(&self, trial: &Trial) -> String {
        format!(
            "{} {}",
            bench::operation(&trial.kind),
            trial.rail.as_deref().unwrap_or(&trial.kind)
        )
    }
}
