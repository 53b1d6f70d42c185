//! A plan across its hosts: a canary, then waves, each recorded before it is sent and verified
//! before the next.

use std::collections::VecDeque;
use std::sync::Arc;

use super::detached::{Ended, change_host, follow};
use super::judge::judge;
use super::read::read_host;
use super::tasks::Task;
use super::{Engine, Patience, Refusal};
use crate::assets;
use crate::base::concurrent::{map_each, pause};
use crate::base::version::without_epoch;
use crate::checks::Host;
use crate::events::Event;
use crate::facts::{Pace, value};
use crate::inventory::NodeSet;
use crate::journal::WriteError;
use crate::journal::pending::Pending;
use crate::plans::ending::{Cause, Outcome};
use crate::plans::install::driver;
use crate::plans::{Cadence, Ending, Op, Plan, Reach, Work};
use crate::state::Change;

/// Why a rollout ends before its last host.
#[derive(Debug, thiserror::Error)]
enum Halt {
    #[error("the operator stopped the rollout")]
    Cancelled,
    #[error(transparent)]
    Unrecorded(#[from] Refusal),
    #[error("a host changed after the plan was made")]
    Stale,
    #[error("the canary failed")]
    Canary,
    #[error("an earlier part of the plan failed")]
    Phase,
    #[error("more than {0} hosts failed")]
    Budget(usize),
}

pub struct Rollout<'a> {
    pub engine: &'a Engine,
    pub task: &'a Task<'a>,
    pub change: &'a str,
    pub plan: &'a Plan,
    pub note: Option<Pending>,
    /// Nothing has happened yet, unless another process began it.
    pub so_far: Arc<Change>,
    pub copies: super::relay::Copies,
}

type Queue<'a> = VecDeque<(usize, &'a Work)>;

/// Whether the packages are as the operations should have left them.
fn packages_agree(host: &Host, work: &Work) -> bool {
    if driver::builds_modules(work)
        && !value(&host.facts.libraries).is_some_and(|libraries| libraries.has_built_driver)
    {
        return false;
    }
    let transactions = work.ops.iter().filter_map(|op| match op {
        Op::Packages(transaction) => Some(transaction),
        _ => None,
    });
    let mut known = transactions
        .flat_map(|transaction| &transaction.moves)
        .filter(|each| assets::get().is_in_a_recipe(&each.name));
    known.all(|each| {
        value(&host.facts.packages).is_some_and(|packages| {
            packages.version(&[&each.name]).map(without_epoch)
                == each.to.as_deref().map(without_epoch)
        })
    })
}

impl Rollout<'_> {
    fn say(&self, host: &Arc<str>, (ending, log): Ended) {
        self.engine.recorder.emit(Event::Result {
            change: self.change.into(),
            host: host.clone(),
            ending,
            log,
        });
    }

    fn in_doubt(&self) -> NodeSet {
        self.note.as_ref().map(|note| note.doubt.hosts.clone()).unwrap_or_default()
    }

    fn cadence(&self) -> Cadence {
        self.so_far.cadence.unwrap_or(self.engine.cadence())
    }

    fn note_unsent(&mut self, queue: &Queue) {
        let hosts = queue.iter().map(|(index, _)| self.engine.name(*index).clone()).collect();
        if let Some(note) = &mut self.note {
            note.update_unsent(hosts);
        }
    }

    /// A job that the process before had sent is followed, and not sent again.
    async fn change_or_follow(&self, index: usize, work: &Work) -> Ended {
        let host = self.engine.name(index);
        if self.so_far.sent.contains_key(host) {
            let ended = follow(self.engine, host, self.change, Patience::ToTheEnd).await;
            if !ended.0.is(Cause::NotStarted) {
                return ended;
            }
        }
        match self.copies.resolve(self.engine, work).await {
            Ok(work) => change_host(self.engine, index, self.change, self.plan, &work).await,
            Err(why) => (Ending::new(Outcome::Failed, "not_copied", why), String::new()),
        }
    }

    /// Notes and records that hosts are about to be changed, by a job on each of `runners`.
    fn intend(&mut self, hosts: NodeSet, runners: &NodeSet) -> Result<(), Halt> {
        if self.task.is_stopping() {
            return Err(Halt::Cancelled);
        }
        if let Some(note) = &mut self.note {
            let survey = self.engine.survey();
            let reached = runners.iter().filter_map(|name| survey.host(name));
            note.doubt.peers.extend(
                reached.filter_map(|host| Some((host.name.clone(), host.link.clone()?.ok()?))),
            );
            note.set(note.doubt.hosts.union(runners))
                .map_err(|error| Refusal::from(WriteError::new(&note.path, &error)))?;
            note.supersede();
        }
        Ok(self.engine.recorder.commit(Event::Intent { change: self.change.into(), hosts })?)
    }

    /// Whether a fault that the plan answers is still on a host, in whatever words.
    fn still_stands(&self, host: &str) -> bool {
        judge(self.engine);
        self.engine
            .state()
            .findings
            .iter()
            .any(|finding| self.plan.answers(finding) && finding.hosts.contains(host))
    }

    /// Reads a changed host again. None if it is as planned.
    async fn doubt(&self, index: usize, work: &Work, is_canary: bool) -> Option<Ending> {
        if !read_host(self.engine, index, Pace::Full).await {
            return Some(Ending::new(
                Outcome::Unknown,
                Cause::Unverified,
                "it ran, and then the host stopped answering",
            ));
        }
        // A fabric takes its time to show a fix, so that is checked at the end.
        let must_be_mended = is_canary && self.plan.reach == Reach::Host;
        let agrees = packages_agree(&self.engine.host(index), work);
        let is_as_planned =
            agrees && !(must_be_mended && self.still_stands(self.engine.name(index)));
        (!is_as_planned).then(|| {
            Ending::new(
                Outcome::Failed,
                Cause::Unverified,
                "it ran, but the host does not read back as planned",
            )
        })
    }

    async fn change_and_verify(&self, index: usize, work: &Work, is_canary: bool) -> Ending {
        let host = self.engine.name(index);
        let before = super::reboot::Health::of(self.engine, index);
        let (ending, log) = self.change_or_follow(index, work).await;
        if work.ops.contains(&Op::Reboot)
            && (ending.outcome == Outcome::Changed || ending.is(Cause::Lost))
        {
            let doubt = before.await_return(self.engine, index).await;
            let ending = doubt.unwrap_or(Ending::plain(Outcome::Changed));
            self.say(host, (ending.clone(), log));
            return ending;
        }
        self.say(host, (ending.clone(), log.clone()));
        match self
            .doubt(index, work, is_canary)
            .await
            .filter(|_| ending.outcome == Outcome::Changed)
        {
            Some(doubt) => {
                self.say(host, (doubt.clone(), log));
                doubt
            }
            None => ending,
        }
    }

    /// Takes hosts of one phase from the queue, and returns their endings.
    async fn wave(&mut self, queue: &mut Queue<'_>, is_canary: bool) -> Result<Vec<Ending>, Halt> {
        let engine = self.engine;
        let most = if is_canary { 1 } else { self.cadence().wave };
        let size =
            queue.iter().take(most).take_while(|(_, work)| work.phase == queue[0].1.phase).count();
        let hosts: NodeSet =
            queue.iter().take(size).map(|(index, _)| engine.name(*index).clone()).collect();
        let doubted = self.in_doubt();
        self.intend(hosts.clone(), &hosts)?;
        let wave: Vec<_> = queue.drain(..size).collect();
        self.note_unsent(queue);
        let endings = map_each(&wave, size, async |&(index, work)| {
            self.change_and_verify(index, work, is_canary).await
        })
        .await;
        engine.recorder.emit(Event::Read { hosts, full: true });
        engine.recorder.flush();
        let lost = wave.iter().zip(&endings).filter(|(_, ending)| ending.is_in_doubt());
        let lost = lost.map(|((index, _), _)| engine.name(*index).clone()).collect();
        Pending::update(&mut self.note, doubted.union(&lost));
        Ok(endings)
    }

    fn hold_if_asked(&self) {
        let recorder = &self.engine.recorder;
        if recorder.live(|live| std::mem::take(&mut live.holds_after_canary)) {
            recorder.live(|live| live.is_paused = true);
            recorder.notice("the first host is done, and the rollout waits for you");
        }
    }

    async fn waves(&mut self, queue: &mut Queue<'_>) -> Result<(), Halt> {
        let budget = self.cadence().budget;
        let is_proven = !self.so_far.hosts_that(Outcome::Changed).is_empty();
        let mut needs_canary =
            self.plan.needs_canary() && (!is_proven || self.plan.reach == Reach::Fabric);
        let mut failures =
            self.so_far.results.values().filter(|result| result.0.went_wrong()).count();
        if needs_canary && failures > 0 {
            return Err(Halt::Canary);
        }
        if failures > budget {
            return Err(Halt::Budget(budget));
        }
        while let Some(phase) = queue.front().map(|(_, work)| work.phase) {
            while self.engine.state().live.is_paused && !self.task.is_stopping() {
                pause(100).await;
            }
            let endings = self.wave(queue, needs_canary).await?;
            failures += endings.iter().filter(|ending| ending.went_wrong()).count();
            if endings.iter().any(|ending| ending.is(Cause::Stale)) {
                return Err(Halt::Stale);
            }
            if needs_canary && failures > 0 {
                return Err(Halt::Canary);
            }
            if failures > 0 && queue.front().is_some_and(|(_, next)| next.phase != phase) {
                return Err(Halt::Phase);
            }
            if failures > budget {
                return Err(Halt::Budget(budget));
            }
            if needs_canary && endings[0].outcome != Outcome::Skipped && !queue.is_empty() {
                self.hold_if_asked();
            }
            // A host that was skipped proves nothing, and on a fabric every host goes alone.
            needs_canary &=
                self.plan.reach == Reach::Fabric || endings[0].outcome == Outcome::Skipped;
        }
        Ok(())
    }

    async fn on_runner(&mut self, runner: &str) -> Ended {
        let Some(index) = self.engine.fleet.hosts.position(runner) else {
            return (
                Ending::new(
                    Outcome::Skipped,
                    Cause::NotTargeted,
                    format!("{runner} is not a target"),
                ),
                String::new(),
            );
        };
        match self.intend(self.plan.hosts(), &NodeSet::one(runner)) {
            Ok(()) => {
                change_host(self.engine, index, self.change, self.plan, &self.plan.groups[0].work)
                    .await
            }
            Err(halt) => stopped(&halt),
        }
    }

    /// One job on another host does the work of all, and its result is filed under each of them.
    async fn delegate(&mut self, runner: &str) {
        let ended = self.on_runner(runner).await;
        for host in self.plan.hosts().names() {
            self.say(host, ended.clone());
        }
        self.engine.recorder.flush();
        if !ended.0.is_in_doubt() {
            Pending::update(&mut self.note, NodeSet::default());
        }
    }

    pub async fn run(mut self) {
        match self.plan.runner() {
            Some(runner) => self.delegate(runner).await,
            None => self.on_each_host().await,
        }
        // A change that was taken over may have had no host left to note.
        self.note.iter().for_each(Pending::supersede);
    }

    async fn on_each_host(&mut self) {
        let Self { engine, plan, .. } = *self;
        let outstanding = self.so_far.outstanding();
        let mut queue = Queue::new();
        for group in &plan.groups {
            let hosts = engine.indexes(&group.hosts.intersection(&outstanding));
            queue.extend(hosts.into_iter().map(|index| (index, &group.work)));
        }
        self.note_unsent(&queue);
        if let Err(halt) = self.waves(&mut queue).await {
            for (index, _) in queue.drain(..) {
                self.say(engine.name(index), stopped(&halt));
            }
            self.note_unsent(&queue);
        }
    }
}

fn stopped(halt: &Halt) -> Ended {
    (Ending::new(Outcome::Skipped, Cause::Stopped, halt.to_string()), String::new())
}
