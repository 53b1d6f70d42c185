//! The one runner of loads. It claims the hosts, records its intent, and leaves nothing running.

use std::sync::Arc;

use super::knowledge::Reading;
use super::read::busy;
use super::tasks::Task;
use super::{Engine, Refused};
use crate::base::concurrent::{map_each, pause};
use crate::base::{hang_up, hash};
use crate::checks::Host;
use crate::events::Event;
use crate::facts::trial::{LEFT_OUT, Trial};
use crate::inventory::{NodeSet, Role};
use crate::journal::pending::{InFlight, Pending};
use crate::loads::{Detached, Load, MARK, Round};
use crate::remote::{Outcome, Reply, Request, Watch};
use crate::state::Activity;

/// How long a partner may take to end by itself, in milliseconds.
const PARTING_MILLIS: u64 = 3000;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Company {
    /// Jobs may be running, and trees are left for them.
    BesideJobs,
    /// The fleet is ours, so all that can run together does.
    Alone,
}
/// For this many seconds after a round, a host may be busy with the end of that round's own job.
const WINDING_DOWN: usize = 10;

struct Runner<'a> {
    engine: &'a Engine,
    load: &'a dyn Load,
    task: &'a Task<'a>,
    id: &'a str,
    company: Company,
}

impl Runner<'_> {
    fn keep(&self, mut trial: Arc<Trial>) {
        Arc::make_mut(&mut trial).at = self.engine.clock.elapsed();
        self.engine.knowledge.learn(Reading::Trial(trial.clone()));
        self.engine.recorder.emit(Event::Trial { trial });
    }

    async fn obstacle(&self, index: usize, patience: usize) -> Option<String> {
        let mut reason = busy(self.engine, index).await;
        for _ in 0..patience {
            if reason.is_none() || self.task.is_stopping() {
                break;
            }
            pause(1000).await;
            reason = busy(self.engine, index).await;
        }
        reason.or_else(|| self.load.obstacle(&self.engine.host(index)).map(str::to_owned))
    }

    /// The hosts that are free right now. Each of the others gets a trial that says why it is not.
    async fn idle_among(&self, hosts: &NodeSet, patience: usize) -> NodeSet {
        let engine = self.engine;
        let idle = map_each(engine.indexes(hosts), engine.settings.fanout, async |index| {
            let name = engine.name(index);
            let Some(reason) = self.obstacle(index, patience).await else {
                return Some(name.clone());
            };
            self.keep(Arc::new(Trial {
                gap: Some(reason),
                ..Trial::new(self.load.name(), LEFT_OUT, NodeSet::one(name))
            }));
            None
        });
        idle.await.into_iter().flatten().collect()
    }

    fn marked(&self, mut request: Request) -> Request {
        request.script.insert_str(0, &format!("export {MARK}={}\n", self.id));
        request
    }

    async fn send(&self, host: &str, request: &Request) -> Reply {
        let watch = Watch { kill: self.task.kill_switch(), ..Watch::default() };
        self.engine.gate.watch(host, request, watch).await
    }

    /// A server whose client has failed would wait on, so it is killed.
    async fn send_with_partner(&self, own: (&str, &Request), partner: (&str, &Request)) -> Reply {
        let (kill, killed) = tokio::sync::watch::channel(false);
        let serving = self.engine.gate.watch(
            partner.0,
            partner.1,
            Watch { kill: Some(killed), ..Watch::default() },
        );
        let sending = async {
            let reply = self.send(own.0, own.1).await;
            if !self.task.is_stopping() {
                let patience = std::time::Duration::from_millis(PARTING_MILLIS);
                let _ = tokio::time::timeout(patience, kill.closed()).await;
            }
            kill.send_replace(true);
            reply
        };
        tokio::join!(serving, sending).1
    }

    async fn follow(&self, host: &str, request: &Request, detached: Detached) -> Reply {
        let deadline = self.engine.clock.elapsed() + detached.most_seconds * 1000;
        let mut reply = self.send(host, request).await;
        while (detached.may_go_on)(&reply)
            && !self.task.is_stopping()
            && self.engine.clock.elapsed() < deadline
        {
            pause(1000).await;
            reply = self.send(host, request).await;
        }
        let is_left_running =
            self.task.is_stopping() && detached.outlives_the_terminal && hang_up::has_happened();
        if !is_left_running {
            self.engine.gate.ask(host, &detached.end).await;
        }
        if self.task.is_stopping() { Reply::of(Outcome::Cancelled) } else { reply }
    }

    /// None if it was cancelled.
    async fn make(&self, trial: Trial, is_provisional: bool) -> Option<Arc<Trial>> {
        let host = trial.runner().cloned().filter(|_| !self.task.is_stopping())?;
        let request = self.marked(self.load.request(&self.engine.survey(), &trial));
        let reply = match (self.load.partner(&trial), self.load.detached()) {
            (Some(serving), _) => {
                self.send_with_partner(
                    (&host, &request),
                    (trial.receiver()?, &self.marked(serving)),
                )
                .await
            }
            (None, Some(detached)) => self.follow(&host, &request, detached).await,
            (None, None) => self.send(&host, &request).await,
        };
        if reply.outcome == Outcome::Cancelled {
            return None;
        }
        let trial = Arc::new(self.load.read(trial, &reply));
        if trial.has_passed() || !is_provisional {
            self.engine.recorder.evidence(
                &host,
                &self.load.evidence_name(&trial),
                &request,
                &reply,
            );
            self.keep(trial.clone());
        }
        Some(trial)
    }

    async fn play(&self, round: Round) -> Vec<Arc<Trial>> {
        let queues = map_each(round.queues, round.at_once, async |queue| {
            let mut made = Vec::new();
            for trial in queue {
                made.extend(self.make(trial, round.is_provisional).await);
            }
            made
        });
        queues.await.concat()
    }

    /// Even a light load does when it runs everywhere at once. One that is detached knows best.
    fn needs_idle_hosts(&self) -> bool {
        self.load.needs_idle_hosts()
            || (self.company == Company::Alone && self.load.detached().is_none())
    }

    /// Returns how many waves of trials ran one after another.
    async fn run(&self, mut hosts: NodeSet) -> usize {
        let mut waves = 0;
        let mut done = Vec::<Vec<Arc<Trial>>>::new();
        while !self.task.is_stopping() {
            let Some(round) = self.load.next_round(&self.engine.survey(), &hosts, &done) else {
                break;
            };
            let round = if self.company == Company::Alone { round.hastened() } else { round };
            if self.needs_idle_hosts() && !round.queues.is_empty() {
                let has_run =
                    self.company == Company::Alone || done.iter().any(|trials| !trials.is_empty());
                let idle = self.idle_among(&hosts, if has_run { WINDING_DOWN } else { 0 }).await;
                if idle != hosts {
                    hosts = idle;
                    continue;
                }
            }
            waves += round.depth();
            done.push(self.play(round).await);
        }
        waves
    }
}

/// Runs a load whose intent is on record, and returns how many waves it took.
pub(super) async fn perform(
    engine: &Engine,
    task: &Task<'_>,
    load: &dyn Load,
    hosts: NodeSet,
    company: Company,
) -> usize {
    let id = format!("{}-{}", engine.state().header.session, &hash::nonce()[..6]);
    let mut note = engine.recorder.note_in_flight(InFlight::Load, &id, load.name());
    Pending::update(&mut note, hosts.clone());
    let waves = Runner { engine, load, task, id: &id, company }.run(hosts).await;
    Pending::update(&mut note, NodeSet::default());
    waves
}

pub async fn run(engine: &Engine, load: &dyn Load, hosts: &NodeSet) -> Result<(), Refused> {
    let (task, _shown) =
        engine.begin(Activity::Load(load.name()), hosts.clone(), load.purpose())?;
    engine.await_turn(&task, load.name()).await;
    if task.is_stopping() {
        return Ok(());
    }
    let intent = Event::LoadStarted { load: load.name().into(), hosts: hosts.clone() };
    engine.knowledge.learn(Reading::Stale(hosts, Some(load.name())));
    engine.recorder.commit(intent).map_err(|why| engine.recorder.refuse(load.purpose(), why))?;
    let takes_part = |host: &Host| {
        host.is_reached() && (host.role() == Role::Compute || !load.needs_idle_hosts())
    };
    let hosts = hosts.filter(|name| engine.survey().host(name).is_some_and(takes_part));
    perform(engine, &task, load, hosts, Company::BesideJobs).await;
    Ok(())
}
