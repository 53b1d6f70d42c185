//! The one runner of loads. It claims the hosts, records its intent, and leaves nothing running.

use std::sync::Arc;

use super::knowledge::Reading;
use super::read::busy;
use super::tasks::Task;
use super::{Engine, Refused};
use crate::base::concurrent::{map_each, pause};
use crate::base::hash;
use crate::checks::Host;
use crate::events::Event;
use crate::facts::trial::{LEFT_OUT, Trial};
use crate::inventory::{NodeSet, Role};
use crate::journal::pending::{InFlight, Pending};
use crate::loads::{Load, Round};
use crate::remote::{Outcome, Watch};
use crate::state::Activity;

/// Every process of a load has this variable, by which a later session finds what a crash left.
pub(super) const MARK: &str = "SHARPDECK_LOAD";
/// For this many seconds after a round, a host may be busy with the end of that round's own job.
const WINDING_DOWN: usize = 10;

struct Runner<'a> {
    engine: &'a Engine,
    load: &'a dyn Load,
    task: &'a Task<'a>,
    id: &'a str,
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

    /// None if it was cancelled.
    async fn make(&self, trial: Trial, is_provisional: bool) -> Option<Arc<Trial>> {
        let host = trial.hosts.names().first().cloned().filter(|_| !self.task.is_stopping())?;
        let mut request = self.load.request(&self.engine.survey(), &trial);
        request.script.insert_str(0, &format!("export {MARK}={}\n", self.id));
        let watch = Watch { kill: self.task.kill_switch(), ..Watch::default() };
        let reply = self.engine.gate.watch(&host, &request, watch).await;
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

    async fn run(&self, mut hosts: NodeSet) {
        let mut done = Vec::<Vec<Arc<Trial>>>::new();
        while !self.task.is_stopping() {
            let Some(round) = self.load.next_round(&self.engine.survey(), &hosts, &done) else {
                return;
            };
            if self.load.needs_idle_hosts() && !round.queues.is_empty() {
                let has_run = done.iter().any(|trials| !trials.is_empty());
                let idle = self.idle_among(&hosts, if has_run { WINDING_DOWN } else { 0 }).await;
                if idle != hosts {
                    hosts = idle;
                    continue;
                }
            }
            done.push(self.play(round).await);
        }
    }
}

pub async fn run(engine: &Engine, load: &dyn Load, hosts: &NodeSet) -> Result<(), Refused> {
    let (task, _shown) =
        engine.begin(Activity::Load(load.name()), hosts.clone(), load.purpose())?;
    engine.await_turn(&task, load.name()).await;
    if task.is_stopping() {
        return Ok(());
    }
    let id = format!("{}-{}", engine.state().header.session, &hash::nonce()[..6]);
    let mut note = engine.recorder.note_in_flight(InFlight::Load, &id, load.name());
    let intent = Event::LoadStarted { load: load.name().into(), hosts: hosts.clone() };
    engine.knowledge.learn(Reading::Stale(hosts, Some(load.name())));
    engine.recorder.commit(intent).map_err(|why| engine.recorder.refuse(load.purpose(), why))?;
    let takes_part = |host: &Host| {
        host.is_reached() && (host.role() == Role::Compute || !load.needs_idle_hosts())
    };
    let hosts = hosts.filter(|name| engine.survey().host(name).is_some_and(takes_part));
    Pending::update(&mut note, hosts.clone());
    Runner { engine, load, task: &task, id: &id }.run(hosts).await;
    Pending::update(&mut note, NodeSet::default());
    Ok(())
}
