//! `gpu.pcie`

use super::devices::each_gpu;
use crate::checks::check::{Check, Judge, Observations, PRACTICE};
use crate::checks::gap::Judged;
use crate::checks::target::Host;
use crate::checks::view::View;
use crate::facts::gpu::Gpu;
use crate::model::verdict::{pass, warn};
use crate::model::{Basis, Metric, Verdict};

pub const CHECK: Check = Check::new(
    "gpu.pcie",
    &["gpus"],
    Judge::Parts(judge),
    PRACTICE,
    "Each GPU's PCIe link has its full width. Its generation drops when idle, and is not \
     judged.",
);

fn judge(_: &View, host: &Host) -> Judged<Observations> {
    each_gpu(host, of_gpu)
}

fn of_gpu(gpu: &Gpu) -> Option<Verdict> {
    let width = gpu.width?;
    let full = gpu.max_width?;
    if width >= full {
        return Some(pass("PCIe links have their full width"));
    }
    let verdict = warn("narrow", "a GPU's PCIe link is narrower than it can be")
        .advise("Reseat the GPU or its riser.");
    Some(verdict.measured(Metric::PcieWidth, width.into(), Basis::Limit { value: full.into() }))
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;

    &[(Warn, |s| fact!(s.gpus).gpus[3].width = Some(8))]
};
