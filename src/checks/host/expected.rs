//! `host.expected`

use crate::assets;
use crate::base::version;
use crate::checks::check::{Check, Judge, Observations, PRACTICE, faults_or, of_each_host};
use crate::checks::drift::all_read;
use crate::checks::gap::{Judged, only_if};
use crate::checks::target::{ATTRIBUTES, Host};
use crate::checks::view::View;
use crate::model::verdict::{fail, pass};
use crate::model::{Fix, Verdict};

pub const CHECK: Check = Check::new(
    "host.expected",
    &["system", "gpus", "libraries", "packages"],
    Judge::Fleet(judge),
    PRACTICE,
    "Each version in the fleet file's `[expect.versions]` is met.",
)
.remedy("installs it, where a recipe can");

fn shortfall(host: &Host, name: &str, wanted: &str) -> Option<Verdict> {
    let found = host.attribute(name);
    // These have checks of their own once they are installed.
    let is_judged_elsewhere = ["nccl", "sharp"].contains(&name);
    if found.as_ref().is_some_and(|found| {
        is_judged_elsewhere || wanted == "latest" || version::meets(found, wanted)
    }) {
        return None;
    }
    let recipe = assets::get()
        .recipe
        .get_key_value(if name == "gib" { "nccl-gib" } else { name })
        .map(|(recipe, _)| recipe.as_str());
    let code = recipe.or(ATTRIBUTES.iter().copied().find(|each| *each == name)).unwrap_or("unmet");
    let summary = format!(
        "{name} is {}; the fleet file expects {wanted}",
        found.as_deref().unwrap_or("missing")
    );
    Some(fail(code, summary).fix(recipe.map(|recipe| Fix::install(recipe, Some(wanted)))))
}

fn judge(view: &View) -> Judged<Observations> {
    let versions = &view.survey.fleet.expected.versions;
    only_if(!versions.is_empty(), "the fleet file states no versions")?;
    Ok(of_each_host(view, |host| {
        all_read(host)?;
        let unmet = versions.iter().filter_map(|(name, wanted)| shortfall(host, name, wanted));
        faults_or(
            unmet.map(|verdict| (host.subject(), Ok(verdict))).collect(),
            host.subject(),
            pass("as the fleet file expects"),
        )
    }))
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;

    &[(Fail, |s| fact!(s.gpus).driver = Some("5800.1".into()))]
};
