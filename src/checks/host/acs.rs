//! `host.acs`

use crate::checks::check::{Check, Judge, NCCL_GUIDE};
use crate::checks::gap::{Judged, need, only_if};
use crate::checks::target::Host;
use crate::checks::view::View;
use crate::model::verdict::{pass, warn};

pub const CHECK: Check = Check::new(
    "host.acs",
    &["acs"],
    Judge::Host(judge),
    NCCL_GUIDE,
    "On x86 bare metal, no PCIe bridge above a GPU or adapter has ACS on.",
);

fn judge(_: &View, host: &Host) -> Judged {
    only_if(!need(&host.facts.system)?.is_virtual, "a virtual machine needs ACS on")?;
    only_if(
        need(&host.facts.system)?.arch != "aarch64",
        "Grace needs ACS on at some ports; see rdma_topo",
    )?;
    only_if(need(&host.facts.gpus)?.any(), "no GPU")?;
    let bridges = &need(&host.facts.acs)?.redirecting;
    Ok(match bridges.len() {
        0 => pass("ACS is off above the GPUs and adapters"),
        _ => warn("redirecting", "PCIe ACS is on, which slows or blocks GPUDirect")
            .details([format!("{}: {}", host.name, bridges.join(" "))])
            .advise("Turn ACS off in the firmware settings; setpci lasts only until a reboot."),
    })
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;

    &[
        (Warn, |s| fact!(s.acs).redirecting.push("0000:17:00.0".into())),
        (Pass, |s| {
            fact!(s.acs).redirecting.push("0000:17:00.0".into());
            fact!(s.system).arch = "aarch64".into();
        }),
    ]
};
