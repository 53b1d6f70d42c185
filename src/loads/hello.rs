//! `sharp_hello`: few at a time, never two on one leaf, and once more alone before a host is
//! blamed.

use std::collections::HashSet;
use std::sync::Arc;

use super::{Load, Round, rails};
use crate::checks::{Host, Survey};
use crate::facts::hello;
use crate::facts::hello::{HELLO, Hello, LOW_LATENCY, STREAMING, Test};
use crate::facts::trial::Trial;
use crate::inventory::NodeSet;
use crate::remote::{Reply, Request};

/// If nothing passes, this many lone retries are enough to show that the fault is not the hosts'.
const HOPELESS_RETRIES: usize = 4;

#[derive(Debug)]
pub struct SharpHello {
    /// Rails that get a job are then asked for a streaming tree too.
    pub streaming: bool,
}

fn blank(kind: &str, host: &Host) -> Trial {
    Trial::new(HELLO, kind, NodeSet::from_iter([host.name.clone()]))
}

fn retries(rounds: &[Vec<Arc<Trial>>]) -> impl Iterator<Item = Trial> {
    let failed = rounds.iter().flatten().filter(|trial| !trial.has_passed());
    failed.map(|trial| Trial { hello: None, gap: None, ..(**trial).clone() })
}

impl SharpHello {
    /// Streaming, for the rails that got a job in some rounds.
    fn streaming_after(
        &self,
        survey: &Survey,
        hosts: &NodeSet,
        rounds: &[Vec<Arc<Trial>>],
    ) -> Vec<Vec<Trial>> {
        let passed = rounds
            .iter()
            .flatten()
            .filter(|trial| self.streaming && trial.kind == LOW_LATENCY && trial.has_passed());
        let passed: HashSet<_> = passed
            .filter_map(|trial| Some((trial.hosts.iter().next()?, trial.rail.clone()?)))
            .collect();
        rails::by_leaf(survey, hosts, |host, port| {
            (port.can_stream() && passed.contains(&(&*host.name, port.spec())))
                .then(|| blank(STREAMING, host))
        })
    }
}

impl Load for SharpHello {
    fn name(&self) -> &'static str {
        HELLO
    }

    fn purpose(&self) -> &'static str {
        "run sharp_hello"
    }

    fn needs_idle_hosts(&self) -> bool {
        false
    }

    fn next_round(
        &self,
        survey: &Survey,
        hosts: &NodeSet,
        done: &[Vec<Arc<Trial>>],
    ) -> Option<Round> {
        let at_once = survey.settings.hello_limit;
        Some(match done.len() {
            0 => Round {
                queues: rails::by_leaf(survey, hosts, |host, _| Some(blank(LOW_LATENCY, host))),
                at_once,
                is_provisional: true,
            },
            1 => Round {
                queues: self.streaming_after(survey, hosts, done),
                at_once,
                is_provisional: true,
            },
            2 => Round::of(retries(done).take(HOPELESS_RETRIES), 1),
            3 => {
                let is_hopeless = done.iter().flatten().all(|trial| !trial.has_passed());
                Round::of(
                    retries(&done[..2]).skip(HOPELESS_RETRIES),
                    if is_hopeless { at_once } else { 1 },
                )
            }
            4 => Round {
                queues: self.streaming_after(survey, hosts, &done[2..]),
                at_once: 1,
                is_provisional: false,
            },
            _ => return None,
        })
    }

    fn request(&self, survey: &Survey, trial: &Trial) -> Request {
        let test = Test {
            rail: trial.rail.clone().unwrap_or_default(),
            streaming: trial.kind == STREAMING,
        };
        hello::request(rails::sharp_folder(survey, trial).unwrap_or_default(), test)
    }

    fn read(&self, trial: Trial, reply: &Reply) -> Trial {
        match Hello::from_reply(reply) {
            Ok(hello) => Trial { hello: Some(hello), ..trial },
            Err(reason) => Trial { gap: Some(reason), ..trial },
        }
    }

    fn evidence_name(&self, trial: &Trial) -> String {
        hello::evidence_name(trial.rail.as_deref().unwrap_or_default(), trial.kind == STREAMING)
    }
}
