//! Runs probes and plans across the fleet. Every request to a host passes [`Engine::send`], and everything that anyone
//! learns leaves through [`Engine::emit`].

mod aftermath;
mod bench;
mod change;
mod command;
mod hello;
mod install;
mod judge;
mod read;
pub mod serve;
mod sweep;
#[cfg(test)]
mod tests;
mod undo;

use std::cell::{Cell, Ref, RefCell};
use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

pub use command::LEFT_ALONE;
use futures_util::{StreamExt, stream};
use tokio::sync::{Mutex, Notify, watch};

use crate::base::clock::Clock;
use crate::base::hash;
use crate::checks::{Survey, Waiver};
use crate::events::{Event, Header, Output, mask};
use crate::inventory::{Fleet, NodeSet};
use crate::journal::Writer;
use crate::plans::Plan;
use crate::remote::{Effect, Outcome, Remote, Reply, Request, Vault, Watch};
use crate::settings::Settings;
use crate::state::{Live, State};

pub struct Setup {
    pub fleet: Rc<Fleet>,
    pub settings: Rc<Settings>,
    pub remote: Rc<dyn Remote>,
    pub vault: Rc<Vault>,
    pub header: Header,
    pub clock: Clock,
    pub journal: Writer,
    pub dry_run: bool,
    /// The most that one read or load may take.
    pub deadline: Option<std::time::Duration>,
    /// Where changes in flight are noted. None for a simulated fleet, which does not outlive its session.
    pub pending: Option<PathBuf>,
    pub sign: Option<PathBuf>,
}

pub struct Engine {
    pub fleet: Rc<Fleet>,
    pub settings: Rc<Settings>,
    pub clock: Clock,
    pub dry_run: bool,
    remote: Rc<dyn Remote>,
    vault: Rc<Vault>,
    journal: RefCell<Writer>,
    deadline: Option<std::time::Duration>,
    pending: Option<PathBuf>,
    sign: Option<PathBuf>,
    survey: RefCell<Survey>,
    state: RefCell<State>,
    scripts: RefCell<HashSet<String>>,
    /// The plans that may be approved, unmasked.
    plans: RefCell<HashMap<String, Rc<Plan>>>,
    /// Something was read since the last judgement, and whether a sweep was.
    is_dirty: Cell<bool>,
    is_rewired: Cell<bool>,
    /// Told of each change to the state.
    pub changed: Notify,
    sweeping: Mutex<()>,
    /// Start nothing more; and, when it is sent, kill the commands that run.
    is_stopping: Cell<bool>,
    kill: watch::Sender<bool>,
    has_tested: Cell<bool>,
    /// The hosts known to show no trace of managing the fabric.
    vetted: RefCell<HashSet<usize>>,
}

/// Shows an activity for as long as it is held.
pub struct Activity<'a>(&'a Engine, &'static str);

impl Drop for Activity<'_> {
    fn drop(&mut self) {
        self.0.live(|live| live.activities.remove(self.1));
    }
}

impl Engine {
    pub fn new(setup: Setup) -> Rc<Self> {
        let Setup {
            fleet,
            settings,
            remote,
            vault,
            header,
            clock,
            journal,
            dry_run,
            deadline,
            pending,
            sign,
        } = setup;
        let engine = Self {
            survey: RefCell::new(Survey::new(fleet.clone(), settings.clone())),
            journal: RefCell::new(journal),
            state: RefCell::default(),
            scripts: RefCell::default(),
            plans: RefCell::default(),
            is_dirty: Cell::new(true),
            is_rewired: Cell::default(),
            changed: Notify::new(),
            sweeping: Mutex::default(),
            is_stopping: Cell::default(),
            kill: watch::channel(false).0,
            has_tested: Cell::default(),
            vetted: RefCell::default(),
            fleet,
            settings,
            clock,
            dry_run,
            remote,
            vault,
            deadline,
            pending,
            sign,
        };
        engine.emit(Event::Opened(Arc::new(header)));
        for (host, role) in engine
            .fleet
            .hosts
            .names()
            .iter()
            .filter_map(|host| Some((host.clone(), *engine.fleet.roles.get(&**host)?)))
        {
            engine.emit(Event::Profile {
                host,
                profile: crate::events::Profile { role, ..Default::default() },
            });
        }
        engine.flush();
        Rc::new(engine)
    }

    pub fn state(&self) -> Ref<'_, State> {
        self.state.borrow()
    }

    pub fn survey(&self) -> Ref<'_, Survey> {
        self.survey.borrow()
    }

    pub fn emit(&self, event: Event) {
        let (at, (event, json)) = (self.clock.elapsed(), mask::event(event, &self.vault.typed()));
        self.journal.borrow_mut().append(at, &json);
        self.state.borrow_mut().apply(at, event);
        self.changed.notify_one();
    }

    pub fn notice(&self, text: impl Into<String>) {
        self.emit(Event::Notice { text: text.into() });
    }

    fn live<T>(&self, change: impl FnOnce(&mut Live) -> T) -> T {
        self.changed.notify_one();
        change(&mut self.state.borrow_mut().live)
    }

    /// None if it is already going on.
    fn begin(&self, activity: &'static str) -> Option<Activity<'_>> {
        self.live(|live| live.activities.insert(activity)).then(|| Activity(self, activity))
    }

    pub fn flush(&self) {
        let mut journal = self.journal.borrow_mut();
        journal.flush();
        if journal.error() != self.state().live.record_error.as_deref() {
            self.live(|live| live.record_error = journal.error().map(str::to_owned));
        }
    }

    /// Seals the record. Returns what to tell the operator.
    pub fn close(&self) -> String {
        let mut journal = self.journal.borrow_mut();
        match journal.close(self.clock.elapsed(), self.sign.as_deref()) {
            Ok((last, None)) => format!("record {}\nlast hash {last}", journal.path.display()),
            Ok((last, Some(reason))) => {
                format!(
                    "record {} is NOT signed: {reason}\nlast hash {last}",
                    journal.path.display()
                )
            }
            Err(reason) => reason,
        }
    }

    /// Why requests with this effect may not be sent.
    fn guard(&self, effect: Effect) -> Result<(), String> {
        match effect {
            Effect::Read => Ok(()),
            _ if self.state().header.read_only => Err("this session is --read-only".into()),
            _ if self.dry_run => Err("this is a --dry-run".into()),
            Effect::Load => Ok(()),
            Effect::Change => {
                self.journal.borrow().error().map_or(Ok(()), |error| Err(error.into()))
            }
        }
    }

    /// Asks the gate ahead of time, and records a refusal.
    pub fn allow(&self, effect: Effect, what: &str) -> Result<(), String> {
        self.flush();
        self.guard(effect).map_err(|why| self.refuse(what, &why))
    }

    pub fn refuse(&self, what: &str, why: &str) -> String {
        self.emit(Event::Refused { what: what.into(), why: why.into() });
        format!("refused to {what}: {why}")
    }

    /// Records an intent, and returns when it is on disk.
    fn commit(&self, event: Event) -> Result<(), String> {
        self.emit(event);
        let synced = self.journal.borrow_mut().sync();
        self.flush();
        synced
    }

    /// The one gate.
    async fn send(&self, host: &str, batch: &[Request], watch: Watch<'_>) -> Vec<Reply> {
        match batch.iter().try_for_each(|request| self.guard(request.effect)) {
            Ok(()) => match self.deadline.filter(|_| {
                batch[0].effect != Effect::Change && batch[0].operation != crate::plans::job::FOLLOW
            }) {
                Some(limit) => {
                    self.remote
                        .run(
                            host,
                            &batch
                                .iter()
                                .map(|request| Request {
                                    deadline: request.deadline.min(limit),
                                    ..request.clone()
                                })
                                .collect::<Vec<_>>(),
                            watch,
                        )
                        .await
                }
                None => self.remote.run(host, batch, watch).await,
            },
            Err(why) => vec![Reply::of(Outcome::NotRun(format!("not run: {why}"))); batch.len()],
        }
    }

    async fn ask(&self, host: &str, request: &Request) -> Reply {
        self.send(host, std::slice::from_ref(request), Watch::default()).await.remove(0)
    }

    /// Records a command and its raw output as the evidence for a fact.
    fn record_fact(&self, host: &Arc<str>, fact: &str, request: &Request, reply: &Reply) {
        let script = hash::short(&request.script);
        if self.scripts.borrow_mut().insert(script.clone()) {
            self.emit(Event::Script { id: script.clone(), text: request.script.as_str().into() });
        }
        self.emit(Event::Fact {
            host: host.clone(),
            fact: fact.into(),
            script,
            root: request.root,
            output: Output::new(reply),
        });
    }

    /// The same, for a fact that calls for a new judgement.
    fn witness(&self, host: &Arc<str>, fact: &str, request: &Request, reply: &Reply) {
        self.record_fact(host, fact, request, reply);
        self.is_dirty.set(true);
    }

    fn indexes(&self, hosts: &NodeSet) -> Vec<usize> {
        hosts.iter().filter_map(|name| self.fleet.hosts.position(name)).collect()
    }

    fn name(&self, index: usize) -> &Arc<str> {
        &self.fleet.hosts.names()[index]
    }

    /// The first call starts nothing more; the second also kills the free-form commands that run. A change is never killed.
    pub fn cancel(&self) {
        if self.is_stopping.replace(true) {
            self.kill.send_replace(true);
        }
        self.live(|live| live.is_paused = false);
    }

    pub fn is_stopping(&self) -> bool {
        self.is_stopping.get()
    }

    pub fn resume(&self) {
        self.is_stopping.set(false);
        self.kill.send_replace(false);
    }

    pub fn note(&self, hosts: NodeSet, text: String) {
        self.emit(Event::Note { hosts, text });
    }

    pub fn assign(&self, hosts: NodeSet, owner: Arc<str>) {
        self.emit(Event::Assigned { hosts, owner });
    }

    pub fn waive(&self, waiver: Waiver) {
        self.survey.borrow_mut().waivers.push(waiver.clone());
        self.emit(Event::Waived(waiver));
        self.is_dirty.set(true);
    }

    /// Carries an earlier session's notes, owners and waivers into this one.
    pub fn inherit(&self, earlier: &State) {
        self.notice(format!("resumed from session {}", earlier.header.session));
        earlier.notes.iter().for_each(|(hosts, text)| self.note(hosts.clone(), text.clone()));
        earlier.owners().into_iter().for_each(|(owner, hosts)| self.assign(hosts, owner));
        earlier.waivers.iter().for_each(|waiver| self.waive(waiver.clone()));
    }
}

/// Runs `task` on each item, at most `limit` at a time.
async fn each<T, U>(items: impl IntoIterator<Item = T>, limit: usize, task: impl AsyncFn(T) -> U) {
    stream::iter(items).for_each_concurrent(limit.max(1), async |item| _ = task(item).await).await;
}

async fn pause(millis: u64) {
    tokio::time::sleep(std::time::Duration::from_millis(millis)).await;
}
