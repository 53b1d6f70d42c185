//! `container.driver`

use super::image::{each, instead_of, stated};
use crate::assets;
use crate::assets::Image;
use crate::base::version;
use crate::checks::check::{Check, Judge, NGC_NOTES};
use crate::checks::gap::{Judged, need, only_if};
use crate::checks::nccl::cuda::driver_runs;
use crate::checks::target::Host;
use crate::checks::view::View;
use crate::model::verdict::{fail, pass, unknown, warn};

pub const CHECK: Check = Check::new(
    "container.driver",
    &["image", "gpus"],
    Judge::Fleet(|view| each(view, judge)),
    NGC_NOTES,
    "The driver runs the image's CUDA: natively, forward compatibly, with fewer features (a \
     warning), or not at all.",
)
.optional();

fn cure(image: &Image, driver: &str, cuda: &str) -> String {
    let assets = assets::get();
    let native = assets.cuda_driver.get(&version::truncate(cuda, 2));
    let needed = native.or(assets.cuda_floor.get(&version::truncate(cuda, 1)));
    let runs = |other: &Image| {
        other.cuda.as_deref().and_then(|cuda| driver_runs(driver, cuda)) == Some(true)
    };
    let other = instead_of(image, runs).map(|name| format!(", or use {name}")).unwrap_or_default();
    format!("Install driver {} or later{other}.", needed.map_or("?", String::as_str))
}

fn judge(_: &View, host: &Host, image: &Image) -> Judged {
    let gpus = need(&host.facts.gpus)?;
    only_if(gpus.any(), "no GPU")?;
    let driver = stated(&gpus.driver, "the driver's version")?;
    let cuda = stated(&image.cuda, "the image's CUDA")?;
    let own = assets::get().cuda_driver.get(&version::truncate(cuda, 2));
    let is_data_centre = !["GeForce", "RTX", "Quadro"].iter().any(|word| gpus.is_model(word));
    let is_forward = image.forward_drivers.iter().any(|floor| {
        version::major(floor) == version::major(driver) && version::at_least(driver, floor)
    });
    if own.is_some_and(|own| version::at_least(driver, own)) {
        return Ok(pass(format!("driver {driver} runs CUDA {cuda} natively")));
    }
    let runs = driver_runs(driver, cuda);
    // Which driver came with this CUDA is not on file, but one that is newer than all that are runs
    // it either way.
    let is_newest = assets::get()
        .cuda_driver
        .values()
        .all(|known| version::major(driver) > version::major(known));
    if runs == Some(true) && own.is_none() && is_newest {
        return Ok(pass(format!("driver {driver} runs CUDA {cuda}")));
    }
    if is_forward && is_data_centre {
        return Ok(pass(format!(
            "driver {driver} runs CUDA {cuda} through the image's forward compatibility"
        )));
    }
    Ok(match runs {
        Some(true) => warn(
            "fewer_features",
            format!(
                "driver {driver} runs CUDA {cuda} by minor-version compatibility, with fewer \
                 features"
            ),
        ),
        Some(false) => fail("old_driver", format!("driver {driver} cannot run CUDA {cuda}"))
            .advise(cure(image, driver, cuda)),
        None => unknown(format!("CUDA {cuda} is not in the tables")),
    })
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;

    &[
        (Fail, |s| fact!(s.gpus).driver = Some("510.47".into())),
        (Warn, |s| fact!(s.gpus).driver = Some("535.104".into())),
    ]
};
