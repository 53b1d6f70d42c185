//! For tests: an engine on a simulated fleet, with a paused clock, and a spy on everything that it
//! sends.

use std::cell::RefCell;
use std::rc::Rc;

use futures_util::future::LocalBoxFuture;

use crate::base::clock::Clock;
use crate::demo::{Demo, Scenario, Simulation, Wiring};
use crate::engine::judge::judge;
use crate::engine::read::{Scope, read};
use crate::engine::{Engine, Setup};
use crate::events::{FORMAT, Header};
use crate::facts::Pace;
use crate::inventory::Selection;
use crate::journal::Writer;
use crate::remote::{Failure, Peer, Remote, Reply, Request, Watch};
use crate::settings::Settings;

/// Whether generated tests run in full, as `tests/run --every-case` asks, or only a seeded sample.
pub fn is_every_case() -> bool {
    std::env::var_os("EVERY_CASE").is_some()
}

pub struct Spy {
    demo: Demo,
    /// Each round trip: the host, when it began and ended, and the requests.
    pub trips: RefCell<Vec<Trip>>,
    clock: Clock,
}

pub struct Trip {
    pub host: String,
    pub span: std::ops::Range<u64>,
    pub requests: Vec<Request>,
}

impl Remote for Spy {
    fn connect<'a>(&'a self, host: &'a str) -> LocalBoxFuture<'a, Result<Peer, Failure>> {
        self.demo.connect(host)
    }

    fn run<'a>(
        &'a self,
        host: &'a str,
        batch: &'a [Request],
        watch: Watch<'a>,
    ) -> LocalBoxFuture<'a, Vec<Reply>> {
        Box::pin(async move {
            let began = self.clock.elapsed();
            let replies = self.demo.run(host, batch, watch).await;
            self.trips.borrow_mut().push(Trip {
                host: host.into(),
                span: began..self.clock.elapsed(),
                requests: batch.to_vec(),
            });
            replies
        })
    }
}

pub struct Rig {
    pub engine: Rc<Engine>,
    pub spy: Rc<Spy>,
    pub record: tempfile::TempPath,
}

impl Rig {
    pub fn new(scenario: Scenario, size: usize, read_only: bool) -> Self {
        Self::of(Simulation::new(scenario, Wiring::of_size(size), 0), read_only)
    }

    pub fn of(simulation: Simulation, read_only: bool) -> Self {
        let scenario = simulation.scenario();
        let plan = simulation.plan.clone();
        let clock = Clock::starting_at("2030-01-02T03:00:00Z".parse().unwrap());
        let mut settings = Settings::shipped();
        settings.am_stable_seconds = 1;

        let fleet = Rc::new(Selection::default().apply(simulation.inventory()).unwrap());
        let spy = Rc::new(Spy {
            demo: Demo::new(simulation, clock, true),
            trips: RefCell::default(),
            clock,
        });
        let header = Header {
            format: FORMAT,
            session: "test".into(),
            started: clock.origin.to_string(),
            user: "ops".into(),
            machine: "admin1".into(),
            read_only,
            demo: Some(scenario.to_string()),
            fleet: fleet.name.clone(),
            hosts: fleet.hosts.clone(),
            groups: fleet.groups.clone(),
            ..Header::default()
        };
        let record = tempfile::NamedTempFile::new().unwrap().into_temp_path();
        let journal = Writer::create(record.to_path_buf());
        let settings = Rc::new(settings);
        let engine = Engine::new(Setup {
            fleet,
            settings,
            remote: spy.clone(),
            vault: Rc::default(),
            header,
            so_far: None,
            clock,
            journal,
            dry_run: false,
            deadline: None,
            debug_log: None,
            pending: None,
            memory: crate::engine::memory::Store::Nothing,
            plan,
            sign: None,
        });
        Self { engine, spy, record }
    }

    pub async fn surveyed(scenario: Scenario, size: usize) -> Self {
        let rig = Self::new(scenario, size, false);
        read(&rig.engine, &rig.engine.fleet.hosts, Pace::Full, Scope::HostsAndFabric).await;
        judge(&rig.engine);
        rig
    }
}

/// Time passes only when everything is waiting.
pub fn simulate<T>(test: impl Future<Output = T>) -> T {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .start_paused(true)
        .build()
        .unwrap();
    tokio::task::LocalSet::new().block_on(&runtime, test)
}
