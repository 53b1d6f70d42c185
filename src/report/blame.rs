//! Culprits as every report shows them: what to do, and the symptoms among the findings that it
//! lists.

use std::collections::HashMap;

use crate::inventory::NodeSet;
use crate::model::{Culprit, Finding, Subject};
use crate::plans::fixes;

pub struct Blame<'a> {
    pub culprit: &'a Culprit,
    pub symptoms: Vec<&'a Finding>,
}

/// The culprits that explain any of the findings.
pub fn among<'a>(
    culprits: &'a [Culprit],
    findings: impl IntoIterator<Item = &'a Finding>,
) -> Vec<Blame<'a>> {
    let faults = findings.into_iter().filter(|finding| finding.needs_attention());
    let by_id: HashMap<_, _> = faults.map(|finding| (&finding.id, finding)).collect();
    let all = culprits.iter().map(|culprit| Blame {
        culprit,
        symptoms: culprit.symptoms.iter().filter_map(|id| by_id.get(id).copied()).collect(),
    });
    all.filter(|blame| !blame.symptoms.is_empty()).collect()
}

pub fn action(culprit: &Culprit) -> String {
    let fix = culprit.fix.as_ref().map(|fix| format!("{}.", fixes::title(fix)));
    fix.or(culprit.advice.clone()).unwrap_or("Mend what its symptoms show.".into())
}

impl Blame<'_> {
    /// The hosts of a symptom that this culprit accounts for.
    pub fn hosts_of(&self, symptom: &Finding) -> NodeSet {
        let own = symptom.hosts.intersection(&self.culprit.hosts);
        let is_shared_cause = matches!(self.culprit.parts.first(), Some(Subject::Subnet { .. }));
        if own.is_empty() || is_shared_cause { symptom.hosts.clone() } else { own }
    }
}
