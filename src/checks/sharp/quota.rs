//! `sharp.quota`

use crate::base::{majority, text};
use crate::checks::check::{Check, Judge, Observations, SHARP_MANUAL};
use crate::checks::gap::{Gap, Judged};
use crate::checks::target::Host;
use crate::checks::view::View;
use crate::facts::hello::LOW_LATENCY;
use crate::model::Metric;
use crate::model::verdict::{pass, warn};

pub const CHECK: Check = Check::new(
    "sharp.quota",
    &["sharp_hello"],
    Judge::Fleet(judge),
    SHARP_MANUAL,
    "No rail is granted less than the usual quota.",
)
.infiniband()
.step(5)
.optional();

fn granted(host: &Host) -> impl Iterator<Item = u64> {
    let trials = host.trials.iter().filter(|trial| trial.kind == LOW_LATENCY);
    trials.filter_map(|trial| trial.hello.as_ref()?.osts())
}

fn of_host(view: &View, host: &Host, usual: u64) -> Judged {
    let Some(least) = granted(host).min() else {
        let trial = host
            .trials
            .iter()
            .find(|trial| trial.kind == LOW_LATENCY)
            .ok_or(Gap::Skip("no quota was granted"))?;
        return Err(trial.gap.clone().map_or(Gap::Skip("no quota was granted"), Gap::Unknown));
    };
    let quota = format!("a quota of {}", text::count(least as usize, "OST"));
    let verdict = if least < usual {
        warn("small", format!("{quota}, where most rails get {usual}"))
            .advise("Other jobs share these switches.")
    } else {
        pass(quota)
    };
    Ok(verdict.measured(Metric::Quota, least as f64, view.basis(host, usual as f64, false)))
}

fn judge(view: &View) -> Judged<Observations> {
    let usual = majority(view.compute.iter().flat_map(|host| granted(host))).unwrap_or(0);
    Ok(view.compute.iter().map(|host| (host.subject(), of_host(view, host, usual))).collect())
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;

    &[(Warn, |s| hello(s, false).trees[0].osts = Some(23))]
};
