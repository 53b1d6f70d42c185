//! What an operator put on record, and who did so when.

use serde::{Deserialize, Serialize};

use crate::base::clock;
use crate::inventory::NodeSet;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stamp {
    pub by: String,
    /// Seconds since 1970.
    pub at: i64,
}

impl std::fmt::Display for Stamp {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}, {}", self.by, clock::minute(self.at))
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Note {
    /// With none, it is about the session.
    pub hosts: NodeSet,
    pub text: String,
    pub given: Stamp,
}
