//! `rail.driver`

use super::ports::rails;
use crate::assets;
use crate::checks::check::{Check, Judge, Observations, faults_or};
use crate::checks::gap::{Judged, need};
use crate::checks::target::Host;
use crate::checks::view::View;
use crate::model::verdict::pass;
use crate::model::{Suspect, Verdict};

pub const CHECK: Check = Check::new(
    "rail.driver",
    &["kernel.log", "ports"],
    Judge::Parts(judge),
    "Linux, mlx5_core",
    "Since boot the mlx5 driver has logged no hung firmware, refused or overheated transceiver, or lack of power on a rail.",
);

pub fn of_cause(cause: &str) -> Option<Verdict> {
    let known = assets::get().cause("mlx5", cause)?;

    let suspect = if cause.ends_with("_module") { Suspect::Cable } else { Suspect::Itself };
    Some(crate::facts::logs::sightings::verdict(known).suspecting(suspect))
}

fn judge(view: &View, host: &Host) -> Judged<Observations> {
    let rails = rails(view, host)?;
    let faults = need(&host.facts.kernel_log)?.adapters.iter().filter_map(|(address, cause)| {
        let port = rails.iter().find(|port| port.folder.ends_with(address))?;
        Some((host.rail(port), Ok(of_cause(cause)?)))
    });
    faults_or(faults.collect(), host.subject(), pass("the adapters' driver has logged no fault"))
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;

    &[
        (Fail, |s| {
            fact!(s.ports).0[2].folder = "/sys/devices/0000:41:00.0".into();
            log(
                s,
                "mlx5_core 0000:41:00.0: Port module event[error]: module 0, Cable error, High Temperature",
            )
        }),
        (Pass, |s| {
            fact!(s.ports).0[2].folder = "/sys/devices/0000:41:00.0".into();
            log(s, "mlx5_core 0000:41:00.0: Detected insufficient power on the PCIe slot (27W).")
        }),
    ]
};
