//! Checks of the GPUs and what drives them.

use super::finding::*;
use super::{Check, Host, Judge, NCCL_GUIDE, PRACTICE, View};
use crate::base::{text, version};
use crate::facts::gpu::{Gpu, Gpus, Remapping};

pub const CHECKS: &[Check] = &[
    Check::new(
        "gpu.driver",
        &["gpus"],
        Judge::Host(driver),
        PRACTICE,
        "The driver is loaded, matches its library, and has lost no GPU.",
    )
    .rung(1),
    Check::new(
        "gpu.count",
        &["gpus"],
        Judge::Host(count),
        PRACTICE,
        "The host has as many GPUs as its bus, its machine type, the fleet file or its peers say.",
    ),
    Check::new(
        "gpu.ecc",
        &["gpus"],
        Judge::Host(ecc),
        PRACTICE,
        "No GPU has had an uncorrected memory error since the driver loaded.",
    ),
    Check::new(
        "gpu.recovery",
        &["gpus"],
        Judge::Host(recovery),
        "NVIDIA GPU memory error management",
        "No GPU asks for a reset or another recovery, or has failed to remap a row. A pending remapping warns.",
    ),
    Check::new(
        "gpu.pcie",
        &["gpus"],
        Judge::Host(pcie),
        PRACTICE,
        "Each GPU's PCIe link has its full width. Its generation drops when idle, and is not judged.",
    ),
    Check::new(
        "gpu.fabric_manager",
        &["gpus", "services"],
        Judge::Host(fabric_manager),
        "NVIDIA Fabric Manager guide",
        "With NVSwitches, on the bus or behind a bridge, the fabric manager runs and has exactly the driver's version. Each GPU that has a fabric state has completed it.",
    ),
    Check::new(
        "gpu.direct",
        &["gpus", "system"],
        Judge::Host(direct),
        NCCL_GUIDE,
        "GPUDirect RDMA has nvidia-peermem, or DMA-BUF (the open driver on Linux 5.12+).",
    )
    .remedy("loads nvidia-peermem, now and at boot"),
];

fn present(host: &Host) -> Judged<&Gpus> {
    let gpus = need(&host.facts.gpus)?;
    only_if(gpus.any(), "no GPU").map(|()| gpus)
}

fn listed(host: &Host) -> Judged<&[Gpu]> {
    Some(&present(host)?.gpus[..])
        .filter(|gpus| !gpus.is_empty())
        .ok_or(Gap::Unknown("nvidia-smi lists no GPU".into()))
}

fn driver(_: &View, host: &Host) -> Judged {
    let gpus = present(host)?;
    Ok(match (&gpus.complaint, &gpus.driver) {
        (Some(said), _) if said.contains("version mismatch") => {
            fail("the driver and its library differ")
                .advise("The driver was upgraded under a running kernel. Reboot.")
        }
        (Some(said), _) if said.contains("device handle") => fail("a GPU has fallen off the bus")
            .details([format!("{}: {said}", host.name)])
            .advise("Drain the host and reboot it."),
        (Some(said), _) => fail(format!("nvidia-smi says: {said}")),
        (None, Some(driver)) => pass(format!("driver {driver}")),
        (None, None) => fail("GPUs are on the bus, but no NVIDIA driver is loaded"),
    })
}

fn count(view: &View, host: &Host) -> Judged {
    let gpus = listed(host)?;
    let usual = view.survey.family(host).map_or(view.usual_gpus, |family| family.gpus);
    // A container sees the whole bus but only its own GPUs, so the bus alone only warns.
    Ok(match (gpus.len(), present(host)?.on_bus) {
        (found, _) if found < usual => fail(format!("has {found} of {usual} GPUs")),
        (found, on_bus) if found < on_bus => {
            warn(format!("the driver shows {found} of the {on_bus} GPUs on the bus"))
        }
        (found, _) => pass(format!("{found} x {}", gpus[0].name)),
    })
}

/// The GPUs of which something holds, as a finding's detail.
fn naming(host: &Host, gpus: &[Gpu], holds: impl Fn(&Gpu) -> bool) -> Option<[String; 1]> {
    let indexes: Vec<_> =
        gpus.iter().filter(|gpu| holds(gpu)).map(|gpu| gpu.index.to_string()).collect();
    (!indexes.is_empty()).then(|| [format!("{}: GPU {}", host.name, text::some_of(&indexes, 8))])
}

fn each(host: &Host, is_bad: fn(&Gpu) -> Option<bool>, bad: Verdict, good: &str) -> Judged {
    let gpus = listed(host)?;
    only_if(gpus.iter().any(|gpu| is_bad(gpu).is_some()), "these GPUs do not report it")?;
    if let Some(culprits) = naming(host, gpus, |gpu| is_bad(gpu) == Some(true)) {
        return Ok(bad.details(culprits));
    }
    Ok(match naming(host, gpus, |gpu| is_bad(gpu).is_none()) {
        Some(silent) => unknown("a GPU does not report what its peers do").details(silent),
        None => pass(good),
    })
}

fn recovery(_: &View, host: &Host) -> Judged {
    let gpus = listed(host)?;
    if let Some(action) = gpus.iter().find_map(|gpu| gpu.recovery.as_ref()) {
        return Ok(fail(format!("the driver asks for a GPU's recovery: {action}"))
            .details(naming(host, gpus, |gpu| gpu.recovery.is_some()).into_iter().flatten())
            .advise("Drain the host, then reset the GPU or reboot."));
    }
    if let Some(culprits) = naming(host, gpus, |gpu| gpu.remapping == Some(Remapping::Failed)) {
        return Ok(fail("a GPU has failed to remap a row of its memory")
            .details(culprits)
            .advise("Drain the host, and replace the GPU."));
    }
    let pending =
        warn("a GPU has a row remapping pending").advise("Reset the GPU when it is idle.");
    each(
        host,
        |gpu| Some(gpu.remapping? == Remapping::Pending),
        pending,
        "no GPU needs a reset or a remapping",
    )
}

fn ecc(_: &View, host: &Host) -> Judged {
    let bad = fail("a GPU has uncorrected memory errors")
        .advise("Drain the host and reset the GPU; replace it if they return.");
    each(host, |gpu| Some(gpu.uncorrected? > 0), bad, "no uncorrected memory errors")
}

fn pcie(_: &View, host: &Host) -> Judged {
    let bad =
        warn("a GPU's PCIe link is narrower than it can be").advise("Reseat the GPU or its riser.");
    each(host, |gpu| Some(gpu.width? < gpu.max_width?), bad, "PCIe links have their full width")
}

/// What is wrong with the daemons that set up a host's own NVSwitches.
fn switch_daemons(host: &Host, gpus: &Gpus) -> Judged<Option<Verdict>> {
    let services = need(&host.facts.services)?;
    let after_restart =
        "A restart under running GPUs can break NVLink SHARP, so reboot if in doubt.";
    let trouble = services.state("nvidia-fabricmanager").and_then(|state| state.trouble());
    Ok(match &gpus.fabric_manager {
        Some(found) if Some(found) != gpus.driver.as_ref() => Some(
            fail(format!("fabric manager {found} differs from the driver"))
                .advise("Install the driver's exact version, then reboot."),
        ),
        _ if services.running("nv-fabricmanage").is_none() => Some(
            fail(format!(
                "the fabric manager is not running{}",
                trouble.map_or(String::new(), |why| format!(": {why}"))
            ))
            .advise(format!(
                "Read `journalctl -u nvidia-fabricmanager`, and start it. {after_restart}"
            )),
        ),
        _ if host.has_nvlink_bridge() && services.running("nvlsm").is_none() => Some(
            fail("nvlsm, which routes the board's NVSwitches, is not running")
                .advise(format!("The nvidia-fabricmanager service starts it. {after_restart}")),
        ),
        _ => None,
    })
}

fn fabric_manager(_: &View, host: &Host) -> Judged {
    let gpus = present(host)?;
    let has_own_switches = gpus.has_nvswitch || host.has_nvlink_bridge();
    let has_state = gpus.gpus.iter().any(|gpu| gpu.fabric.is_some());
    only_if(has_own_switches || has_state, "no NVSwitch")?;
    if has_own_switches && let Some(fault) = switch_daemons(host, gpus)? {
        return Ok(fault);
    }
    let is_unready =
        |gpu: &Gpu| Some(gpu.fabric.as_ref()? != &("Completed".into(), "Success".into()));
    if has_state {
        let bad = fail("a GPU has not joined the NVLink fabric")
            .advise("Read the fabric manager's log. In a rack it runs on the switch trays.");
        return each(host, is_unready, bad, "every GPU has joined the NVLink fabric");
    }
    Ok(match &gpus.fabric_manager {
        Some(found) => pass(format!("fabric manager {found}")),
        None => unknown("the fabric manager's version could not be read"),
    })
}

fn direct(_: &View, host: &Host) -> Judged {
    let gpus = present(host)?;
    need(&host.facts.ports)?;
    only_if(host.has_ports(), "no RDMA port")?;
    Ok(if gpus.peermem_loaded {
        pass("GPUDirect through nvidia-peermem")
    } else if gpus.is_open_driver && version::at_least(&need(&host.facts.system)?.kernel, "5.12") {
        pass("GPUDirect through DMA-BUF")
    } else if gpus.peermem_available {
        warn("no GPUDirect: nvidia-peermem is not loaded").fix(Fix::Peermem)
    } else {
        warn("no GPUDirect: neither nvidia-peermem nor DMA-BUF is there")
            .advise("Use the open driver, or rebuild the driver after installing OFED.")
    })
}
