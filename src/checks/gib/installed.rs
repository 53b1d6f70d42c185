//! `gib.installed`

use crate::base::Requirement;
use crate::checks::check::{Check, GIB_GUIDE, Judge};
use crate::checks::gap::{Judged, need, only_if};
use crate::checks::target::Host;
use crate::checks::view::View;
use crate::model::verdict::{fail, pass};
use crate::model::{Fix, Platform};

pub const CHECK: Check = Check::new(
    "gib.installed",
    &["packages", "libraries"],
    Judge::Host(judge),
    GIB_GUIDE,
    "gIB is there, from a package or from Google's installer.",
)
.on(Platform::Google)
.step(2)
.rung(1)
.remedy("installs nccl-gib")
.of_files();

fn judge(view: &View, host: &Host) -> Judged {
    let wanted = view.wanted(host, "gib");
    only_if(wanted != Some(Requirement::Absent), "the fleet file expects none")?;
    let packages = need(&host.facts.packages)?;
    let libraries = need(&host.facts.libraries)?;
    Ok(match (packages.gib(), &libraries.gib_folder) {
        (Some(_), _) => pass("gIB is installed"),
        (None, Some(folder)) => pass(format!("gIB is in {folder}, without a package")),
        (None, None) => {
            fail("missing", "gIB is not installed").fix(Fix::install(view.gib_recipe(host), wanted))
        }
    })
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;

    &[(Fail, |s| (*fact!(s.libraries), *fact!(s.packages)) = Default::default())]
};
