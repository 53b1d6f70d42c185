//! An operator's word that a fault may stand.

use serde::{Deserialize, Serialize};

use super::{Finding, Subject};
use crate::base::text;
use crate::inventory::NodeSet;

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
}

impl Waiver {
    pub fn of(finding: &Finding, reason: &str) -> Self {
        Self {
            check: finding.check.clone(),
            code: Some(finding.code.clone()),
            hosts: finding.hosts.clone(),
            parts: finding.parts.clone(),
            reason: reason.into(),
        }
    }

    pub fn covers(&self, check: &str, code: &str, subject: &Subject) -> bool {
        if self.check != check || self.code.as_ref().is_some_and(|own| own != code) {
            return false;
        }
        if !self.parts.is_empty() {
            return self.parts.contains(subject);
        }
        let is_cable = matches!(subject, Subject::Cable(_));
        !is_cable && subject.host().is_some_and(|host| self.hosts.contains(host))
    }

    /// What it is for, in words.
    pub fn scope(&self) -> String {
        if self.parts.is_empty() {
            return self.hosts.to_string();
        }
        text::some_of(&self.parts.iter().map(Subject::to_string).collect::<Vec<_>>(), 8)
    }
}
