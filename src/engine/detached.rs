//! One host's part of a change: starting its job, and following it to its end.

use std::sync::Arc;

use super::Engine;
use crate::base::concurrent::pause;
use crate::plans::ending::{Cause, Outcome};
use crate::plans::job::{Job, Progress};
use crate::plans::{Ending, Op, Plan, Work, job};
use crate::remote::{Lane, Request};

/// How long a host may be out of reach before its change is left in doubt.
const LOST_MILLIS: u64 = 90_000;

#[derive(Clone, Copy, PartialEq)]
pub enum Patience {
    OneLook,
    ToTheEnd,
}

/// An ending and the job's log.
pub type Ended = (Ending, String);

fn without_log(ending: Ending) -> Ended {
    (ending, String::new())
}

fn show_step(engine: &Engine, host: &Arc<str>, step: String, line: &str) {
    let line = engine.recorder.masked(line);
    engine.recorder.live(|live| Arc::make_mut(&mut live.steps).insert(host.clone(), (step, line)));
}

pub async fn follow(engine: &Engine, host: &Arc<str>, change: &str, patience: Patience) -> Ended {
    let request = job::follow(change);
    let mut last_seen = engine.clock.elapsed();
    let ended = loop {
        match (job::progress(&engine.gate.ask(host, &request).await), patience) {
            (Ok(Progress::Ended(ending, log)), _) => break (ending, log),
            (Ok(Progress::Running { .. }), Patience::OneLook) => {
                break without_log(Ending::new(
                    Outcome::Unknown,
                    Cause::Running,
                    "it is still running",
                ));
            }
            (Ok(Progress::Running { step, line }), Patience::ToTheEnd) => {
                show_step(engine, host, step, &line);
                last_seen = engine.clock.elapsed();
            }
            (Err(reason), Patience::ToTheEnd)
                if engine.clock.elapsed() <= last_seen + LOST_MILLIS =>
            {
                show_step(engine, host, "waiting".into(), &reason);
                pause(1000).await;
            }
            (Err(reason), _) => {
                break without_log(Ending::new(
                    Outcome::Unknown,
                    Cause::Lost,
                    format!("{reason}; the next start looks again"),
                ));
            }
        }
    };
    engine.recorder.live(|live| Arc::make_mut(&mut live.steps).remove(host));
    ended
}

/// A switch's exit status means nothing, so its words are read.
async fn change_switch(engine: &Engine, host: &str, op: &Op) -> Ended {
    let request = Request {
        lane: Lane::Cli,
        ..Request::change("switch.change", op.commands().concat()).with(op)
    };
    let reply = engine.gate.ask(host, &request).await;
    let log = reply.merged();
    let ending = match reply.whole() {
        Ok(_) if log.contains("% ") || log.contains("cannot be executed") => Ending::from_log(&log),
        Ok(_) => Ending::plain(Outcome::Changed),
        Err(reason) => Ending::unknown(reason),
    };
    (ending, log)
}

pub async fn change_host(
    engine: &Engine,
    index: usize,
    change: &str,
    plan: &Plan,
    work: &Work,
) -> Ended {
    let host = engine.name(index);
    if plan.idle_only
        && let Some(reason) = super::read::busy(engine, index).await
    {
        return without_log(Ending::new(Outcome::Skipped, Cause::Busy, reason));
    }
    if let [op @ Op::SwitchSm { .. }] = &work.ops[..] {
        return change_switch(engine, host, op).await;
    }
    for request in work.ops.iter().filter_map(|op| job::upload(change, op)) {
        show_step(engine, host, "uploading".into(), "");
        if let Err(reason) = engine.gate.ask(host, &request).await.success() {
            return without_log(Ending::from_log(&format!("the upload failed: {reason}")));
        }
    }
    let owner = engine.state().header.operator_at(engine.clock.elapsed()).to_string();
    let job = Job {
        change: change.into(),
        ops: work.ops.clone(),
        origins: work.origins.clone(),
        undoes: plan.undoes.clone(),
        owner,
        lock_seconds: engine.settings.lock_seconds,
    };
    match Job::refusal(&engine.gate.ask(host, &job.start()).await) {
        Some(ending) => without_log(ending),
        None => follow(engine, host, change, Patience::ToTheEnd).await,
    }
}
