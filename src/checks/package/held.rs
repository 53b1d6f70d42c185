//! `package.held`

use crate::checks::check::{Judge, Observations, PRACTICE, faults_or};
use crate::checks::gap::{Judged, need, only_if};
use crate::checks::{Check, Host, View};
use crate::model::Fix;
use crate::model::verdict::{fail, pass};

pub const CHECK: Check = Check::new(
    "package.held",
    &["packages"],
    Judge::Parts(judge),
    PRACTICE,
    "The packages of each recipe in the fleet file's `hold` are held.",
)
.remedy("holds them")
.of_files();

fn judge(view: &View, host: &Host) -> Judged<Observations> {
    let recipes = view.held_recipes(host);
    only_if(!recipes.is_empty(), "the fleet file holds nothing")?;
    need(&host.facts.packages)?;
    let lifted = recipes.into_iter().filter(|recipe| !host.unheld(recipe).is_empty());
    let faults = lifted.map(|recipe| {
        let verdict = fail("lifted", format!("{recipe} is not held, as the fleet file expects"));
        (host.subject(), Ok(verdict.fix(Fix::named("hold").with("recipe", recipe))))
    });
    faults_or(faults.collect(), host.subject(), pass("the fleet file's holds are in place"))
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;
    &[(Fail, |s| fact!(s.packages).held.clear())]
};
