//! `gpu.ecc`

use super::devices::each_gpu;
use crate::checks::check::{Check, Judge, Observations, PRACTICE};
use crate::checks::gap::Judged;
use crate::checks::target::Host;
use crate::checks::view::View;
use crate::facts::gpu::Gpu;
use crate::model::verdict::{fail, pass};
use crate::model::{Basis, Metric, Verdict};

pub const CHECK: Check = Check::new(
    "gpu.ecc",
    &["gpus"],
    Judge::Parts(judge),
    PRACTICE,
    "No GPU has had an uncorrected memory error since the driver loaded, or has worn its memory out.",
);

fn judge(_: &View, host: &Host) -> Judged<Observations> {
    each_gpu(host, of_gpu)
}

pub fn of_gpu(gpu: &Gpu) -> Option<Verdict> {
    if gpu.is_worn_out {
        let verdict = fail("worn_out", "a GPU's memory has more errors than it can repair");
        return Some(verdict.advise("Drain the host, and replace the GPU."));
    }
    Some(match gpu.uncorrected? {
        0 => pass("no uncorrected memory errors"),
        count => fail("uncorrected", "a GPU has uncorrected memory errors")
            .measured(Metric::UncorrectedErrors, count as f64, Basis::Limit { value: 0.0 })
            .advise("Drain the host and reset the GPU; replace it if they return."),
    })
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;

    &[
        (Unknown, |s| fact!(s.gpus).gpus[3].uncorrected = None),
        (Fail, |s| fact!(s.gpus).gpus[3].is_worn_out = true),
        (Fail, |s| fact!(s.gpus).gpus[3].uncorrected = Some(1)),
    ]
};
