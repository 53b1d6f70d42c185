//! Whether each host can be handed over. One is accepted only if every check that acceptance needs
//! passed, did not apply or was waived.

use crate::base::{group_by, worded};
use crate::inventory::NodeSet;
use crate::model::{Finding, Status};
use crate::state::State;

worded! {
    /// In rising order of concern.
    pub enum Standing {
        Accepted = "Accepted",
        Warned = "With warnings",
        Waived = "Waived",
        NotVerified = "Not verified",
        Failed = "Failed",
    }
}

/// What a finding means for its own hosts.
fn standing_by(finding: &Finding) -> Standing {
    if finding.waived.is_some() {
        return Standing::Waived;
    }
    if finding.status == Status::Fail {
        return Standing::Failed;
    }
    if is_unproven(finding) {
        return Standing::NotVerified;
    }
    if finding.status == Status::Warn { Standing::Warned } else { Standing::Accepted }
}

/// It was not run, could not tell, or lies behind a step that failed.
fn is_unproven(finding: &Finding) -> bool {
    finding.is_owed()
        || finding.status == Status::Unknown
        || (finding.blocked_by.is_some() && finding.status != Status::Skip)
}

/// Every standing, with its hosts.
pub fn hosts(state: &State) -> Vec<(Standing, NodeSet)> {
    let names = state.names();
    let unread = state.statuses.iter().map(Option::is_none);
    let mut standings: Vec<_> = unread
        .map(|is_unread| if is_unread { Standing::NotVerified } else { Standing::Accepted })
        .collect();
    for finding in state.findings.iter() {
        let own = standing_by(finding);
        if own == Standing::Accepted {
            continue;
        }
        // A host behind a failed switch has not failed itself.
        for (hosts, standing) in
            [(&finding.hosts, own), (&finding.dependents, own.min(Standing::NotVerified))]
        {
            for index in hosts.iter().filter_map(|name| names.position(name)) {
                standings[index] = standings[index].max(standing);
            }
        }
    }
    let lists = Standing::ALL.iter().map(|wanted| {
        let hosts =
            names.names().iter().zip(&standings).filter(|(_, standing)| *standing == wanted);
        (*wanted, hosts.map(|(name, _)| name.clone()).collect())
    });
    lists.collect()
}

/// Checks that acceptance needs, which were not run on the same hosts for the same reason.
pub struct Omission<'a> {
    pub why: String,
    pub hosts: NodeSet,
    pub checks: Vec<&'a str>,
}

fn why_omitted(finding: &Finding) -> Option<String> {
    let unrun = finding.unrun.as_ref().filter(|unrun| unrun.is_required);
    match finding.blocked_by {
        Some(step) if unrun.is_some() || finding.status != Status::Skip => {
            Some(format!("blocked by step {step}"))
        }
        _ => unrun.map(|_| finding.summary.clone()),
    }
}

pub fn omissions(state: &State) -> Vec<Omission<'_>> {
    let omitted = state.findings.iter().filter_map(|finding| {
        let why = why_omitted(finding)?;
        Some(((why, finding.hosts.folded(), finding.dependents.folded()), finding))
    });
    let omissions = group_by(omitted).into_iter().map(|((why, ..), findings)| Omission {
        why,
        hosts: findings[0].hosts.union(&findings[0].dependents),
        checks: findings.iter().map(|finding| finding.check.as_str()).collect(),
    });
    omissions.collect()
}
