//! `host.drift`

use crate::checks::check::{Check, Judge, Observations, PRACTICE, faults_or, of_each_host};
use crate::checks::drift::all_read;
use crate::checks::gap::{Judged, only_if};
use crate::checks::target::{ATTRIBUTES, Host};
use crate::checks::view::View;
use crate::model::Verdict;
use crate::model::verdict::{pass, warn};

pub const CHECK: Check = Check::new(
    "host.drift",
    &["system", "gpus", "libraries", "packages"],
    Judge::Fleet(judge),
    PRACTICE,
    "OS, kernel, GPU, driver, OFED, HPC-X and firmware are the majority's, unless the fleet \
     file states them.",
);

/// These have checks of their own.
const JUDGED_ELSEWHERE: [&str; 3] = ["nccl", "gib", "sharp"];

fn difference(view: &View, host: &Host, name: &'static str) -> Option<Verdict> {
    let found = host.attribute(name)?;
    let usual = view.peers(host).versions.get(name)?;
    (found != *usual).then(|| warn(name, format!("{name} is {found}; most hosts have {usual}")))
}

fn judge(view: &View) -> Judged<Observations> {
    Ok(of_each_host(view, |host| {
        only_if(view.peers(host).hosts > 1, "it has no peer to be compared with")?;
        all_read(host)?;
        let stated = &view.survey.expected(host).versions;
        let names = ATTRIBUTES
            .iter()
            .filter(|name| !JUDGED_ELSEWHERE.contains(name) && !stated.contains_key(**name));
        let differences = names.filter_map(|name| difference(view, host, name));
        faults_or(
            differences.map(|verdict| (host.subject(), Ok(verdict))).collect(),
            host.subject(),
            pass("like its peers"),
        )
    }))
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;

    &[(Warn, |s| fact!(s.system).kernel = "5.15".into())]
};
