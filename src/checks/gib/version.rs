//! `gib.version`

use super::release::release;
use crate::base::Requirement;
use crate::checks::check::{Check, GIB_GUIDE, Judge};
use crate::checks::gap::{Judged, need, only_if};
use crate::checks::target::Host;
use crate::checks::view::View;
use crate::model::verdict::{fail, pass};
use crate::model::{Fix, Platform};

pub const CHECK: Check = Check::new(
    "gib.version",
    &["packages", "libraries"],
    Judge::Host(judge),
    GIB_GUIDE,
    "Every host has the same gIB.",
)
.on(Platform::Google)
.step(3)
.remedy("installs the fleet's version")
.of_files();

fn judge(view: &View, host: &Host) -> Judged {
    let gib = release(host)?;
    let packages = need(&host.facts.packages)?;
    let recipe = packages.gib_flavour();
    let stated = recipe.and_then(|recipe| view.survey.expected(host).versions.get(recipe).cloned());
    let wanted = stated.or_else(|| view.wanted(host, "gib")).unwrap_or(Requirement::Latest);
    only_if(wanted != Requirement::Absent, "the fleet file expects none")?;
    if wanted.upstream().is_met_by(gib) {
        return Ok(pass(format!("gIB {gib}")));
    }
    let verdict = fail("drift", format!("gIB is {gib}, but the fleet's is {wanted}"));
    Ok(verdict.fix(recipe.map(|recipe| Fix::install(recipe, Some(wanted)))))
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;

    &[(Fail, |s| drop(fact!(s.packages).installed.insert("nccl-gib".into(), "1.1.0".into())))]
};
