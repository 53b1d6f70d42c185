//! Why the engine does not do what it was asked.

use crate::journal::WriteError;
use crate::state::Activity;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Refusal {
    #[error("this session is read-only")]
    ReadOnly,
    #[error("this is a --dry-run")]
    DryRun,
    #[error(transparent)]
    Record(#[from] WriteError),
    #[error("{} is still running", .0.noun())]
    StillRunning(Activity),

    #[error("{0}")]
    NoConsent(String),
    #[error("a shell is not simulated")]
    NoShell,
}

/// A refusal that is in the record.
#[derive(Debug, thiserror::Error)]
#[error("refused to {what}: {why}")]
pub struct Refused {
    pub what: String,
    pub why: Refusal,
}
