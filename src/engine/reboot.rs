//! Planning a reboot, and waiting until a host is back with all that it had.

use super::Engine;
use super::read::{busy, read_host};
use crate::assets::NVIDIA_DRIVER;
use crate::base::concurrent::{map_each, pause};
use crate::facts::{Pace, value};
use crate::inventory::NodeSet;
use crate::plans::ending::Cause;
use crate::plans::{self, Ending, Outcome, Plan};

/// A GPU server's firmware alone may take ten minutes.
const BOOT_MILLIS: u64 = 20 * 60_000;
/// Links train, and the driver and fabric manager start, after sshd does.
const SETTLING_MILLIS: u64 = 3 * 60_000;
const LOOK_MILLIS: u64 = 5000;

/// The hosts must have been read.
pub async fn plan(engine: &Engine, hosts: &NodeSet) -> Plan {
    let reached =
        engine.indexes(hosts).into_iter().filter(|&index| engine.host(index).is_reached());
    let reasons = map_each(Vec::from_iter(reached), engine.settings.fanout, async |index| {
        Some((engine.name(index).clone(), busy(engine, index).await?))
    });
    let busy = reasons.await.into_iter().flatten().collect();
    let own_boot = std::fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default();
    plans::reboot::plan(&engine.survey(), hosts, &busy, own_boot.trim())
}

/// What a reboot must not cost a host.
pub struct Health {
    boot: Option<String>,
    gpus: usize,
    rails: usize,
}

impl Health {
    pub fn of(engine: &Engine, index: usize) -> Self {
        let host = engine.host(index);
        let gpus = value(&host.facts.gpus);
        let has_a_driver = gpus.is_some_and(|gpus| gpus.driver.is_some())
            || host.recipe_version(NVIDIA_DRIVER).is_some();
        Self {
            boot: value(&host.facts.system).map(|system| system.boot.clone()),
            gpus: gpus.filter(|_| has_a_driver).map_or(0, |gpus| gpus.on_bus.max(gpus.gpus.len())),
            rails: host.ports().filter(|port| port.is_active()).count(),
        }
    }

    fn loss(&self, engine: &Engine, index: usize) -> Option<String> {
        let working = value(&engine.host(index).facts.gpus).map_or(0, |gpus| gpus.gpus.len());
        let counts = [
            ("GPUs", working, self.gpus),
            ("active ports", Self::of(engine, index).rails, self.rails),
        ];
        let (what, now, before) = counts.into_iter().find(|(_, now, before)| now < before)?;
        Some(format!("it is back with {now} of its {before} {what}"))
    }

    /// None once the host is back, and whole.
    pub async fn await_return(&self, engine: &Engine, index: usize) -> Option<Ending> {
        let mut deadline = engine.clock.elapsed() + BOOT_MILLIS;
        loop {
            engine.gate.forgive();
            let is_back = read_host(engine, index, Pace::Full).await
                && Self::of(engine, index).boot.is_some_and(|boot| Some(boot) != self.boot);
            let ending = if is_back {
                deadline = deadline.min(engine.clock.elapsed() + SETTLING_MILLIS);
                Ending::new(Outcome::Failed, Cause::Unverified, self.loss(engine, index)?)
            } else {
                Ending::new(
                    Outcome::Unknown,
                    Cause::Unverified,
                    "it has not come back with a new boot id in 20 minutes",
                )
            };
            if engine.clock.elapsed() > deadline {
                return Some(ending);
            }
            pause(LOOK_MILLIS).await;
        }
    }
}
