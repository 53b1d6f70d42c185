//! `package.state`

use crate::base::text;
use crate::checks::check::{Check, Judge, Observations, PRACTICE};
use crate::checks::gap::{Judged, need};
use crate::checks::target::Host;
use crate::checks::view::View;
use crate::inventory::Role;
use crate::model::Fix;
use crate::model::verdict::{fail, pass};

pub const CHECK: Check = Check::new(
    "package.state",
    &["packages"],
    Judge::Fleet(judge),
    PRACTICE,
    "No package is half installed.",
)
.remedy("runs dpkg --configure -a")
.of_files();

/// Recipes change management hosts too.
fn judge(view: &View) -> Judged<Observations> {
    let managers = view.survey.of_role(Role::Management).filter(|host| host.is_reached());
    Ok(view
        .compute
        .iter()
        .copied()
        .chain(managers)
        .map(|host| (host.subject(), of_host(host)))
        .collect())
}

fn of_host(host: &Host) -> Judged {
    Ok(match &need(&host.facts.packages)?.unfinished[..] {
        [] => pass("no package is half installed"),
        names => fail("unfinished", format!("left half installed: {}", text::some_of(names, 3)))
            .fix(Fix::named("finish_dpkg")),
    })
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;

    &[
        (Fail, |s| fact!(s.ufm.packages).unfinished.push("opensm".into())),
        (Fail, |s| fact!(s.packages).unfinished.push("x".into())),
    ]
};
