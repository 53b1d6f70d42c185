//! The rest of a rollout whose session ended before its last wave.

use std::sync::Arc;

use super::Engine;
use super::detached::{Patience, follow};
use super::read::connect;
use super::recover::is_same_machine;
use crate::base::concurrent::map_each;
use crate::inventory::NodeSet;
use crate::journal;
use crate::journal::pending::{InFlight, Pending};
use crate::plans::ending::Cause;
use crate::plans::{Ending, Outcome, Plan};
use crate::state::{Change, State};

pub struct Remainder {
    /// `2 of 3 done`.
    pub progress: String,
    pub plan: Plan,
    note: Pending,
}

impl Remainder {
    /// No later start tells of it again.
    pub fn settle(mut self) -> Plan {
        self.note.update_unsent(NodeSet::default());
        self.plan
    }
}

/// Another cluster may have hosts of the same names.
async fn are_the_same(engine: &Engine, earlier: &State, hosts: &NodeSet) -> bool {
    let same = map_each(engine.indexes(hosts), engine.settings.fanout, async |index| {
        connect(engine, index).await;
        let then = earlier.host(engine.name(index)).and_then(|host| host.link.clone()?.ok());
        let now = engine.host(index).link.clone().and_then(Result::ok);
        then.zip(now).is_none_or(|(then, now)| is_same_machine(&then, &now))
    });
    same.await.into_iter().all(|is_same| is_same)
}

/// Of the hosts that it was sent to. One whose result the record lacks is asked.
async fn endings(engine: &Engine, change: &Change) -> Vec<(NodeSet, Ending)> {
    let ending = async |host: &Arc<str>| match change.results.get(host) {
        Some(result) => (NodeSet::one(host), result.0.clone()),
        None => (NodeSet::one(host), follow(engine, host, &change.id, Patience::OneLook).await.0),
    };
    map_each(change.sent.keys(), engine.settings.fanout, ending).await
}

async fn of_note(engine: &Engine, note: Pending) -> Option<Remainder> {
    if note.doubt.unsent.intersection(&engine.fleet.hosts).is_empty() {
        return None;
    }
    let earlier = journal::load_lightly(note.doubt.record.as_ref()).ok()?;
    let change = earlier.change(&note.doubt.change)?;
    let mut rest = change.outstanding().filter(|host| !change.sent.contains_key(host));
    if !are_the_same(engine, &earlier, &change.plan.hosts()).await {
        return None;
    }
    let mut done = 0;
    for (host, ending) in endings(engine, change).await {
        done += usize::from(matches!(ending.outcome, Outcome::Changed | Outcome::Unchanged));
        if ending.is(Cause::NotStarted) {
            rest = rest.union(&host);
        }
    }
    let progress = format!("{done} of {} done", change.size());
    let mut plan = change.plan.narrowed(&rest.intersection(&engine.fleet.hosts));
    let as_it_rolled = change.cadence.and_then(|cadence| change.plan.rollout(cadence));
    plan.notes.retain(|each| Some(each) != as_it_rolled.as_ref());
    plan.notes.insert(0, format!("Session {} ended with {progress}.", earlier.header.session));
    let verdict = journal::verify(note.doubt.record.as_ref(), None).ok()?.verdict;
    let remainder = Remainder { progress, plan, note };
    if remainder.plan.groups.is_empty()
        || remainder.plan.is_masked()
        || verdict == journal::Verdict::Broken
    {
        remainder.settle();
        return None;
    }
    Some(remainder)
}

pub async fn find(engine: &Engine) -> Vec<Remainder> {
    let mut found = Vec::new();
    for note in engine.recorder.left_in_flight(InFlight::Change) {
        found.extend(of_note(engine, note).await);
    }
    found
}
