//! The engine behind an open console: it takes commands, keeps its timers, and publishes its state.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use tokio::sync::mpsc;
use tokio::task::spawn_local;

use super::{Engine, each, pause};
use crate::checks::{Status, Waiver};
use crate::events::Event;
use crate::facts::{Pace, bench};
use crate::inventory::NodeSet;
use crate::plans::Outcome;
use crate::plans::install::order::{Options, Order};
use crate::state::State;

/// A sweep, and a judgement, each wait this many times their own length before the next.
const SWEEP_REST: u64 = 19;
const JUDGE_REST: u64 = 3;
/// Timed work waits this many times the processor time that it took, so that a large fleet left open costs under 1% of a core.
const PROCESSOR_REST: u64 = 500;
/// Milliseconds, before any such time has been measured.
const FIRST_REST_PER_HOST: u64 = 20;
/// Up to this many hosts, the timers are kept whatever they cost.
const ALWAYS_LIVE: usize = 512;

/// What a plan is wanted for.
#[derive(Clone, Debug)]
pub enum Intent {
    Fix(Vec<String>),
    Install {
        recipe: Option<String>,
        remove: bool,
        options: Box<Options>,
        hosts: NodeSet,
        is_named: bool,
    },
    Drain {
        hosts: NodeSet,
        reason: Option<String>,
    },
    Undo,
    /// The last intent, on the hosts that it did not reach.
    Retry,
}

#[derive(Debug)]
pub enum Command {
    Recheck(NodeSet),
    Sweep,
    Hello(NodeSet),
    Bench(NodeSet, bench::Options),
    Image(Option<String>),
    Run {
        hosts: NodeSet,
        text: String,
        sudo: bool,
    },
    /// The reply is the command line to run.
    Shell(Arc<str>, std::sync::mpsc::Sender<Vec<String>>),
    Cancel,
    Pause,
    Propose(Intent),
    Apply {
        plan: String,
        how: String,
    },
    Decline(String),
    Note(NodeSet, String),
    Assign(NodeSet, Arc<str>),
    Waive(Waiver),
    Trust(Vec<(Arc<str>, String)>),
    SweepTimer(u64),
    HelloTimer(u64),
}

struct Server {
    engine: Rc<Engine>,
    last_intent: RefCell<Option<Intent>>,
    /// The repository that installs made by fixes use.
    options: Options,
}

impl Server {
    async fn propose(&self, intent: Intent) -> Result<(), String> {
        let engine = &self.engine;
        let intent = match (intent, self.last_intent.borrow().clone()) {
            (Intent::Retry, None) => return Err("there is nothing to retry".into()),
            (Intent::Retry, Some(Intent::Install { recipe, remove, options, hosts, is_named })) => {
                let done = engine
                    .state()
                    .changes
                    .last()
                    .map(|change| change.hosts_that(Outcome::Changed))
                    .unwrap_or_default();
                Intent::Install { recipe, remove, options, hosts: hosts.minus(&done), is_named }
            }
            (Intent::Retry, Some(intent)) | (intent, _) => intent,
        };
        self.last_intent.replace(Some(intent.clone()));
        let plan = match intent {
            Intent::Fix(ids) => {
                let findings: Vec<_> =
                    ids.iter().filter_map(|id| engine.state().finding(id).cloned()).collect();
                findings.first().ok_or("that finding no longer stands")?;
                engine
                    .plan_fix(
                        &findings.iter().map(|finding| &**finding).collect::<Vec<_>>(),
                        &self.options,
                    )
                    .await?
            }
            Intent::Install { recipe, remove, options, hosts, is_named } => {
                let loading = tokio::task::spawn_blocking(move || {
                    Order::load(recipe.as_deref(), remove, *options)
                });
                let order =
                    Order { is_named, ..loading.await.map_err(|error| error.to_string())?? };
                order.check(&engine.fleet)?;
                engine.read(&hosts, Pace::Full, false).await;
                engine.plan_install(&order, &hosts).await
            }
            Intent::Drain { hosts, reason } => engine.plan_drain(&hosts, reason).await?,
            Intent::Undo | Intent::Retry => engine.undo_plan(
                Engine::standing(&engine.state())
                    .find(|change| change.plan.can_undo)
                    .ok_or("there is no change that can be undone")?,
            ),
        };
        engine.propose(plan);
        Ok(())
    }

    async fn apply(&self, id: &str, how: &str) -> Result<(), String> {
        let engine = &self.engine;
        let is_proposed = engine.state().proposal.1.as_deref() == Some(id);
        let is_current = is_proposed || engine.state().offers.values().any(|offer| offer == id);
        let plan = engine
            .plan(id)
            .filter(|_| is_current)
            .ok_or("that plan no longer stands: the hosts have changed")?;
        if !is_proposed {
            self.last_intent.replace(Some(Intent::Fix(plan.findings.clone())));
        }
        engine.apply(&plan, how).await?;
        let is_stale = engine.state().changes.last().is_some_and(|change| {
            change.results.values().any(|result| result.0.cause.as_deref() == Some("stale"))
        });
        if is_stale && is_proposed && plan.undoes.is_none() {
            self.propose(Intent::Retry).await?;
        } else if engine.has_tested.get() && !plan.checks.is_empty() {
            engine.finish_triage(true).await;
        }
        Ok(())
    }

    async fn handle(&self, command: Command) -> Result<(), String> {
        let engine = &self.engine;
        let is_working = engine
            .state()
            .live
            .activities
            .iter()
            .any(|activity| ["command", "changing", "sharp_hello", "bench"].contains(activity));
        if !is_working {
            engine.resume();
        }
        match command {
            Command::Recheck(hosts) => {
                engine.remote.forgive();
                engine.read(&hosts, Pace::Full, true).await;
            }
            Command::Sweep => _ = self.sweep().await,
            Command::Hello(hosts) => engine.hello(&hosts, true).await?,
            Command::Bench(hosts, options) => engine.bench(&hosts, &options).await?,
            Command::Image(name) => {
                engine.set_image(name);
                engine.read(&engine.fleet.hosts, Pace::Full, false).await;
            }
            Command::Run { hosts, text, sudo } => engine.run(&hosts, &text, sudo).await?,
            Command::Shell(host, reply) => drop(reply.send(engine.open_shell(&host)?)),
            Command::Cancel if is_working => {
                engine.notice(if engine.is_stopping.get() {
                    "killing the commands that still run; a change is never killed"
                } else {
                    "nothing more is started; cancel again to kill what runs"
                });
                engine.cancel();
            }
            Command::Cancel => return Err("nothing is running".into()),
            Command::Pause => engine.live(|live| {
                live.is_paused = !live.is_paused && live.activities.contains("changing")
            }),
            Command::Propose(intent) => self.propose(intent).await?,
            Command::Apply { plan, how } => self.apply(&plan, &how).await?,
            Command::Decline(plan) => engine.emit(Event::Declined { plan }),
            Command::Note(hosts, text) => engine.note(hosts, text),
            Command::Assign(hosts, owner) => engine.assign(hosts, owner),
            Command::Waive(waiver) => engine.waive(waiver),
            Command::Trust(keys) => {
                engine.trust(&keys)?;
                engine
                    .read(&keys.into_iter().map(|(host, _)| host).collect(), Pace::Full, true)
                    .await;
            }
            Command::SweepTimer(seconds) => engine.live(|live| live.sweep_seconds = seconds),
            Command::HelloTimer(seconds) => engine.live(|live| live.hello_seconds = seconds),
        }
        Ok(())
    }

    /// The routing engine is in the master's log, so that is read with each sweep.
    async fn sweep(&self) -> u64 {
        let engine = &self.engine;
        each(engine.managers(), engine.settings.fanout, async |index| {
            engine.read_host(index, Pace::Full).await
        })
        .await;
        engine.sweep().await
    }

    /// Does some timed work, and returns the milliseconds to wait before it is done again. Only its own polls are counted.
    async fn rest_after(&self, work: impl Future<Output = ()>) -> u64 {
        let (mut work, mut spent) = (
            std::pin::pin!(async {
                work.await;
                self.engine.judge()
            }),
            std::time::Duration::ZERO,
        );
        std::future::poll_fn(|context| {
            let started = std::time::Instant::now();
            let poll = work.as_mut().poll(context);
            spent += started.elapsed();
            poll
        })
        .await;
        spent.as_millis() as u64
            * if self.engine.fleet.hosts.len() > ALWAYS_LIVE { PROCESSOR_REST } else { 0 }
    }

    /// Waits until `seconds` has passed, and at least `floor` milliseconds. Zero seconds never passes.
    async fn timer(&self, seconds: fn(&State) -> u64, floor: u64) {
        let started = self.engine.clock.elapsed();
        let is_due = || {
            let wanted = seconds(&self.engine.state());
            wanted > 0
                && self.engine.clock.elapsed() - started >= wanted.saturating_mul(1000).max(floor)
        };
        while !is_due() {
            pause(250).await;
        }
    }

    /// The one load that starts by itself: once, when steps 1 to 4 pass and no SHARP job runs.
    fn is_time_for_hello(&self) -> bool {
        let (engine, state) = (&self.engine, self.engine.state());
        let is_clear = state.findings.iter().all(|finding| {
            finding.step.is_none_or(|step| step == 5) || finding.status <= Status::Warn
        });
        let is_idle = !state.trees.is_empty()
            && state.trees.iter().all(|allocation| allocation.running() == Some(0));
        let is_quiet = state.live.activities.iter().all(|activity| *activity == "sweeping");
        !engine.has_tested.get()
            && !state.header.read_only
            && !engine.dry_run
            && is_clear
            && is_idle
            && is_quiet
            && state.steps.iter().take(4).all(|step| step.status.is_some())
    }

    async fn keep_live(&self) {
        let engine = &self.engine;
        tokio::join!(engine.read(&engine.fleet.hosts, Pace::Full, true), engine.recover(true));
        let period = Some(engine.settings.refresh_seconds.saturating_mul(1000))
            .filter(|millis| *millis > 0)
            .unwrap_or(u64::MAX);
        let refresh = async {
            loop {
                pause(period).await;
                each(engine.managers(), engine.settings.fanout, async |index| {
                    engine.read_host(index, Pace::Quick).await
                })
                .await;
            }
        };
        let refresh_all = async {
            let mut rest = engine.fleet.hosts.len() as u64 * FIRST_REST_PER_HOST;
            loop {
                pause(period.max(rest)).await;
                rest = self.rest_after(engine.read(&engine.fleet.hosts, Pace::Quick, false)).await;
            }
        };
        let sweep = async {
            let mut rest = engine.fleet.hosts.len() as u64 * FIRST_REST_PER_HOST;
            loop {
                self.timer(|state| state.live.sweep_seconds, rest).await;
                let took = std::cell::Cell::new(0);
                rest = self
                    .rest_after(async { took.set(self.sweep().await) })
                    .await
                    .max(took.get() * SWEEP_REST);
            }
        };
        let first_hello = async {
            while !engine.has_tested.get() {
                pause(250).await;
                if !engine.is_dirty.get() && self.is_time_for_hello() {
                    engine.resume();
                    engine.finish_triage(true).await;
                    engine.has_tested.set(true);
                }
            }
        };
        let hello = async {
            loop {
                self.timer(|state| state.live.hello_seconds, 0).await;
                if self.handle(Command::Hello(engine.fleet.hosts.clone())).await.is_err()
                    && engine.state().header.read_only
                {
                    engine.live(|live| live.hello_seconds = 0);
                }
            }
        };
        tokio::join!(refresh, refresh_all, sweep, first_hello, hello);
    }
}

/// Serves until the commands end.
pub async fn serve(
    engine: Rc<Engine>,
    options: Options,
    mut commands: mpsc::UnboundedReceiver<Command>,
    publish: impl Fn(Arc<State>),
) {
    engine.live(|live| {
        (live.sweep_seconds, live.hello_seconds) =
            (engine.settings.sweep_seconds, engine.settings.hello_seconds)
    });
    let server =
        Rc::new(Server { engine: engine.clone(), last_intent: RefCell::default(), options });
    let background = spawn_local({
        let server = server.clone();
        async move { server.keep_live().await }
    });
    let publishing = async {
        let mut next_judgement = 0;
        loop {
            if engine.is_dirty.get() && engine.clock.elapsed() >= next_judgement {
                let started = engine.clock.elapsed();
                engine.judge();
                next_judgement = engine.clock.elapsed()
                    + ((engine.clock.elapsed() - started) * JUDGE_REST).max(100);
            }
            engine.flush();
            publish(Arc::new(engine.state().clone()));
            pause(30).await;
            if !engine.is_dirty.get() {
                engine.changed.notified().await;
            }
        }
    };
    let dispatching = async {
        while let Some(command) = commands.recv().await {
            let server = server.clone();
            spawn_local(async move {
                if let Some(reason) = server
                    .handle(command)
                    .await
                    .err()
                    .filter(|reason| !reason.starts_with("refused"))
                {
                    server.engine.notice(reason);
                }
                server.engine.changed.notify_one();
            });
        }
    };
    tokio::select! { () = publishing => {}, () = dispatching => {} }
    background.abort();
}
