//! How a change ended on a host.

use serde::{Deserialize, Serialize};

use crate::base::{re, text, worded};
use crate::facts::{Known, capture};
use crate::inventory::{NodeSet, natural};
use crate::model::Status;

worded! {
    pub enum Outcome { Changed = "changed", Unchanged = "unchanged", Planned = "planned", Failed = "failed", Unknown = "unknown", Skipped = "skipped" }
}

/// How a change ended on a host, or why it does not run there.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Ending {
    pub outcome: Outcome,
    pub cause: Option<String>,
    pub detail: String,
}

impl Ending {
    pub fn plain(outcome: Outcome) -> Self {
        Self { outcome, cause: None, detail: String::new() }
    }

    pub fn new<'a>(outcome: Outcome, cause: impl Into<&'a str>, detail: impl Into<String>) -> Self {
        Self { outcome, cause: Some(cause.into().to_owned()), detail: detail.into() }
    }

    pub fn is(&self, cause: Cause) -> bool {
        self.cause.as_deref() == Some(cause.into())
    }

    pub fn went_wrong(&self) -> bool {
        matches!(self.outcome, Outcome::Failed | Outcome::Unknown)
    }

    /// The job left no status, or was lost sight of, so the next start tells of it again.
    pub fn is_in_doubt(&self) -> bool {
        self.outcome == Outcome::Unknown && !self.is(Cause::Unverified)
    }

    pub fn unknown(reason: impl Into<String>) -> Self {
        Self::new(Outcome::Unknown, "unread", reason)
    }

    /// A failure, named from the package manager's words where a signature knows them.
    pub fn from_log(log: &str) -> Self {
        match crate::assets::get().diagnose("package", log) {
            Some((signature, _)) => {
                let lacking = lacking(log).map(|name| format!(": {name}")).unwrap_or_default();
                let detail = format!("{}{lacking}. {}", signature.summary, signature.fix);
                Self::new(Outcome::Failed, signature.cause.as_str(), detail)
            }
            None => Self::new(Outcome::Failed, "other", text::last_line(log)),
        }
    }
}

/// The dependency that apt or dnf could not meet.
fn lacking(log: &str) -> Option<&str> {
    capture(re!(r"(?:Depends: |nothing provides )(.+?) (?:but |needed by )"), log)
}

impl std::fmt::Display for Ending {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if self.detail.is_empty() {
            write!(f, "{}", self.outcome)
        } else {
            write!(f, "{}: {}", self.outcome, self.detail)
        }
    }
}

pub fn read<T>(known: &Known<T>) -> Result<&T, Ending> {
    known
        .as_ref()
        .ok_or_else(|| Ending::unknown("the host has not been read"))?
        .as_deref()
        .map_err(Ending::unknown)
}

impl Outcome {
    pub fn status(self) -> Status {
        match self {
            Self::Changed | Self::Unchanged => Status::Pass,
            Self::Failed => Status::Fail,
            Self::Unknown => Status::Unknown,
            Self::Planned | Self::Skipped => Status::Skip,
        }
    }
}

/// The causes that the engine acts on. The rest come from signatures, and are only shown.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cause {
    Busy,
    HostKey,
    Irreversible,
    Lost,
    Management,
    NotRescued,
    NotStarted,
    NotTargeted,
    Running,
    Stale,
    Stopped,
    Unpackaged,
    Unverified,
}

impl From<Cause> for &str {
    fn from(cause: Cause) -> Self {
        match cause {
            Cause::Busy => "busy",
            Cause::HostKey => "host_key",
            Cause::Irreversible => "irreversible",
            Cause::Lost => "lost",
            Cause::NotRescued => "not_rescued",
            Cause::NotStarted => "not_started",
            Cause::Running => "running",
            Cause::Management => "management",
            Cause::NotTargeted => "not_targeted",
            Cause::Unpackaged => "unpackaged",
            Cause::Stale => "stale",
            Cause::Stopped => "stopped",
            Cause::Unverified => "unverified",
        }
    }
}

/// Each host's ending, in the order of their names.
pub fn by_host(endings: &[(NodeSet, Ending)]) -> Vec<(&str, &Ending)> {
    let mut hosts: Vec<_> = endings
        .iter()
        .flat_map(|(hosts, ending)| hosts.iter().map(move |host| (host, ending)))
        .collect();
    hosts.sort_by(|left, right| natural(left.0, right.0));
    hosts
}
