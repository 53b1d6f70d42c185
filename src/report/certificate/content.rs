//! What a certificate says, whatever its form.

use std::collections::HashSet;

use serde::Serialize;

use crate::base::{group_by, text};
use crate::inventory::NodeSet;
use crate::journal::{Verdict, Verification};
use crate::model::acceptance::{Acceptance, Conclusion};
use crate::model::{Basis, Finding, Measure, Status, Subject, figure};
use crate::state::State;

pub const NOT_TESTED: [&str; 4] = ["processors", "main memory", "disks", "the management network"];

pub struct Certificate<'a> {
    /// As it was when the acceptance was concluded.
    pub state: &'a State,
    pub acceptance: &'a Acceptance,
    pub conclusion: &'a Conclusion,
    pub verification: &'a Verification,
    /// The record's file name.
    pub record: &'a str,
}

/// What one check found of some hosts.
#[derive(Serialize)]
pub struct Criterion<'a> {
    pub check: &'a str,
    pub rule: &'static str,
    pub status: Status,
    pub summary: String,
    pub hosts: &'a NodeSet,
    pub mark: Option<String>,
    pub measured: Option<String>,
    #[serde(skip)]
    pub finding: &'a Finding,
    #[serde(skip)]
    pub values: Vec<(&'a Subject, Measure)>,
}

/// In the unit of the values that were held against it.
fn mark(finding: &Finding, values: &[(&Subject, Measure)]) -> Option<String> {
    let metric = values.first()?.1.metric;
    Some(match finding.against? {
        Basis::Limit { value } => Measure { metric, value }.to_string(),
        Basis::Peers { count, value } => {
            format!("{} among {count} peers", Measure { metric, value })
        }
    })
}

fn range(values: &[(&Subject, Measure)]) -> Option<String> {
    let by_value = |left: &Measure, right: &Measure| left.value.total_cmp(&right.value);
    let measures = values.iter().map(|(_, measure)| *measure);
    let most = measures.clone().max_by(by_value)?;
    let least = figure(measures.min_by(by_value)?.value);
    Some(if least == figure(most.value) { most.to_string() } else { format!("{least} to {most}") })
}

impl<'a> Certificate<'a> {
    pub fn of(state: &'a State, verification: &'a Verification, record: &'a str) -> Option<Self> {
        let acceptance = state.acceptance.as_deref()?;
        Some(Self {
            state,
            acceptance,
            conclusion: acceptance.conclusion.as_ref()?,
            verification,
            record,
        })
    }

    pub fn is_demo(&self) -> bool {
        self.state.header.demo.is_some()
    }

    pub fn is_altered(&self) -> bool {
        self.verification.verdict == Verdict::Broken
    }

    fn criterion(&self, finding: &'a Finding) -> Criterion<'a> {
        let values = self.state.values_of(finding);
        let check = crate::checks::catalogue().find(|check| check.id == finding.check);
        let Finding { status, summary, .. } = self.acceptance.accounted(finding);
        Criterion {
            check: &finding.check,
            rule: check.map_or("", |check| check.rule),
            status,
            summary,
            hosts: &finding.hosts,
            mark: mark(finding, &values),
            measured: range(&values),
            finding,
            values,
        }
    }

    /// The worst first; among passes, those that rest on a measurement.
    pub fn criteria(&self) -> Vec<Criterion<'a>> {
        let all = self.acceptance.findings(self.state).map(|finding| self.criterion(finding));
        let mut criteria: Vec<_> = all
            .filter(|each| each.status != Status::Skip || each.finding.waived.is_some())
            .collect();
        criteria.sort_by_key(|each| (std::cmp::Reverse(each.status), each.measured.is_none()));
        criteria
    }

    /// The checks that were never made of any host, by the reason.
    pub fn omitted(&self) -> Vec<(&'a str, Vec<&'a str>)> {
        let made: HashSet<_> = self.criteria().iter().map(|criterion| criterion.check).collect();
        let others =
            self.state.findings.iter().filter(|finding| !made.contains(finding.check.as_str()));
        let reason = |finding: &'a Finding| {
            if self.acceptance.counts(&finding.check) {
                finding.summary.as_str()
            } else {
                "left out by --only"
            }
        };
        let mut omitted = group_by(others.map(|finding| (reason(finding), finding.check.as_str())));
        omitted.iter_mut().for_each(|(_, checks)| checks.dedup());
        omitted
    }

    pub fn how_to_verify(&self) -> [String; 2] {
        let record = text::quote(self.record);
        let signers =
            if self.verification.signer.is_some() { " --signers ALLOWED_SIGNERS" } else { "" };
        [
            format!("sharpdeck audit verify {record}{signers}"),
            format!("sharpdeck audit export {record} --format certificate"),
        ]
    }
}
