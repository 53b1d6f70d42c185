//! The commands, loads and changes that are running: which hosts each holds, and its own cancel.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use tokio::sync::{Mutex, MutexGuard, watch};

use super::Refusal;
use crate::base::concurrent::pause;
use crate::inventory::NodeSet;
use crate::state::Activity;

/// How often a task that waits for others looks again, and how long killed ones may take to end. In
/// milliseconds.
const LOOK_AGAIN: u64 = 50;
const ENDING_PATIENCE: u64 = 10_000;

struct Running {
    activity: Activity,
    claim: NodeSet,
    is_stopping: Cell<bool>,
    kill: watch::Sender<bool>,
}

#[derive(Default)]
pub struct Tasks {
    running: RefCell<Vec<Rc<Running>>>,
    /// The hosts that are being read, by their positions.
    reading: RefCell<Vec<usize>>,
    sweeping: Mutex<()>,
    /// Something has changed since the last sweep began.
    has_cause_to_sweep: Cell<bool>,
    /// By the session's clock: when the fabric has rested from the last sweep.
    pub rested_at: Cell<u64>,
}

/// Its claim ends when it is dropped.
pub struct Task<'a> {
    tasks: &'a Tasks,
    own: Rc<Running>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cancelled {
    /// It starts nothing more. A change is never killed, so for one this is all.
    Stopping,
    Killing,
}

impl Running {
    /// A load is killed at once, and a command at the second asking.
    fn cancel(&self) -> Cancelled {
        let was_stopping = self.is_stopping.replace(true);
        let kills = match self.activity {
            Activity::Load(_) => true,
            Activity::Command => was_stopping,
            _ => false,
        };
        self.kill.send_replace(kills);
        if kills { Cancelled::Killing } else { Cancelled::Stopping }
    }
}

impl Tasks {
    /// The task must then wait for its turn on the hosts that it claims.
    pub fn begin(&self, activity: Activity, claim: NodeSet) -> Result<Task<'_>, Refusal> {
        if self.running.borrow().iter().any(|other| other.activity == activity) {
            return Err(Refusal::StillRunning(activity));
        }
        let own = Rc::new(Running {
            activity,
            claim,
            is_stopping: Cell::new(false),
            kill: watch::channel(false).0,
        });
        self.running.borrow_mut().push(own.clone());
        Ok(Task { tasks: self, own })
    }

    pub fn newest(&self) -> Option<Activity> {
        self.running.borrow().last().map(|task| task.activity)
    }

    /// None if no such task is running.
    pub fn cancel(&self, activity: Activity) -> Option<Cancelled> {
        self.running
            .borrow()
            .iter()
            .find(|task| task.activity == activity)
            .map(|task| task.cancel())
    }

    /// Kills every command and load, and waits until they have ended on their hosts.
    pub async fn end_all(&self) {
        self.cancel(Activity::Changing);
        self.end_all_but_changes().await;
    }

    pub async fn end_all_but_changes(&self) {
        for task in self.running.borrow().iter().filter(|task| task.activity != Activity::Changing)
        {
            task.is_stopping.set(true);
            task.cancel();
        }
        for _ in 0..ENDING_PATIENCE / LOOK_AGAIN {
            if self.running.borrow().iter().all(|task| task.activity == Activity::Changing) {
                return;
            }
            pause(LOOK_AGAIN).await;
        }
    }

    pub fn begin_reading(&self, index: usize) -> Reading<'_> {
        self.reading.borrow_mut().push(index);
        Reading(self, index)
    }

    pub fn being_read(&self) -> Vec<usize> {
        self.reading.borrow().clone()
    }

    /// No two sweeps overlap.
    pub async fn turn_to_sweep(&self) -> MutexGuard<'_, ()> {
        let turn = self.sweeping.lock().await;
        self.has_cause_to_sweep.set(false);
        turn
    }

    pub fn give_cause_to_sweep(&self) {
        self.has_cause_to_sweep.set(true);
    }

    pub fn has_cause_to_sweep(&self) -> bool {
        self.has_cause_to_sweep.get()
    }
}

impl Task<'_> {
    pub fn is_stopping(&self) -> bool {
        self.own.is_stopping.get()
    }

    pub fn kill_switch(&self) -> Option<watch::Receiver<bool>> {
        Some(self.own.kill.subscribe())
    }

    /// An earlier task that holds some of its hosts.
    pub fn rival(&self) -> Option<Activity> {
        let running = self.tasks.running.borrow();
        let mut others = running.iter().take_while(|other| !Rc::ptr_eq(other, &self.own));
        others
            .find(|other| !other.claim.intersection(&self.own.claim).is_empty())
            .map(|other| other.activity)
    }

    /// Returns when it has no rival, or is cancelled.
    pub async fn await_turn(&self) {
        while self.rival().is_some() && !self.is_stopping() {
            pause(LOOK_AGAIN).await;
        }
    }
}

impl Drop for Task<'_> {
    fn drop(&mut self) {
        self.tasks.running.borrow_mut().retain(|task| !Rc::ptr_eq(task, &self.own));
    }
}

/// A host counts as being read for as long as this is held.
pub struct Reading<'a>(&'a Tasks, usize);

impl Drop for Reading<'_> {
    fn drop(&mut self) {
        let mut reading = self.0.reading.borrow_mut();
        if let Some(position) = reading.iter().position(|index| *index == self.1) {
            reading.swap_remove(position);
        }
    }
}
