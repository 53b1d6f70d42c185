//! `gpu.fabric_manager`

use super::devices::{each_gpu, present};
use crate::checks::check::{Check, Judge, Observations};
use crate::checks::gap::{Gap, Judged, need, only_if};
use crate::checks::target::Host;
use crate::checks::view::View;
use crate::facts::gpu::{Gpu, Gpus};
use crate::facts::services::{Services, UnitState};
use crate::model::Verdict;
use crate::model::verdict::{fail, pass};

pub const CHECK: Check = Check::new(
    "gpu.fabric_manager",
    &["gpus", "services"],
    Judge::Parts(judge),
    "NVIDIA Fabric Manager guide",
    "With NVSwitches, on the bus or behind a bridge, the fabric manager runs and has exactly \
     the driver's version. Each GPU that has a fabric state has completed it.",
);

const AFTER_RESTART: &str =
    "A restart under running GPUs can break NVLink SHARP, so reboot if in doubt.";

/// What is wrong with the daemons that set up a host's own NVSwitches.
fn daemon_fault(host: &Host, gpus: &Gpus, services: &Services) -> Option<Verdict> {
    if let Some(found) =
        gpus.fabric_manager.as_ref().filter(|found| Some(*found) != gpus.driver.as_ref())
    {
        let verdict = fail("mismatch", format!("fabric manager {found} differs from the driver"));
        return Some(verdict.advise("Install the driver's exact version, then reboot."));
    }
    if services.running("nv-fabricmanage").is_none() {
        let trouble = services.state("nvidia-fabricmanager").and_then(UnitState::trouble);
        let why = trouble.map(|why| format!(": {why}")).unwrap_or_default();
        let verdict = fail("stopped", format!("the fabric manager is not running{why}"));
        return Some(verdict.advise(format!(
            "Read `journalctl -u nvidia-fabricmanager`, and start it. {AFTER_RESTART}"
        )));
    }
    if host.has_nvlink_bridge() && services.running("nvlsm").is_none() {
        let verdict =
            fail("no_nvlsm", "nvlsm, which routes the board's NVSwitches, is not running");
        return Some(
            verdict.advise(format!("The nvidia-fabricmanager service starts it. {AFTER_RESTART}")),
        );
    }
    None
}

pub fn of_gpu(gpu: &Gpu) -> Option<Verdict> {
    let (state, status) = gpu.fabric.as_ref()?;
    Some(if state == "Completed" && status == "Success" {
        pass("every GPU has joined the NVLink fabric")
    } else {
        fail("not_joined", "a GPU has not joined the NVLink fabric")
            .advise("Read the fabric manager's log. In a rack it runs on the switch trays.")
    })
}

fn judge(_: &View, host: &Host) -> Judged<Observations> {
    let gpus = present(host)?;
    let has_own_switches = gpus.has_nvswitch || host.has_nvlink_bridge();
    let has_state = gpus.gpus.iter().any(|gpu| gpu.fabric.is_some());
    only_if(has_own_switches || has_state || gpus.is_rack_scale(), "no NVSwitch")?;
    if has_own_switches && let Some(fault) = daemon_fault(host, gpus, need(&host.facts.services)?) {
        return Ok(vec![(host.subject(), Ok(fault))]);
    }
    if has_state || gpus.report_gap.is_some() {
        return each_gpu(host, of_gpu);
    }
    let found = gpus
        .fabric_manager
        .as_ref()
        .ok_or(Gap::Unknown("the fabric manager's version could not be read".into()))?;
    Ok(vec![(host.subject(), Ok(pass(format!("fabric manager {found}"))))])
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;

    &[
        (Fail, |s| fact!(s.gpus).gpus[3].fabric = Some(("In Progress".into(), "N/A".into()))),
        (Fail, |s| fact!(s.gpus).fabric_manager = Some("580.95.04".into())),
    ]
};
