//! `host.reboot`

use crate::checks::check::{Check, Judge, PRACTICE};
use crate::checks::gap::{Judged, need};
use crate::checks::target::Host;
use crate::checks::view::View;
use crate::model::verdict::{pass, warn};

pub const CHECK: Check = Check::new(
    "host.reboot",
    &["system"],
    Judge::Host(judge),
    PRACTICE,
    "No recipe that takes effect at a boot was installed in this one. That warns, and no such host is accepted.",
);

fn judge(_: &View, host: &Host) -> Judged {
    Ok(match &need(&host.facts.system)?.awaiting_reboot[..] {
        [] => pass("no install waits for a reboot"),
        recipes => {
            warn("awaited", format!("installed, active after a reboot: {}", recipes.join(", ")))
                .advise("`sharpdeck reboot` takes the idle hosts, in waves.")
        }
    })
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;

    &[(Warn, |s| fact!(s.system).awaiting_reboot.push("nvidia-driver".into()))]
};
