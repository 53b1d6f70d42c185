//! `gpu.slowdown`

use super::devices::each_gpu;
use crate::checks::check::{Check, Judge, Observations};
use crate::checks::gap::Judged;
use crate::checks::target::Host;
use crate::checks::view::View;
use crate::facts::gpu::{Gpu, Slowdown};
use crate::model::Verdict;
use crate::model::verdict::{fail, pass, warn};

pub const CHECK: Check = Check::new(
    "gpu.slowdown",
    &["gpus"],
    Judge::Parts(judge),
    "nvidia-smi(1)",
    "No GPU is slowed down by its hardware, for heat or by a power brake. A slowdown by the driver for heat warns; the power cap is no fault.",
);

const COOLING: &str = "Check the host's fans, airflow and inlet, then the GPU's heat sink.";

fn judge(_: &View, host: &Host) -> Judged<Observations> {
    each_gpu(host, of_gpu)
}

pub fn of_gpu(gpu: &Gpu) -> Option<Verdict> {
    Some(match gpu.slowdown? {
        Slowdown::None => pass("no GPU is slowed down"),
        Slowdown::Warm => warn("warm", "the driver slows a GPU down for heat").advise(COOLING),
        Slowdown::Hot => fail("hot", "a GPU slows itself down for heat").advise(COOLING),
        Slowdown::PowerBrake => fail("power_brake", "a GPU is under a power brake").advise(
            "Check the host's power supplies and their feeds: the brake comes from the chassis.",
        ),
        Slowdown::Hardware => fail("hardware", "a GPU slows itself down")
            .advise("Check the host's power supplies and cooling."),
    })
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;

    &[
        (Fail, |s| fact!(s.gpus).gpus[3].slowdown = Some(Slowdown::PowerBrake)),
        (Warn, |s| fact!(s.gpus).gpus[3].slowdown = Some(Slowdown::Warm)),
    ]
};
