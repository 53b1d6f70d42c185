//! Plans that reverse a session's changes.

use std::sync::Arc;

use super::Engine;
use crate::checks::Host;
use crate::plans::{Ending, Outcome, Plan, fixes};
use crate::remote::Peer;
use crate::state::{Change, State};

/// The same host key; or, where the transport gave none, the same address.
fn is_same_host(then: &Peer, now: &Peer) -> bool {
    then.host_key
        .as_ref()
        .zip(now.host_key.as_ref())
        .map_or(then.address == now.address, |(then, now)| then == now)
}

/// A change that failed put its files back, unless it was only the reading back that failed.
fn may_have_changed(change: &Change, host: &str) -> bool {
    let stands = |ending: &Ending| {
        matches!(ending.outcome, Outcome::Changed | Outcome::Unknown)
            || matches!(ending.cause.as_deref(), Some("unverified" | "not_rescued"))
    };
    change.sent.contains_key(host)
        && change.results.get(host).is_none_or(|result| stands(&result.0))
}

impl Engine {
    /// The changes of a session that are still standing, newest first.
    pub fn standing(session: &State) -> impl Iterator<Item = &Change> {
        let is_complete = |undo: &Change| {
            undo.endings()
                .iter()
                .all(|(_, ending)| matches!(ending.outcome, Outcome::Changed | Outcome::Unchanged))
        };
        let is_undone = move |change: &Change| {
            session
                .changes
                .iter()
                .any(|later| later.plan.undoes.as_ref() == Some(&change.id) && is_complete(later))
        };
        let changes = session.changes.iter().rev().map(|change| &**change);
        changes.filter(move |change| {
            change.plan.undoes.is_none()
                && !is_undone(change)
                && change.sent.keys().any(|host| may_have_changed(change, host))
        })
    }

    pub fn undo_plan(&self, change: &Change) -> Plan {
        let survey = self.survey();
        let without_runner = |runner: &Arc<str>| {
            let why = format!("{runner}, where it ran, must be among the targets and answer");
            (!survey.host(runner).is_some_and(Host::is_reached))
                .then(|| Ending::new(Outcome::Unknown, "unreached", why))
        };
        let refusal =
            |name: &str| match (change.sent.get(name), survey.host(name).map(|host| &host.link)) {
                _ if !may_have_changed(change, name) => Some(Ending::plain(Outcome::Unchanged)),
                // A drained host need not answer. The runner proves itself by holding the change's folder.
                (_, Some(_)) if change.plan.runner().is_some() => {
                    change.plan.runner().and_then(without_runner)
                }
                (_, None) => Some(Ending::new(
                    Outcome::Skipped,
                    "not_targeted",
                    "it is not among the targets",
                )),
                (Some(Some(then)), Some(Some(Ok(now)))) if is_same_host(then, now) => None,
                (_, Some(Some(Ok(_)))) => Some(Ending::new(
                    Outcome::Failed,
                    "host_key",
                    "its host key is not the one in the record",
                )),
                (_, Some(link)) => Some(Ending::new(
                    Outcome::Unknown,
                    "unreached",
                    link.as_ref()
                        .and_then(|link| link.as_ref().err())
                        .map_or("not reached".into(), |failure| failure.summary()),
                )),
            };
        let mut plan = change.plan.undo(&change.id, refusal);
        if plan.reach == crate::plans::Reach::Fabric
            || plan.left.iter().any(|(_, ending)| ending.cause.as_deref() == Some("host_key"))
        {
            plan = plan.whole_or_nothing();
        }
        plan.notes = fixes::interruption(&survey, &plan);
        plan
    }
}
