//! Sweeping each subnet once, from one port.

use std::sync::Arc;

use super::Engine;
use super::knowledge::Reading;
use crate::checks::{Host, Survey};
use crate::events::{Event, Socket};
use crate::facts::fabric::topology::Kind;
use crate::facts::fabric::{Subnet, TOOLS};
use crate::facts::ports::Port;
use crate::inventory::Role;
use crate::remote::Watch;
use crate::state::Activity;

/// How many sweeps may fail, or find nothing new, before the rest of the ports are left untried.
const WASTED_SWEEPS: usize = 3;
/// A sweep waits this many times its own length before the next.
const SWEEP_REST: u64 = 19;
/// A record keeps the error rates of this many cables a sweep. All are findings.
const RATES_KEPT: usize = 64;

fn vantages_of<'a>(survey: &'a Survey, host: &'a Host) -> Vec<&'a Port> {
    let mut ports: Vec<_> = match (host.role(), &host.facts.cards) {
        (Role::Management, _) => host.sm_port().into_iter().collect(),
        // Until its cards are read, a port may be the bridge to its NVSwitches, which must not be
        // swept.
        (_, None) => Vec::new(),
        (_, Some(_)) => survey.candidate_rails(host).collect(),
    };
    ports.retain(|port| port.is_infiniband && port.has_link);
    ports
}

/// The ports to sweep from, the management hosts' first.
fn vantages(survey: &Survey) -> impl Iterator<Item = (&Arc<str>, &Port)> {
    let hosts = survey.of_role(Role::Management).chain(survey.of_role(Role::Compute));
    hosts
        .filter(|host| host.is_reached())
        .flat_map(|host| vantages_of(survey, host).into_iter().map(|port| (&host.name, port)))
}

pub(super) fn has_unswept_ports(survey: &Survey) -> bool {
    let swept = survey.subnets().iter().filter(|subnet| subnet.topology.is_ok());
    survey.subnets.is_none()
        || vantages(survey).any(|(_, port)| !swept.clone().any(|subnet| subnet.holds(port.guid)))
}

async fn sweep_from(engine: &Engine, host: &Arc<str>, port: &Port) -> Subnet {
    let requests: Vec<_> = TOOLS.iter().map(|tool| tool.request(port, &engine.settings)).collect();
    let replies = engine.gate.send(host, &requests, Watch::default()).await;
    let survey = engine.survey();
    let old = survey.subnets().iter().find(|old| old.holds(port.guid));
    let mut new = Subnet::read(host, port, &replies, old);
    // A capture that is read again is no second sweep.
    let earlier = old.filter(|_| engine.fleet.captured.is_none());
    new.compare(earlier, |topology| engine.memory.recall_fabric(topology), engine.time_at_site());
    let recorded = old.filter(|old| old.host == new.host);
    for (tool, (request, reply)) in TOOLS.iter().zip(requests.iter().zip(&replies)) {
        if recorded.is_none_or(|old| (tool.differs)(old, &new)) {
            engine.recorder.evidence(host, tool.id, request, reply);
        }
    }
    new
}

fn is_among(found: &[Subnet], guid: u64) -> bool {
    found.iter().any(|known| known.holds(guid))
}

fn is_another(subnet: &Subnet, found: &[Subnet]) -> bool {
    let Ok(topology) = &subnet.topology else { return false };
    let mut switches = topology.of_kind(Kind::Switch).peekable();
    (found.is_empty() || switches.peek().is_some())
        && !switches.any(|switch| is_among(found, switch.guid))
}

pub(super) fn remember(engine: &Engine) {
    engine.survey().subnets().iter().for_each(|subnet| engine.memory.keep_fabric(&subnet.history));
}

/// Errors a minute, the worst first. None unless this sweep and the one before counted them all.
fn error_rates(subnets: &[Subnet], earlier: &[Subnet], millis: u64) -> Option<Vec<(Socket, u64)>> {
    let is_counted = |subnet: &Subnet| subnet.whole().is_some() && subnet.counters.is_ok();
    if !subnets.iter().chain(earlier).all(is_counted) {
        return None;
    }
    let errors = subnets.iter().flat_map(|subnet| subnet.history.new_errors());
    let mut rates: Vec<_> = errors
        .map(|(cable, count)| {
            let end = &cable.ends[0];
            (Socket(end.guid, end.port), count.saturating_mul(60_000).div_ceil(millis.max(1)))
        })
        .collect();
    rates.sort_by_key(|(_, rate)| std::cmp::Reverse(*rate));
    rates.truncate(RATES_KEPT);
    Some(rates)
}

/// Whether another sweep now would keep them within their share of the time.
pub(super) fn has_rested(engine: &Engine) -> bool {
    engine.clock.elapsed() >= engine.tasks.rested_at.get()
}

pub async fn sweep(engine: &Engine) {
    let _turn = engine.tasks.turn_to_sweep().await;
    let _shown = engine.recorder.show(Activity::Sweeping);
    let started = engine.clock.elapsed();
    let mut found = Vec::<Subnet>::new();
    let mut wasted = Vec::<Subnet>::new();
    while wasted.len() < WASTED_SWEEPS {
        let next = vantages(&engine.survey())
            .find(|(host, port)| {
                !is_among(&found, port.guid) && wasted.iter().all(|subnet| *subnet.host != ***host)
            })
            .map(|(host, port)| (host.clone(), port.clone()));
        let Some((host, port)) = next else { break };
        let subnet = sweep_from(engine, &host, &port).await;
        if is_another(&subnet, &found) { found.push(subnet) } else { wasted.push(subnet) }
    }
    let failed = wasted
        .into_iter()
        .find(|subnet| subnet.topology.is_err() && !is_among(&found, subnet.port.guid));
    found.extend(failed);
    let was_swept = !found.is_empty();
    let last = engine.state().swept.filter(|_| engine.fleet.captured.is_none());
    let errors = last
        .and_then(|at| error_rates(&found, engine.survey().subnets(), engine.clock.elapsed() - at));
    if engine.knowledge.learn(Reading::Subnets(found)) {
        remember(engine);
    }
    let took_ms = engine.clock.elapsed() - started;
    if was_swept {
        engine.recorder.emit(Event::Swept { took_ms, errors });
    }
    engine.tasks.rested_at.set(engine.clock.elapsed() + took_ms * SWEEP_REST);
}
