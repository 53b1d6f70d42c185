//! `bench.launcher`

use super::trials::{needs_two_hosts, refused};
use crate::checks::check::{Check, Judge, Needs, Observations, PRACTICE};
use crate::checks::gap::{Gap, Judged};
use crate::checks::view::View;
use crate::model::Subject;
use crate::model::verdict::{pass, skip, unknown};

pub const CHECK: Check = Check::new(
    "bench.launcher",
    &["all_reduce_perf"],
    Judge::Fleet(judge),
    PRACTICE,
    "srun or mpirun starts a run on several hosts. If it does not, no host is blamed.",
)
.needs(Needs::Load("bench"))
.optional();

fn cure(reason: &str, launching: &str) -> String {
    if reason.contains("Permission denied (") || reason.contains("Host key") {
        return format!(
            "mpirun logs in from {launching} to the others, so `ssh` must work there with no question asked. With Slurm, use --launcher srun."
        );
    }
    if reason.contains("srun") {
        return "Give what Slurm asks for with --launcher-arg, or use --launcher mpirun.".into();
    }
    "Choose the other launcher with --launcher. The hpcx recipe brings mpirun.".into()
}

fn judge(view: &View) -> Judged<Observations> {
    needs_two_hosts(view)?;
    let Some(trial) = refused(view) else {
        let tried: Vec<_> = view
            .survey
            .joint_trials
            .iter()
            .filter(|trial| trial.load == crate::facts::bench::BENCH)
            .collect();
        let first = tried.first().ok_or(Gap::Pending)?;
        if tried.iter().all(|trial| trial.peak.is_none() && trial.failure.is_none()) {
            let why = first.gap.as_deref().unwrap_or("no run on several hosts gave a result");
            return Ok(vec![(Subject::Fleet, Ok(unknown(why)))]);
        }
        return Ok(view
            .compute
            .iter()
            .map(|host| (host.subject(), Ok(pass("the launcher starts ranks"))))
            .collect());
    };
    let reason = trial.gap.as_deref().unwrap_or_default();
    let launching = trial.hosts.iter().next().unwrap_or_default();
    let verdict = unknown(reason).advise(cure(reason, launching));
    let hosts = view
        .compute
        .iter()
        .map(|host| (host.subject(), Ok(skip("it is the launcher's fault, not a host's"))));
    Ok(hosts.chain([(Subject::Fleet, Ok(verdict))]).collect())
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;
    use crate::facts::bench::PAIR;

    &[(Unknown, |s| {
        trial(s, PAIR).is_refused = true;
        trial(s, PAIR).gap = Some("no rank started: Host key verification failed.".into());
    })]
};
