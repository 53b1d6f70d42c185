//! What is said of a file, and how that of several tools is put together.

use std::cmp::Reverse;

use super::kinds::Kind;
use super::reading::{Reading, on};
use super::steps;
use crate::inventory::NodeSet;
use crate::model::verdict::{fail, pass, unknown};
use crate::model::{Finding, Status};

pub struct Explanation {
    pub file: String,
    /// Of the part that holds the first cause. The facts are that part's.
    pub kind: Kind,
    /// Of all parts.
    pub kinds: Vec<Kind>,
    pub status: Status,
    pub facts: serde_json::Value,
    pub findings: Vec<Finding>,
}

impl Explanation {
    pub(super) fn new(kind: Kind, (facts, mut findings): Reading) -> Self {
        if findings.is_empty() {
            let words = format!("it looks like {kind}, but nothing in it could be judged");
            findings.push(on("host.text", unknown(words)));
        }
        let status = findings.iter().map(|finding| finding.status).max().unwrap_or(Status::Unknown);
        Self { file: String::new(), kind, kinds: vec![kind], status, facts, findings }
    }

    pub(super) fn of_no_kind(why: &str) -> Self {
        let kinds = Kind::ALL.iter().filter(|kind| **kind != Kind::Unknown);
        let kinds: Vec<_> = kinds.map(|kind| kind.word()).collect();
        let verdict = unknown(why).advise(format!("These kinds are read: {}.", kinds.join(", ")));
        Self::new(Kind::Unknown, (serde_json::json!({}), vec![on("host.text", verdict)]))
    }

    pub(super) fn unrecognised() -> Self {
        Self::of_no_kind("this text is not recognised")
    }

    pub(super) fn add(&mut self, finding: Finding) {
        self.status = self.status.max(finding.status);
        self.findings.push(finding);
    }

    /// The lowest comes first: the worst, and among those the earliest of the five steps.
    pub fn precedence(&self) -> impl Ord + use<> {
        let failures = self.findings.iter().filter(|finding| finding.status == Status::Fail);
        let step = failures.filter_map(steps::step_of).min();
        (Reverse(self.status), step.filter(|step| *step < steps::LAST).unwrap_or(u8::MAX))
    }

    pub(super) fn together(mut parts: Vec<Self>) -> Self {
        parts.sort_by_cached_key(Self::precedence);
        let mut parts = parts.into_iter();
        let mut whole = parts.next().unwrap_or_else(Self::unrecognised);
        for part in parts {
            whole.kinds.extend(part.kinds);
            whole.findings.extend(part.findings);
        }
        let mut seen = std::collections::HashSet::new();
        whole.kinds.retain(|kind| seen.insert(*kind));
        whole
    }

    /// Adds a finding on whether every host in an NCCL log uses one network.
    pub fn expect_network(&mut self, wanted: &str) {
        let networks = self.facts["networks"].as_object().cloned().unwrap_or_default();
        let others = networks.iter().filter(|(_, network)| {
            !network.as_str().is_some_and(|name| name.eq_ignore_ascii_case(wanted))
        });
        let others: NodeSet = others.map(|(host, _)| host.as_str()).collect();
        let verdict = match (networks.len(), others.len()) {
            (0, _) => unknown("the text does not say which network was used"),
            (_, 0) => pass(format!("every host uses {wanted}")),
            _ => fail("other_network", format!("not every host uses {wanted}")),
        };
        self.add(Finding::new("nccl.network", others, verdict));
        self.findings.rotate_right(1);
    }
}
