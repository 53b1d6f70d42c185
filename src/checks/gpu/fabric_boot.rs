//! `gpu.fabric_boot`

use crate::checks::check::{Check, Judge};
use crate::checks::gap::{Gap, Judged, need};
use crate::checks::target::Host;
use crate::checks::view::View;
use crate::model::Fix;
use crate::model::verdict::{pass, warn};

pub const UNIT: &str = "nvidia-fabricmanager";

pub const CHECK: Check = Check::new(
    "gpu.fabric_boot",
    &["services"],
    Judge::Host(judge),
    "NVIDIA Fabric Manager guide",
    "A fabric manager that systemd runs is also started at boot.",
)
.remedy("enables its unit");

fn judge(_: &View, host: &Host) -> Judged {
    let state = need(&host.facts.services)?.state(UNIT).filter(|state| state.active == "active");
    match state.ok_or(Gap::Skip("systemd runs no fabric manager"))?.enablement.as_str() {
        "enabled" => Ok(pass("the fabric manager starts at boot")),
        "disabled" => {
            Ok(warn("disabled", "the fabric manager runs, but its unit is not enabled at boot")
                .fix(Fix::named("enable_fabric_manager")))
        }
        _ => Err(Gap::Skip("its unit is not one that is enabled or disabled")),
    }
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;

    &[(Warn, |s| fact!(s.services).states.get_mut(UNIT).unwrap().enablement = "disabled".into())]
};
