//! The engine: a session's fixed settings, and the owners of all that changes in it.

use std::cell::Ref;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use super::gate::{Gate, Rules};
use super::knowledge::{Knowledge, Reading};
use super::memory::Memory;
use super::recorder::{Recorder, Shown};
use super::tasks::{Task, Tasks};
use super::{Closing, Refused};
use crate::base::clock::Clock;
use crate::cabling::Plan;
use crate::checks::{Host, Survey};
use crate::events::{Event, Header, Profile};
use crate::inventory::{Fleet, NodeSet};
use crate::journal::Writer;
use crate::plans::Cadence;
use crate::remote::{Effect, Remote, Vault};
use crate::settings::Settings;
use crate::state::{Activity, State};

pub struct Setup {
    pub fleet: Rc<Fleet>,
    pub settings: Rc<Settings>,
    pub remote: Rc<dyn Remote>,
    pub vault: Rc<Vault>,
    pub header: Header,
    /// What the record holds already, if it is taken over. Of `header`, only its operator counts.
    pub so_far: Option<State>,
    pub clock: Clock,
    pub journal: Writer,
    pub dry_run: bool,
    /// The most that one read or load may take.
    pub deadline: Option<Duration>,
    pub debug_log: Option<std::fs::File>,
    /// Where work in flight is noted.
    pub pending: Option<PathBuf>,
    /// Where what one run saw is kept for the next.
    pub memory: super::memory::Store,
    pub plan: Option<Plan>,
    pub sign: Option<PathBuf>,
}

pub struct Engine {
    pub fleet: Rc<Fleet>,
    pub settings: Rc<Settings>,
    pub clock: Clock,
    sign: Option<PathBuf>,
    pub gate: Gate,
    pub recorder: Rc<Recorder>,
    pub knowledge: Knowledge,
    pub memory: Memory,
    pub tasks: Tasks,
}

impl Engine {
    pub fn new(setup: Setup) -> Rc<Self> {
        let Setup { fleet, settings, clock, header, dry_run, deadline, debug_log, sign, .. } =
            setup;
        let recorder = Rc::new(Recorder::new(clock, setup.vault, setup.journal, setup.pending));
        let rules = Rules { read_only: header.read_only, dry_run, deadline, debug_log };
        match setup.so_far {
            None => recorder.emit(Event::Opened(Arc::new(header))),
            Some(so_far) => {
                recorder.restore(so_far);
                recorder.emit(Event::TakenOver {
                    by: header.operator_at(0),
                    command_line: header.command_line,
                });
            }
        }
        for host in fleet.hosts.names() {
            if let Some(&role) = fleet.roles.get(&**host) {
                recorder.emit(Event::Profile {
                    host: host.clone(),
                    profile: Profile { role, ..Profile::default() },
                });
            }
        }
        if !fleet.places.is_empty() {
            recorder.emit(Event::Placed { places: Arc::new(fleet.places.clone()) });
        }
        recorder.flush();
        let waivers = recorder.state().waivers.to_vec();
        let survey = Survey {
            plan: setup.plan.map(Rc::new),
            waivers,
            ..Survey::new(fleet.clone(), settings.clone())
        };
        Rc::new(Self {
            gate: Gate::new(setup.remote, recorder.clone(), clock, rules),
            knowledge: Knowledge::new(survey),
            memory: Memory::new(setup.memory, recorder.clone()),
            tasks: Tasks::default(),
            recorder,
            fleet,
            settings,
            clock,
            sign,
        })
    }

    /// In seconds since 1970. At a captured site, time stands still.
    pub fn time_at_site(&self) -> i64 {
        self.fleet.captured.unwrap_or_else(|| self.clock.now())
    }

    pub fn cadence(&self) -> Cadence {
        Cadence { wave: self.settings.wave, budget: self.settings.failure_budget }
    }

    pub fn state(&self) -> Ref<'_, State> {
        self.recorder.state()
    }

    pub fn survey(&self) -> Ref<'_, Survey> {
        self.knowledge.survey()
    }

    pub fn host(&self, index: usize) -> Ref<'_, Host> {
        Ref::map(self.survey(), |survey| &survey.hosts[index])
    }

    pub fn name(&self, index: usize) -> &Arc<str> {
        &self.fleet.hosts.names()[index]
    }

    pub fn indexes(&self, hosts: &NodeSet) -> Vec<usize> {
        self.survey().indexes(hosts)
    }

    /// The hosts that are part of the fabric.
    pub fn managers(&self) -> Vec<usize> {
        let survey = self.survey();
        (0..survey.hosts.len()).filter(|&index| survey.hosts[index].role().is_fabric()).collect()
    }

    /// Passes the gate and takes a claim. The task shows for as long as the pair is held.
    pub fn begin(
        &self,
        activity: Activity,
        claim: NodeSet,
        what: &str,
    ) -> Result<(Task<'_>, Shown<'_>), Refused> {
        let effect =
            if matches!(activity, Activity::Load(_)) { Effect::Load } else { Effect::Change };
        self.gate.allow(effect, what)?;
        let task =
            self.tasks.begin(activity, claim).map_err(|why| self.recorder.refuse(what, why))?;
        Ok((task, self.recorder.show(activity)))
    }

    /// Loads and changes never overlap on a host. Returns when no earlier task holds one of this
    /// task's, or it is cancelled.
    pub async fn await_turn(&self, task: &Task<'_>, name: &str) {
        if let Some(rival) = task.rival() {
            self.recorder.notice(format!("{name} waits until {} has ended", rival.noun()));
            task.await_turn().await;
        }
    }

    pub fn forget_trials(&self, hosts: &NodeSet, why: &str) {
        if self.knowledge.learn(Reading::Stale(hosts, None)) {
            self.recorder.emit(Event::Stale { hosts: hosts.clone(), why: why.into() });
        }
    }

    /// Leaves nothing running on the hosts but changes, which are never killed.
    pub async fn leave(&self) {
        self.tasks.end_all().await;
        self.gate.end_reads().await;
    }

    /// Seals the record. It is not done on drop, so that a panic leaves the record unfinished.
    pub fn close(&self) -> Closing {
        self.recorder.close(self.sign.as_deref())
    }
}
