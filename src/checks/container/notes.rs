//! `container.notes`

use super::image::each;
use crate::assets::Image;
use crate::checks::check::{Check, Judge, NGC_NOTES};
use crate::checks::gap::Judged;
use crate::checks::target::Host;
use crate::checks::view::View;
use crate::model::verdict::{pass, warn};

pub const CHECK: Check = Check::new(
    "container.notes",
    &["image"],
    Judge::Fleet(|view| each(view, judge)),
    NGC_NOTES,
    "The image has no known issues. Its contents are listed.",
)
.optional();

fn judge(_: &View, _: &Host, image: &Image) -> Judged {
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
        warn("known_issues", format!("{} has known issues", image.name))
    }
    .details(details))
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;

    &[(Warn, |s| s.image = Some("nvcr.io/nvidia/dgl:24.05-py3".into()))]
};
