//! `gpu.driver`

use super::devices::present;
use crate::checks::check::{Check, Judge, PRACTICE};
use crate::checks::gap::Judged;
use crate::checks::target::Host;
use crate::checks::view::View;
use crate::model::verdict::{fail, pass};

pub const CHECK: Check = Check::new(
    "gpu.driver",
    &["gpus"],
    Judge::Host(judge),
    PRACTICE,
    "The driver is loaded, matches its library, and has lost no GPU.",
)
.rung(1);

fn judge(_: &View, host: &Host) -> Judged {
    let gpus = present(host)?;
    Ok(match (&gpus.complaint, &gpus.driver) {
        (Some(said), _) if said.contains("version mismatch") => {
            fail("mismatch", "the driver and its library differ")
                .advise("The driver was upgraded under a running kernel. Reboot.")
        }
        (Some(said), _) if said.contains("device handle") => {
            fail("off_the_bus", "a GPU has fallen off the bus")
                .details([format!("{}: {said}", host.name)])
                .advise("Drain the host and reboot it.")
        }
        (Some(said), _) => fail("complaint", format!("nvidia-smi says: {said}")),
        (None, Some(driver)) => pass(format!("driver {driver}")),
        (None, None) => {
            let advice = match host.next_driver() {
                Some(_) => {
                    "The driver is installed: reboot. If it still does not load, read the kernel's log."
                }
                None => "Install the recipe nvidia-driver, and reboot.",
            };
            fail("not_loaded", "GPUs are on the bus, but no NVIDIA driver is loaded").advise(advice)
        }
    })
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;

    &[(Fail, |s| fact!(s.gpus).complaint = Some("Driver/library version mismatch".into()))]
};
