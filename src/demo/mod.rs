//! A simulated fleet behind the `remote` interface. It holds state and prints the tools' formats,
//! so the real parsers, checks and plans run against it, and a fix works only if it changes that
//! state. It runs no shell script.

mod change;
mod fabric;
mod faults;
mod hardware;
mod hosts;
mod jobs;
mod loads;
mod planted;
mod scenario;
mod simulation;
mod wiring;
mod world;

use std::cell::RefCell;
use std::path::PathBuf;
use std::time::Duration;

use futures_util::future::LocalBoxFuture;
pub use scenario::Scenario;
pub use simulation::Simulation;
pub use wiring::Wiring;
use world::World;

use crate::base::clock::Clock;
use crate::remote::Effect;
use crate::remote::{Failure, Outcome, Peer, Remote, Reply, Request, Watch};
use crate::settings::Settings;

pub const DEFAULT_SIZE: usize = 128;
pub const MAX_SIZE: usize = 20_000;

pub struct Demo {
    world: RefCell<World>,
    clock: Clock,
    /// A round trip in milliseconds, so that a person sees results arrive.
    latency: u64,
    keeping: Option<PathBuf>,
}

impl Demo {
    pub fn new(simulation: Simulation, clock: Clock, is_watched: bool) -> Self {
        let Simulation { mut world, keeping, .. } = simulation;
        let latency =
            if is_watched { (12_000 / world.compute.len() as u64).clamp(1, 120) } else { 0 };

        world.origin = clock.origin.as_second();
        Self { world: RefCell::new(world), clock, latency, keeping }
    }

    /// Shortens the waits that a real fabric needs.
    pub fn hasten(settings: &mut Settings) {
        settings.am_stable_seconds = 1;
        settings.sweep_seconds = settings.sweep_seconds.min(3);
        settings.slurm_seconds = settings.slurm_seconds.min(3);
    }

    async fn wait(&self, host: &str, share: u64) {
        let spread =
            host.bytes().fold(0u64, |sum, byte| sum.wrapping_mul(31).wrapping_add(byte.into())) % 7;
        match self.latency * (2 + spread) / (5 * share) {
            0 => tokio::task::yield_now().await,
            millis => tokio::time::sleep(Duration::from_millis(millis)).await,
        }
    }
}

impl Remote for Demo {
    fn connect<'a>(&'a self, host: &'a str) -> LocalBoxFuture<'a, Result<Peer, Failure>> {
        let peer = Peer {
            address: "simulated".into(),
            user: "root".into(),
            transport: "demo".into(),
            ..Peer::default()
        };
        let dead = self.world.borrow().machine(host).and_then(|machine| machine.dead);
        Box::pin(std::future::ready(
            dead.map_or(Ok(peer), |cause| Err(Failure::new(cause, "simulated"))),
        ))
    }

    fn run<'a>(
        &'a self,
        host: &'a str,
        batch: &'a [Request],
        _: Watch<'a>,
    ) -> LocalBoxFuture<'a, Vec<Reply>> {
        Box::pin(async move {
            if let Err(failure) = self.connect(host).await {
                return vec![Reply::of(Outcome::Unreachable(failure)); batch.len()];
            }
            let is_one_of_many =
                [crate::facts::hello::ID, "sharp_coll_test"].contains(&batch[0].operation);
            self.wait(host, if is_one_of_many { 8 } else { 1 }).await;
            let mut world = self.world.borrow_mut();
            world.now = self.clock.elapsed() as i64;
            let mut answer = |request: &Request| {
                let printed = hosts::answer(&world, host, request)
                    .or_else(|| fabric::answer(&world, host, request))
                    .or_else(|| loads::answer(&mut world, host, request))
                    .or_else(|| change::answer(&mut world, host, request, self.latency));
                match printed {
                    Some((exit, stdout)) => Reply { stdout, ..Reply::of(Outcome::Exited(exit)) },
                    None => Reply::of(Outcome::NotRun("not simulated".into())),
                }
            };
            let replies = batch.iter().map(&mut answer).collect();
            let has_changed = batch.iter().any(|request| request.effect == Effect::Change);
            if let Some(path) = self.keeping.as_ref().filter(|_| has_changed)
                && let Err(why) = simulation::keep(&world, path)
            {
                return vec![Reply::of(Outcome::NotRun(why)); batch.len()];
            }
            replies
        })
    }
}
