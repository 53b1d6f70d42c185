//! What an open console does by itself: reading, sweeping, and `sharp_hello`.

use std::time::Duration;

use futures_util::stream::{FuturesUnordered, StreamExt};

use super::ageing::{OLDEST_READ_MILLIS, keep_expiring};
use super::judge::judge;
use super::read::{Scope, read, read_hosts};
use super::slurm::read_slurm;
use super::triage::finish_triage;
use super::{Engine, Refusal, Refused};
use crate::base::concurrent::pause;
use crate::facts::Pace;
use crate::loads::hello::SharpHello;
use crate::model::Status;
use crate::remote::Effect;
use crate::state::{Activity, Live, State};

/// A sweep waits this many times its own length before the next.
const SWEEP_REST: u64 = 19;
/// Timed work waits this many times the processor time that it took, so that a large fleet left
/// open costs under 1% of a core.
const PROCESSOR_REST: u64 = 500;
/// Milliseconds, before any such time has been measured.
const FIRST_REST_PER_HOST: u64 = 20;
/// So that what was read is still good when it is read again.
const LONGEST_REST: u64 = OLDEST_READ_MILLIS * 3 / 4;
/// Up to this many hosts, the timers are kept whatever they cost.
const ALWAYS_LIVE: usize = 512;

/// The routing engine is in the master's log, so that is read with each sweep. Returns how long the
/// sweep took.
pub async fn read_and_sweep(engine: &Engine) -> u64 {
    read_hosts(engine, engine.managers(), Pace::Full).await;
    super::sweep::sweep(engine).await
}

/// Does some timed work, and returns the milliseconds to wait before it is done again. Only its own
/// polls are counted.
async fn rest_after(engine: &Engine, work: impl Future<Output = ()>) -> u64 {
    let mut work = std::pin::pin!(async {
        work.await;
        judge(engine)
    });
    let mut spent = Duration::ZERO;
    std::future::poll_fn(|context| {
        let started = std::time::Instant::now();
        let poll = work.as_mut().poll(context);
        spent += started.elapsed();
        poll
    })
    .await;
    if engine.fleet.hosts.len() > ALWAYS_LIVE {
        (spent.as_millis() as u64 * PROCESSOR_REST).min(LONGEST_REST)
    } else {
        0
    }
}

/// Waits until `seconds` has passed, and at least `floor` milliseconds. Zero seconds never passes.
async fn timer(engine: &Engine, seconds: fn(&Live) -> u64, floor: u64) {
    let started = engine.clock.elapsed();
    loop {
        let wanted = seconds(&engine.state().live);
        if wanted > 0 && engine.clock.elapsed() - started >= wanted.saturating_mul(1000).max(floor)
        {
            return;
        }
        pause(250).await;
    }
}

fn first_rest(engine: &Engine) -> u64 {
    engine.fleet.hosts.len() as u64 * FIRST_REST_PER_HOST
}

fn period(seconds: u64) -> u64 {
    match seconds {
        0 => u64::MAX,
        seconds => seconds.saturating_mul(1000),
    }
}

async fn refresh_managers(engine: &Engine) {
    loop {
        pause(period(engine.settings.refresh_seconds)).await;
        read_hosts(engine, engine.managers(), Pace::Quick).await;
    }
}

/// A round leaves out the hosts that an earlier one is still waiting for, so one that hangs delays
/// no other.
async fn keep_reading(engine: &Engine, pace: Pace, seconds: u64) {
    let mut rest = first_rest(engine);
    let mut rounds = FuturesUnordered::new();
    loop {
        tokio::select! {
            Some(earned) = rounds.next() => rest = earned,
            () = pause(period(seconds).max(rest)) => {
                let waited_for = engine.tasks.being_read();
                if waited_for.len() < engine.settings.fanout {
                    let hosts = engine.fleet.hosts.minus(&waited_for.iter().map(|&index| engine.name(index).clone()).collect());
                    rounds.push(rest_after(engine, async move { read(engine, &hosts, pace, Scope::Hosts).await }));
                }
            }
        }
    }
}

async fn keep_sweeping(engine: &Engine) {
    let mut rest = first_rest(engine);
    loop {
        timer(engine, |live| live.sweep_seconds, rest).await;
        let mut took = 0;
        rest = rest_after(engine, async { took = read_and_sweep(engine).await }).await;
        rest = rest.max(took * SWEEP_REST);
    }
}

async fn keep_asking_slurm(engine: &Engine) {
    loop {
        let rest = rest_after(engine, read_slurm(engine)).await;
        pause(period(engine.settings.slurm_seconds).max(rest)).await;
    }
}

/// Steps 1 to 4 pass, no SHARP job runs, and the engine is doing nothing else.
fn is_time_for_hello(state: &State) -> bool {
    let is_answered = state.steps.iter().take(4).all(|step| step.status.is_some());
    let mut earlier =
        state.findings.iter().filter(|finding| finding.step.is_some_and(|step| step < 5));
    let is_idle = !state.trees.is_empty()
        && state.trees.iter().all(|allocation| allocation.running() == Some(0));
    let is_quiet = state.live.activities.iter().all(|activity| *activity == Activity::Sweeping);
    is_answered && is_idle && is_quiet && earlier.all(|finding| finding.status <= Status::Warn)
}

/// The one load that starts by itself, and only once.
async fn first_hello(engine: &Engine) {
    while !engine.state().has_tested && engine.gate.guard(Effect::Load).is_ok() {
        if !engine.knowledge.is_dirty() && is_time_for_hello(&engine.state()) {
            return finish_triage(engine, true).await;
        }
        pause(250).await;
    }
}

async fn repeat_hello(engine: &Engine) {
    loop {
        timer(engine, |live| live.hello_seconds, 0).await;
        let ran =
            super::load::run(engine, &SharpHello { streaming: true }, &engine.fleet.hosts).await;
        if let Err(Refused { why: Refusal::ReadOnly | Refusal::DryRun, .. }) = ran {
            engine.recorder.live(|live| live.hello_seconds = 0);
        }
    }
}

/// The hosts must have been read. Never returns.
pub async fn keep_live(engine: &Engine) {
    tokio::join!(
        refresh_managers(engine),
        keep_reading(engine, Pace::Quick, engine.settings.refresh_seconds),
        keep_reading(engine, Pace::Full, engine.settings.reread_seconds),
        keep_sweeping(engine),
        keep_asking_slurm(engine),
        keep_expiring(engine),
        super::hook::keep_telling(engine),
        first_hello(engine),
        repeat_hello(engine)
    );
}
