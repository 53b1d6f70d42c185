//! `gpu.xid`

use super::devices::{about, present};
use crate::assets::{self, Gravity};
use crate::base::group_by;
use crate::checks::check::{Check, Judge, Observations, faults_or};
use crate::checks::gap::{Judged, need};
use crate::checks::target::Host;
use crate::checks::view::View;
use crate::facts::logs::kernel::{KernelLog, Xid};
use crate::model::verdict::{pass, warn};
use crate::model::{Status, Verdict};

pub const CHECK: Check = Check::new(
    "gpu.xid",
    &["kernel.log", "gpus"],
    Judge::Parts(judge),
    "NVIDIA Xid catalogue",
    "Since boot the driver has logged no Xid that is a GPU's own. A burst is one fault, and a job's bug is none.",
);

fn of_xid(xid: &Xid) -> Verdict {
    let number = xid.number;
    let Some(known) = assets::get().xid.iter().find(|known| known.numbers.contains(&number)) else {
        return warn("xid", format!("Xid {number}"))
            .advise("Look it up in NVIDIA's Xid catalogue.");
    };
    let status = match known.status {
        Gravity::Pass => Status::Pass,
        Gravity::Warn if xid.is_fatal != Some(true) => Status::Warn,
        Gravity::Warn | Gravity::Fail => Status::Fail,
    };
    Verdict::new(status, "xid", format!("Xid {number}: {}", known.summary)).advise(&known.action)
}

/// Each faulty GPU's address and gravest Xid. Its others are details.
pub fn faults(log: &KernelLog) -> Vec<(&str, Verdict)> {
    let verdicts = log.xids.iter().map(|xid| (xid.address.as_str(), of_xid(xid)));
    let by_gpu = group_by(verdicts.filter(|(_, verdict)| verdict.status > Status::Pass));
    let gravest = |(address, mut verdicts): (_, Vec<Verdict>)| {
        verdicts.sort_by_key(|verdict| std::cmp::Reverse(verdict.status));
        let first = verdicts.remove(0);
        (
            address,
            first.details(verdicts.into_iter().map(|other| format!("also {}", other.summary))),
        )
    };
    by_gpu.into_iter().map(gravest).collect()
}

pub fn sound(log: &KernelLog) -> Verdict {
    let what = if log.xids.is_empty() { "no Xid" } else { "only Xids of jobs' own errors" };
    let when = if log.reaches_boot {
        "since boot"
    } else {
        "in a log that does not reach back to the boot"
    };
    pass(format!("{what} {when}"))
}

fn judge(_: &View, host: &Host) -> Judged<Observations> {
    let gpus = present(host)?;
    let log = need(&host.facts.kernel_log)?;
    let faults = faults(log).into_iter().map(|(address, verdict)| match gpus.at(address) {
        Some(gpu) => about(host, &gpu, verdict),
        None => (host.subject(), Ok(verdict.details([format!("{}: {address}", host.name)]))),
    });
    faults_or(faults.collect(), host.subject(), sound(log))
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;

    &[
        (Fail, |s| log(s, "NVRM: Xid (PCI:0000:13:00): 79, GPU has fallen off the bus.")),
        (Warn, |s| log(s, "NVRM: Xid (PCI:0000:13:00): 999, new")),
        (Pass, |s| log(s, "NVRM: Xid (PCI:0000:13:00): 13, Graphics Exception")),
        (Fail, |s| log(s, "NVRM: Xid (PCI:0000:13:00): 149, NETIR Fatal XC0")),
        (Warn, |s| log(s, "NVRM: Xid (PCI:0000:13:00): 149, NETIR Nonfatal XC0")),
        (Pass, |s| {
            log(
                s,
                "Xid (PCI:0000:13:00): 154, to 0x1 (Reset)\nXid (PCI:0000:13:00): 154, to 0x0 (None)",
            )
        }),
    ]
};
