//! What Slurm says about its nodes and jobs, asked on any host that has its commands.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Sections, probe};
use crate::base::{re, text};
use crate::inventory::{self, NodeSet};
use crate::remote::Request;

pub const ID: &str = "sinfo";
pub const JOBS: &str = "squeue";
/// Enough for 100,000 nodes in several partitions.
const OUTPUT_CAP: usize = 32 << 20;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Job {
    /// As `squeue` prints it, so an array's task is `88412_3`.
    pub id: String,
    pub user: String,
    pub hosts: NodeSet,
    /// Seconds since 1970.
    pub began: i64,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Node {
    /// As `sinfo` words it, such as `idle`, `drained` or `down*`.
    pub state: String,
    pub reason: String,
}

impl Node {
    pub fn is_drained(&self) -> bool {
        self.state.starts_with("drain")
    }

    pub fn is_in_a_job(&self) -> bool {
        ["alloc", "mix", "comp", "draining", "failing"]
            .iter()
            .any(|word| self.state.starts_with(word))
    }

    pub fn is_out_of_service(&self) -> bool {
        re!("^(down|drain|fail|inval|future)").is_match(&self.state)
    }
}

impl std::fmt::Display for Node {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.reason.as_str() {
            "" | "none" => f.write_str(&self.state),
            reason => write!(f, "{} ({reason})", self.state),
        }
    }
}

pub fn request() -> Request {
    let script = "echo '@@ nodes'
        t 30 sinfo --all --noheader --Node --format '%N|%T|%E' 2>&1 && echo '@@ end'";
    Request { cap: OUTPUT_CAP, ..probe(ID, script) }
}

/// A login's `SQUEUE_` variables would narrow the list to that user's choice.
pub fn jobs_request() -> Request {
    let script = "unset SQUEUE_USERS SQUEUE_ACCOUNT SQUEUE_PARTITION SQUEUE_NAMES SQUEUE_QOS
        export SLURM_TIME_FORMAT=%s; echo '@@ jobs'
        t 30 squeue --all --noheader --states RUNNING --format '%i|%u|%S|%N' 2>&1 && echo '@@ end'";
    Request { cap: OUTPUT_CAP, ..probe(JOBS, script) }
}

pub fn jobs(output: &str) -> Result<Vec<Job>, String> {
    let sections = Sections::complete(output)
        .map_err(|_| format!("squeue failed: {}", text::last_line(output)))?;
    let job = |line: &str| {
        let [id, user, began, hosts] = line.split('|').collect::<Vec<_>>()[..] else { return None };
        let hosts = inventory::parse(hosts).ok()?;
        Some(Job { id: id.into(), user: user.into(), hosts, began: began.parse().ok()? })
    };
    Ok(sections.section("jobs").unwrap_or_default().lines().filter_map(job).collect())
}

pub fn nodes(output: &str) -> Result<BTreeMap<String, Node>, String> {
    let sections = Sections::complete(output)
        .map_err(|_| format!("sinfo failed: {}", text::last_line(output)))?;
    let node = |line: &str| {
        let (name, rest) = line.split_once('|')?;
        let (state, reason) = rest.split_once('|')?;
        Some((name.to_owned(), Node { state: state.into(), reason: reason.into() }))
    };
    Ok(sections.section("nodes").unwrap_or_default().lines().filter_map(node).collect())
}
