//! `bench.fleet`

use super::trials;
use super::trials::{needs_two_hosts, on_sockets, typical};
use crate::checks::check::{Check, Judge, Needs, Observations, PRACTICE};
use crate::checks::gap::Judged;
use crate::checks::view::View;
use crate::facts::bench::{FLEET, PAIR};
use crate::facts::logs::nccl::SOCKETS;
use crate::facts::trial::Trial;
use crate::inventory::marks::Marked;
use crate::model::verdict::{fail, pass, unknown, warn};
use crate::model::{Basis, Metric, Suspect, Verdict};

pub const CHECK: Check = Check::new(
    "bench.fleet",
    &["all_reduce_perf"],
    Judge::Fleet(judge),
    PRACTICE,
    "Across all hosts it ends with right values, over RDMA. Less than half the pairs' \
     bandwidth warns, and less than the site's mark fails.",
)
.rung(6)
.needs(Needs::Load("bench"))
.optional();

/// A run of many hosts, against the site's mark or else the pairs' bandwidth.
pub fn across(view: &View, trial: &Trial, marked: Marked) -> Option<Verdict> {
    let peak = trial.peak?;
    let mark = trials::stated_mark(view, trial, marked);
    let by_pairs = typical(view.survey.trials(PAIR));
    let floor = mark.or(by_pairs.map(|by_pairs| by_pairs / 2.0));
    let reached = format!("{peak:.0} GB/s across the {marked}");
    let verdict = match (trial.network.as_deref(), floor) {
        (Some(SOCKETS), _) => on_sockets().suspecting(Suspect::Fleet),
        (None, _) => unknown("not every rank says which network it uses"),
        (_, None) => unknown(format!("{reached}, with no mark and no pair to hold it against")),
        (_, Some(floor)) if peak < floor && mark.is_some() => {
            fail("under_mark", format!("{reached}, under the site's mark"))
                .suspecting(Suspect::Fleet)
        }
        (_, Some(floor)) if peak < floor => {
            warn("slow", format!("{reached}, against {:.0} by pairs", floor * 2.0))
        }
        (Some(network), _) => pass(format!("{reached}, over {network}")),
    };
    Some(verdict.measured(Metric::BusBandwidth, peak, floor.map(|value| Basis::Limit { value })))
}

fn judge(view: &View) -> Judged<Observations> {
    needs_two_hosts(view)?;
    trials::each(view, FLEET, |trial, _| across(view, trial, Marked::Fleet))
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;

    &[
        (Warn, |s| trial(s, FLEET).peak = Some(50.0)),
        (Fail, |s| trial(s, FLEET).network = Some("Socket".into())),
    ]
};
