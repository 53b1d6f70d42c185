//! A fleet's faults and versions at one moment, and how they differ from an earlier one's.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::State;
use crate::base::{group_by, text, worded};
use crate::inventory::NodeSet;
use crate::model::{Finding, Status, Subject};

const REACH: &str = "ssh.reach";

/// It is kept between runs, so a new field must be optional.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Standing {
    faults: Vec<Fault>,
    versions: BTreeMap<Arc<str>, BTreeMap<String, String>>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Fault {
    check: String,
    code: String,
    subject: Subject,
    status: Status,
    summary: String,
}

worded! {
    pub enum Turn { Began = "began", Ended = "ended", Waived = "waived", Version = "version" }
}

/// One thing that changed, for all the subjects on which it changed alike.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Shift {
    pub turn: Turn,
    /// A check's id; or of a version, its name.
    pub what: String,
    pub code: String,
    /// The fault's, also of one that has ended.
    pub status: Option<Status>,
    pub summary: String,
    pub subjects: Vec<Subject>,
}

/// What this run could not see, and so knows no news of.
struct Blindness {
    lost: NodeSet,
    has_lost_a_manager: bool,
}

impl Fault {
    fn name(&self) -> (&str, &str, &Subject) {
        (&self.check, &self.code, &self.subject)
    }

    fn shift(&self, turn: Turn) -> (Shift, Subject) {
        let Self { check: what, code, subject, status, summary } = self.clone();
        (Shift { turn, what, code, status: Some(status), summary, subjects: Vec::new() }, subject)
    }
}

fn faults_of(finding: &Finding) -> impl Iterator<Item = Fault> {
    finding.subjects().into_iter().map(|subject| Fault {
        check: finding.check.clone(),
        code: finding.code.clone(),
        subject,
        status: finding.status,
        summary: finding.summary.clone(),
    })
}

impl Blindness {
    fn of(state: &State) -> Self {
        let hosts = state.names().iter().zip(state.hosts.iter());
        let lost = hosts.filter(|(_, host)| matches!(host.link, Some(Err(_))));
        Self {
            has_lost_a_manager: lost.clone().any(|(_, host)| host.profile.role.is_fabric()),
            lost: lost.map(|(name, _)| name).collect(),
        }
    }

    /// A host that is lost is one piece of news, whatever follows from it.
    fn hides(&self, fault: &Fault) -> bool {
        let is_on_a_lost_host = fault.subject.host().is_some_and(|host| self.lost.contains(host));
        let needs_the_manager = self.has_lost_a_manager && fault.status == Status::Unknown;
        fault.check != REACH && (is_on_a_lost_host || needs_the_manager)
    }
}

/// A fault has not ended merely because its check has no answer this time.
fn is_unanswered(fault: &Fault, findings: &[Finding]) -> bool {
    let own = findings.iter().filter(|finding| finding.check == fault.check);
    let mut gaps =
        own.filter(|finding| finding.status == Status::Unknown || finding.unrun.is_some());
    gaps.any(|gap| match &fault.subject {
        Subject::Cable(_) | Subject::Switch { .. } | Subject::Fleet => true,
        subject => subject.host().is_some_and(|host| gap.hosts.contains(host)),
    })
}

impl Standing {
    fn follow_faults(&mut self, state: &State, findings: &[Finding]) -> Vec<(Shift, Subject)> {
        let blindness = Blindness::of(state);
        let open = findings.iter().filter(|finding| finding.needs_attention());
        let now: Vec<_> =
            open.flat_map(faults_of).filter(|fault| !blindness.hides(fault)).collect();
        let waived = findings.iter().filter(|finding| finding.waived.is_some());
        let waived: Vec<_> = waived.flat_map(faults_of).collect();
        let waived: HashSet<_> = waived.iter().map(Fault::name).collect();

        let before: HashMap<_, _> =
            self.faults.iter().map(|old| (old.name(), old.status)).collect();
        let began = now.iter().filter(|fault| before.get(&fault.name()) != Some(&fault.status));
        let mut shifts: Vec<_> = began.map(|fault| fault.shift(Turn::Began)).collect();

        let standing: HashSet<_> = now.iter().map(Fault::name).collect();
        let mut carried = Vec::new();
        for old in self.faults.iter().filter(|old| !standing.contains(&old.name())) {
            if waived.contains(&old.name()) {
                shifts.push(old.shift(Turn::Waived));
            } else if blindness.hides(old) || is_unanswered(old, findings) {
                carried.push(old.clone());
            } else {
                shifts.push(old.shift(Turn::Ended));
            }
        }
        self.faults = [now, carried].concat();
        shifts
    }

    /// A version that could not be read this time stays as it was.
    fn follow_versions(&mut self, state: &State) -> Vec<(Shift, Subject)> {
        let mut shifts = Vec::new();
        for (name, host) in state.names().names().iter().zip(state.hosts.iter()) {
            let known = self.versions.entry(name.clone()).or_default();
            for (what, now) in host.profile.attributes.iter() {
                let before = known.insert(what.clone(), now.clone());
                let shift = before.filter(|before| before != now).map(|before| Shift {
                    turn: Turn::Version,
                    what: what.clone(),
                    code: String::new(),
                    status: None,
                    summary: format!("{before} → {now}"),
                    subjects: Vec::new(),
                });
                shifts.extend(shift.map(|shift| (shift, Subject::Host(name.clone()))));
            }
        }
        shifts
    }

    /// Moves on to these findings, and returns what is different.
    pub fn advance(&mut self, state: &State, findings: &[Finding]) -> Vec<Shift> {
        let all = [self.follow_faults(state, findings), self.follow_versions(state)].concat();
        group_by(all).into_iter().map(|(shift, subjects)| Shift { subjects, ..shift }).collect()
    }
}

impl Shift {
    pub fn hosts(&self) -> NodeSet {
        self.subjects.iter().filter_map(Subject::host).cloned().collect()
    }

    fn place(&self) -> String {
        if self.subjects.iter().all(|subject| matches!(subject, Subject::Host(_))) {
            return self.hosts().to_string();
        }
        text::some_of(&self.subjects.iter().map(Subject::to_string).collect::<Vec<_>>(), 4)
    }
}

impl fmt::Display for Shift {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { what, summary, .. } = self;
        let place = self.place();
        match (self.turn, self.status) {
            (Turn::Began, Some(status)) => write!(f, "{place}: {status}: {summary} ({what})"),
            (Turn::Ended, _) => write!(f, "{place}: no longer: {summary} ({what})"),
            (Turn::Waived, _) => write!(f, "{place}: waived: {summary} ({what})"),
            _ => write!(f, "{place}: {what} {summary}"),
        }
    }
}
