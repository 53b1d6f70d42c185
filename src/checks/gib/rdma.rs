//! `gib.rdma`

use crate::checks::check::{Check, GIB_GUIDE, Judge};
use crate::checks::gap::{Judged, need};
use crate::checks::target::Host;
use crate::checks::view::View;
use crate::model::verdict::{fail, pass};
use crate::model::{Fix, Platform, Suspect};

pub const CHECK: Check = Check::new(
    "gib.rdma",
    &["ports", "libraries", "gpus"],
    Judge::Host(judge),
    GIB_GUIDE,
    "The GPU and RDMA drivers are loaded and every RDMA port is active.",
)
.on(Platform::Google)
.step(1)
.remedy("installs doca-ofed on a standard image");

fn judge(view: &View, host: &Host) -> Judged {
    need(&host.facts.ports)?;
    let libraries = need(&host.facts.libraries)?;
    let ports: Vec<_> = host.ports().collect();
    let active = ports.iter().filter(|port| port.is_active()).count();
    let wanted = view
        .survey
        .family(host)
        .and_then(|family| family.nics)
        .unwrap_or(view.due_rails(host))
        .max(1);
    if need(&host.facts.gpus)?.driver.is_none() {
        return Ok(fail("no_gpu_driver", "no GPU driver is loaded"));
    }
    Ok(match (ports.len(), &libraries.ofed) {
        (0, Some(_)) => fail("not_loaded", "DOCA-OFED is installed but shows no port")
            .advise("Reboot, so that its driver loads."),
        (0, None) => fail("no_rdma_driver", "no RDMA driver: this is a standard image")
            .fix(Fix::install("doca-ofed", None)),
        (1.., _) if active < wanted => {
            fail("ports_down", format!("{active} of {wanted} RDMA ports are active"))
                .suspecting(Suspect::Path)
        }
        _ => pass(format!("{active} RDMA ports are active")),
    })
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;

    &[(Fail, |s| fact!(s.ports).0.clear())]
};
