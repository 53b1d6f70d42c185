//! `bench.units`

use super::fleet::across;
use super::trials::{self, needs_two_hosts, typical};
use crate::checks::View;
use crate::checks::check::{Check, Judge, Needs, Observations, PRACTICE};
use crate::checks::gap::Judged;
use crate::facts::bench::UNIT;
use crate::facts::trial::ACCEPT;
use crate::inventory::NodeSet;
use crate::inventory::marks::Marked;
use crate::model::verdict::{skip, warn};
use crate::model::{Basis, Metric, Status};

pub const CHECK: Check = Check::new(
    "bench.units",
    &["all_reduce_perf"],
    Judge::Fleet(judge),
    PRACTICE,
    "The hosts that share their leaves are judged together as the fleet is. A tenth under the units of the same size warns.",
)
.needs(Needs::Load(ACCEPT))
.optional();

fn judge(view: &View) -> Judged<Observations> {
    needs_two_hosts(view)?;
    trials::any_of_acceptance(view)?;
    let mut observations = trials::each(view, UNIT, |trial, _| {
        let verdict = across(view, trial, Marked::Unit)?;
        let peers = view.survey.trials(UNIT).filter(|other| other.hosts.len() == trial.hosts.len());
        let usual = typical(peers.clone());
        if verdict.status != Status::Pass || !trials::is_slow(trial, usual) {
            return Some(verdict);
        }
        let basis = Basis::Peers { count: peers.count(), value: usual? };
        Some(warn("slow_unit", "its unit is slower than the others").measured(
            Metric::BusBandwidth,
            trial.peak?,
            basis,
        ))
    })?;
    let single: NodeSet = view
        .survey
        .units(&view.names)
        .into_iter()
        .filter(|unit| unit.len() == 1)
        .flatten()
        .collect();
    for (subject, judged) in &mut observations {
        if subject.host().is_some_and(|host| single.contains(host)) {
            *judged = Ok(skip("no other host shares its leaves"));
        }
    }
    Ok(observations)
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;
    &[(Warn, |s| trial(s, UNIT).peak = Some(50.0))]
};
