//! What must be mended or replaced, with every finding that it explains.

use serde::{Deserialize, Serialize};

use super::{Finding, Fix, Status, Subject};
use crate::base::text;
use crate::inventory::NodeSet;

/// Subjects of one kind with the same symptoms share one, as they share a finding.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Culprit {
    /// That of its worst symptom.
    pub status: Status,
    pub hosts: NodeSet,
    /// Its subjects, unless those are whole hosts.
    pub parts: Vec<Subject>,
    pub cause: String,
    pub advice: Option<String>,
    pub fix: Option<Fix>,
    /// The findings' ids, the most telling first.
    pub symptoms: Vec<String>,
    /// Of hardware, one for each part.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub labels: Vec<Label>,
    /// By any run, in seconds since 1970.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub first_seen: Option<i64>,
}

/// What is written on a part. Each is empty where it is not known.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Label {
    /// Beside each of a cable's ends, where that is not the port's number.
    pub ports: [String; 2],
    pub serials: String,
}

impl Culprit {
    /// The subjects of a finding, with that finding as their only symptom.
    pub fn of(finding: &Finding) -> Self {
        Self {
            status: finding.status,
            hosts: finding.hosts.clone(),
            parts: finding.parts.clone(),
            cause: finding.summary.clone(),
            advice: finding.advice.clone(),
            fix: finding.fix.clone(),
            symptoms: vec![finding.id.clone()],
            labels: Vec::new(),
            first_seen: None,
        }
    }

    pub fn subjects(&self) -> Vec<Subject> {
        Subject::listed(&self.hosts, &self.parts)
    }

    pub fn is_hardware(&self) -> bool {
        self.parts.first().is_some_and(Subject::is_hardware)
    }

    /// Its kind and its names: `cable leaf03 port 17 ↔ gpu081 mlx5_4`.
    pub fn title(&self) -> String {
        let names: Vec<_> = self.parts.iter().map(Subject::to_string).collect();
        match self.parts.first() {
            Some(Subject::Subnet { .. }) => format!("the subnet of {}", text::some_of(&names, 3)),
            Some(Subject::Fleet) => "the fleet".into(),
            Some(first) => format!("{} {}", first.kind(), text::some_of(&names, 3)),
            None if self.hosts.len() == 1 => format!("host {}", self.hosts),
            None => format!("hosts {}", text::shorten(self.hosts.folded(), 80)),
        }
    }
}
