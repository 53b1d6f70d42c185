//! What the checks of the data-path tests share.

use std::collections::HashSet;

use crate::checks::check::Observations;
use crate::checks::gap::{Gap, Judged, only_if};
use crate::checks::sharp::jobs;
use crate::checks::target::Host;
use crate::checks::view::View;
use crate::facts::bench::{BENCH, COLL_TEST, HOST, SHARP_BENCHMARK};
use crate::facts::trial::{LEFT_OUT, Trial};
use crate::model::verdict::{fail, unknown};
use crate::model::{Suspect, Verdict};

/// A result under this share of its peers' is slow.
pub const SLOW: f64 = 0.9;

/// The upper median of the bandwidths of some trials.
pub fn typical<'a>(trials: impl Iterator<Item = &'a Trial>) -> Option<f64> {
    let mut peaks: Vec<_> = trials.filter_map(|trial| trial.peak).collect();
    peaks.sort_by(f64::total_cmp);
    peaks.get(peaks.len() / 2).copied()
}

pub fn is_slow(trial: &Trial, typical: Option<f64>) -> bool {
    trial.peak.zip(typical).is_some_and(|(peak, typical)| peak < typical * SLOW)
}

/// The trial whose launcher started nothing.
pub fn refused<'a>(view: &View<'a>) -> Option<&'a Trial> {
    view.survey.joint_trials.iter().map(|trial| &**trial).find(|trial| trial.is_refused)
}

/// Why a host has no trial of a kind, though others were made.
fn absence(view: &View, host: &Host, kind: &str) -> Gap {
    if let Some(why) =
        host.trials.iter().find(|trial| trial.kind == LEFT_OUT).and_then(|trial| trial.gap.clone())
    {
        return Gap::NotRun(why);
    }
    if ![COLL_TEST, SHARP_BENCHMARK].contains(&kind) {
        if kind != HOST && refused(view).is_some() {
            return Gap::NotRun("the launcher started nothing".into());
        }
        return Gap::Pending;
    }
    match jobs::testable(view.survey, host) {
        Err(Gap::Skip(why)) => Gap::NotRun(why.into()),
        _ => Gap::Pending,
    }
}

/// Judges each host or rail of each trial of a kind. A trial that failed or could not run speaks
/// for itself.
pub fn each(
    view: &View,
    kind: &str,
    judge: impl Fn(&Trial, &str) -> Option<Verdict>,
) -> Judged<Observations> {
    if view.survey.all_trials().all(|trial| trial.load != BENCH) {
        return Err(Gap::Pending);
    }
    let mut observations = Observations::new();
    let trials = view.survey.trials(kind).filter(|trial| !trial.is_refused);
    for trial in trials.clone() {
        let suspect = if trial.hosts.len() > 2 { Suspect::Fleet } else { Suspect::Itself };
        for host in trial.hosts.names() {
            let verdict = match (&trial.failure, &trial.gap) {
                (Some(failure), _) => Some(fail("failed", failure).suspecting(suspect)),
                (_, Some(gap)) => Some(unknown(gap)),
                _ => judge(trial, host),
            };
            observations.extend(verdict.map(|verdict| (trial.subject(host), Ok(verdict))));
        }
    }
    let tested: HashSet<_> = trials.flat_map(|trial| trial.hosts.names()).collect();
    let untested = view.compute.iter().filter(|host| !tested.contains(&host.name));
    observations.extend(untested.map(|host| (host.subject(), Err(absence(view, host, kind)))));
    Ok(observations)
}

pub fn needs_two_hosts(view: &View) -> Judged<()> {
    only_if(view.compute.len() > 1, "it needs two hosts")
}

pub fn on_sockets() -> Verdict {
    fail("sockets", "NCCL fell back to TCP sockets")
}
