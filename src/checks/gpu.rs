//! Checks of the GPUs and what drives them.

use super::finding::*;
use super::{Check, Host, Judge, NCCL_GUIDE, PRACTICE, View};
use crate::base::{text, version};
use crate::facts::gpu::{Gpu, Gpus};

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
        "With NVSwitches, the fabric manager runs and has exactly the driver's version.",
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
    Some(&present(host)?.gpus[..]).filter(|gpus| !gpus.is_empty()).ok_or(Gap::Unknown("nvidia-smi lists no GPU".into()))
}

fn driver(_: &View, host: &Host) -> Judged {
    let gpus = present(host)?;
    Ok(match (&gpus.complaint, &gpus.driver) {
        (Some(said), _) if said.contains("version mismatch") => {
            fail("the driver and its library differ").advise("The driver was upgraded under a running kernel. Reboot.")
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
        (found, on_bus) if found < on_bus => warn(format!("the driver shows {found} of the {on_bus} GPUs on the bus")),
        (found, _) => pass(format!("{found} x {}", gpus[0].name)),
    })
}

fn each(host: &Host, is_bad: fn(&Gpu) -> Option<bool>, bad: Verdict, good: &str) -> Judged {
    let gpus = listed(host)?;
    only_if(gpus.iter().any(|gpu| is_bad(gpu).is_some()), "these GPUs do not report it")?;
    let culprits: Vec<_> =
        gpus.iter().filter(|gpu| is_bad(gpu) == Some(true)).map(|gpu| gpu.index.to_string()).collect();
    Ok(if culprits.is_empty() {
        pass(good)
    } else {
        bad.details([format!("{}: GPU {}", host.name, text::some_of(&culprits, 8))])
    })
}

fn ecc(_: &View, host: &Host) -> Judged {
    let bad = fail("a GPU has uncorrected memory errors")
        .advise("Drain the host and reset the GPU; replace it if they return.");
    each(host, |gpu| Some(gpu.uncorrected? > 0), bad, "no uncorrected memory errors")
}

fn pcie(_: &View, host: &Host) -> Judged {
    let bad = warn("a GPU's PCIe link is narrower than it can be").advise("Reseat the GPU or its riser.");
    each(host, |gpu| Some(gpu.width? < gpu.max_width?), bad, "PCIe links have their full width")
}

fn fabric_manager(_: &View, host: &Host) -> Judged {
    let gpus = present(host)?;
    only_if(gpus.has_nvswitch, "no NVSwitch")?;
    let advice = "Install the driver's exact version, then reboot. A bare restart can break NVLink SHARP.";
    Ok(match &gpus.fabric_manager {
        Some(found) if Some(found) != gpus.driver.as_ref() => {
            fail(format!("fabric manager {found} differs from the driver")).advise(advice)
        }
        _ if need(&host.facts.services)?.running("nv-fabricmanage").is_none() => {
            fail("the fabric manager is not running").advise(advice)
        }
        Some(found) => pass(format!("fabric manager {found}")),
        None => unknown("the fabric manager's version could not be read"),
    })
}

fn direct(_: &View, host: &Host) -> Judged {
    let gpus = present(host)?;
    only_if(!need(&host.facts.ports)?.0.is_empty(), "no RDMA port")?;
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
