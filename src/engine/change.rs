//! Applying a plan that was shown and approved.

use super::judge::judge;
use super::rollout::Rollout;
use super::slurm::read_slurm;
use super::tasks::Task;
use super::{Engine, Refused, aftermath};
use crate::base::concurrent::pause;
use crate::events::Event;
use crate::inventory::NodeSet;
use crate::journal::pending::InFlight;
use crate::plans::{Outcome, Plan, Reach};
use crate::state::Activity;

pub const HUNG_UP: &str = "the terminal has hung up, and the change goes on";

fn claim(engine: &Engine, plan: &Plan) -> NodeSet {
    match (plan.reach, plan.runner()) {
        (Reach::Fabric, _) => engine.fleet.hosts.clone(),
        // A drain touches only the scheduler.
        (Reach::Host, Some(_)) => NodeSet::default(),
        (Reach::Host, None) => plan.hosts(),
    }
}

/// The change must be the session's latest.
async fn roll_out(engine: &Engine, task: &Task<'_>, change: &str, plan: &Plan) {
    let recorder = &engine.recorder;
    let note = recorder.note_in_flight(InFlight::Change, change, &plan.title);
    let so_far = engine.state().change(change).expect("it was approved").clone();
    recorder.live(|live| live.is_paused = false);
    engine.await_turn(task, "the change").await;
    Rollout { engine, task, change, plan, note, so_far, copies: Default::default() }.run().await;
    if plan.reach == Reach::Fabric {
        aftermath::lead_with_subnet_manager(engine, change).await;
    }
    let ended = engine.state().change(change).cloned();
    let mut unmended = ended.map(|ended| ended.hosts_that(Outcome::Changed)).unwrap_or_default();
    if !unmended.is_empty() {
        unmended = aftermath::recheck(engine, task, plan, &unmended).await;
    }
    if plan.runner().is_some() {
        read_slurm(engine).await;
    }
    judge(engine);
    recorder.emit(Event::Rechecked { change: change.into(), unmended });
    recorder.flush();
}

/// `how` says how consent was given. Returns the change's id.
pub async fn apply(engine: &Engine, plan: &Plan, how: &str) -> Result<String, Refused> {
    let recorder = &engine.recorder;
    let what = plan.purpose();
    let (task, _shown) = engine.begin(Activity::Changing, claim(engine, plan), &what)?;
    let change = format!("{}-{}", engine.state().header.session, engine.state().changes.len() + 1);
    let approval = Event::Approved {
        plan: plan.id.clone(),
        change: change.clone(),
        how: how.into(),
        cadence: Some(engine.cadence()),
    };
    recorder.commit(approval).map_err(|why| recorder.refuse(&what, why))?;
    roll_out(engine, &task, &change, plan).await;
    Ok(change)
}

/// Goes on with the change that was running when the session was taken over, if one was. The hosts
/// must have been read.
pub async fn go_on(engine: &Engine) -> Result<(), Refused> {
    let Some(change) = engine.state().unfinished_change().cloned() else { return Ok(()) };
    let plan = &change.plan;
    let (task, _shown) = engine.begin(Activity::Changing, claim(engine, plan), &plan.purpose())?;
    roll_out(engine, &task, &change.id, plan).await;
    Ok(())
}

/// Returns when no change is running. Commands and loads, which nobody would see the end of, are
/// ended at once.
pub async fn outlive_the_terminal(engine: &Engine) {
    let is_changing = || engine.state().live.is_doing(Activity::Changing);
    if is_changing() {
        engine.recorder.notice(HUNG_UP);
        engine.tasks.end_all_but_changes().await;
    }
    while is_changing() {
        pause(100).await;
    }
}
