//! `nccl.log`

use crate::checks::check::{Check, Judge, NCCL_GUIDE};
use crate::checks::gap::{Judged, need, only_if};
use crate::checks::target::Host;
use crate::checks::view::View;

pub const CHECK: Check = Check::new(
    "nccl.log",
    &["nccl.log"],
    Judge::Host(judge),
    NCCL_GUIDE,
    "The newest job log named by the `nccl_log` setting shows no known fault and no fall-back \
     to sockets.",
);

fn judge(view: &View, host: &Host) -> Judged {
    only_if(!view.survey.settings.nccl_log.is_empty(), "the nccl_log setting names no log")?;
    let log = need(&host.facts.nccl_log)?;
    only_if(!log.is_empty(), "no job has left a log")?;
    let mut verdict = crate::checks::job_log::diagnose(log).verdict;
    verdict.details.extend(log.file.iter().map(ToString::to_string));
    Ok(verdict)
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;

    &[(Fail, |s| {
        *fact!(s.nccl_log) = NcclLog::read("n:1:1 [0] x.cc:1 NCCL WARN Duplicate GPU detected\n")
    })]
};
