//! From the findings to what an acceptance concludes, of the fleet and of each host.

use crate::checks::bench::is_unexplained_slowness;
use crate::checks::bench::rails::UNDECIDED;
use crate::inventory::{NodeSet, Role};
use crate::model::acceptance::{Acceptance, Conclusion, Decision, Equipment};
use crate::model::{Culprit, Finding, Lack, Status, Subject};
use crate::state::State;

impl Acceptance {
    /// The findings that it goes by. A host that was not reached is always among them.
    pub fn findings<'a>(&'a self, state: &'a State) -> impl Iterator<Item = &'a Finding> + Clone {
        let all = state.findings.iter().map(|finding| &**finding);
        all.filter(|finding| {
            let is_of_other_hosts = !finding.hosts.is_empty()
                && finding.hosts.iter().all(|name| {
                    let is_compute =
                        state.host(name).is_some_and(|host| host.profile.role == Role::Compute);
                    is_compute && !self.hosts.contains(name)
                });
            !is_of_other_hosts && (self.counts(&finding.check) || finding.is_unreached())
        })
    }

    /// A check that should have run, and did not.
    pub fn misses(&self, finding: &Finding) -> bool {
        let lacks_its_load =
            finding.unrun.as_ref().is_some_and(|unrun| matches!(unrun.lack, Lack::Load(_)));
        finding.is_owed() || (lacks_its_load && self.owed.contains(&finding.check))
    }

    /// What should have run and did not is unknown, unless its hosts were rejected before it.
    pub fn accounted(&self, finding: &Finding) -> Finding {
        let rejected = self
            .conclusion
            .as_ref()
            .map(|each| each.hosts_that_are(Decision::Rejected))
            .unwrap_or_default();
        let is_moot = !finding.hosts.is_empty() && finding.hosts.minus(&rejected).is_empty();
        if !self.misses(finding) || is_moot {
            return finding.clone();
        }
        let summary = if finding.summary.contains("it needs `sharpdeck") {
            "not run: a failure before it stands in its way, or no partner is left".into()
        } else {
            finding.summary.clone()
        };
        Finding { status: Status::Unknown, summary, ..finding.clone() }
    }

    fn leaves_in_doubt(&self, finding: &Finding) -> bool {
        let awaits_a_reboot =
            finding.check == crate::checks::host::reboot::CHECK.id && finding.needs_attention();
        finding.status > Status::Warn
            || finding.code == UNDECIDED
            || is_unexplained_slowness(finding)
            || awaits_a_reboot
            || self.misses(finding)
    }

    /// The culprits that some finding of its own speaks against, each with those findings.
    pub fn culprits<'a>(&'a self, state: &'a State) -> Vec<(&'a Culprit, Vec<&'a Finding>)> {
        let blames = super::blame::among(&state.culprits, self.findings(state));
        blames.into_iter().map(|blame| (blame.culprit, blame.symptoms)).collect()
    }
}

/// Hardware that must be mended is no more acceptable for only warning.
fn rejects(culprit: &Culprit, symptoms: &[&Finding]) -> bool {
    culprit.is_hardware() || symptoms.iter().any(|symptom| symptom.status == Status::Fail)
}

/// A host is not rejected for a fault of its leaf or subnet, or one that may be its partner's.
fn rejects_its_hosts(culprit: &Culprit, symptoms: &[&Finding]) -> bool {
    let is_shared = matches!(culprit.parts.first(), Some(Subject::Subnet { .. }));
    rejects(culprit, symptoms)
        && !is_shared
        && symptoms.iter().any(|symptom| symptom.code != UNDECIDED)
}

pub fn conclude(state: &State, acceptance: &Acceptance, equipment: Vec<Equipment>) -> Conclusion {
    let culprits = acceptance.culprits(state);
    let guilty = culprits.iter().filter(|(culprit, symptoms)| rejects_its_hosts(culprit, symptoms));
    let rejected: NodeSet =
        guilty.flat_map(|(culprit, _)| culprit.hosts.names()).cloned().collect();
    let rejected = rejected.intersection(&acceptance.hosts);

    let doubts = acceptance.findings(state).filter(|finding| acceptance.leaves_in_doubt(finding));
    let doubted = doubts
        .clone()
        .flat_map(|finding| finding.hosts.names().iter().chain(finding.dependents.names()));
    let is_partial = !acceptance.only.is_empty();
    let doubted = if is_partial { acceptance.hosts.clone() } else { doubted.cloned().collect() };
    let incomplete = doubted.intersection(&acceptance.hosts).minus(&rejected);
    let accepted = acceptance.hosts.minus(&rejected).minus(&incomplete);

    let has_failed = doubts.clone().any(|finding| finding.status == Status::Fail)
        || culprits.iter().any(|(culprit, symptoms)| rejects(culprit, symptoms));
    let is_unproven = is_partial || doubts.clone().next().is_some() || accepted.is_empty();
    let decision = match (has_failed, is_unproven) {
        (true, _) => Decision::Rejected,
        (false, true) => Decision::Incomplete,
        (false, false) => Decision::Accepted,
    };
    let hosts = vec![
        (Decision::Accepted, accepted),
        (Decision::Incomplete, incomplete),
        (Decision::Rejected, rejected),
    ];
    Conclusion { decision, hosts, equipment }
}
