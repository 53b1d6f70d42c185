//! The exit status, and what ends a command early.

use crate::engine::Refused;
use crate::inventory::NodeSet;
use crate::model::Status;
use crate::plans::Ending;
use crate::plans::ending::{Cause, Outcome};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Exit {
    Good = 0,
    Failed = 1,
    Usage = 2,
    Unknown = 3,
    Refused = 4,
    Interrupted = 130,
}

/// Ends a command early, with a message.
#[derive(Clone)]
pub struct Stop(pub Exit, pub String);

impl From<String> for Stop {
    fn from(message: String) -> Self {
        Self(Exit::Usage, message)
    }
}

impl From<&str> for Stop {
    fn from(message: &str) -> Self {
        message.to_owned().into()
    }
}

impl From<Refused> for Stop {
    fn from(refused: Refused) -> Self {
        Self(Exit::Refused, refused.to_string())
    }
}

impl From<Status> for Exit {
    fn from(status: Status) -> Self {
        match status {
            Status::Fail => Self::Failed,
            Status::Unknown => Self::Unknown,
            _ => Self::Good,
        }
    }
}

impl Exit {
    /// The worse of the two: a failure outranks what is unknown.
    pub fn or(self, other: impl Into<Self>) -> Self {
        let other = other.into();
        if self == Self::Failed || other == Self::Good { self } else { other }
    }
}

/// A host that a recipe is not for is no concern; one that was busy, or that a rollout never
/// reached, is.
fn concern(ending: &Ending) -> Status {
    let undone = [
        Cause::Busy,
        Cause::Stopped,
        Cause::NotStarted,
        Cause::Irreversible,
        Cause::NotTargeted,
        Cause::Unpackaged,
    ];
    let is_left_undone =
        ending.outcome == Outcome::Skipped && undone.into_iter().any(|cause| ending.is(cause));
    if is_left_undone { Status::Unknown } else { ending.outcome.status() }
}

/// Nor is it well if no host was fit for the work, unless only management hosts that nobody named
/// were left out.
pub fn status_of(endings: &[(NodeSet, Ending)]) -> Status {
    let is_all_skipped = endings.iter().all(|(_, ending)| ending.outcome == Outcome::Skipped);
    if is_all_skipped && endings.iter().any(|(_, ending)| !ending.is(Cause::Management)) {
        return Status::Unknown;
    }
    endings.iter().map(|(_, ending)| concern(ending)).max().unwrap_or(Status::Pass)
}
