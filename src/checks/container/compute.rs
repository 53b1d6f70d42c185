//! `container.compute`

use super::image::{each, instead_of, stated};
use crate::assets::Image;
use crate::base::version;
use crate::checks::check::{Check, Judge, NGC_NOTES};
use crate::checks::gap::{Gap, Judged, need};
use crate::checks::target::Host;
use crate::checks::view::View;
use crate::model::verdict::{fail, pass};

pub const CHECK: Check = Check::new(
    "container.compute",
    &["image", "gpus"],
    Judge::Fleet(|view| each(view, judge)),
    NGC_NOTES,
    "With `--image`: the GPUs' compute capability is one that the image supports.",
)
.optional();

/// The first CUDA release that runs on Blackwell, whose compute capability is 10.
const BLACKWELL_CUDA: &str = "12.8";

fn is_too_old(cuda: &str, compute: &str) -> bool {
    let is_blackwell = version::major(compute) >= 10;
    is_blackwell && !version::at_least(cuda, BLACKWELL_CUDA)
}

fn cure(image: &Image, compute: &str) -> String {
    // An image whose floor is not on file is no cure for a GPU that is under another's.
    let is_under = |floor: &String| !version::at_least(compute, floor);
    let needs_a_floor = image.min_compute.as_ref().is_some_and(is_under);
    let suits = |other: &Image| {
        other.min_compute.as_ref().map_or(!needs_a_floor, |floor| !is_under(floor))
            && other.cuda.as_deref().is_some_and(|cuda| !is_too_old(cuda, compute))
    };
    instead_of(image, suits)
        .map_or("No image on file suits this GPU.".into(), |name| format!("Use {name}."))
}

fn judge(_: &View, host: &Host, image: &Image) -> Judged {
    let gpu = need(&host.facts.gpus)?.gpus.first().ok_or(Gap::Skip("no GPU"))?;
    let found = stated(&gpu.compute, "the GPU's compute capability")?;
    let cuda = stated(&image.cuda, "the image's CUDA")?;
    if let Some(floor) = &image.min_compute
        && !version::at_least(found, floor)
    {
        return Ok(fail(
            "old_gpu",
            format!("compute capability {found} is below the image's {floor}"),
        )
        .advise(cure(image, found)));
    }
    if is_too_old(cuda, found) {
        return Ok(fail(
            "old_cuda",
            format!("compute capability {found} needs CUDA {BLACKWELL_CUDA}; the image has {cuda}"),
        )
        .advise(cure(image, found)));
    }
    Ok(pass(format!("compute capability {found} suits the image")))
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;

    &[(Fail, |s| image(s).min_compute = Some("10.0".into()))]
};
