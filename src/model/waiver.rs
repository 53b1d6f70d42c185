//! An operator's word that a fault may stand.

use serde::{Deserialize, Serialize};

use super::{Finding, Stamp, Subject};
use crate::base::{clock, text};
use crate::inventory::{NodeSet, StatedWaiver};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Waiver {
    pub check: String,
    /// None covers every fault of the check.
    pub code: Option<String>,
    pub hosts: NodeSet,
    /// With none, it covers the hosts with their GPUs and rails, and the subnets that they manage.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub parts: Vec<Subject>,
    pub reason: String,
    /// When it ends by itself, in seconds since 1970.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub until: Option<i64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub given: Option<Stamp>,
    /// The fleet file cannot name a part, so its waivers also cover the switches among their
    /// hosts, and the cables that end at either.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_from_file: bool,
}

impl From<StatedWaiver> for Waiver {
    fn from(StatedWaiver { check, code, hosts, reason, until }: StatedWaiver) -> Self {
        let parts = Vec::new();
        Self {
            check,
            code,
            hosts,
            parts,
            reason,
            until: Some(until),
            given: None,
            is_from_file: true,
        }
    }
}

impl Waiver {
    pub fn of(finding: &Finding, reason: &str) -> Self {
        Self {
            check: finding.check.clone(),
            code: Some(finding.code.clone()),
            hosts: finding.hosts.clone(),
            parts: finding.parts.clone(),
            reason: reason.into(),
            until: None,
            given: None,
            is_from_file: false,
        }
    }

    /// The reason is left out, as a record may have masked a part of it.
    pub fn has_scope_of(&self, other: &Self) -> bool {
        (&self.check, &self.code, &self.hosts, &self.parts)
            == (&other.check, &other.code, &other.hosts, &other.parts)
    }

    pub fn has_ended(&self, now: i64) -> bool {
        self.until.is_some_and(|until| until <= now)
    }

    pub fn covers_any_of(&self, finding: &Finding) -> bool {
        finding.subjects().iter().any(|subject| self.covers(&finding.check, &finding.code, subject))
    }

    /// What is left of it once it is lifted for a finding's subjects.
    pub fn without(&self, finding: &Finding) -> Option<Self> {
        let mut rest = self.clone();
        if self.parts.is_empty() {
            rest.hosts = self.hosts.minus(&finding.hosts);
            return Some(rest).filter(|rest| !rest.hosts.is_empty());
        }
        let lifted = finding.subjects();
        rest.parts.retain(|part| !lifted.contains(part));
        rest.hosts = rest.parts.iter().filter_map(Subject::host).cloned().collect();
        Some(rest).filter(|rest| !rest.parts.is_empty())
    }

    pub fn term(&self) -> String {
        self.until.map_or("with no end".into(), |until| format!("until {}", clock::minute(until)))
    }

    pub fn covers(&self, check: &str, code: &str, subject: &Subject) -> bool {
        if self.check != check || self.code.as_ref().is_some_and(|own| own != code) {
            return false;
        }
        if !self.parts.is_empty() {
            return self.parts.contains(subject);
        }
        let is_on_its_hosts = subject.host().is_some_and(|host| self.hosts.contains(host));
        match subject {
            Subject::Cable(cable) => {
                let is_at_its_switches =
                    cable.ends.iter().any(|end| self.hosts.contains(&end.node));
                self.is_from_file && (is_on_its_hosts || is_at_its_switches)
            }
            Subject::Switch { name, .. } => self.is_from_file && self.hosts.contains(name),
            _ => is_on_its_hosts,
        }
    }

    /// What it is for, in words.
    pub fn scope(&self) -> String {
        if self.parts.is_empty() {
            return self.hosts.to_string();
        }
        text::some_of(&self.parts.iter().map(Subject::to_string).collect::<Vec<_>>(), 8)
    }
}
