//! The soak, on all hosts at once. They stand in a ring, and each writes to the next.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;

use super::transfers::{addresses, matched};
use crate::base::group_by;
use crate::checks::{Host, Survey};
use crate::facts::soak::{self, Job, SOAK};
use crate::facts::trial::{ACCEPT, Trial};
use crate::facts::value;
use crate::inventory::NodeSet;
use crate::loads::{Detached, Load, MARK, Round};
use crate::remote::{Reply, Request};

#[derive(Debug, Default)]
pub struct Soak {
    pub id: String,
    pub seconds: u64,
    pub is_burn_in: bool,
    /// An earlier session began it, so its hosts are busy with it.
    pub is_picked_up: bool,
    /// The host that each writes to.
    pub next: RefCell<HashMap<Arc<str>, Arc<str>>>,
}

/// One host of each unit in turn, so that the traffic crosses the spines. Only hosts with as many
/// active rails can be neighbours, as rails meet by their order.
fn rings<'a>(survey: &'a Survey, hosts: &NodeSet) -> Vec<Vec<&'a Host>> {
    let units = survey.units(hosts);
    let mut placed: Vec<_> = units.iter().flat_map(|unit| unit.iter().enumerate()).collect();
    placed.sort_by_key(|(place, _)| *place);
    let hosts = placed.into_iter().filter_map(|(_, name)| survey.host(name));
    let alike = group_by(hosts.map(|host| (survey.active_rails(host).count(), host)));
    alike.into_iter().map(|(_, ring)| ring).collect()
}

impl Soak {
    fn job<'a>(&'a self, addresses: &'a [String]) -> Job<'a> {
        Job {
            id: &self.id,
            seconds: self.seconds,
            is_picked_up: self.is_picked_up,
            addresses,
            without: self.is_burn_in.then_some(MARK),
        }
    }
}

impl Load for Soak {
    fn name(&self) -> &'static str {
        ACCEPT
    }

    fn purpose(&self) -> &'static str {
        "run a soak"
    }

    fn needs_idle_hosts(&self) -> bool {
        !self.is_picked_up
    }

    fn next_round(
        &self,
        survey: &Survey,
        hosts: &NodeSet,
        done: &[Vec<Arc<Trial>>],
    ) -> Option<Round> {
        if !done.is_empty() {
            return None;
        }
        let mut trials = Vec::new();
        for ring in rings(survey, hosts) {
            for (host, next) in ring.iter().zip(ring.iter().cycle().skip(1)) {
                self.next.borrow_mut().insert(host.name.clone(), next.name.clone());
                trials.push(Trial {
                    transfers: matched(survey, host, host),
                    gpus: value(&host.facts.gpus).map_or(0, |gpus| gpus.gpus.len()),
                    ..Trial::new(ACCEPT, SOAK, NodeSet::one(&host.name))
                });
            }
        }
        trials.retain(|trial| trial.gpus > 0 || !trial.transfers.is_empty());
        Some(Round::of(trials, usize::MAX))
    }

    fn detached(&self) -> Option<Detached> {
        Some(Detached {
            may_go_on: soak::may_go_on,
            most_seconds: self.job(&[]).most_seconds() + crate::facts::perftest::SLACK_SECONDS,
            end: soak::end(&self.id),
            outlives_the_terminal: self.is_burn_in,
        })
    }

    fn request(&self, survey: &Survey, trial: &Trial) -> Request {
        let next = trial.runner().and_then(|host| survey.host(self.next.borrow().get(host)?));
        self.job(&next.map(addresses).unwrap_or_default()).request(trial)
    }

    fn read(&self, trial: Trial, reply: &Reply) -> Trial {
        soak::read(trial, reply)
    }

    fn evidence_name(&self, _: &Trial) -> String {
        SOAK.into()
    }
}
