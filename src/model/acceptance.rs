//! How far an acceptance has come, and what it concluded. This is a stored format.

use serde::{Deserialize, Serialize};

use crate::base::worded;
use crate::inventory::NodeSet;
use crate::model::Status;

worded! {
    /// Every level runs every test. They differ in how long each takes.
    #[derive(Default)]
    pub enum Level {
        Quick = "quick",
        #[default]
        Standard = "standard",
        BurnIn = "burn-in",
    }
}

worded! {
    /// Bottom up.
    #[derive(Default)]
    pub enum Stage {
        #[default]
        Read = "read",
        Links = "links",
        Hosts = "hosts",
        Rails = "rails",
        Sharp = "sharp",
        Nccl = "nccl",
        Soak = "soak",
        Again = "again",
    }
}

impl Stage {
    pub fn about(self) -> &'static str {
        match self {
            Self::Read => "read every host",
            Self::Links => "sweep the fabric, and note its counters",
            Self::Hosts => "each host alone",
            Self::Rails => "each rail between hosts",
            Self::Sharp => "SHARP's trees and data path",
            Self::Nccl => "NCCL by pair, unit and fleet",
            Self::Soak => "heat and traffic on all hosts at once",
            Self::Again => "read everything again",
        }
    }
}

worded! {
    /// In rising order of concern.
    pub enum Decision { Accepted = "accepted", Incomplete = "incomplete", Rejected = "rejected" }
}

impl Decision {
    pub fn status(self) -> Status {
        match self {
            Self::Accepted => Status::Pass,
            Self::Incomplete => Status::Unknown,
            Self::Rejected => Status::Fail,
        }
    }
}

/// What was in a host when it was judged.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Equipment {
    pub host: String,
    /// Each GPU with its serial, and each adapter with its GUID and firmware.
    pub parts: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Conclusion {
    pub decision: Decision,
    pub hosts: Vec<(Decision, NodeSet)>,
    pub equipment: Vec<Equipment>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Acceptance {
    pub level: Level,
    pub hosts: NodeSet,
    /// The beginnings of the ids of the checks that count. With none, all do.
    pub only: Vec<String>,
    pub stage: Stage,
    /// When the stage began, in milliseconds of the session.
    pub since: u64,
    /// An estimate, as of then.
    pub seconds_left: u64,
    /// How many waves of loads have run one after another.
    pub rounds: usize,
    pub soak_seconds: u64,
    /// By which the soak is found again on its hosts. It is empty once that has been cancelled.
    pub soak_id: String,
    /// The checks that must have run.
    pub owed: Vec<String>,
    pub conclusion: Option<Conclusion>,
}

impl Acceptance {
    pub fn counts(&self, check: &str) -> bool {
        self.only.is_empty() || self.only.iter().any(|prefix| check.starts_with(prefix))
    }

    /// `stage 4 of 8, each rail between hosts; about 21m left`
    pub fn progress(&self, now: u64) -> String {
        let left = (self.seconds_left * 1000).saturating_sub(now.saturating_sub(self.since));
        format!(
            "stage {} of {}, {}; about {} left",
            self.stage as usize + 1,
            Stage::ALL.len(),
            self.stage.about(),
            crate::base::clock::span(left)
        )
    }
}

impl Conclusion {
    pub fn hosts_that_are(&self, decision: Decision) -> NodeSet {
        let listed = self.hosts.iter().find(|(each, _)| *each == decision);
        listed.map(|(_, hosts)| hosts.clone()).unwrap_or_default()
    }
}
