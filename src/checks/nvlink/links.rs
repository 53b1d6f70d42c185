//! `nvlink.links`

use crate::checks::check::{Check, Judge, Observations};
use crate::checks::gap::{Gap, Judged};
use crate::checks::gpu::devices::{each_gpu, present};
use crate::checks::target::Host;
use crate::checks::view::View;
use crate::facts::nvlink::Links;
use crate::model::Verdict;
use crate::model::verdict::{fail, pass, warn};

pub const CHECK: Check = Check::new(
    "nvlink.links",
    &["gpus"],
    Judge::Parts(judge),
    "nvidia-smi(1)",
    "With NVSwitches, every NVLink is up. Without, a GPU has as many up as the others of its host: a card may have no bridge. MIG turns them off.",
);

/// `most` is the number that the best of its host's GPUs has up.
pub fn of_links(links: &Links, most: usize, is_switched: bool) -> Verdict {
    let has_down = links.are_all_down || !links.down.is_empty();
    let words = match &links.down[..] {
        [] => format!("a GPU has {} NVLinks up", links.up),
        down => format!("a GPU has {} NVLinks up, and {down:?} down", links.up),
    };
    if is_switched && (has_down || links.up < most) {
        fail("down", words).advise("Drain the host and reset its GPUs. If the links stay down, reseat the GPU or its tray.")
    } else if links.up < most {
        warn("fewer", words).advise("Reseat its NVLink bridge, if it should have one.")
    } else if most == 0 {
        pass("the GPUs have no NVLink bridges")
    } else {
        pass(format!("each GPU has {most} NVLinks up"))
    }
}

fn judge(_: &View, host: &Host) -> Judged<Observations> {
    let gpus = present(host)?;
    if let Some(gap) = &gpus.nvlink_gap {
        return Err(Gap::Unknown(gap.clone()));
    }
    let is_switched = gpus.has_nvswitch || host.has_nvlink_bridge() || gpus.is_rack_scale();
    let most = gpus.gpus.iter().filter_map(|gpu| Some(gpu.links.as_ref()?.up)).max();
    if is_switched && most.is_none() && !gpus.gpus.iter().any(|gpu| gpu.has_mig) {
        return Err(Gap::Unknown("nvidia-smi lists no NVLink".into()));
    }
    each_gpu(host, |gpu| {
        if gpu.has_mig {
            return Some(pass("MIG is on, which turns NVLink off"));
        }
        Some(of_links(&gpu.links.clone().unwrap_or_default(), most?, is_switched))
    })
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;

    &[
        (Fail, |s| fact!(s.gpus).gpus[3].links.as_mut().unwrap().down = vec![4]),
        (Unknown, |s| fact!(s.gpus).gpus.iter_mut().for_each(|gpu| gpu.links = None)),
    ]
};
