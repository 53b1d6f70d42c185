//! What a check says: a verdict on one host or subnet, and the finding that equal verdicts are gathered into.

use serde::{Deserialize, Serialize};

use crate::base::{hash, worded};
use crate::facts::Known;
use crate::inventory::NodeSet;

worded! {
    /// In rising order of concern.
    pub enum Status { Skip = "skip", Pass = "pass", Warn = "warn", Unknown = "unknown", Fail = "fail" }
}

/// What would mend a finding. `plans` turns it into operations.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(tag = "do", rename_all = "snake_case")]
pub enum Fix {
    RaiseIpoib,
    StartAm,
    OpenAmPort,
    SetAmKey { key: String, value: String },
    EnableSharp,
    StartSm,
    DisableSwitchSm,
    SetRouting,
    Install { recipe: String, version: Option<String> },
    SharpEnvironment,
    GibEnvironment,
    Memlock,
    Peermem,
    StopUpgrades,
    FinishDpkg,
    Site { id: String },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub id: String,
    pub check: String,
    pub status: Status,
    pub hosts: NodeSet,
    pub summary: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub details: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub advice: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fix: Option<Fix>,
    /// The facts that it rests on.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub evidence: Vec<String>,
    /// Its place among the five steps that apply to this fleet.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub step: Option<u8>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub blocked_by: Option<u8>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub waived: Option<String>,
}

impl Finding {
    pub fn new(check: &str, hosts: NodeSet, verdict: Verdict) -> Self {
        let Verdict { status, summary, details, advice, fix } = verdict;
        let id = hash::short(format!("{check} {status} {summary}"));
        let (evidence, step, blocked_by, waived) = (Vec::new(), None, None, None);
        Self {
            id,
            check: check.into(),
            status,
            hosts,
            summary,
            details,
            advice,
            fix,
            evidence,
            step,
            blocked_by,
            waived,
        }
    }

    /// As triage reports it: what lies behind a failed step is skipped.
    pub fn in_order(&self) -> Self {
        match self.blocked_by {
            Some(step) => {
                let skipped = Self::new(
                    &self.check,
                    self.hosts.clone(),
                    Verdict::new(Status::Skip, format!("blocked by step {step}")),
                );
                Self {
                    id: self.id.clone(),
                    step: self.step,
                    blocked_by: self.blocked_by,
                    ..skipped
                }
            }
            None => self.clone(),
        }
    }

    /// Triage covers its five steps, unreached hosts, and whatever else fails.
    pub fn in_triage(&self) -> bool {
        self.step.is_some()
            || self.status == Status::Fail
            || (self.check == "ssh.reach" && self.status == Status::Unknown)
    }

    pub fn needs_attention(&self) -> bool {
        self.status > Status::Pass
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Verdict {
    pub status: Status,
    /// Equal summaries make one finding, so it names no host.
    pub summary: String,
    pub details: Vec<String>,
    pub advice: Option<String>,
    pub fix: Option<Fix>,
}

impl Verdict {
    pub fn new(status: Status, summary: impl Into<String>) -> Self {
        Self { status, summary: summary.into(), details: Vec::new(), advice: None, fix: None }
    }

    pub fn advise(self, advice: impl Into<String>) -> Self {
        Self { advice: Some(advice.into()).filter(|advice| !advice.is_empty()), ..self }
    }

    pub fn fix(self, fix: impl Into<Option<Fix>>) -> Self {
        Self { fix: fix.into(), ..self }
    }

    pub fn details(self, details: impl IntoIterator<Item = String>) -> Self {
        Self { details: details.into_iter().collect(), ..self }
    }
}

macro_rules! verdicts {
    ($($name:ident => $status:ident),+) => {$(
        pub fn $name(summary: impl Into<String>) -> Verdict {
            Verdict::new(Status::$status, summary)
        }
    )+};
}
verdicts!(pass => Pass, warn => Warn, fail => Fail, unknown => Unknown, skip => Skip);

/// Why a check has no verdict of its own to give.
#[derive(Clone, Debug)]
pub enum Gap {
    /// Not read yet.
    Pending,
    Unknown(String),
    Skip(&'static str),
}

pub type Judged<T = Verdict> = Result<T, Gap>;

pub fn need<T>(known: &Known<T>) -> Judged<&T> {
    known.as_ref().ok_or(Gap::Pending)?.as_ref().map_err(|reason| Gap::Unknown(reason.clone()))
}

/// Skips the check, for this reason, unless it applies.
pub fn only_if(applies: bool, otherwise: &'static str) -> Judged<()> {
    if applies { Ok(()) } else { Err(Gap::Skip(otherwise)) }
}

pub fn install(recipe: &str, version: Option<&str>) -> Fix {
    Fix::Install { recipe: recipe.into(), version: version.map(str::to_owned) }
}
