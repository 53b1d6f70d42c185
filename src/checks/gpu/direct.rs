//! `gpu.direct`

use super::devices::present;
use crate::base::version;
use crate::checks::check::{Check, Judge, NCCL_GUIDE};
use crate::checks::gap::{Judged, need, only_if};
use crate::checks::target::Host;
use crate::checks::view::View;
use crate::model::Fix;
use crate::model::verdict::{pass, warn};

pub const CHECK: Check = Check::new(
    "gpu.direct",
    &["gpus", "system"],
    Judge::Host(judge),
    NCCL_GUIDE,
    "GPUDirect RDMA has nvidia-peermem, or DMA-BUF (the open driver on Linux 5.12+).",
)
.remedy("loads nvidia-peermem, now and at boot");

fn judge(_: &View, host: &Host) -> Judged {
    let gpus = present(host)?;
    need(&host.facts.ports)?;
    only_if(host.has_ports(), "no RDMA port")?;
    Ok(if gpus.peermem_loaded {
        pass("GPUDirect through nvidia-peermem")
    } else if gpus.is_open_driver && version::at_least(&need(&host.facts.system)?.kernel, "5.12") {
        pass("GPUDirect through DMA-BUF")
    } else if gpus.peermem_available {
        warn("not_loaded", "no GPUDirect: nvidia-peermem is not loaded").fix(Fix::named("peermem"))
    } else {
        warn("absent", "no GPUDirect: neither nvidia-peermem nor DMA-BUF is there")
            .advise("Use the open driver, or rebuild the driver after installing OFED.")
    })
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;

    &[(Warn, |s| fact!(s.gpus).is_open_driver = false)]
};
