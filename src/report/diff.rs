//! What changed between two sessions.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::Serialize;

use crate::base::group_by;
use crate::inventory::NodeSet;
use crate::model::{Status, Subject};
use crate::remote::Peer;
use crate::state::{HostState, State};

#[derive(Serialize)]
pub struct Difference {
    pub hosts: NodeSet,
    /// A check's id, with a metric after it for a value; a fact's name; `host`, `host key` or
    /// `fabric`.
    pub what: String,
    pub before: Option<String>,
    pub after: Option<String>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Shift {
    what: String,
    before: Option<String>,
    after: Option<String>,
}

type Description = BTreeMap<String, String>;

const PASS: &str = "pass";

fn describe_host(host: &HostState) -> Description {
    let mut facts = (*host.profile.attributes).clone();
    if let Some(Ok(Peer { host_key: Some(key), .. })) = &host.link {
        facts.insert("host key".into(), key.clone());
    }
    facts
}

/// Everything comparable about each host. A check's words count only where it does not pass.
fn describe(state: &State) -> BTreeMap<&str, Description> {
    let mut hosts: BTreeMap<_, _> =
        state.names().iter().zip(state.hosts.iter().map(|host| describe_host(host))).collect();
    for finding in state
        .findings
        .iter()
        .rev()
        .filter(|finding| finding.status != Status::Skip || finding.waived.is_some())
    {
        let words = if finding.status == Status::Pass {
            PASS.into()
        } else {
            format!("{}: {}", finding.status, finding.summary)
        };
        for name in finding.hosts.iter() {
            if let Some(facts) = hosts.get_mut(name) {
                facts.insert(finding.check.clone(), words.clone());
            }
        }
    }
    hosts
}

fn shifts(before: Option<&Description>, after: Option<&Description>) -> Vec<Shift> {
    let Some((old, new)) = before.zip(after) else {
        return vec![Shift {
            what: "host".into(),
            before: before.map(|_| "present".into()),
            after: after.map(|_| "present".into()),
        }];
    };
    let mut shifts = Vec::new();
    for what in old.keys().chain(new.keys()).collect::<BTreeSet<_>>() {
        let before = old.get(what);
        let after = new.get(what);
        let is_only_coverage = before.into_iter().chain(after).all(|words| words == PASS);
        if before != after && !is_only_coverage {
            shifts.push(Shift {
                what: what.clone(),
                before: before.cloned(),
                after: after.cloned(),
            });
        }
    }
    shifts
}

/// The values that both sessions measured, and that differ by more than two runs may.
fn value_shifts<'a>(old: &State, new: &'a State) -> Vec<(Shift, Option<&'a str>)> {
    let mut shifts = Vec::new();
    for (check, values) in &new.values {
        let Some(earlier) = old.values.get(check) else { continue };
        for (subject, now) in values.iter().collect::<BTreeMap<_, _>>() {
            let Some(then) = earlier.get(subject).filter(|then| now.differs_from(**then)) else {
                continue;
            };
            let part = if matches!(subject, Subject::Host(_)) {
                String::new()
            } else {
                format!(" of {subject}")
            };
            let shift = Shift {
                what: format!("{check} {}{part}", now.metric),
                before: Some(then.to_string()),
                after: Some(now.to_string()),
            };
            shifts.push((shift, subject.host().map(|host| &**host)));
        }
    }
    shifts
}

pub fn between(old: &State, new: &State) -> Vec<Difference> {
    let before = describe(old);
    let after = describe(new);
    let mut all = Vec::new();
    for name in before.keys().chain(after.keys()).collect::<BTreeSet<_>>() {
        all.extend(
            shifts(before.get(name), after.get(name)).into_iter().map(|shift| (shift, Some(*name))),
        );
    }
    all.extend(value_shifts(old, new));
    for (new, old) in new.subnets.iter().zip(old.subnets.iter()) {
        all.extend(new.changes_since(old).into_iter().map(|(words, _)| {
            (Shift { what: "fabric".into(), before: None, after: Some(words) }, None)
        }));
    }
    let groups = group_by(all).into_iter();
    groups
        .map(|(Shift { what, before, after }, hosts)| Difference {
            hosts: hosts.into_iter().flatten().collect(),
            what,
            before,
            after,
        })
        .collect()
}

/// The reverse of how `describe` words a check that does not pass.
fn as_fault(text: &str) -> Option<(Status, &str)> {
    let (status, words) = text.split_once(": ")?;
    Some((status.parse().ok()?, words))
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let after = self.after.as_deref().unwrap_or("none");
        if !self.hosts.is_empty() {
            write!(f, "{}  ", self.hosts)?;
        } else if self.before.is_none() {
            return write!(f, "{}: {after}", self.what);
        }
        let before = self.before.as_deref().unwrap_or("none");
        let what = &self.what;
        match (as_fault(before), as_fault(after)) {
            (Some((_, words)), _) if after == PASS => {
                write!(f, "{what}: passes now. It was: {words}")
            }
            (Some((_, words)), _) if self.after.is_none() => {
                write!(f, "{what}: not checked now. It was: {words}")
            }
            (None, Some((status, words))) => write!(f, "{what}: is now {status}: {words}"),
            _ => write!(f, "{what}: {before} → {after}"),
        }
    }
}
