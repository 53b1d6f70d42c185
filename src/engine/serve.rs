//! The engine behind an open console: it takes commands, and publishes its state.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use tokio::sync::mpsc;
use tokio::task::spawn_local;

use super::judge::judge;
use super::protocol::{Command, Intent};
use super::read::{Scope, read};
use super::recover::recover;
use super::slurm::read_slurm;
use super::triage::finish_triage;
use super::{
    Cancelled, Engine, Patience, Refused, change, command, load, planning, read, remainder, resume,
    retest, timers, undo, waivers,
};
use crate::base::concurrent::pause;
use crate::events::Event;
use crate::facts::Pace;
use crate::plans::Plan;
use crate::plans::ending::{Cause, Outcome};
use crate::plans::install::order::Order;
use crate::remote::Effect;
use crate::state::{Activity, Change, State};

/// A judgement waits this many times its own length before the next, and at least this many
/// milliseconds.
const JUDGE_REST: u64 = 3;
const LEAST_JUDGE_REST: u64 = 100;

/// Why a command was not carried out.
enum Undone {
    /// The record has it already.
    Refused,
    Because(String),
}

impl From<Refused> for Undone {
    fn from(_: Refused) -> Self {
        Self::Refused
    }
}

impl From<String> for Undone {
    fn from(why: String) -> Self {
        Self::Because(why)
    }
}

struct Server {
    engine: Rc<Engine>,
    last_intent: RefCell<Option<Intent>>,
    /// Where the installs that fixes make get their packages.
    supply: Order,
}

impl Server {
    /// The last intent, without the hosts that it has changed.
    fn remainder(&self) -> Result<Intent, String> {
        let mut intent = self.last_intent.borrow().clone().ok_or("there is nothing to retry")?;
        let last = self.engine.state().changes.last().cloned();
        let changed = last.map(|change| change.hosts_that(Outcome::Changed)).unwrap_or_default();
        match &mut intent {
            Intent::Install { hosts, .. } | Intent::Reboot(hosts) => *hosts = hosts.minus(&changed),
            Intent::Rest(plan) if !changed.is_empty() => {
                *plan = Arc::new(plan.narrowed(&plan.hosts().minus(&changed)))
            }
            _ => {}
        }
        Ok(intent)
    }

    async fn plan(&self, intent: Intent) -> Result<Plan, String> {
        let engine = &self.engine;
        match intent {
            Intent::Fix(ids) => {
                let standing = engine.state().findings.clone();
                let findings: Vec<_> = standing
                    .iter()
                    .map(|finding| &**finding)
                    .filter(|finding| ids.contains(&finding.id))
                    .collect();
                findings.first().ok_or("that finding no longer stands")?;
                planning::plan_fix(engine, &findings, &self.supply).await
            }
            Intent::Install { recipes, remove, options, hosts, is_named } => {
                let loading =
                    tokio::task::spawn_blocking(move || Order::load(&recipes, remove, *options));
                let order =
                    Order { is_named, ..loading.await.map_err(|error| error.to_string())?? };
                order.check(&engine.fleet)?;
                read(engine, &hosts, Pace::Full, Scope::Hosts).await;
                Ok(planning::plan_install(engine, &order, &hosts).await)
            }
            Intent::Reboot(hosts) => Ok(super::reboot::plan(engine, &hosts).await),
            Intent::Rest(plan) => Ok(Plan::clone(&plan)),
            Intent::Drain { hosts, reason } => planning::plan_drain(engine, &hosts, reason).await,
            Intent::Undo(Some(change)) => {
                if let Some(why) = undo::refusal(&engine.state(), &change) {
                    return Err(why.into());
                }
                self.plan_undo(Change::clone(&change)).await
            }
            Intent::Undo(None) | Intent::Retry => {
                let latest =
                    undo::standing(&engine.state()).find(|change| change.plan.can_undo).cloned();
                self.plan_undo(latest.ok_or("there is no change that can be undone")?).await
            }
        }
    }

    async fn plan_undo(&self, change: Change) -> Result<Plan, String> {
        let named = self.supply.options.from.clone().filter(|_| change.plan.stock.is_none());
        let loading =
            tokio::task::spawn_blocking(move || (undo::stock_for(&change, named), change));
        let (stock, change) = loading.await.map_err(|error| error.to_string())?;
        Ok(undo::plan_undo(&self.engine.survey(), &change, stock?.as_ref()))
    }

    async fn propose(&self, intent: Intent) -> Result<(), String> {
        let intent = if matches!(intent, Intent::Retry) { self.remainder()? } else { intent };
        self.last_intent.replace(Some(intent.clone()));
        planning::propose(&self.engine, self.plan(intent).await?);
        Ok(())
    }

    async fn apply(&self, id: &str, how: &str) -> Result<(), Undone> {
        let engine = &self.engine;
        let is_proposed = engine.state().proposal.1.as_deref() == Some(id);
        let is_offered = engine.state().offers.values().any(|offer| offer == id);
        let plan = engine.recorder.plan(id).filter(|_| is_proposed || is_offered);
        let plan = plan.ok_or("that plan no longer stands: the hosts have changed".to_owned())?;
        if !is_proposed {
            self.last_intent.replace(Some(Intent::Fix(plan.findings.clone())));
        }
        change::apply(engine, &plan, how).await?;
        let is_stale =
            engine.state().changes.last().is_some_and(|change| {
                change.results.values().any(|result| result.0.is(Cause::Stale))
            });
        if is_stale && is_proposed && plan.undoes.is_none() {
            self.propose(Intent::Retry).await?;
        } else if engine.state().has_tested && !plan.faults.is_empty() {
            finish_triage(engine, true).await;
        }
        Ok(())
    }

    /// `--resume` has taken over all but the test results, which wait for the hosts to be read.
    async fn resume(&self, earlier: &State) {
        let engine = &self.engine;
        if engine.state().resumed.is_none() {
            resume::inherit(engine, earlier);
        }
        while engine.state().surveyed.is_none() {
            pause(250).await;
        }
        resume::adopt_trials(engine, earlier, earlier.trials.iter());
        if let Some(acceptance) = earlier.acceptance.clone().filter(|old| old.conclusion.is_none())
        {
            engine.recorder.emit(Event::Acceptance(acceptance));
        }
    }

    /// Puts before the operator what the last session's rollout did not come to.
    async fn offer_the_rest(&self) {
        let engine = &self.engine;
        if engine.gate.guard(Effect::Change).is_err() {
            return;
        }
        let Some(rest) = remainder::find(engine).await.pop() else { return };
        engine
            .recorder
            .notice(format!("{}: {}; the rest is planned", rest.plan.title, rest.progress));
        let _ = self.propose(Intent::Rest(Arc::new(rest.settle()))).await;
    }

    /// What the engine does unasked. Never returns.
    async fn run_by_itself(&self) {
        let engine = &self.engine;
        let is_taken_over = !engine.state().header.successors.is_empty();
        let reading = read(engine, &engine.fleet.hosts, Pace::Full, Scope::HostsAndFabric);
        tokio::join!(reading, recover(engine, Patience::ToTheEnd));
        let earlier_work = async {
            if is_taken_over {
                // A refusal is in the record.
                let _ = change::go_on(engine).await;
            }
            self.offer_the_rest().await;
        };
        tokio::join!(earlier_work, timers::keep_live(engine));
    }

    fn cancel(&self, wanted: Option<Activity>) -> Result<(), String> {
        let tasks = &self.engine.tasks;
        let activity = wanted.or(tasks.newest()).ok_or("nothing is running")?;
        let noun = activity.noun();
        let words = match (tasks.cancel(activity), activity) {
            (None, _) => return Err(format!("{noun} is not running")),
            (Some(Cancelled::Killing), _) => format!("killing {noun}"),
            (Some(Cancelled::Stopping), Activity::Changing) => {
                "nothing more is started; a change is never killed".into()
            }
            (Some(Cancelled::Stopping), _) => {
                "nothing more is started; cancel again to kill what runs".into()
            }
        };
        self.engine.recorder.notice(words);
        Ok(())
    }

    async fn handle(&self, command: Command) -> Result<(), Undone> {
        let engine = &self.engine;
        let recorder = &engine.recorder;
        match command {
            Command::Recheck(hosts) => {
                engine.gate.forgive();
                read(engine, &hosts, Pace::Full, Scope::HostsAndFabric).await;
                read_slurm(engine).await;
            }
            Command::Retest(parts) => retest::retest(engine, &parts, retest::SECONDS).await,
            Command::AcceptWiring => retest::accept_wiring(engine),
            Command::Sweep => timers::read_and_sweep(engine).await,
            Command::Load(load, hosts) => load::run(engine, &*load, &hosts).await?,
            Command::Accept(options, hosts) => {
                super::accept::accept(engine, &hosts, &options, None).await?
            }
            Command::Image(name) => {
                read::choose_image(engine, name);
                read(engine, &engine.fleet.hosts, Pace::Full, Scope::Hosts).await;
            }
            Command::Run { hosts, text, sudo } => {
                _ = command::run(engine, &hosts, &text, sudo).await?
            }
            Command::Shell(host, reply) => _ = reply.send(engine.gate.open_shell(&host)?),
            Command::Cancel(activity) => self.cancel(activity)?,
            Command::Pause => recorder
                .live(|live| live.is_paused = !live.is_paused && live.is_doing(Activity::Changing)),
            Command::Propose(intent) => self.propose(intent).await?,
            Command::Apply { plan, how, holds_after_canary } => {
                if !engine.state().live.is_doing(Activity::Changing) {
                    recorder.live(|live| live.holds_after_canary = holds_after_canary);
                }
                self.apply(&plan, &how).await?
            }
            Command::Decline(plan) => recorder.emit(Event::Declined { plan }),
            Command::Note(hosts, text) => recorder.emit(Event::Note { hosts, text, given: None }),
            Command::Assign(hosts, owner) => recorder.emit(Event::Assigned { hosts, owner }),
            Command::Waive(waiver) => waivers::give(engine, waiver),
            Command::Lift(waiver) => waivers::lift(engine, &waiver),
            Command::Unwaive(finding) => waivers::lift_from(engine, &finding),
            Command::Resume(earlier) => self.resume(&earlier).await,
            Command::Offers(hosts) => {
                planning::ask_for_offers(engine, &hosts, &self.supply).await?
            }
            Command::ExplainJob(id) => {
                let _shown = recorder.show(Activity::Reading);
                let lines = crate::report::job::lines(&super::job::explain(engine, &id).await?);
                recorder.live(|live| live.explained = Some((id, lines.join("\n").into())));
            }
            Command::Trust(keys) => {
                super::trust::trust(engine, &keys)?;
                let hosts = keys.into_iter().map(|(host, _)| host).collect();
                read(engine, &hosts, Pace::Full, Scope::HostsAndFabric).await;
            }
            Command::HangUp => unreachable!("it ends the commands"),
            Command::SweepTimer(seconds) => recorder.live(|live| live.sweep_seconds = seconds),
            Command::HelloTimer(seconds) => recorder.live(|live| live.hello_seconds = seconds),
        }
        Ok(())
    }
}

async fn keep_publishing(engine: &Engine, publish: impl Fn(Arc<State>)) {
    let mut next_judgement = 0;
    loop {
        let started = engine.clock.elapsed();
        if engine.knowledge.is_dirty() && started >= next_judgement {
            judge(engine);
            let ended = engine.clock.elapsed();
            next_judgement = ended + ((ended - started) * JUDGE_REST).max(LEAST_JUDGE_REST);
        }
        engine.recorder.flush();
        publish(Arc::new(engine.state().clone()));
        pause(30).await;
        if !engine.knowledge.is_dirty() {
            engine.recorder.changed().await;
        }
    }
}

async fn dispatch(server: Rc<Server>, mut commands: mpsc::UnboundedReceiver<Command>) {
    while let Some(command) = commands.recv().await {
        if matches!(command, Command::HangUp) {
            return change::outlive_the_terminal(&server.engine).await;
        }
        let server = server.clone();
        spawn_local(async move {
            if let Err(Undone::Because(why)) = server.handle(command).await {
                server.engine.recorder.notice(why);
            }
            server.engine.recorder.wake();
        });
    }
}

/// Serves until the commands end, and then ends the commands and loads that still run on the hosts.
pub async fn serve(
    engine: Rc<Engine>,
    supply: Order,
    commands: mpsc::UnboundedReceiver<Command>,
    publish: impl Fn(Arc<State>),
) {
    engine.recorder.live(|live| {
        live.sweep_seconds = engine.settings.sweep_seconds;
        live.hello_seconds = engine.settings.hello_seconds;
    });
    let server =
        Rc::new(Server { engine: engine.clone(), last_intent: RefCell::default(), supply });
    let background = spawn_local({
        let server = server.clone();
        async move { server.run_by_itself().await }
    });
    tokio::select! {
        () = keep_publishing(&engine, publish) => {},
        () = dispatch(server, commands) => {},
        () = engine.recorder.handed_over() => {},
    }
    engine.leave().await;
    background.abort();
}
