//! `gpu.recovery`

use super::devices::each_gpu;
use crate::checks::check::{Check, Judge, Observations};
use crate::checks::gap::Judged;
use crate::checks::target::Host;
use crate::checks::view::View;
use crate::facts::gpu::{Gpu, Remapping};
use crate::model::Verdict;
use crate::model::verdict::{fail, pass, warn};

pub const CHECK: Check = Check::new(
    "gpu.recovery",
    &["gpus"],
    Judge::Parts(judge),
    "NVIDIA GPU memory error management",
    "No GPU asks for a reset or another recovery, or has failed to remap a row. A pending \
     remapping warns.",
);

fn judge(_: &View, host: &Host) -> Judged<Observations> {
    each_gpu(host, of_gpu)
}

pub fn of_gpu(gpu: &Gpu) -> Option<Verdict> {
    if gpu.is_lost {
        let verdict = fail("lost", "the driver has lost a GPU");
        return Some(verdict.advise(
            "Drain and reboot the host. If it returns, check the GPU's power and seating.",
        ));
    }
    if let Some(action) = &gpu.recovery {
        let verdict = fail("recovery", format!("the driver asks for a GPU's recovery: {action}"));
        return Some(verdict.advise("Drain the host, then reset the GPU or reboot."));
    }
    Some(match gpu.remapping? {
        Remapping::Failed => fail("remap_failed", "a GPU has failed to remap a row of its memory")
            .advise("Drain the host, and replace the GPU."),
        Remapping::Pending => warn("remap_pending", "a GPU has a row remapping pending")
            .advise("Reset the GPU when it is idle."),
        Remapping::Settled => pass("no GPU needs a reset or a remapping"),
    })
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;

    &[
        (Fail, |s| fact!(s.gpus).gpus[3].recovery = Some("Reset".into())),
        (Fail, |s| fact!(s.gpus).gpus[3].remapping = Some(Remapping::Failed)),
        (Warn, |s| fact!(s.gpus).gpus[3].remapping = Some(Remapping::Pending)),
    ]
};
