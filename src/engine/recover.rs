//! What an earlier session left when it crashed: changes in doubt, and loads that still run.

use super::Engine;
use super::detached::{Patience, follow};
use super::read::connect;
use crate::base::concurrent::map_each;
use crate::base::text;
use crate::events::Event;
use crate::journal::pending::{Doubt, InFlight, Pending};
use crate::loads::MARK;
use crate::plans::ending::Cause;
use crate::remote::{Effect, Peer, Request};
use crate::state::Activity;

use crate::facts::script::END_MARKED;

/// Hosts made from one image share a key, so the address counts too.
pub(super) fn is_same_machine(then: &Peer, now: &Peer) -> bool {
    let keys = then.host_key.as_ref().zip(now.host_key.as_ref());
    then.address == now.address && keys.is_none_or(|(then, now)| then == now)
}

/// Returns whether the host need not be looked at again.
async fn look_at_change(engine: &Engine, doubt: &Doubt, index: usize, patience: Patience) -> bool {
    let host = engine.name(index).clone();
    let patience = if connect(engine, index).await { patience } else { Patience::OneLook };
    if let Some(then) = doubt.peers.get(&host)
        && let Some(Ok(now)) = &engine.host(index).link
        && !is_same_machine(then, now)
    {
        engine.recorder.notice(format!(
            "this {host} is not the one that the change was sent to, at {}",
            then.address
        ));
        return false;
    }
    let (ending, _) = follow(engine, &host, &doubt.change, patience).await;
    let is_settled = !ending.is(Cause::Lost) && !ending.is(Cause::Running);
    engine.recorder.emit(Event::Recovered {
        change: doubt.change.clone(),
        record: doubt.record.clone(),
        host,
        ending,
    });
    is_settled
}

async fn end_load(engine: &Engine, doubt: &Doubt, index: usize) -> bool {
    let host = engine.name(index);
    let request = Request::load(
        "load.end",
        format!("mark={}{END_MARKED}", text::quote(&format!("{MARK}={}", doubt.change))),
    );
    let reply = engine.gate.ask(host, &request).await;
    let Ok(ended) = reply.success() else { return false };
    if !ended.is_empty() {
        engine.recorder.notice(format!(
            "ended what an earlier session's {} left running on {host}",
            doubt.title
        ));
    }
    true
}

async fn settle(engine: &Engine, mut note: Pending, kind: InFlight, patience: Patience) {
    let doubt = note.doubt.clone();
    let ours = doubt.hosts.intersection(&engine.fleet.hosts);
    if ours.is_empty() {
        return;
    }
    engine
        .recorder
        .notice(format!("an earlier session left \"{}\" in doubt on {ours}; looking", doubt.title));
    let _shown = engine.recorder.show(Activity::Recovering);
    let settled = map_each(engine.indexes(&ours), engine.settings.fanout, async |index| {
        let is_settled = match kind {
            InFlight::Change => look_at_change(engine, &doubt, index, patience).await,
            InFlight::Load => end_load(engine, &doubt, index).await,
        };
        is_settled.then(|| engine.name(index).clone())
    });
    let settled = settled.await.into_iter().flatten().collect();
    // If this cannot be written, the next start only looks again.
    let _ = note.set(doubt.hosts.minus(&settled));
}

/// `patience` is for changes that still run. A session that may run no load leaves loads to a later
/// one.
pub async fn recover(engine: &Engine, patience: Patience) {
    let loads = engine.gate.guard(Effect::Load).is_ok().then_some(InFlight::Load);
    for kind in loads.into_iter().chain([InFlight::Change]) {
        for note in engine.recorder.left_in_flight(kind) {
            // A change of a session that was taken over goes on, under a note of its own.
            let unfinished = engine.state().unfinished_change().map(|change| change.id.clone());
            if unfinished.as_ref() == Some(&note.doubt.change) {
                continue;
            }
            settle(engine, note, kind, patience).await;
        }
    }
}
