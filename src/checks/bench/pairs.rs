//! `bench.pairs`

use super::trials;
use super::trials::{is_slow, needs_two_hosts, on_sockets, typical};
use crate::checks::check::{Check, Judge, Needs, Observations, PRACTICE};
use crate::checks::gap::Judged;
use crate::checks::view::View;
use crate::facts::bench::{PAIR, RE_PAIR};
use crate::facts::trial::Trial;
use crate::model::verdict::{fail, pass, warn};
use crate::model::{Basis, Metric, Suspect, Verdict};

pub const CHECK: Check = Check::new(
    "bench.pairs",
    &["all_reduce_perf"],
    Judge::Fleet(judge),
    PRACTICE,
    "Each pair is within a tenth of its peers. A host is blamed only if it is slow with a \
     fast partner too.",
)
.rung(6)
.needs(Needs::Load("bench"))
.optional();

fn shown(trial: &Trial) -> [String; 1] {
    [format!("{}: {:.0} GB/s", trial.hosts, trial.peak.unwrap_or(0.0))]
}

/// `again` is the host's trial with a fast partner.
fn in_a_slow_pair(trial: &Trial, again: Option<&Trial>, usual: f64) -> Verdict {
    match again.filter(|again| again.peak.is_some()) {
        Some(again) if is_slow(again, Some(usual)) => {
            fail("slow", "slow, also with a fast partner")
                .details(shown(again))
                .suspecting(Suspect::Path)
        }
        Some(_) => pass("fast with another partner"),
        None => warn("slow_pair", "in a slow pair; which of the two is slow is not known")
            .details(shown(trial))
            .suspecting(Suspect::Path),
    }
}

fn judge(view: &View) -> Judged<Observations> {
    needs_two_hosts(view)?;
    let survey = view.survey;
    let usual = typical(survey.trials(PAIR));
    let count = survey.trials(PAIR).count();
    trials::each(view, PAIR, |trial, host| {
        if trial.network.as_deref() == Some("Socket") {
            return Some(on_sockets());
        }
        let usual = usual?;
        let verdict = if is_slow(trial, Some(usual)) {
            in_a_slow_pair(
                trial,
                survey.trials(RE_PAIR).find(|again| again.hosts.contains(host)),
                usual,
            )
        } else {
            pass(format!("pairs reach about {usual:.0} GB/s"))
        };
        Some(verdict.measured(
            Metric::BusBandwidth,
            trial.peak?,
            Basis::Peers { count, value: usual },
        ))
    })
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;

    &[(Warn, |s| trial(s, PAIR).peak = Some(200.0))]
};
