//! `bench.soak`

use super::trials;
use crate::checks::check::{Check, Judge, Needs, Observations, faults_or};
use crate::checks::gap::{Gap, Judged, only_if};
use crate::checks::{Host, View};
use crate::facts::shown::Moved;
use crate::facts::soak::SOAK;
use crate::facts::trial::ACCEPT;
use crate::model::verdict::{pass, unknown};

pub const CHECK: Check = Check::new(
    "bench.soak",
    &["soak"],
    Judge::Parts(judge),
    "Azure's thermal stress test",
    "With every GPU and rail loaded at once, each load runs to its end and no GPU slows itself down. A slowdown by the driver for heat warns.",
)
.needs(Needs::Load(ACCEPT))
.optional();

fn judge(_: &View, host: &Host) -> Judged<Observations> {
    only_if(host.has_gpus() || host.has_ports(), "it has nothing to load")?;
    let trial = trials::last(host, SOAK)?;
    if let Some(gap) = &trial.gap {
        return Err(Gap::Unknown(gap.clone()));
    }
    let mut faults = trials::complaints(host, trial);
    // Either end may have broken it off. If a cable did, its counters say so.
    let cut_short = trial.transfers.iter().find_map(|transfer| match &transfer.moved {
        Moved::Gigabits(_) => None,
        Moved::Broken(why) | Moved::Untried(why) => {
            Some(format!("{} {}: {why}", host.name, transfer.rails[0]))
        }
    });
    if let Some(detail) = cut_short {
        faults.push((
            host.subject(),
            Ok(unknown("a rail's traffic did not run to the end").details([detail])),
        ));
    }
    faults_or(faults, host.subject(), pass("it bore the soak"))
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;
    &[
        (Fail, |s| complain(s, SOAK, true)),
        (Unknown, |s| trial(s, SOAK).transfers[0].moved = Moved::Broken("it hangs".into())),
    ]
};
