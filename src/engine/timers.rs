//! What an open console does by itself: reading, sweeping, and `sharp_hello`.

use std::sync::Arc;
use std::time::Duration;

use futures_util::stream::{FuturesUnordered, StreamExt};

use super::ageing::{OLDEST_READ_MILLIS, keep_expiring};
use super::am_port::{Retry, try_ports};
use super::read::{read_hosts, read_unshown};
use super::slurm::read_slurm;
use super::sweep::{has_rested, sweep};
use super::triage::finish_triage;
use super::watching::Watchers;
use super::{Engine, Refusal, Refused};
use crate::base::concurrent::{each, pause};
use crate::facts::Pace;
use crate::inventory::NodeSet;
use crate::loads::hello::SharpHello;
use crate::model::Status;
use crate::remote::Effect;
use crate::state::{Activity, Live, State};

/// The hosts are read again in this many shares, one after another.
const SHARES: usize = 60;
/// Timed work waits this many times the processor time that it took, so that a large fleet left
/// open costs under 1% of a core.
const PROCESSOR_REST: u64 = 500;
/// Milliseconds, before any such time has been measured.
const FIRST_REST_PER_HOST: u64 = 20;
/// So that what was read is still good when it is read again.
const LONGEST_REST: u64 = OLDEST_READ_MILLIS * 3 / 4;
/// Up to this many hosts, the timers are kept whatever they cost.
const ALWAYS_LIVE: usize = 512;

/// The routing engine is in the master's log, so that is read with each sweep.
pub async fn read_and_sweep(engine: &Engine) {
    read_hosts(engine, engine.managers(), Pace::Full).await;
    sweep(engine).await
}

/// Does some timed work, and returns the milliseconds to wait before it is done again. Only its own
/// polls are counted.
async fn rest_after(engine: &Engine, work: impl Future<Output = ()>) -> u64 {
    let mut work = std::pin::pin!(work);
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

/// The cheap reads of the hosts that no watcher covers. A round leaves out those that an earlier one
/// is still waiting for, so one that hangs delays no other.
async fn keep_refreshing(engine: &Engine, watchers: &Watchers<'_>) {
    let mut rest = if engine.gate.can_watch() { 0 } else { first_rest(engine) };
    let mut rounds = FuturesUnordered::new();
    let mut due = Box::pin(pause(period(engine.settings.refresh_seconds).max(rest)));
    loop {
        tokio::select! {
            Some(earned) = rounds.next() => rest = earned,
            () = &mut due => {
                let waited_for = engine.tasks.being_read();
                let free = (0..engine.fleet.hosts.len()).filter(|index| !waited_for.contains(index));
                if waited_for.len() < engine.settings.fanout {
                    let uncovered = free.filter(|&index| !watchers.cover(index));
                    let hosts: NodeSet = uncovered.map(|index| engine.name(index).clone()).collect();
                    rounds.push(rest_after(engine, async move { read_unshown(engine, &hosts, Pace::Quick).await }));
                }
                due = Box::pin(pause(period(engine.settings.refresh_seconds).max(rest)));
            }
        }
    }
}

/// No watcher sees whether `sharp_am`'s port has opened to its host.
async fn keep_trying_closed_ports(engine: &Engine, watchers: &Watchers<'_>) {
    loop {
        pause(period(engine.settings.refresh_seconds)).await;
        let covered = (0..engine.fleet.hosts.len()).filter(|&index| watchers.cover(index));
        try_ports(engine, covered.collect(), Retry::UnlessOpen).await;
    }
}

/// Each share of the hosts has its own time, so that all reads are spread over the period.
async fn keep_rereading(engine: &Engine) {
    let names = engine.fleet.hosts.names();
    let shares = names.chunks(names.len().div_ceil(SHARES).max(1));
    let count = shares.len() as u64;
    let wanted = period(engine.settings.reread_seconds);
    if wanted == u64::MAX {
        return;
    }
    each((1..).zip(shares), SHARES, async |(number, share): (u64, &[Arc<str>])| {
        let hosts: NodeSet = share.iter().cloned().collect();
        pause(wanted.max(first_rest(engine)) / count * number).await;
        loop {
            let rest = rest_after(engine, read_unshown(engine, &hosts, Pace::Full)).await;
            pause(wanted.max((rest * count).min(LONGEST_REST))).await;
        }
    })
    .await;
}

async fn cause_to_sweep(engine: &Engine) {
    while !engine.tasks.has_cause_to_sweep() || engine.state().live.sweep_seconds == 0 {
        pause(250).await;
    }
}

async fn keep_sweeping(engine: &Engine) {
    let mut rest = first_rest(engine);
    loop {
        tokio::select! {
            () = timer(engine, |live| live.sweep_seconds, rest) => {}
            () = cause_to_sweep(engine) => {}
        }
        while !has_rested(engine) {
            pause(250).await;
        }
        rest = rest_after(engine, read_and_sweep(engine)).await;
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
    let watchers = Watchers::new(engine);
    tokio::join!(
        watchers.keep(),
        refresh_managers(engine),
        keep_refreshing(engine, &watchers),
        keep_trying_closed_ports(engine, &watchers),
        keep_rereading(engine),
        keep_sweeping(engine),
        keep_asking_slurm(engine),
        keep_expiring(engine),
        super::hook::keep_telling(engine),
        first_hello(engine),
        repeat_hello(engine)
    );
}
