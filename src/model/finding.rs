//! One check's verdict on all the subjects of which it says the same.

use serde::{Deserialize, Serialize};

use super::verdict::skip;
use super::{Basis, Fix, Status, Subject, Suspect, Verdict};
use crate::base::hash;
use crate::inventory::NodeSet;

/// What a check would have needed in order to run.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Lack {
    /// Facts of a host, or a sweep.
    Reading,
    /// The host did not answer, as `ssh.reach` says.
    Connection,
    /// There is only a saved topology.
    Hosts,
    SecondSweep,
    /// By its name.
    Load(String),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Unrun {
    pub lack: Lack,
    /// No host is accepted without it.
    pub is_required: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    /// A handle within one session. A fault is named by its check, subject and code.
    pub id: String,
    pub check: String,
    pub status: Status,
    pub code: String,
    /// Those of its subjects. A cable between switches has none.
    pub hosts: NodeSet,
    /// Its subjects, unless those are whole hosts.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub parts: Vec<Subject>,
    /// The hosts that are cabled to a switch or a subnet that is not proven sound.
    #[serde(default, skip_serializing_if = "NodeSet::is_empty")]
    pub dependents: NodeSet,
    pub summary: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub details: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub advice: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fix: Option<Fix>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub against: Option<Basis>,
    /// Its place among the five steps that apply to this fleet.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub step: Option<u8>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub blocked_by: Option<u8>,
    /// The reason given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub waived: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unrun: Option<Unrun>,
    pub suspect: Suspect,
    /// The facts that it rests on.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub evidence: Vec<String>,
}

impl Finding {
    pub fn new(check: &str, hosts: NodeSet, verdict: Verdict) -> Self {
        let Verdict { status, code, summary, details, advice, fix, against, suspect, .. } = verdict;
        Self {
            id: hash::short(format!("{check} {status} {code} {summary} {fix:?}")),
            check: check.into(),
            status,
            code: code.into(),
            hosts,
            parts: Vec::new(),
            dependents: NodeSet::default(),
            summary,
            details,
            advice,
            fix,
            against,
            step: None,
            blocked_by: None,
            waived: None,
            unrun: None,
            suspect,
            evidence: Vec::new(),
        }
    }

    pub fn subjects(&self) -> Vec<Subject> {
        Subject::listed(&self.hosts, &self.parts)
    }

    /// The part of it that is about some hosts.
    pub fn narrowed(&self, hosts: &NodeSet) -> Self {
        let hosts = self.hosts.intersection(hosts);
        let parts =
            self.parts.iter().filter(|part| part.host().is_some_and(|host| hosts.contains(host)));
        Self { parts: parts.cloned().collect(), hosts, ..self.clone() }
    }

    /// As triage reports it: what lies behind a failed step is skipped.
    pub fn in_order(&self) -> Self {
        let Some(step) = self.blocked_by else { return self.clone() };
        let skipped =
            Self::new(&self.check, self.hosts.clone(), skip(format!("blocked by step {step}")));
        Self {
            id: self.id.clone(),
            parts: self.parts.clone(),
            step: self.step,
            blocked_by: self.blocked_by,
            ..skipped
        }
    }

    /// Triage covers its five steps, unreached hosts, and whatever else fails.
    pub fn in_triage(&self) -> bool {
        self.step.is_some() || self.status == Status::Fail || self.is_unreached()
    }

    pub fn is_unreached(&self) -> bool {
        self.check == "ssh.reach" && self.status == Status::Unknown
    }

    /// It needs attention, and lies behind no failed step.
    pub fn is_open(&self) -> bool {
        self.needs_attention() && self.blocked_by.is_none()
    }

    /// What is blocked by a step and merely cannot be told is that step's fault, not its hosts'.
    pub fn marks_its_hosts(&self) -> bool {
        self.needs_attention() && (self.blocked_by.is_none() || self.status != Status::Unknown)
    }

    pub fn is_same_fault(&self, other: &Self) -> bool {
        self.check == other.check && self.code == other.code
    }

    pub fn needs_attention(&self) -> bool {
        self.status > Status::Pass
    }

    /// Whether it was not run, and acceptance needs it.
    pub fn is_owed(&self) -> bool {
        self.unrun.as_ref().is_some_and(|unrun| unrun.is_required && unrun.lack != Lack::Connection)
    }
}
