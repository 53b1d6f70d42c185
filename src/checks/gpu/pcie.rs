//! `gpu.pcie`

use super::devices::each_gpu;
use crate::checks::check::{Check, Judge, Observations, PRACTICE};
use crate::checks::gap::Judged;
use crate::checks::target::Host;
use crate::checks::view::View;
use crate::facts::gpu::Gpu;
use crate::facts::rises::gpu_part;
use crate::model::verdict::{pass, warn};
use crate::model::{Basis, Metric, Verdict};

const RESEAT: &str = "Reseat the GPU or its riser.";

pub const CHECK: Check = Check::new(
    "gpu.pcie",
    &["gpus"],
    Judge::Parts(judge),
    PRACTICE,
    "Each GPU's PCIe link has its full width, and does not replay often. Its generation drops when idle, and is not \
     judged.",
);

fn judge(_: &View, host: &Host) -> Judged<Observations> {
    each_gpu(host, |gpu| match host.rises.of(&gpu_part(gpu.index)) {
        Some(rise) => Some(
            warn("replays", "a GPU's PCIe link replays often")
                .details([format!("{} replays between two readings", rise.by)])
                .advise(RESEAT),
        ),
        None => of_gpu(gpu),
    })
}

pub fn of_gpu(gpu: &Gpu) -> Option<Verdict> {
    let width = gpu.width?;
    let full = gpu.max_width?;
    if width >= full {
        return Some(pass("PCIe links have their full width"));
    }
    let verdict = warn("narrow", "a GPU's PCIe link is narrower than it can be").advise(RESEAT);
    Some(verdict.measured(Metric::PcieWidth, width.into(), Basis::Limit { value: full.into() }))
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;

    &[
        (Warn, |s| fact!(s.gpus).gpus[3].width = Some(8)),
        (Warn, |s| {
            fact!(s.gpus).gpus[3].replays = Some(500);
            observe(s)
        }),
        (Pass, |s| {
            fact!(s.gpus).gpus[3].replays = Some(50);
            observe(s)
        }),
    ]
};
