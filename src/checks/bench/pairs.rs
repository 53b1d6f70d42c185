//! `bench.pairs`

use super::trials;
use super::trials::{is_slow, needs_two_hosts, on_sockets, typical};
use crate::checks::check::{Check, Judge, Needs, Observations, PRACTICE};
use crate::checks::gap::Judged;
use crate::checks::view::View;
use crate::facts::bench::{PAIR, RE_PAIR};
use crate::facts::trial::Trial;
use crate::inventory::marks::Marked;
use crate::model::verdict::{fail, pass, unknown, warn};
use crate::model::{Basis, Metric, Status, Suspect, Verdict};

pub const CHECK: Check = Check::new(
    "bench.pairs",
    &["all_reduce_perf"],
    Judge::Fleet(judge),
    PRACTICE,
    "Each pair is within a tenth of its peers and meets the site's mark; under three quarters of its rails' rate warns. \
 A host is blamed only if it is slow or fails with a fast partner too.",
)
.rung(6)
.needs(Needs::Load("bench"))
.optional();

/// The share of the rails' rate under which Azure rejects a pair of H100 hosts.
const OF_LINE_RATE: f64 = 0.75;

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

/// A partner that hangs or dies takes the run with it. A failure that neither host repeats, such as
/// wrong values, still stands. The trials are each host's with a fast partner.
fn in_a_failed_pair(
    failure: &str,
    own: Option<&Trial>,
    partners: Option<&Trial>,
    usual: Option<f64>,
) -> Verdict {
    let has_failed = |again: Option<&Trial>| again.is_some_and(|again| again.failure.is_some());
    let is_sound = own.is_some_and(|again| {
        again.has_passed() && !is_slow(again, usual) && !again.is_on_sockets()
    });
    if has_failed(own) {
        return fail("failed", failure);
    }
    if is_sound && has_failed(partners) {
        return pass("fast with another partner");
    }
    let words = format!("{failure}; which host of the pair is at fault is not known");
    fail("failed", words).suspecting(Suspect::Fleet)
}

/// In GB/s, of the pair's slower host.
fn line_rate(view: &View, trial: &Trial) -> f64 {
    let hosts = trial.hosts.iter().filter_map(|name| view.survey.host(name));
    let rates = hosts.map(|host| view.survey.active_rails(host).map(|port| port.rate).sum::<u32>());
    f64::from(rates.min().unwrap_or(0)) / 8.0
}

/// For a pair that is as fast as its peers, which may all be slow.
fn against_a_mark(view: &View, trial: &Trial, peers: usize, usual: f64) -> Option<Verdict> {
    let peak = trial.peak?;
    let stated = trials::stated_mark(view, trial, Marked::Pair);
    let mark = stated.or(Some(line_rate(view, trial) * OF_LINE_RATE).filter(|mark| *mark > 0.0));
    let verdict = match mark {
        Some(mark) if peak < mark && stated.is_some() => {
            fail("under_mark", "pairs are under the site's mark").suspecting(Suspect::Fleet)
        }
        Some(mark) if peak < mark => warn("under_line", "pairs are far under their rails' rate"),
        None if peers < 2 => {
            unknown(format!("{peak:.0} GB/s, with no mark and no peer to hold it against"))
        }
        _ => pass(format!("pairs reach about {usual:.0} GB/s")),
    };
    let basis =
        mark.map_or(Basis::Peers { count: peers, value: usual }, |value| Basis::Limit { value });
    Some(verdict.measured(Metric::BusBandwidth, peak, basis))
}

fn judge(view: &View) -> Judged<Observations> {
    needs_two_hosts(view)?;
    let survey = view.survey;
    let usual = typical(survey.trials(PAIR));
    let count = survey.trials(PAIR).count();
    let again = |host: &str| survey.trials(RE_PAIR).find(|again| again.hosts.contains(host));
    trials::each_whole(view, PAIR, |trial, host| {
        if let Some(failure) = &trial.failure {
            let partner = trial.hosts.iter().find(|other| *other != host);
            return Some(in_a_failed_pair(failure, again(host), partner.and_then(again), usual));
        }
        if let Some(gap) = &trial.gap {
            return Some(unknown(gap));
        }
        if trial.is_on_sockets() {
            return Some(on_sockets());
        }
        let usual = usual?;
        if !is_slow(trial, Some(usual)) {
            return against_a_mark(view, trial, count, usual);
        }
        let fast_again = again(host).filter(|again| !is_slow(again, Some(usual)));
        let held = fast_again.and_then(|again| against_a_mark(view, again, count, usual));
        if let Some(under_its_mark) = held.filter(|verdict| verdict.status != Status::Pass) {
            return Some(under_its_mark);
        }
        let verdict = in_a_slow_pair(trial, again(host), usual);
        let telling = again(host).and_then(|again| again.peak).or(trial.peak)?;
        Some(verdict.measured(Metric::BusBandwidth, telling, Basis::Peers { count, value: usual }))
    })
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;

    &[
        (Warn, |s| trial(s, PAIR).peak = Some(200.0)),
        (Fail, |s| {
            let again = Trial { kind: RE_PAIR.into(), ..trial(s, PAIR).clone() };
            s.joint_trials.push(again.into());
            trial(s, PAIR).failure = Some("all_reduce gave wrong values".into());
        }),
    ]
};
