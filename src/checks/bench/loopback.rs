//! `bench.loopback`

use super::paths::{Evidence, Grade, Rail, Sample};
use super::trials;
use crate::checks::check::{Check, Judge, Needs, Observations, of_each_host};
use crate::checks::gap::{Gap, Judged, only_if};
use crate::checks::{Host, View};
use crate::facts::perftest::LOOPBACK;
use crate::facts::trial::ACCEPT;
use crate::model::Verdict;
use crate::model::verdict::{pass, unknown};

pub const CHECK: Check = Check::new(
    "bench.loopback",
    &["ib_write_bw"],
    Judge::Fleet(judge),
    "Azure's node health checks",
    "Each adapter writes to itself at 90% of its line rate, or the site's mark; 5% under its peers warns. This tests its PCIe path, and not its cable.",
)
.needs(Needs::Load(ACCEPT))
.optional();

fn of_rail(rail: &Rail, sample: &Sample) -> Verdict {
    let memory = sample.memory();
    let advice = if sample.transfer.is_from_gpu {
        "Check the adapter's PCIe link, and ACS on the path to its GPU; then replace the adapter."
    } else {
        "Check the adapter's PCIe link; then replace the adapter."
    };
    match sample.grade {
        Grade::Untried => unknown(sample.words()),
        Grade::Good => sample.measuring(pass(format!("the adapters reach their mark, {memory}"))),
        _ => sample
            .fault("slow", &format!("an adapter is slow in loopback, {memory}"))
            .details([format!("{rail}: {}", sample.words())])
            .advise(advice),
    }
}

fn of_host(view: &View, evidence: &Evidence, host: &Host) -> Judged<Observations> {
    only_if(view.survey.active_rails(host).next().is_some(), "it has no active rail")?;
    if let Some(gap) = &trials::last(host, LOOPBACK)?.gap {
        return Err(Gap::Unknown(gap.clone()));
    }
    let rails: Vec<_> = view
        .survey
        .active_rails(host)
        .map(|port| (host.rail(port), Rail::of(host, port)))
        .collect();
    if rails.len() > 1
        && rails.iter().all(|(_, rail)| evidence.is_weak_in_loopback(rail))
        && let Some(sample) = evidence.loopback(&rails[0].1)
    {
        let verdict = sample.fault("all_slow", "every adapter is slow in loopback");
        let verdict = verdict.advise("Check the host: its BIOS settings, the IOMMU and ACS.");
        return Ok(vec![(host.subject(), Ok(verdict))]);
    }
    let judged = |rail: &Rail| {
        evidence.loopback(rail).map(|sample| of_rail(rail, sample)).ok_or(Gap::Pending)
    };
    Ok(rails.into_iter().map(|(subject, rail)| (subject, judged(&rail))).collect())
}

fn judge(view: &View) -> Judged<Observations> {
    trials::any_of_acceptance(view)?;
    let evidence = Evidence::of(view.survey);
    Ok(of_each_host(view, |host| of_host(view, &evidence, host)))
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;
    use crate::facts::shown::Moved;
    &[
        (Fail, |s| trial(s, LOOPBACK).transfers[0].moved = Moved::Gigabits(200.0)),
        (Warn, |s| trial(s, LOOPBACK).transfers[0].moved = Moved::Gigabits(365.0)),
    ]
};
