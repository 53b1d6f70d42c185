//! `bench.fleet`

use super::trials;
use super::trials::{needs_two_hosts, on_sockets, typical};
use crate::checks::check::{Check, Judge, Needs, Observations, PRACTICE};
use crate::checks::gap::Judged;
use crate::checks::view::View;
use crate::facts::bench::{FLEET, PAIR};
use crate::model::verdict::{pass, unknown, warn};
use crate::model::{Basis, Metric, Suspect};

pub const CHECK: Check = Check::new(
    "bench.fleet",
    &["all_reduce_perf"],
    Judge::Fleet(judge),
    PRACTICE,
    "Across all hosts it ends with right values, over RDMA. Less than half the pairs' \
     bandwidth warns.",
)
.rung(6)
.needs(Needs::Load("bench"))
.optional();

fn judge(view: &View) -> Judged<Observations> {
    needs_two_hosts(view)?;
    let by_pairs = typical(view.survey.trials(PAIR)).unwrap_or(0.0);
    let floor = by_pairs / 2.0;
    trials::each(view, FLEET, |trial, _| {
        let peak = trial.peak?;
        let verdict = match trial.network.as_deref() {
            Some("Socket") => on_sockets().suspecting(Suspect::Fleet),
            None => unknown("not every rank says which network it uses"),
            Some(_) if peak < floor => warn(
                "slow",
                format!("{peak:.0} GB/s across the fleet, against {by_pairs:.0} by pairs"),
            ),
            Some(network) => pass(format!("{peak:.0} GB/s across the fleet, over {network}")),
        };
        Some(verdict.measured(Metric::BusBandwidth, peak, Basis::Limit { value: floor }))
    })
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;

    &[
        (Warn, |s| trial(s, FLEET).peak = Some(50.0)),
        (Fail, |s| trial(s, FLEET).network = Some("Socket".into())),
    ]
};
