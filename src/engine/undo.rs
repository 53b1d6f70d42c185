//! Plans that reverse a session's changes.

use std::path::PathBuf;

use crate::checks::{Host, Survey};
use crate::plans::ending::{Cause, Outcome};
use crate::plans::install::supply;
use crate::plans::{Ending, Op, Plan, Reach, interruption};
use crate::remote::Peer;
use crate::state::{Change, State};
use crate::stock::Stock;

/// The same host key; or, where the transport gave none, the same address.
fn is_same_host(then: &Peer, now: &Peer) -> bool {
    then.host_key
        .as_ref()
        .zip(now.host_key.as_ref())
        .map_or(then.address == now.address, |(then, now)| then == now)
}

/// A change that failed put its files back, unless that failed too, or it was only the reading back
/// that failed.
fn may_stand(ending: &Ending) -> bool {
    matches!(ending.outcome, Outcome::Changed | Outcome::Unknown)
        || ending.is(Cause::Unverified)
        || ending.is(Cause::NotRescued)
}

/// Nor is anything but files and services put back. The host knows how far the change got.
fn may_have_lasted(change: &Change, ending: &Ending) -> bool {
    let has_lasting_work = change.plan.ops().any(Op::outlasts_a_failure);
    ending.outcome == Outcome::Failed && !ending.is(Cause::Stale) && has_lasting_work
}

fn may_have_changed(change: &Change, host: &str) -> bool {
    change.sent.contains_key(host)
        && change
            .results
            .get(host)
            .is_none_or(|result| may_stand(&result.0) || may_have_lasted(change, &result.0))
}

/// A record that ends in mid-change may have lost its last waves. The hosts that are at hand are
/// then asked.
fn with_unrecorded_hosts(survey: &Survey, change: &Change) -> Change {
    let mut change = change.clone();
    if change.unmended.is_some() {
        return change;
    }
    for host in change.plan.hosts().iter().filter_map(|name| survey.host(name)) {
        if let Some(Ok(peer)) = &host.link {
            change.sent.entry(host.name.clone()).or_insert(Some(peer.clone()));
        }
    }
    change
}

/// The changes that a session reversed on all their hosts.
pub fn undone_in(session: &State) -> impl Iterator<Item = &String> {
    let changes = session.changes.iter();
    changes.filter_map(|undo| undo.plan.undoes.as_ref().filter(|change| undo.has_undone(change)))
}

/// The changes of a session that are still standing, newest first.
pub fn standing(session: &State) -> impl Iterator<Item = &Change> {
    let changes = session.changes.iter().rev().map(|change| &**change);
    changes.filter(|change| {
        change.plan.undoes.is_none()
            && undone_in(session).all(|undone| *undone != change.id)
            && change.sent.keys().any(|host| may_have_changed(change, host))
    })
}

/// Why a change, of this session or an earlier one, cannot be undone now.
pub fn refusal(session: &State, change: &Change) -> Option<&'static str> {
    if undone_in(session).any(|undone| *undone == change.id) {
        return Some("that change has been undone already");
    }
    if !change.plan.can_undo {
        return Some("that change cannot be undone, as its plan said");
    }
    let has_changed = change.sent.keys().any(|host| may_have_changed(change, host));
    (!has_changed).then_some("that change left every host as it was")
}

/// Why a host's part is not reversed.
fn obstacle(survey: &Survey, change: &Change, name: &str) -> Option<Ending> {
    if !may_have_changed(change, name) {
        return Some(Ending::plain(Outcome::Unchanged));
    }
    let Some(host) = survey.host(name) else {
        return Some(Ending::new(
            Outcome::Skipped,
            Cause::NotTargeted,
            "it is not among the targets",
        ));
    };
    // A drained host need not answer. The runner proves itself by holding the change's folder.
    if let Some(runner) = change.plan.runner() {
        let why = format!("{runner}, where it ran, must be among the targets and answer");
        return (!survey.host(runner).is_some_and(Host::is_reached))
            .then(|| Ending::new(Outcome::Unknown, "unreached", why));
    }
    match (&change.sent[name], &host.link) {
        (Some(then), Some(Ok(now))) if is_same_host(then, now) => None,
        (_, Some(Ok(_))) => Some(Ending::new(
            Outcome::Failed,
            Cause::HostKey,
            "its host key is not the one in the record",
        )),
        (_, Some(Err(failure))) => {
            Some(Ending::new(Outcome::Unknown, "unreached", failure.summary()))
        }
        (_, None) => Some(Ending::new(Outcome::Unknown, "unreached", "not reached")),
    }
}

/// What the operator names, or else what the change took its packages from. It reads every file.
pub fn stock_for(change: &Change, named: Option<PathBuf>) -> Result<Option<Stock>, String> {
    let puts_packages_back = change.plan.ops().any(|op| {
        matches!(op, Op::Packages(transaction) if transaction.moves.iter().any(|each| each.from.is_some()))
    });
    let path = named.or(change.plan.stock.clone()).filter(|_| puts_packages_back);
    let stock = path.as_deref().map(Stock::open).transpose();
    stock.map_err(|why| format!("{why}; --from says where the old packages are"))
}

pub fn plan_undo(survey: &Survey, change: &Change, stock: Option<&Stock>) -> Plan {
    let change = &with_unrecorded_hosts(survey, change);
    let changed = change.hosts_that(Outcome::Changed);
    let mut plan = change.plan.undo(&change.id, &changed, |name, reversed| {
        obstacle(survey, change, name).map_or(Ok(()), Err)?;
        supply::for_undo(stock, survey.host(name).expect("that is an obstacle"), reversed?)
    });
    if plan.reach == Reach::Fabric || plan.left.iter().any(|(_, ending)| ending.is(Cause::HostKey))
    {
        plan = plan.whole_or_nothing();
    }
    plan.notes = interruption(survey, &plan);
    plan.notes
        .extend(stock.map(|stock| format!("Old packages come from {}.", stock.path.display())));
    plan
}
