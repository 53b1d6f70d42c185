//! `nccl.log`

use crate::checks::check::{Check, Judge, NCCL_GUIDE};
use crate::checks::gap::{Judged, need, only_if};
use crate::checks::target::Host;
use crate::checks::view::View;
use crate::facts::logs::nccl::NcclLog;
use crate::model::verdict::{fail, pass, unknown, warn};
use crate::model::{Status, Verdict};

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
    let mut verdict = log_verdict(log);
    verdict.details.extend(log.file.iter().map(ToString::to_string));
    Ok(verdict)
}

const ONE_VERSION: &str = "Install one version everywhere, and check which copy the job loads.";

fn version_skew(log: &NcclLog) -> Option<Verdict> {
    let libraries = [("NCCL", &log.nccl_versions), ("gIB", &log.gib_versions)];
    let (name, versions) = libraries.into_iter().find(|(_, versions)| versions.len() > 1)?;
    let listed = versions.keys().cloned().collect::<Vec<_>>().join(" and ");
    Some(fail("version_skew", format!("ranks run {name} {listed}")).advise(ONE_VERSION))
}

fn known_problem(log: &NcclLog, status: Status) -> Option<Verdict> {
    let mut known = log.problems().filter_map(|(signature, sighting)| Some((signature?, sighting)));
    let (signature, sighting) =
        known.find(|(signature, _)| signature.warning == (status == Status::Warn))?;
    Some(
        Verdict::new(status, &signature.cause, &signature.summary)
            .advise(&signature.fix)
            .details(sighting.lines.clone()),
    )
}

fn socket_fallback(log: &NcclLog) -> Option<Verdict> {
    let networks = log.networks();
    networks.values().find(|network| **network == "Socket")?;
    // It costs nothing only where the whole job is known to be on one host.
    let is_one_host = networks.len() == 1 && (1..=log.ranks.len()).contains(&log.declared_ranks);
    let status =
        if is_one_host && log.gib_versions.is_empty() { Status::Warn } else { Status::Fail };
    let verdict = Verdict::new(status, "socket_fallback", "NCCL fell back to TCP sockets");
    Some(
        verdict
            .advise("Check that the job sees /dev/infiniband, libibverbs and the network plugin."),
    )
}

fn other_problem(log: &NcclLog) -> Option<Verdict> {
    let (_, sighting) = log.problems().next()?;
    Some(
        warn("other", "NCCL warns of something that is not recognised")
            .details(sighting.lines.clone()),
    )
}

fn network(log: &NcclLog) -> Verdict {
    let networks = log.networks();
    let Some(network) = networks.values().next() else {
        return unknown("the log never says which network NCCL uses")
            .advise("Run the job with NCCL_DEBUG=INFO.");
    };
    if networks.values().any(|other| other != network) {
        return fail("mixed_networks", "ranks use different networks");
    }
    if !log.all_use(network) {
        return unknown("some ranks never say which network they use");
    }
    if !log.gib_versions.is_empty() && *network != "gIB" {
        return fail("gib_unused", format!("gIB was loaded, but NCCL uses {network}"));
    }
    let sharp = if log.sharp_used() == Some(true) { ", with SHARP" } else { "" };
    pass(format!("NCCL uses {network}{sharp}"))
}

/// The code of a fault is its root cause.
pub fn log_verdict(log: &NcclLog) -> Verdict {
    version_skew(log)
        .or_else(|| known_problem(log, Status::Fail))
        .or_else(|| socket_fallback(log))
        .or_else(|| known_problem(log, Status::Warn))
        .or_else(|| other_problem(log))
        .unwrap_or_else(|| network(log))
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;

    &[(Fail, |s| {
        *fact!(s.nccl_log) = NcclLog::read("n:1:1 [0] x.cc:1 NCCL WARN Duplicate GPU detected\n")
    })]
};
