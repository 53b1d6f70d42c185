//! `container.nccl`

use super::image::{each, stated};
use crate::assets;
use crate::assets::Image;
use crate::base::version;
use crate::checks::check::{Check, Judge, NGC_NOTES};
use crate::checks::gap::{Gap, Judged};
use crate::checks::target::Host;
use crate::checks::view::View;
use crate::model::verdict::{fail, pass, unknown};

pub const CHECK: Check = Check::new(
    "container.nccl",
    &["image"],
    Judge::Fleet(|view| each(view, judge)),
    NGC_NOTES,
    "On Google's machines, the image's NCCL is one that gIB supports.",
)
.optional();

fn judge(view: &View, host: &Host, image: &Image) -> Judged {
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
        Some(floor) => fail(
            "old_nccl",
            format!("the image's NCCL {nccl} is older than the {floor} that gIB needs"),
        )
        .advise("Install nccl-gib in the image, which brings its own NCCL."),
        None => unknown("this gIB release is not in the tables"),
    })
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;

    &[(Fail, |s| image(s).nccl = Some("2.21.5".into()))]
};
