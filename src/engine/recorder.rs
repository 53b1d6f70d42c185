//! Everything that anyone learns leaves through here: masked, appended to the record, and folded
//! into the state.

use std::cell::{Cell, Ref, RefCell};
use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use tokio::sync::Notify;

use super::{Refusal, Refused};
use crate::base::clock::Clock;
use crate::base::concurrent::pause;
use crate::base::hash;
use crate::events::{Event, Output, mask, overlap};
use crate::inventory::NodeSet;
use crate::journal::pending::{Doubt, InFlight, Pending};
use crate::journal::{WriteError, Writer, handover};
use crate::plans::Plan;
use crate::remote::{Reply, Request, Vault};
use crate::state::{Activity, Live, State};

const NOTABLE_STEP_SECONDS: i64 = 5;
const HANDOVER_LOOK_MILLIS: u64 = 500;

pub struct Recorder {
    clock: Clock,
    vault: Rc<Vault>,
    journal: RefCell<Writer>,
    state: RefCell<State>,
    scripts: RefCell<HashSet<String>>,
    /// The plans that may be approved, unmasked.
    plans: RefCell<HashMap<String, Rc<Plan>>>,
    changed: Notify,
    /// Where work in flight is noted. None for a simulated fleet, which does not outlive its
    /// session.
    pending: Option<PathBuf>,
    next_quick_round: Cell<u64>,
    is_handed_over: Cell<bool>,
    /// The two clocks, when they were last compared.
    clocks: Cell<(std::time::Instant, jiff::Timestamp)>,
}

pub struct Closing {
    /// The record is written and sealed, and signed if that was asked for.
    pub is_whole: bool,
    /// What to tell the operator.
    pub words: String,
}

/// Shows an activity for as long as it is held.
pub struct Shown<'a>(&'a Recorder, Activity);

impl Drop for Shown<'_> {
    fn drop(&mut self) {
        self.0.live(|live| live.end(self.1));
    }
}

impl Recorder {
    pub fn new(clock: Clock, vault: Rc<Vault>, journal: Writer, pending: Option<PathBuf>) -> Self {
        Self {
            clock,
            vault,
            journal: RefCell::new(journal),
            state: RefCell::default(),
            scripts: RefCell::default(),
            plans: RefCell::default(),
            changed: Notify::new(),
            pending,
            next_quick_round: Cell::default(),
            is_handed_over: Cell::default(),
            clocks: Cell::new((std::time::Instant::now(), jiff::Timestamp::now())),
        }
    }

    /// For a record that another process began.
    pub fn restore(&self, so_far: State) {
        self.state.replace(so_far);
    }

    /// Returns when another process has asked for the record, and has been given it. No change can
    /// be sent afterwards, as none could be recorded.
    pub async fn handed_over(&self) {
        let path = self.journal.borrow().path.clone();
        while !handover::is_asked_for(&path) {
            pause(HANDOVER_LOOK_MILLIS).await;
        }
        self.journal.borrow_mut().release();
        self.is_handed_over.set(true);
    }

    pub fn state(&self) -> Ref<'_, State> {
        self.state.borrow()
    }

    /// Returns when the state has changed since it last returned.
    pub async fn changed(&self) {
        self.changed.notified().await;
    }

    pub fn wake(&self) {
        self.changed.notify_one();
    }

    pub fn masked(&self, text: &str) -> String {
        mask::text(text, &self.vault.typed()).into_owned()
    }

    pub fn emit(&self, event: Event) {
        let at = self.clock.elapsed();
        let (event, json) = mask::event(event, &self.vault.typed());
        self.journal.borrow_mut().append(at, &json);
        self.state.borrow_mut().apply(at, event);
        self.wake();
    }

    pub fn notice(&self, text: impl Into<String>) {
        self.emit(Event::Notice { text: text.into() });
    }

    pub fn refuse(&self, what: &str, why: Refusal) -> Refused {
        self.emit(Event::Refused { what: what.into(), why: why.to_string() });
        Refused { what: what.into(), why }
    }

    /// Records an intent, and returns when it is on disk.
    pub fn commit(&self, event: Event) -> Result<(), Refusal> {
        self.emit(event);
        let synced = self.journal.borrow_mut().sync();
        self.flush();
        Ok(synced?)
    }

    /// Records a command and its raw output as the evidence for a fact.
    pub fn evidence(&self, host: &Arc<str>, fact: &str, request: &Request, reply: &Reply) {
        let script = hash::short(&request.script);
        if self.scripts.borrow_mut().insert(script.clone()) {
            self.emit(Event::Script { id: script.clone(), text: request.script.as_str().into() });
        }
        let mut output = Output::new(reply);
        let mut kept = Vec::new();
        if let Some(old) = self.state().host(host).and_then(|host| host.evidence.get(fact)) {
            (output.stdout, kept) = overlap::split(&old.stdout(), &self.masked(&output.stdout));
        }
        self.emit(Event::Fact {
            host: host.clone(),
            fact: fact.into(),
            script,
            root: request.root,
            output,
            kept,
        });
    }

    /// Records a round of reads. One quick round stands for those of the next minute.
    pub fn round_ended(&self, hosts: &NodeSet, full: bool) {
        let now = self.clock.elapsed();
        if !full {
            if now < self.next_quick_round.get() {
                return;
            }
            self.next_quick_round.set(now + 60_000);
        }
        self.emit(Event::Read { hosts: hosts.clone(), full });
    }

    /// Makes a plan known and open to approval.
    pub fn publish(&self, plan: Plan) -> Rc<Plan> {
        if let Some(known) = self.plan(&plan.id).filter(|known| **known == plan) {
            return known;
        }
        self.emit(Event::Planned { plan: Arc::new(plan.clone()) });
        let plan = Rc::new(plan);
        self.plans.borrow_mut().insert(plan.id.clone(), plan.clone());
        plan
    }

    pub fn plan(&self, id: &str) -> Option<Rc<Plan>> {
        self.plans.borrow().get(id).cloned()
    }

    pub fn live<T>(&self, change: impl FnOnce(&mut Live) -> T) -> T {
        self.wake();
        change(&mut self.state.borrow_mut().live)
    }

    pub fn show(&self, activity: Activity) -> Shown<'_> {
        self.live(|live| live.activities.push(activity));
        Shown(self, activity)
    }

    /// A note by which the next start finds what a crash left. Its lack is no reason to refuse: the
    /// record has it too.
    pub fn note_in_flight(&self, kind: InFlight, id: &str, title: &str) -> Option<Pending> {
        let path = self.journal.borrow().path.clone();
        let record = path.canonicalize().unwrap_or(path).display().to_string();
        let doubt = Doubt {
            change: id.into(),
            title: title.into(),
            record,
            hosts: NodeSet::default(),
            peers: BTreeMap::new(),
            unsent: NodeSet::default(),
        };
        Pending::create(&kind.folder(self.pending.as_ref()?), doubt).ok()
    }

    pub fn left_in_flight(&self, kind: InFlight) -> Vec<Pending> {
        self.pending.iter().flat_map(|folder| Pending::orphans(&kind.folder(folder))).collect()
    }

    pub fn path(&self) -> PathBuf {
        self.journal.borrow().path.clone()
    }

    pub fn error(&self) -> Option<WriteError> {
        self.journal.borrow().error().cloned()
    }

    /// A record's times count on from its start, so a clock that is set, or a machine that sleeps,
    /// must be told of.
    pub fn compare_clocks(&self, now: jiff::Timestamp) {
        let (steady, wall) = self.clocks.replace((std::time::Instant::now(), now));
        let step = now.duration_since(wall).as_secs() - steady.elapsed().as_secs() as i64;
        if step.abs() > NOTABLE_STEP_SECONDS {
            self.notice(format!(
                "the clock jumped by {step:+} s, to {now:.0}; this record's later times do \
                     not follow it"
            ));
        }
    }

    pub fn flush(&self) {
        self.compare_clocks(jiff::Timestamp::now());
        self.journal.borrow_mut().flush();
        let error = self.error().map(|error| error.to_string());
        if error != self.state().live.record_error {
            self.live(|live| live.record_error = error);
        }
    }

    pub fn close(&self, key: Option<&Path>) -> Closing {
        let mut journal = self.journal.borrow_mut();
        if self.is_handed_over.get() {
            let words =
                format!("The session was taken over, and goes on in {}.", journal.path.display());
            return Closing { is_whole: true, words };
        }
        let closed = journal.close(self.clock.elapsed(), self.state().changes.len(), key);
        let path = journal.path.display();
        match closed {
            Ok((last, None)) => {
                Closing { is_whole: true, words: format!("record {path}\nlast hash {last}") }
            }
            Ok((last, Some(why))) => Closing {
                is_whole: false,
                words: format!("record {path} is NOT signed: {why}\nlast hash {last}"),
            },
            Err(error) => Closing { is_whole: false, words: error.to_string() },
        }
    }
}
