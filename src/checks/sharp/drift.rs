//! `sharp.drift`

use crate::checks::check::{Check, Judge, PRACTICE};
use crate::checks::drift::against_fleet;
use crate::checks::gap::{Judged, need};
use crate::checks::target::Host;
use crate::checks::view::View;

pub const CHECK: Check = Check::new(
    "sharp.drift",
    &["libraries"],
    Judge::Host(judge),
    PRACTICE,
    "Every host has the same SHARP library.",
)
.infiniband()
.step(5)
.remedy("installs the fleet's version");

fn judge(view: &View, host: &Host) -> Judged {
    let packages = need(&host.facts.packages)?;
    let libraries = need(&host.facts.libraries)?;
    let is_packaged = packages.installed.contains_key("sharp")
        && libraries.usable_sharp().is_some_and(|sharp| sharp.hpcx.is_none());
    against_fleet(view, host, "sharp", "SHARP", is_packaged)
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;

    &[(Fail, |s| fact!(s.libraries).sharp[0].version = Some("3.9.0".into()))]
};
