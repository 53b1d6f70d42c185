//! `gib.used`

use crate::checks::check::{Check, GIB_GUIDE, Judge, Needs};
use crate::checks::gap::{Gap, Judged, need};
use crate::checks::target::Host;
use crate::checks::view::View;
use crate::facts::bench::FLEET;
use crate::model::Platform;
use crate::model::verdict::{fail, pass, unknown};

pub const CHECK: Check = Check::new(
    "gib.used",
    &["nccl.log", "all_reduce_perf"],
    Judge::Host(judge),
    GIB_GUIDE,
    "Every rank of `bench` says `Using network gIB`; or the host's own do, in a job's log of \
     the gIB that it has now.",
)
.on(Platform::Google)
.step(5)
.rung(5)
.needs(Needs::Load("bench"));

const READ_THE_LOG: &str =
    "Run `sharpdeck explain` on the job's log. A container needs its own gIB.";

/// A log speaks only for the hosts that it names, and for the gIB that they had then.
fn used_in_log(host: &Host) -> Judged {
    let log = need(&host.facts.nccl_log)?;
    if log.is_empty() {
        return Ok(unknown("no job has left a log"));
    }

    let names = [short(&host.name), short(&need(&host.facts.system)?.hostname)];
    let is_own = |name: &str| names.contains(&short(name));
    let own_ranks = log.ranks.iter().filter(|((name, _), _)| is_own(name));
    let networks = own_ranks.filter_map(|(_, rank)| rank.network.as_deref());
    let network = networks.max_by_key(|network| *network != "gIB");
    let logged = log.gib_versions.iter().find(|(_, hosts)| hosts.iter().any(|name| is_own(name)));
    let other_release =
        logged.map(|(release, _)| release).filter(|release| Some(release.as_str()) != host.gib());
    let predates_gib = log.file.as_ref().is_some_and(|file| file.predates_gib);
    let verdict = match (network, other_release) {
        (None, _) => {
            unknown("not proven: the newest log does not say which network this host used")
        }
        (_, Some(release)) => unknown(format!("not proven: the newest log is of gIB {release}")),
        (Some(_), None) if predates_gib => {
            unknown("not proven: the newest log is older than this gIB")
        }
        (Some("gIB"), _) => pass("its ranks use gIB"),
        (Some(other), _) => {
            fail("unused", format!("its ranks say `Using network {other}`, not gIB"))
                .advise(READ_THE_LOG)
        }
    };
    Ok(verdict.details(log.file.iter().map(ToString::to_string)))
}

fn short(name: &str) -> &str {
    name.split('.').next().unwrap_or_default()
}

fn judge(view: &View, host: &Host) -> Judged {
    let across = view
        .survey
        .joint_trials
        .iter()
        .rfind(|trial| trial.kind == FLEET && trial.hosts.contains(&host.name));
    let Some(trial) = across else {
        if view.survey.settings.nccl_log.is_empty() {
            return Err(Gap::NotRun(
                "it needs `sharpdeck bench`, or a job's log in the nccl_log setting".into(),
            ));
        }
        return used_in_log(host);
    };
    Ok(match trial.network.as_deref() {
        None => unknown("in bench, not every rank said which network it uses"),
        Some("gIB") => pass("every rank uses gIB"),
        Some(_) => fail("unused", "not every rank says `Using network gIB`").advise(READ_THE_LOG),
    })
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;

    &[
        (Pass, |s| logged(s, "gpu001", "1.1.2", "gIB")),
        (Unknown, |s| logged(s, "gpu999", "1.1.2", "gIB")),
        (Unknown, |s| logged(s, "gpu001", "1.1.0", "gIB")),
        (Fail, |s| logged(s, "gpu001", "1.1.2", "Socket")),
        (Fail, |s| logged(s, "gpu001", "1.1.2", "IB\ngpu001:2:2 [1] NCCL INFO Using network gIB")),
        (Fail, |s| trial(s, FLEET).network = Some("Socket".into())),
    ]
};
