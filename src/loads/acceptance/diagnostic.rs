//! `dcgmi diag` on every host at once.

use std::sync::Arc;

use crate::checks::Survey;
use crate::facts::dcgm::{self, DIAGNOSTIC};
use crate::facts::trial::{ACCEPT, Trial};
use crate::facts::value;
use crate::inventory::NodeSet;
use crate::loads::{Load, Round};
use crate::remote::{Reply, Request};

#[derive(Debug)]
pub struct Diagnostic {
    /// DCGM's own level.
    pub run: u8,
    pub most_seconds: u64,
}

impl Load for Diagnostic {
    fn name(&self) -> &'static str {
        ACCEPT
    }

    fn purpose(&self) -> &'static str {
        "run dcgmi diag"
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
        let known = hosts.iter().filter_map(|name| survey.host(name));
        let trials = known.filter(|host| host.has_gpus()).map(|host| Trial {
            gpus: value(&host.facts.gpus).map_or(0, |gpus| gpus.gpus.len()),
            ..Trial::new(ACCEPT, DIAGNOSTIC, NodeSet::one(&host.name))
        });
        done.is_empty().then(|| Round::of(trials, usize::MAX))
    }

    fn request(&self, _: &Survey, _: &Trial) -> Request {
        dcgm::request(self.run, self.most_seconds)
    }

    fn read(&self, trial: Trial, reply: &Reply) -> Trial {
        dcgm::read(trial, self.run, reply)
    }

    fn evidence_name(&self, _: &Trial) -> String {
        dcgm::OPERATION.into()
    }
}
