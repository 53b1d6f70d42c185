//! `package.state`

use crate::base::text;
use crate::checks::check::{Check, Judge, PRACTICE};
use crate::checks::gap::{Judged, need};
use crate::checks::target::Host;
use crate::checks::view::View;
use crate::model::Fix;
use crate::model::verdict::{fail, pass};

pub const CHECK: Check = Check::new(
    "package.state",
    &["packages"],
    Judge::Host(judge),
    PRACTICE,
    "No package is half installed.",
)
.remedy("runs dpkg --configure -a");

fn judge(_: &View, host: &Host) -> Judged {
    Ok(match &need(&host.facts.packages)?.unfinished[..] {
        [] => pass("no package is half installed"),
        names => fail("unfinished", format!("left half installed: {}", text::some_of(names, 3)))
            .fix(Fix::named("finish_dpkg")),
    })
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;

    &[(Fail, |s| fact!(s.packages).unfinished.push("x".into()))]
};
