//! `rail.firmware`

use super::ports::rails;
use crate::base::version;
use crate::checks::check::{Check, Judge, SHARP_SETUP};
use crate::checks::gap::Judged;
use crate::checks::target::Host;
use crate::checks::view::View;
use crate::facts::ports::Port;
use crate::model::verdict::{pass, unknown, warn};

pub const CHECK: Check = Check::new(
    "rail.firmware",
    &["ports"],
    Judge::Host(judge),
    SHARP_SETUP,
    "Adapter firmware is no older than SHARP was tested with.",
)
.infiniband();

fn judge(view: &View, host: &Host) -> Judged {
    let rails = rails(view, host)?;
    let floor = |port: &Port| {
        port.hardware()?
            .firmware
            .as_deref()
            .filter(|floor| !version::at_least(&port.firmware, floor))
    };
    Ok(match rails.iter().find_map(|port| Some((&port.firmware, floor(port)?))) {
        Some((found, _)) if found.is_empty() => unknown("the firmware version could not be read"),
        Some((found, floor)) => {
            warn("old", format!("adapter firmware {found} is older than the tested {floor}"))
        }
        None => pass(format!("adapter firmware {}", rails[0].firmware)),
    })
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;

    &[(Warn, |s| fact!(s.ports).0[2].firmware = "28.9.1".into())]
};
