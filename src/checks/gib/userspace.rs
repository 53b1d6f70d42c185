//! `gib.userspace`

use crate::base::version;
use crate::checks::check::{Check, GIB_GUIDE, Judge};
use crate::checks::gap::{Judged, need, only_if};
use crate::checks::target::Host;
use crate::checks::view::View;
use crate::model::verdict::{fail, pass};
use crate::model::{Fix, Platform};

pub const CHECK: Check = Check::new(
    "gib.userspace",
    &["packages"],
    Judge::Host(judge),
    GIB_GUIDE,
    "A4X Max has DOCA's userspace libraries.",
)
.on(Platform::Google)
.step(1)
.remedy("installs doca-ofed-userspace")
.of_files();

fn judge(view: &View, host: &Host) -> Judged {
    let packages = need(&host.facts.packages)?;
    only_if(
        view.survey.family(host).is_some_and(|family| family.needs_doca_userspace),
        "only A4X Max needs them",
    )?;
    Ok(match packages.version(&["doca-ofed-userspace", "doca-ofed"]) {
        Some(found) => pass(format!("DOCA userspace {}", version::upstream(found))),
        None => fail("missing", "DOCA's userspace libraries are missing")
            .fix(Fix::install("doca-ofed-userspace", None)),
    })
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;

    &[(Fail, |s| drop(fact!(s.packages).installed.remove("doca-ofed")))]
};
