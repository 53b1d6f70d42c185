//! `nccl.cuda`

use crate::assets;
use crate::base::version;
use crate::checks::check::{Check, Judge};
use crate::checks::gap::{Gap, Judged, need};
use crate::checks::target::Host;
use crate::checks::view::View;
use crate::model::verdict::{fail, pass, unknown};

pub const CHECK: Check = Check::new(
    "nccl.cuda",
    &["libraries", "gpus"],
    Judge::Host(judge),
    "NVIDIA CUDA compatibility guide",
    "The driver can run the CUDA that NCCL was built for.",
);

/// Whether a driver runs programs built for a CUDA release, at least with fewer features. None if
/// the release is not in the tables.
pub fn driver_runs(driver: &str, cuda: &str) -> Option<bool> {
    assets::get()
        .cuda_floor
        .get(&version::major(cuda).to_string())
        .map(|floor| version::at_least(driver, floor))
}

fn judge(_: &View, host: &Host) -> Judged {
    let built_for = need(&host.facts.libraries)?
        .nccl
        .iter()
        .find_map(|copy| copy.cuda.as_deref())
        .ok_or(Gap::Skip("no NCCL library names its CUDA"))?;
    let driver = need(&host.facts.gpus)?.driver.as_deref().ok_or(Gap::Skip("no GPU driver"))?;
    Ok(match driver_runs(driver, built_for) {
        Some(true) => pass(format!("the driver runs NCCL's CUDA {built_for}")),
        Some(false) => fail(
            "old_driver",
            format!("driver {driver} is too old for NCCL's CUDA {built_for}"),
        )
        .advise(
            "Upgrade the driver, or install the nccl recipe, which picks a build that suits it.",
        ),
        None => unknown(format!("CUDA {built_for} is not in the tables")),
    })
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;

    &[(Fail, |s| fact!(s.gpus).driver = Some("470.57".into()))]
};
