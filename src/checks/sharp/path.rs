//! `sharp.path`

use crate::base::majority;
use crate::checks::check::{Check, Judge, Observations, SHARP_SETUP};
use crate::checks::gap::{Gap, Judged, need};
use crate::checks::target::Host;
use crate::checks::view::View;
use crate::model::verdict::{pass, warn};

pub const CHECK: Check = Check::new(
    "sharp.path",
    &["libraries"],
    Judge::Fleet(judge),
    SHARP_SETUP,
    "Every host sees SHARP at the same path, as a launcher expects.",
)
.infiniband();

fn judge(view: &View) -> Judged<Observations> {
    let folder = |host: &'_ Host| -> Judged<String> {
        Ok(need(&host.facts.libraries)?
            .usable_sharp()
            .ok_or(Gap::Skip("no SHARP library"))?
            .folder
            .clone())
    };
    let usual =
        majority(view.compute.iter().filter_map(|host| folder(host).ok())).unwrap_or_default();
    let judge = |found: String| {
        if found == usual {
            pass(format!("SHARP is in {found}"))
        } else {
            warn("elsewhere", format!("SHARP is in {found}; most hosts have it in {usual}"))
        }
    };
    Ok(view.compute.iter().map(|host| (host.subject(), folder(host).map(judge))).collect())
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;

    &[(Warn, |s| fact!(s.libraries).sharp[0].folder = "/elsewhere".into())]
};
