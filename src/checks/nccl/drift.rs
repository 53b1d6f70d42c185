//! `nccl.drift`

use crate::checks::check::{Check, Judge, PRACTICE};
use crate::checks::drift::against_fleet;
use crate::checks::gap::{Judged, need, only_if};
use crate::checks::target::Host;
use crate::checks::view::View;

pub const CHECK: Check = Check::new(
    "nccl.drift",
    &["libraries", "packages"],
    Judge::Host(judge),
    PRACTICE,
    "Every host has the same NCCL: ranks of different versions cannot connect.",
)
.remedy("installs the fleet's version")
.of_files();

fn judge(view: &View, host: &Host) -> Judged {
    let packages = need(&host.facts.packages)?;
    let _ = need(&host.facts.libraries)?;
    only_if(
        !packages.installed.contains_key("nccl-gib"),
        "NCCL comes with gIB, and moves with it",
    )?;
    against_fleet(view, host, "nccl", "NCCL", packages.nccl().is_some())
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;

    &[(Fail, |s| fact!(s.libraries).nccl[0].version = Some("2.26.2".into()))]
};
