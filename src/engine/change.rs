//! Applying a plan that was shown and approved.

use super::judge::judge;
use super::rollout::Rollout;
use super::slurm::read_slurm;
use super::{Engine, Refused, aftermath};
use crate::events::Event;
use crate::inventory::NodeSet;
use crate::journal::pending::InFlight;
use crate::plans::{Outcome, Plan, Reach};
use crate::state::Activity;

/// `how` says how consent was given. Returns the change's id.
pub async fn apply(engine: &Engine, plan: &Plan, how: &str) -> Result<String, Refused> {
    let recorder = &engine.recorder;
    let what = plan.purpose();
    let claim = match (plan.reach, plan.runner()) {
        (Reach::Fabric, _) => engine.fleet.hosts.clone(),
        // A drain touches only the scheduler.
        (Reach::Host, Some(_)) => NodeSet::default(),
        (Reach::Host, None) => plan.hosts(),
    };
    let (task, _shown) = engine.begin(Activity::Changing, claim, &what)?;
    let change = format!("{}-{}", engine.state().header.session, engine.state().changes.len() + 1);
    let note = recorder.note_in_flight(InFlight::Change, &change, &plan.title);
    let approval =
        Event::Approved { plan: plan.id.clone(), change: change.clone(), how: how.into() };
    recorder.commit(approval).map_err(|why| recorder.refuse(&what, why))?;
    recorder.live(|live| live.is_paused = false);
    engine.await_turn(&task, "the change").await;
    Rollout { engine, task: &task, change: &change, plan, note }.run().await;
    if plan.reach == Reach::Fabric {
        aftermath::lead_with_subnet_manager(engine, &change).await;
    }
    let changed = engine
        .state()
        .changes
        .last()
        .map(|change| change.hosts_that(Outcome::Changed))
        .unwrap_or_default();
    let unmended = if changed.is_empty() {
        changed
    } else {
        aftermath::recheck(engine, &task, plan, &changed).await
    };
    if plan.runner().is_some() {
        read_slurm(engine).await;
    }
    judge(engine);
    recorder.emit(Event::Rechecked { change: change.clone(), unmended });
    recorder.flush();
    Ok(change)
}
