//! `link.counters`

use super::RESEAT;
use crate::checks::check::{Check, Judge, Needs, Observations, faults_or};
use crate::checks::gap::{Gap, Judged, need, only_if};
use crate::checks::rail::ports::rails;
use crate::checks::target::Host;
use crate::checks::view::View;
use crate::facts::adapters::CABLE_COUNTERS;
use crate::model::Suspect;
use crate::model::verdict::{pass, warn};

pub const CHECK: Check = Check::new(
    "link.counters",
    &["adapters", "ports"],
    Judge::Parts(judge),
    "Linux sysfs-class-infiniband",
    "No counter of a rail's own cable has risen in the last day. Congestion is no fault.",
)
.needs(Needs::SecondSweep)
.optional();

fn judge(view: &View, host: &Host) -> Judged<Observations> {
    let rails = rails(view, host)?;
    let counters = &need(&host.facts.adapters)?.counters;
    let counted: Vec<_> =
        rails.into_iter().filter(|port| counters.contains_key(&*port.spec())).collect();
    only_if(!counted.is_empty(), "these ports have no counters")?;
    let mut faults = Observations::new();
    for port in &counted {
        let Some(baseline) =
            host.rises.parts.get(&*port.spec()).filter(|baseline| baseline.is_compared)
        else {
            return Err(Gap::NotRun("it needs a second reading".into()));
        };
        let Some(rise) = &baseline.rise else { continue };
        let counter = CABLE_COUNTERS.get(rise.counter).unwrap_or(&"counter");
        let verdict = warn("rising", format!("a rail has a rising {counter}")).details([format!(
            "{} {}: by {}",
            host.name,
            port.name(),
            rise.by
        )]);
        faults.push((host.rail(port), Ok(verdict.advise(RESEAT).suspecting(Suspect::Cable))));
    }
    faults_or(faults, host.subject(), pass("no rail's error counters have risen"))
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;

    &[
        (Warn, |s| {
            fact!(s.adapters).counters.get_mut("mlx5_2:1").unwrap()[0] += 1;
            observe(s)
        }),
        (Pass, observe),
    ]
};
