//! `bench.dcgm`

use super::trials;
use crate::checks::check::{Check, Judge, Needs, Observations, faults_or};
use crate::checks::gap::{Gap, Judged, only_if};
use crate::checks::{Host, View};
use crate::facts::dcgm::DIAGNOSTIC;
use crate::facts::trial::ACCEPT;
use crate::model::verdict::pass;

pub const CHECK: Check = Check::new(
    "bench.dcgm",
    &["dcgmi"],
    Judge::Parts(judge),
    "NVIDIA DCGM diagnostics",
    "`dcgmi diag` passes. A wrong setting fails the host, and not a GPU. A run that leaves out a GPU, or skips the test of memory, PCIe or computation, is unknown.",
)
.needs(Needs::Load(ACCEPT))
.optional();

fn judge(_: &View, host: &Host) -> Judged<Observations> {
    only_if(host.has_gpus(), "it has no GPU")?;
    let trial = trials::last(host, DIAGNOSTIC)?;
    if let Some(gap) = &trial.gap {
        return Err(Gap::Unknown(gap.clone()));
    }
    let summary = match &trial.skipped[..] {
        [] => "DCGM's tests pass".into(),
        skipped => format!("DCGM's tests pass; it skipped {}", skipped.join(", ")),
    };
    faults_or(trials::complaints(host, trial), host.subject(), pass(summary))
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;
    &[(Fail, |s| complain(s, DIAGNOSTIC, true)), (Warn, |s| complain(s, DIAGNOSTIC, false))]
};
