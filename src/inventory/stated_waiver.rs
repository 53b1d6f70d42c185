//! A `[[waiver]]` of the fleet file.

use serde::{Deserialize, Serialize};

use super::NodeSet;

/// A capture stores it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StatedWaiver {
    pub check: String,
    /// None covers every fault of the check.
    pub code: Option<String>,
    /// They may be switches, which need not be targets.
    pub hosts: NodeSet,
    pub reason: String,
    /// The end of its last day, in seconds since 1970.
    pub until: i64,
}
