//! `nvlink.fabric`

use crate::checks::check::{Check, Judge, Observations};
use crate::checks::gap::Judged;
use crate::checks::gpu::devices::each_gpu;
use crate::checks::target::Host;
use crate::checks::view::View;
use crate::facts::gpu::Gpu;
use crate::model::Verdict;
use crate::model::verdict::{fail, pass};

pub const CHECK: Check = Check::new(
    "nvlink.fabric",
    &["gpus"],
    Judge::Parts(judge),
    "nvidia-smi(1)",
    "No GPU's NVLink fabric calls itself unhealthy or degraded, as one that has completed its state still may.",
);

pub fn of_gpu(gpu: &Gpu) -> Option<Verdict> {
    gpu.fabric.as_ref()?;
    Some(match &gpu.fabric_ailment {
        Some(ailment) => fail("unhealthy", format!("a GPU's NVLink fabric reports: {ailment}"))
            .advise("Read the fabric manager's log, and check the GPU's links. In a rack, check the switch trays."),
        None => pass("the NVLink fabric reports no fault"),
    })
}

fn judge(_: &View, host: &Host) -> Judged<Observations> {
    each_gpu(host, of_gpu)
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;

    &[(Fail, |s| fact!(s.gpus).gpus[3].fabric_ailment = Some("Unhealthy".into()))]
};
