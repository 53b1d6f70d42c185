//! `container.hpcx`

use super::image::{each, stated};
use crate::assets;
use crate::assets::Image;
use crate::base::version;
use crate::checks::check::{Check, Judge, NGC_NOTES};
use crate::checks::gap::{Judged, need, only_if};
use crate::checks::target::Host;
use crate::checks::view::View;
use crate::model::Platform;
use crate::model::verdict::{pass, warn};

pub const CHECK: Check = Check::new(
    "container.hpcx",
    &["image", "libraries"],
    Judge::Fleet(|view| each(view, judge)),
    NGC_NOTES,
    "On InfiniBand, the SHARP in the image's HPC-X is the release that the hosts use.",
)
.optional();

fn judge(view: &View, host: &Host, image: &Image) -> Judged {
    only_if(view.platform == Platform::InfiniBand, "this fleet has no InfiniBand")?;
    let release = version::truncate(stated(&image.hpcx, "the image's HPC-X")?, 2);
    need(&host.facts.libraries)?;
    if host.attribute("hpcx").is_some_and(|own| version::truncate(&own, 2) == release) {
        return Ok(pass(format!("the image's HPC-X {release} is the fleet's")));
    }
    let Some(inside) = assets::get().hpcx_sharp.get(&release) else {
        return Ok(warn(
            "unlisted",
            format!("the image has HPC-X {release}, whose SHARP release is not on file"),
        )
        .advise("Run sharp_hello from inside the image before relying on it."));
    };
    let fleet = host.attribute("sharp");
    Ok(match stated(&fleet, "the host's SHARP release")? {
        fleet if version::truncate(fleet, 2) == version::truncate(inside, 2) => {
            pass(format!("the image's SHARP {inside} is the fleet's"))
        }
        fleet => warn(
            "mismatch",
            format!("the image has SHARP {inside} (HPC-X {release}); the fleet has {fleet}"),
        )
        .advise("Run sharp_hello from inside the image before relying on it."),
    })
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;

    &[(Warn, |s| image(s).hpcx = Some("2.19".into()))]
};
