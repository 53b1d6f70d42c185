//! Whether a container image suits each host.

use super::finding::*;
use super::{Check, Host, Judge, NGC_NOTES, Platform, Verdicts, View, nccl};
use crate::assets::{self, Image};
use crate::base::version;

/// The first CUDA release that runs on Blackwell, whose compute capability is 10.
const BLACKWELL_CUDA: &str = "12.8";

pub const CHECKS: &[Check] = &[
    Check::new(
        "container.compute",
        &["image", "gpus"],
        Judge::Fleet(|view| each(view, compute)),
        NGC_NOTES,
        "With `--image`: the GPUs' compute capability is one that the image supports.",
    ),
    Check::new(
        "container.driver",
        &["image", "gpus"],
        Judge::Fleet(|view| each(view, driver)),
        NGC_NOTES,
        "The driver runs the image's CUDA: natively, forward compatibly, with fewer features (a warning), or not at all.",
    ),
    Check::new(
        "container.nccl",
        &["image"],
        Judge::Fleet(|view| each(view, gib)),
        NGC_NOTES,
        "On Google's machines, the image's NCCL is one that gIB supports.",
    ),
    Check::new(
        "container.hpcx",
        &["image", "libraries"],
        Judge::Fleet(|view| each(view, hpcx)),
        NGC_NOTES,
        "On InfiniBand, the SHARP in the image's HPC-X is the release that the hosts use.",
    ),
    Check::new(
        "container.notes",
        &["image"],
        Judge::Fleet(|view| each(view, notes)),
        NGC_NOTES,
        "The image has no known issues. Its contents are listed.",
    ),
];

fn each(view: &View, judge: fn(&View, &Host, &Image) -> Judged) -> Verdicts {
    let Some(name) = &view.survey.image else { return Vec::new() };
    let known = assets::get().known_image(name);
    view.compute
        .iter()
        .map(|host| {
            (
                host.name.clone(),
                known
                    .map_or_else(|| need(&host.image), Ok)
                    .and_then(|image| judge(view, host, image)),
            )
        })
        .collect()
}

fn stated<'a>(value: &'a Option<String>, what: &str) -> Judged<&'a str> {
    value.as_deref().ok_or_else(|| Gap::Unknown(format!("{what} is not known")))
}

fn compute(_: &View, host: &Host, image: &Image) -> Judged {
    let gpu = need(&host.facts.gpus)?.gpus.first().ok_or(Gap::Skip("no GPU"))?;
    let (found, cuda) = (
        stated(&gpu.compute, "the GPU's compute capability")?,
        stated(&image.cuda, "the image's CUDA")?,
    );
    Ok(match image.min_compute.as_deref() {
        Some(floor) if !version::at_least(found, floor) => {
            fail(format!("compute capability {found} is below the image's {floor}"))
        }
        _ if version::major(found) >= 10 && !version::at_least(cuda, BLACKWELL_CUDA) => fail(
            format!("compute capability {found} needs CUDA {BLACKWELL_CUDA}; the image has {cuda}"),
        ),
        _ => pass(format!("compute capability {found} suits the image")),
    })
}

fn driver(_: &View, host: &Host, image: &Image) -> Judged {
    let gpus = need(&host.facts.gpus)?;
    only_if(gpus.any(), "no GPU")?;
    let (driver, cuda) =
        (stated(&gpus.driver, "the driver's version")?, stated(&image.cuda, "the image's CUDA")?);
    let own = assets::get().cuda_driver.get(&version::truncate(cuda, 2));
    let is_data_centre = !["GeForce", "RTX", "Quadro"].iter().any(|word| gpus.is_model(word));
    let is_forward = image.forward_drivers.iter().any(|floor| {
        version::major(floor) == version::major(driver) && version::at_least(driver, floor)
    });
    Ok(match nccl::driver_runs(driver, cuda) {
        _ if own.is_some_and(|own| version::at_least(driver, own)) => {
            pass(format!("driver {driver} runs CUDA {cuda} natively"))
        }
        // Which driver came with this CUDA is not on file, but one that is newer than all that are runs it either way.
        Some(true)
            if own.is_none()
                && assets::get()
                    .cuda_driver
                    .values()
                    .all(|known| version::major(driver) > version::major(known)) =>
        {
            pass(format!("driver {driver} runs CUDA {cuda}"))
        }
        _ if is_forward && is_data_centre => pass(format!(
            "driver {driver} runs CUDA {cuda} through the image's forward compatibility"
        )),
        Some(true) => warn(format!(
            "driver {driver} runs CUDA {cuda} by minor-version compatibility, with fewer features"
        )),
        Some(false) => fail(format!("driver {driver} cannot run CUDA {cuda}")),
        None => unknown(format!("CUDA {cuda} is not in the tables")),
    })
}

fn gib(view: &View, host: &Host, image: &Image) -> Judged {
    let family = view.survey.family(host).ok_or(Gap::Skip("gIB is for Google's GPU machines"))?;
    let nccl = stated(&image.nccl, "the image's NCCL")?;
    let mut rows = assets::get().gib.iter().filter(|row| row.platforms.contains(&family.name));
    let floor = rows
        .find(|row| host.gib().is_none_or(|gib| version::at_least(gib, &row.version)))
        .map(|row| row.nccl.as_str());
    Ok(match floor {
        Some(floor) if version::at_least(nccl, floor) => {
            pass(format!("the image's NCCL {nccl} suits gIB"))
        }
        Some(floor) => {
            fail(format!("the image's NCCL {nccl} is older than the {floor} that gIB needs"))
                .advise("Install nccl-gib in the image, which brings its own NCCL.")
        }
        None => unknown("this gIB release is not in the tables"),
    })
}

fn hpcx(view: &View, host: &Host, image: &Image) -> Judged {
    only_if(view.platform == Platform::InfiniBand, "this fleet has no InfiniBand")?;
    let release = version::truncate(stated(&image.hpcx, "the image's HPC-X")?, 2);
    need(&host.facts.libraries)?;
    if host.attribute("hpcx").is_some_and(|own| version::truncate(&own, 2) == release) {
        return Ok(pass(format!("the image's HPC-X {release} is the fleet's")));
    }
    let Some(inside) = assets::get().hpcx_sharp.get(&release) else {
        return Ok(warn(format!(
            "the image has HPC-X {release}, whose SHARP release is not on file"
        ))
        .advise("Run sharp_hello from inside the image before relying on it."));
    };
    let fleet = host.attribute("sharp");
    Ok(match stated(&fleet, "the host's SHARP release")? {
        fleet if version::truncate(fleet, 2) == version::truncate(inside, 2) => {
            pass(format!("the image's SHARP {inside} is the fleet's"))
        }
        fleet => {
            warn(format!("the image has SHARP {inside} (HPC-X {release}); the fleet has {fleet}"))
                .advise("Run sharp_hello from inside the image before relying on it.")
        }
    })
}

fn notes(_: &View, _: &Host, image: &Image) -> Judged {
    let contents = image
        .contents
        .iter()
        .map(|(name, release)| format!("{name} {release}"))
        .collect::<Vec<_>>()
        .join(", ");
    let details = image
        .known_issues
        .iter()
        .cloned()
        .chain((!contents.is_empty()).then(|| format!("Contents: {contents}")));
    Ok(if image.known_issues.is_empty() {
        pass("no known issue is on file")
    } else {
        warn(format!("{} has known issues", image.name))
    }
    .details(details))
}
