//! One line of the timeline.

use std::collections::VecDeque;
use std::sync::Arc;

use serde::Serialize;

use crate::base::worded;
use crate::inventory::NodeSet;
use crate::model::Status;

/// How many entries the console keeps.
const KEPT: usize = 2000;

/// Milliseconds, and entries.
const MERGED_WITHIN: u64 = 10_000;

const MERGED_AMONG: usize = 32;

/// A doubt, or any other fault, that goes within so many milliseconds is left to the record.
const FLEETING_DOUBT: u64 = 5000;
const FLEETING_FAULT: u64 = 2000;
pub const NO_LONGER: &str = "no longer: ";

worded! {
    pub enum Kind {
        Session = "session", Connection = "connection", Fact = "fact", Finding = "finding", Fabric = "fabric", Test = "test",
        Plan = "plan", Change = "change", Command = "command", Note = "note", Notice = "notice", Slurm = "slurm",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Entry {
    #[serde(rename = "t")]
    pub at: u64,
    pub kind: Kind,
    pub status: Option<Status>,
    pub hosts: NodeSet,
    pub text: String,
    pub details: Vec<String>,
    /// The id of the change that it tells of.
    #[serde(skip)]
    pub change: Option<String>,
    /// Routine entries are left out of the Log pane.
    #[serde(skip)]
    pub is_notable: bool,
    /// A subcommand says it on standard error as it happens.
    #[serde(skip)]
    pub is_announced: bool,
}

/// The position of the entry that told, only a moment ago, of the fault whose end this one tells.
fn fleeting(timeline: &VecDeque<Arc<Entry>>, entry: &Entry) -> Option<usize> {
    let fault = entry.text.strip_prefix(NO_LONGER)?;
    let mut recent = timeline.iter().enumerate().rev().take(MERGED_AMONG);
    let (position, old) = recent.find(|(_, old)| old.text == fault && old.hosts == entry.hosts)?;
    let moment = if old.status == Some(Status::Unknown) { FLEETING_DOUBT } else { FLEETING_FAULT };
    (old.at.saturating_add(moment) > entry.at).then_some(position)
}

/// Adds an entry to a timeline. Hosts that report the same finding within moments share one.
pub fn push(timeline: &mut VecDeque<Arc<Entry>>, entry: Entry) {
    if let Some(position) = fleeting(timeline, &entry) {
        timeline.remove(position);
        return;
    }
    let mut recent = timeline
        .iter_mut()
        .rev()
        .take(MERGED_AMONG)
        .take_while(|old| old.at.saturating_add(MERGED_WITHIN) >= entry.at);
    let is_same = |old: &&mut Arc<Entry>| {
        old.kind == Kind::Finding && (old.status, &old.text) == (entry.status, &entry.text)
    };
    match recent.find(is_same).filter(|old| old.hosts.intersection(&entry.hosts).is_empty()) {
        Some(old) => Arc::make_mut(old).hosts = old.hosts.union(&entry.hosts),
        None => push_capped(timeline, Arc::new(entry), KEPT),
    }
}

pub fn push_capped<T>(queue: &mut VecDeque<T>, item: T, cap: usize) {
    if queue.len() == cap {
        queue.pop_front();
    }
    queue.push_back(item);
}
