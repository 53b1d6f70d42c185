//! `gib.version`

use super::release::release;
use crate::base::version;
use crate::checks::check::{Check, GIB_GUIDE, Judge};
use crate::checks::gap::{Judged, need};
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
.remedy("installs the fleet's version");

fn judge(view: &View, host: &Host) -> Judged {
    let gib = release(host)?;
    let packages = need(&host.facts.packages)?;
    let recipe = ["nccl-gib", "nccl-gib-plugins"]
        .into_iter()
        .find(|name| packages.installed.contains_key(*name));
    let stated = recipe
        .and_then(|recipe| view.survey.fleet.expected.versions.get(recipe))
        .map(String::as_str);
    Ok(
        match stated
            .or(view.wanted("gib"))
            .filter(|wanted| !version::meets(gib, version::upstream(wanted)))
        {
            Some(wanted) => fail("drift", format!("gIB is {gib}, but the fleet's is {wanted}"))
                .fix(recipe.map(|recipe| Fix::install(recipe, Some(wanted)))),
            None => pass(format!("gIB {gib}")),
        },
    )
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;

    &[(Fail, |s| drop(fact!(s.packages).installed.insert("nccl-gib".into(), "1.1.0".into())))]
};
