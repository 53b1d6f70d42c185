//! Connecting, and reading each host's facts in as few round trips as their needs allow.

use std::cell::{Cell, RefCell};

use super::Engine;
use super::am_port::{Retry, try_port, try_ports};
use super::exchange::{Heard, extras, link, requests, round_trip};
use super::knowledge::Reading;
use super::sweep::{has_unswept_ports, sweep};
use crate::assets;
use crate::base::concurrent::{each, pause};
use crate::facts::busy::Busy;
use crate::facts::reach::Reach;
use crate::facts::rises::Counted;
use crate::facts::system::System;
use crate::facts::{Fact, Pace, SOURCES, Source, value};
use crate::inventory::NodeSet;
use crate::remote::{Outcome, Reply};
use crate::state::Activity;

#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    Hosts,
    HostsAndFabric,
}

pub(super) async fn connect(engine: &Engine, index: usize) -> bool {
    let result = engine.gate.connect(engine.name(index)).await;
    let is_reached = result.is_ok();
    link(engine, index, result);
    is_reached
}

pub async fn connect_all(engine: &Engine) {
    let _shown = engine.recorder.show(Activity::Connecting);
    each(0..engine.fleet.hosts.len(), engine.settings.fanout, async |index| {
        connect(engine, index).await
    })
    .await;
}

fn boot_id(engine: &Engine, index: usize) -> Option<String> {
    value(&engine.host(index).facts.system).map(|system| system.boot.clone())
}

/// Holds a host's counters against those of its last reading, in this run or an earlier one.
pub(super) fn count(engine: &Engine, index: usize, counted: Counted) {
    let Some(boot) = boot_id(engine, index) else { return };
    let host = engine.name(index);
    let is_new = engine.host(index).rises.boot != boot || engine.fleet.captured.is_some();
    let recalled = is_new.then(|| engine.memory.recall_host(host, &boot));
    let at = engine.time_at_site();
    if engine.knowledge.learn(Reading::Counters { host: index, counted, recalled, at }) {
        engine.memory.keep_host(host, &engine.host(index).rises);
    }
}

/// Reads the facts up to a pace. A host that was lost, or has not been read, is read in full.
pub(super) async fn read_host(engine: &Engine, index: usize, pace: Pace) -> bool {
    let _reading = engine.tasks.begin_reading(index);
    let before = boot_id(engine, index);
    let is_unread = before.is_none() && engine.host(index).role().has_shell();
    let pace = if is_unread { Pace::Full } else { pace };
    if !connect(engine, index).await {
        return false;
    }
    let last_round = SOURCES.iter().map(Source::round).max().unwrap_or(0);
    for round in 0..=last_round {
        // A quick round needs `system` for its boot id.
        let is_due = |source: &Source| {
            (source.pace <= pace || source.id == System::ID)
                && source.id != Reach::ID
                && source.round() == round
        };
        let mut batch = requests(engine, index, is_due, None);
        if round == 1 && pace == Pace::Full {
            batch.extend(extras(engine, index));
        }
        if round_trip(engine, index, batch).await == Heard::Gone {
            return false;
        }
    }
    let has_rebooted =
        before.zip(boot_id(engine, index)).is_some_and(|(before, now)| before != now);
    if has_rebooted {
        engine.forget_trials(&NodeSet::one(engine.name(index)), "the host has rebooted");
        return Box::pin(read_host(engine, index, Pace::Full)).await;
    }
    if pace == Pace::Full {
        count(engine, index, Counted::All);
    }
    true
}

pub(super) async fn read_hosts(engine: &Engine, indexes: Vec<usize>, pace: Pace) {
    each(indexes, engine.settings.fanout, async |index| read_host(engine, index, pace).await).await;
}

/// Returns whether the host is still there, and had news.
pub(super) async fn read_only_these(engine: &Engine, index: usize, ids: &[&str]) -> bool {
    let batch = requests(engine, index, |source| ids.contains(&source.id), None);
    round_trip(engine, index, batch).await == Heard::News
}

/// Reads the only host for a health check. Its sources are asked side by side, and those that take
/// seconds or tell of the fabric not at all.
pub async fn read_briefly(engine: &Engine) {
    const LEFT_OUT: [&str; 6] = ["optics", "nccl.log", "ufm.rest", "imex", Reach::ID, Busy::ID];
    if !connect(engine, 0).await {
        return;
    }
    let last_round = SOURCES.iter().map(Source::round).max().unwrap_or(0);
    for round in 0..=last_round {
        let is_due = |source: &Source| source.round() == round && !LEFT_OUT.contains(&source.id);
        let mut batch = requests(engine, 0, is_due, None);
        if round == 0 {
            batch.extend(extras(engine, 0));
        }
        each(batch, usize::MAX, async |alone| round_trip(engine, 0, vec![alone]).await).await;
    }
}

/// Makes a host's facts unknown, for a reason, until it is read again.
pub(super) fn expire(engine: &Engine, index: usize, why: &str) {
    let reply = Reply::of(Outcome::NotRun(why.into()));
    for source in SOURCES.iter().filter(|source| (source.is_known)(&engine.host(index).facts)) {
        engine.knowledge.learn(Reading::Fact(index, source, Some(&reply)));
    }
    for check in &assets::get().check {
        if engine.host(index).facts.site.contains_key(&check.id) {
            engine.knowledge.learn(Reading::Site(index, check, &reply));
        }
    }
}

/// Why a host is not free, by what it runs right now.
pub(super) async fn busy(engine: &Engine, index: usize) -> Option<String> {
    read_only_these(engine, index, &[Busy::ID]).await;
    match &engine.host(index).facts.busy {
        Some(Ok(busy)) => busy.0.map(str::to_owned),
        Some(Err(reason)) => Some(format!("whether it is idle could not be read: {reason}")),
        None => Some("it could not be asked whether it is idle".into()),
    }
}

pub async fn ask_who_is_busy(engine: &Engine) {
    let reached = (0..engine.fleet.hosts.len()).filter(|&index| engine.host(index).is_reached());
    each(Vec::from_iter(reached), engine.settings.fanout, async |index| busy(engine, index).await)
        .await;
}

pub async fn read(engine: &Engine, hosts: &NodeSet, pace: Pace, scope: Scope) {
    let _shown = (pace == Pace::Full).then(|| engine.recorder.show(Activity::Reading));
    read_round(engine, hosts, pace, scope).await;
}

/// For the timers, whose reads the operator need not see or wait for.
pub(super) async fn read_unshown(engine: &Engine, hosts: &NodeSet, pace: Pace) {
    if !hosts.is_empty() {
        read_round(engine, hosts, pace, Scope::Hosts).await;
    }
}

/// Management hosts go first, and no host waits for a compute host.
async fn read_round(engine: &Engine, hosts: &NodeSet, pace: Pace, scope: Scope) {
    let is_full = pace == Pace::Full;
    let retry = if is_full { Retry::Always } else { Retry::UnlessOpen };
    let managers = engine.managers();
    let (first, rest): (Vec<_>, Vec<_>) =
        engine.indexes(hosts).into_iter().partition(|index| managers.contains(index));
    let managers_are_read = Cell::new(false);
    let fabric = async {
        read_hosts(engine, first, pace).await;
        managers_are_read.set(!managers.is_empty());
        let can_sweep = managers.iter().any(|&index| {
            engine.host(index).ports().any(|port| port.is_infiniband && port.has_link)
        });
        if scope == Scope::HostsAndFabric && can_sweep {
            sweep(engine).await;
        }
    };
    let tried = RefCell::new(Vec::new());
    let others = each(rest, engine.settings.fanout, async |index| {
        if read_host(engine, index, pace).await && managers_are_read.get() {
            try_port(engine, index, &managers, retry).await;
            tried.borrow_mut().push(engine.name(index).clone());
        }
    });
    tokio::join!(fabric, others);
    if scope == Scope::HostsAndFabric && has_unswept_ports(&engine.survey()) {
        sweep(engine).await;
    }
    engine.knowledge.learn(Reading::RoundEnded);
    let tried_the_right_manager =
        engine.survey().subnets().len() <= 1 && managers == engine.managers();
    let untried = if tried_the_right_manager {
        hosts.minus(&tried.take().into_iter().collect())
    } else {
        hosts.clone()
    };
    try_ports(engine, engine.indexes(&untried), retry).await;
    engine.recorder.round_ended(hosts, is_full);
}

/// Waits until every `sharp_am` that has just started has either proved stable or died.
pub async fn settle(engine: &Engine) {
    let is_young = |index: &usize| engine.host(*index).is_am_stable() == Some(false);
    let young: Vec<_> = engine.managers().into_iter().filter(is_young).collect();
    if young.is_empty() || engine.fleet.captured.is_some() {
        return;
    }
    let _shown = engine.recorder.show(Activity::Settling);
    for _ in 0..(engine.settings.am_stable_seconds + 2) * 2 {
        pause(500).await;
        read_hosts(engine, young.clone(), Pace::Quick).await;
        if !young.iter().any(is_young) {
            break;
        }
    }
    let all = engine.indexes(&engine.fleet.hosts);
    tokio::join!(sweep(engine), try_ports(engine, all, Retry::Always));
}

/// The next full read inspects it.
pub fn choose_image(engine: &Engine, name: Option<String>) {
    engine.knowledge.learn(Reading::ImageName(name));
}
