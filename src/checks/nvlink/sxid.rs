//! `nvlink.sxid`

use crate::checks::check::{Check, Judge, Observations, faults_or};
use crate::checks::gap::{Judged, need, only_if};
use crate::checks::gpu::devices::present;
use crate::checks::target::Host;
use crate::checks::view::View;
use crate::facts::logs::kernel::Xid;
use crate::model::Verdict;
use crate::model::verdict::{fail, pass, warn};

pub const CHECK: Check = Check::new(
    "nvlink.sxid",
    &["kernel.log", "gpus"],
    Judge::Parts(judge),
    "NVIDIA Fabric Manager guide",
    "Since boot no NVSwitch has logged an SXid. One that is not fatal warns.",
);

const HEAT: [u32; 2] = [10004, 10005];

fn is_always_fatal(number: u32) -> bool {
    matches!(number, 10003 | 12020 | 22003 | 22011 | 23001..=23017)
}

pub fn of_sxid(Xid { address, number, is_fatal }: &Xid) -> Verdict {
    let words = |kind| format!("SXid {number} on the NVSwitch at {address}: {kind}");
    if HEAT.contains(number) {
        warn("hot", words("it is too hot")).advise("Check the host's fans and airflow.")
    } else if *is_fatal == Some(true) || is_always_fatal(*number) {
        fail("fatal", words("a fatal error"))
            .advise("Drain and reboot the host. If it returns, have the GPU board replaced.")
    } else {
        warn("non_fatal", words("an error that is not fatal"))
            .advise("Reboot the host when it is idle, and have the board tested if more follow.")
    }
}

fn judge(_: &View, host: &Host) -> Judged<Observations> {
    only_if(present(host)?.has_nvswitch, "no NVSwitch on the bus")?;
    let sxids = need(&host.facts.kernel_log)?.sxids.iter();
    faults_or(
        sxids.map(|sxid| (host.subject(), Ok(of_sxid(sxid)))).collect(),
        host.subject(),
        pass("no SXid in the kernel's log"),
    )
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;

    &[
        (Fail, |s| log(s, "nvidia-nvswitch0: SXid (PCI:0000:07:00.0): 20034, Fatal, Link 3")),
        (Warn, |s| log(s, "nvidia-nvswitch0: SXid (PCI:0000:07:00.0): 12028, Non-fatal, Link 3")),
    ]
};
