//! Plans that reverse a session's changes.

use super::Engine;
use crate::plans::{Ending, Outcome, Plan, fixes};
use crate::remote::Peer;
use crate::state::{Change, State};

/// The same host key; or, where the transport gave none, the same address.
fn is_same_host(then: &Peer, now: &Peer) -> bool {
    then.host_key.as_ref().zip(now.host_key.as_ref()).map_or(then.address == now.address, |(then, now)| then == now)
}

impl Engine {
    /// The changes of a session that are still standing, newest first.
    pub fn standing(session: &State) -> impl Iterator<Item = &Change> {
        let is_undone = |change: &Change| {
            session.changes.iter().any(|later| {
                later.plan.undoes.as_ref() == Some(&change.id) && later.hosts_that(Outcome::Failed).is_empty()
            })
        };
        let took_effect = |change: &Change| {
            change.endings().iter().any(|(_, ending)| ending.outcome == Outcome::Changed)
                || change.sent.len() > change.results.len()
                || !change.hosts_that(Outcome::Unknown).is_empty()
        };
        session
            .changes
            .iter()
            .rev()
            .map(|change| &**change)
            .filter(move |change| change.plan.undoes.is_none() && !is_undone(change) && took_effect(change))
    }

    pub fn undo_plan(&self, change: &Change) -> Plan {
        let survey = self.survey();
        let refusal = |name: &str| {
            let outcome = change.results.get(name).map(|result| result.0.outcome);
            match (change.sent.get(name), survey.host(name).map(|host| &host.link)) {
                _ if outcome.is_some_and(|outcome| !matches!(outcome, Outcome::Changed | Outcome::Unknown)) => {
                    Some(Ending::plain(Outcome::Unchanged))
                }
                (None, _) => Some(Ending::plain(Outcome::Unchanged)),
                (_, None) => Some(Ending::new(Outcome::Skipped, "not_targeted", "it is not among the targets")),
                (Some(Some(then)), Some(Some(Ok(now)))) if is_same_host(then, now) => None,
                (_, Some(Some(Ok(_)))) => {
                    Some(Ending::new(Outcome::Failed, "host_key", "its host key is not the one in the record"))
                }
                (_, Some(link)) => Some(Ending::new(
                    Outcome::Unknown,
                    "unreached",
                    link.as_ref()
                        .and_then(|link| link.as_ref().err())
                        .map_or("not reached".into(), |failure| failure.summary()),
                )),
            }
        };
        let mut plan = change.plan.undo(&change.id, refusal);
        plan.notes = fixes::interruption(&survey, &plan);
        plan
    }
}
