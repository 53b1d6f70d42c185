//! Triage's five steps, as far as loose files and pasted outputs answer them.

use crate::checks::{catalogue, triage};
use crate::model::{Finding, Platform, Status, Step};

pub const LAST: u8 = 5;

/// What to ask a site for, to answer each step.
const REQUESTS: [&str; LAST as usize] = [
    "UFM's gv.cfg, or else opensm.conf, from the master subnet manager's host",
    "opensm.log from the master subnet manager's host",
    "the output of `ibdiagnet --sharp`",
    "sharp_am.log, or the output of `journalctl -u sharp_am`",
    "the output of `sharp_hello -d mlx5_0:1 -v 3` on a compute host",
];

pub struct Triage {
    pub steps: Vec<Step>,
    /// What to ask the site for.
    pub next: Option<&'static str>,
}

/// Only SHARP's steps.
pub fn step_of(finding: &Finding) -> Option<u8> {
    let check = catalogue().find(|check| check.id == finding.check)?;
    check.step.filter(|_| check.platform == Some(Platform::InfiniBand))
}

/// None where the findings have no story to tell: they are of one step, and it does not fail.
pub fn triage(findings: &[Finding]) -> Option<Triage> {
    let worst_of = |step| {
        let own = findings.iter().filter(|finding| step_of(finding) == Some(step));
        own.max_by_key(|finding| finding.status)
    };
    let first_failure =
        (1..=LAST).find(|step| worst_of(*step).is_some_and(|worst| worst.status == Status::Fail));
    if first_failure.is_none() && (1..=LAST).filter_map(worst_of).count() < 2 {
        return None;
    }
    let steps = triage::skipped(Platform::InfiniBand, "").into_iter().map(|step| {
        let (status, summary) =
            match (first_failure.filter(|by| *by < step.step), worst_of(step.step)) {
                (Some(by), _) => (Status::Skip, format!("blocked by step {by}")),
                (None, Some(worst)) => (worst.status, worst.summary.clone()),
                (None, None) => (Status::Unknown, "the text does not show it".into()),
            };
        Step { status: Some(status), summary, ..step }
    });
    let steps: Vec<_> = steps.collect();
    let open = steps.iter().position(|step| step.status == Some(Status::Unknown));
    Some(Triage { steps, next: open.map(|index| REQUESTS[index]) })
}
