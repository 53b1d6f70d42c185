//! `host.upgrades`

use crate::checks::check::{Check, GIB_GUIDE, Judge};
use crate::checks::gap::{Judged, need};
use crate::checks::target::Host;
use crate::checks::view::View;
use crate::model::Fix;
use crate::model::verdict::{pass, warn};

pub const CHECK: Check = Check::new(
    "host.upgrades",
    &["packages"],
    Judge::Host(judge),
    GIB_GUIDE,
    "Automatic package upgrades are off.",
)
.remedy("turns them off");

fn judge(_: &View, host: &Host) -> Judged {
    Ok(match need(&host.facts.packages)?.upgrades_itself {
        true => warn("automatic", "automatic upgrades are on, so versions will drift apart")
            .fix(Fix::named("stop_upgrades")),
        false => pass("automatic upgrades are off"),
    })
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;

    &[(Warn, |s| fact!(s.packages).upgrades_itself = true)]
};
