//! `sharp.hello`

use super::jobs;
use crate::checks::check::{Check, Judge, Needs, Observations, SHARP_MANUAL, of_each_host};
use crate::checks::gap::{Judged, only_if};
use crate::checks::target::Host;
use crate::checks::view::View;
use crate::facts::value;

pub const CHECK: Check = Check::new(
    "sharp.hello",
    &["sharp_hello"],
    Judge::Fleet(judge),
    SHARP_MANUAL,
    "`sharp_hello` creates a job on every active rail. If every host fails alike, the \
     aggregation manager is blamed.",
)
.infiniband()
.step(5)
.rung(3)
.needs(Needs::Load("hello"));

/// A management host is named so that nobody tests from it by hand.
fn of_manager(view: &View, host: &Host) -> Judged<Observations> {
    only_if(
        host.may_be_a_client(),
        "sharp_am refuses clients on management hosts unless ignore_sm_guids is FALSE",
    )?;
    only_if(
        view.survey.fleet.named.contains(&host.name),
        "a management host is tested only when -w names it",
    )?;
    jobs::low_latency(view, host)
}

fn judge(view: &View) -> Judged<Observations> {
    let mut observations =
        jobs::blame_the_manager(view, of_each_host(view, |host| jobs::low_latency(view, host)));
    let managers = view.sites.iter().filter_map(|site| site.manager);
    for host in managers.filter(|host| value(&host.facts.services).is_some()) {
        observations
            .extend(of_manager(view, host).unwrap_or_else(|gap| vec![(host.subject(), Err(gap))]));
    }
    Ok(observations)
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;

    &[(Fail, |s| *hello(s, false) = Hello::parse("failed with status: No resource"))]
};
