//! `sm.appliance`

use crate::checks::check::{Check, Judge};
use crate::checks::gap::{Judged, need};
use crate::checks::target::Host;
use crate::inventory::Role;
use crate::model::verdict::{pass, warn};

pub const CHECK: Check = Check::new(
    "sm.appliance",
    &["appliance"],
    Judge::Role(Role::Appliance, judge),
    "UFM appliance CLI reference",
    "On a UFM appliance, `show ib sharp` says that SHARP is enabled.",
)
.infiniband()
.step(1);

const COMMANDS: &str = "On the appliance: enable; configure terminal; no ufm start; ib sharp enable; ib sm \
         sharp enable; ufm start";

/// What an appliance prints, and stopping UFM over its command line, are unverified: so this only
/// warns and advises.
fn judge(host: &Host) -> Judged {
    Ok(if need(&host.facts.appliance)?.is_sharp_on {
        pass("SHARP is on in the UFM appliance")
    } else {
        warn("disabled", "SHARP seems to be off in the UFM appliance").advise(COMMANDS)
    })
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;

    &[(Warn, |s| s.hosts[0].facts.appliance = known(Appliance { is_sharp_on: false }))]
};
