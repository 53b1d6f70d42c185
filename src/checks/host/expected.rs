//! `host.expected`

use crate::assets;
use crate::base::Requirement;
use crate::checks::check::{Check, Judge, Observations, PRACTICE, faults_or, of_each_host};
use crate::checks::drift::all_read;
use crate::checks::gap::{Judged, only_if};
use crate::checks::shortfall::Shortfall;
use crate::checks::target::ATTRIBUTES;
use crate::checks::view::View;
use crate::model::verdict::{fail, pass};
use crate::model::{Fix, Verdict};

pub const CHECK: Check = Check::new(
    "host.expected",
    &["system", "gpus", "libraries", "packages"],
    Judge::Fleet(judge),
    PRACTICE,
    "Each version that the fleet file expects of the host is met, and what it calls absent is not there.",
)
.remedy("installs or removes it, where a recipe can").of_files();

/// These have checks of their own once they are installed.
const JUDGED_ELSEWHERE: [&str; 2] = ["nccl", "sharp"];

/// A code must outlive the fleet file, so it is taken from the tables.
fn code_of(shortfall: &Shortfall) -> &'static str {
    let name = shortfall.recipe.unwrap_or(shortfall.name);
    let recipes = assets::get().recipe.keys().map(String::as_str);
    recipes.chain(ATTRIBUTES.iter().copied()).find(|known| *known == name).unwrap_or("unmet")
}

fn verdict(shortfall: Shortfall) -> Option<Verdict> {
    let Shortfall { name, wanted, ref found, recipe } = shortfall;
    let is_unwanted = *wanted == Requirement::Absent;
    if found.is_some() && !is_unwanted && JUDGED_ELSEWHERE.contains(&name) {
        return None;
    }
    let fix = recipe.map(|recipe| match is_unwanted {
        true => Fix::named("uninstall").with("recipe", recipe),
        false => Fix::install(recipe, Some(wanted.clone())),
    });
    let found = found.as_deref().unwrap_or("missing");
    let expects = if is_unwanted { "none".into() } else { wanted.to_string() };
    let summary = format!("{name} is {found}; the fleet file expects {expects}");
    Some(fail(code_of(&shortfall), summary).fix(fix))
}

fn judge(view: &View) -> Judged<Observations> {
    Ok(of_each_host(view, |host| {
        let versions = &view.survey.expected(host).versions;
        only_if(!versions.is_empty(), "the fleet file states no versions")?;
        all_read(host)?;
        let unmet = view.shortfalls(host).into_iter().filter_map(verdict);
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
