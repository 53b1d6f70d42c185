//! What the checks of the data-path tests share.

use std::collections::HashSet;

use crate::checks::check::Observations;
use crate::checks::gap::{Gap, Judged, only_if};
use crate::checks::sharp::jobs;
use crate::checks::target::Host;
use crate::checks::view::View;
use crate::facts::bench::{BENCH, COLL_TEST, HOST, SHARP_BENCHMARK, UNIT};
use crate::facts::trial::{ACCEPT, LEFT_OUT, Trial};
use crate::inventory::marks::Marked;
use crate::model::verdict::{fail, unknown};
use crate::model::{Status, Subject, Suspect, Verdict};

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

/// The lowest that the site asks of any of a trial's hosts, in GB/s.
pub fn stated_mark(view: &View, trial: &Trial, marked: Marked) -> Option<f64> {
    let marks = trial.hosts.iter().filter_map(|host| view.survey.mark(host, marked));
    marks.map(|mark| mark.gigabytes()).reduce(f64::min)
}

pub fn any_of_acceptance(view: &View) -> Judged<()> {
    let has_any = view.survey.all_trials().any(|trial| trial.load == ACCEPT || trial.kind == UNIT);
    if has_any { Ok(()) } else { Err(Gap::Pending) }
}

pub fn why_left_out(host: &Host) -> Option<Gap> {
    host.trials.iter().find(|trial| trial.kind == LEFT_OUT)?.gap.clone().map(Gap::NotRun)
}

/// Of those that ran on the host alone.
pub fn last<'a>(host: &'a Host, kind: &str) -> Judged<&'a Trial> {
    let trial = host.trials.iter().rfind(|trial| trial.kind == kind);
    Ok(trial.ok_or_else(|| why_left_out(host).unwrap_or(Gap::Pending))?)
}

pub fn complaints(host: &Host, trial: &Trial) -> Observations {
    let observe = |complaint: &crate::facts::shown::Complaint| {
        let subject = complaint
            .gpu
            .map_or(host.subject(), |index| Subject::Gpu { host: host.name.clone(), index });
        let status = if complaint.is_failure { Status::Fail } else { Status::Warn };
        let detail =
            (!complaint.detail.is_empty()).then(|| format!("{subject}: {}", complaint.detail));
        let verdict = Verdict::new(status, "under_load", &complaint.summary).details(detail);
        let advice =
            "Check the GPU's cooling and power, and reset it. Replace it if the fault stays.";
        (subject, Ok(if complaint.gpu.is_some() { verdict.advise(advice) } else { verdict }))
    };
    trial.complaints.iter().map(observe).collect()
}

/// Why a host has no trial of a kind, though others were made.
fn absence(view: &View, host: &Host, kind: &str) -> Gap {
    if let Some(gap) = why_left_out(host) {
        return gap;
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
    each_whole(view, kind, |trial, host| {
        let suspect = if trial.hosts.len() > 2 { Suspect::Fleet } else { Suspect::Itself };
        match (&trial.failure, &trial.gap) {
            (Some(failure), _) => Some(fail("failed", failure).suspecting(suspect)),
            (_, Some(gap)) => Some(unknown(gap)),
            _ => judge(trial, host),
        }
    })
}

/// The same, for a judge that is also asked about such trials.
pub fn each_whole(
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
        for host in trial.hosts.names() {
            observations
                .extend(judge(trial, host).map(|verdict| (trial.subject(host), Ok(verdict))));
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
