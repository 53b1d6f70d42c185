//! `bench.sharp_used`

use super::trials;
use super::trials::{needs_two_hosts, typical};
use crate::checks::check::{Check, Judge, Needs, Observations};
use crate::checks::gap::Judged;
use crate::checks::view::View;
use crate::facts::bench::{FLEET, FLEET_WITH_SHARP};
use crate::facts::trial::Trial;
use crate::model::verdict::{fail, pass, unknown, warn};
use crate::model::{Metric, Suspect, Verdict};

pub const CHECK: Check = Check::new(
    "bench.sharp_used",
    &["all_reduce_perf"],
    Judge::Fleet(judge),
    "NCCL's log",
    "With SHARP on, every host joins a SHARP job, and NCCL chooses CollNet or NVLS. Another \
     choice warns.",
)
.rung(5)
.needs(Needs::Load("bench"))
.optional()
.infiniband();

fn of_trial(trial: &Trial, without: Option<f64>) -> Verdict {
    let gain = trial.peak.zip(without).map(|(with, without)| {
        format!(": {with:.0} GB/s, {:+.0}%", (with / without - 1.0) * 100.0)
    });
    let verdict = match trial.sharp_used {
        Some(true) => pass(format!("NCCL used SHARP{}", gain.unwrap_or_default())),
        Some(false) if trial.had_sharp_job => {
            warn("not_chosen", "SHARP was set up on every host, but NCCL chose another algorithm")
                .advise("On a small fleet that can be the faster choice.")
        }
        Some(false) => fail("unused", "NCCL did not use SHARP")
            .suspecting(Suspect::Fleet)
            .advise("Check that HPC-X's nccl_rdma_sharp_plugin is on the job's library path."),
        None => unknown("the log does not show that every host used SHARP"),
    };
    match trial.peak {
        Some(peak) => verdict.measured(Metric::BusBandwidth, peak, None),
        None => verdict,
    }
}

fn judge(view: &View) -> Judged<Observations> {
    needs_two_hosts(view)?;
    let without = typical(view.survey.trials(FLEET));
    trials::each(view, FLEET_WITH_SHARP, |trial, _| Some(of_trial(trial, without)))
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;

    &[
        (Warn, |s| trial(s, FLEET_WITH_SHARP).sharp_used = Some(false)),
        (Fail, |s| {
            trial(s, FLEET_WITH_SHARP).sharp_used = Some(false);
            trial(s, FLEET_WITH_SHARP).had_sharp_job = false;
        }),
    ]
};
