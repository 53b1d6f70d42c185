//! One run of a load on some hosts, and what it showed.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::shown::Transfer;
use crate::facts::hello::Hello;
use crate::facts::shown::Complaint;
use crate::inventory::NodeSet;
use crate::model::Subject;

/// The kind of trial that only says, in its gap, why a load left a host out.
pub const LEFT_OUT: &str = "left out";

/// The load of the trials that only `accept` makes.
pub const ACCEPT: &str = "accept";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Trial {
    pub load: String,
    /// When it ended, in milliseconds of the session.
    #[serde(default)]
    pub at: u64,
    /// Of one that was taken over from an earlier session: its age when this one began.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub earlier_by: Option<u64>,
    /// Which of the load's tests it is.
    pub kind: String,
    /// It runs on the first, which launches the rest.
    pub hosts: NodeSet,
    /// The one of its hosts that it runs on, if that is not the first.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sender: Option<Arc<str>>,
    /// What perftest moved on each rail.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub transfers: Vec<Transfer>,
    /// What DCGM or a soak found wrong.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub complaints: Vec<Complaint>,
    /// DCGM's tests that it does not have for these GPUs.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub skipped: Vec<String>,
    /// As `mlx5_0:1`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rail: Option<String>,
    /// GPUs on each host.
    pub gpus: usize,
    /// Size in bytes, and bus bandwidth.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rows: Vec<(u64, f64)>,
    /// The best bandwidth at large sizes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub peak: Option<f64>,
    /// The network, if every rank names the same one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub network: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sharp_used: Option<bool>,
    /// Every host joined a SHARP job, whether or not NCCL then chose to use it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub had_sharp_job: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hello: Option<Hello>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<String>,
    /// Why it gave no result, without having failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gap: Option<String>,
    /// The launcher started no rank, so the gap says nothing of the hosts.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_refused: bool,
}

impl Trial {
    pub fn is_on_sockets(&self) -> bool {
        self.network.as_deref() == Some(super::logs::nccl::SOCKETS)
    }

    pub fn new(load: &str, kind: &str, hosts: NodeSet) -> Self {
        Self { load: load.into(), kind: kind.into(), hosts, ..Self::default() }
    }

    /// The host that it runs on.
    pub fn runner(&self) -> Option<&Arc<str>> {
        self.sender.as_ref().or(self.hosts.names().first())
    }

    /// The host that is written to. In a loopback, that is the sender.
    pub fn receiver(&self) -> Option<&Arc<str>> {
        self.hosts.names().iter().find(|name| Some(*name) != self.runner()).or(self.runner())
    }

    /// In milliseconds, at a moment of the session.
    pub fn age(&self, now: u64) -> u64 {
        now.saturating_sub(self.at) + self.earlier_by.unwrap_or(0)
    }

    /// What it says something about, on one of its hosts.
    pub fn subject(&self, host: &Arc<str>) -> Subject {
        match self.rail.as_ref().filter(|_| self.hosts.len() == 1) {
            Some(rail) => Subject::Rail {
                host: host.clone(),
                port: rail.strip_suffix(":1").unwrap_or(rail).into(),
            },
            None => Subject::Host(host.clone()),
        }
    }

    /// What `sharp_hello` said, or why that is not known.
    pub fn granted(&self) -> Result<&Hello, &str> {
        self.hello.as_ref().ok_or(self.gap.as_deref().unwrap_or_default())
    }

    pub fn has_passed(&self) -> bool {
        self.failure.is_none()
            && self.gap.is_none()
            && self.hello.as_ref().is_none_or(|hello| hello.passed)
    }

    /// Whether it no longer counts once these hosts' trials of a load, or of all loads, are
    /// forgotten.
    pub fn is_outdated_by(&self, hosts: &NodeSet, load: Option<&str>) -> bool {
        load.is_none_or(|load| load == self.load)
            && self.hosts.iter().any(|host| hosts.contains(host))
    }
}
