//! Reading again what a change may have moved: whether its checks pass, and after a failure, what
//! still runs.

use std::sync::Arc;

use super::Engine;
use super::am_port::{Retry, try_ports};
use super::judge::judge;
use super::read::{Scope, read, settle};
use super::tasks::Task;
use crate::base::concurrent::pause;
use crate::checks::sharp::{am_reach, am_running};
use crate::checks::sm::routing;
use crate::checks::{Site, Survey};
use crate::events::Event;
use crate::facts::{Pace, value};
use crate::inventory::NodeSet;
use crate::model::{Finding, Status};
use crate::plans::{Ending, Plan, Reach};
use crate::state::{Activity, State};

/// How long the fabric may take to show that a fix worked.
const FABRIC_MILLIS: u64 = 45_000;

fn hosts_of<'a>(findings: impl Iterator<Item = &'a Arc<Finding>>) -> NodeSet {
    findings.flat_map(|finding| finding.hosts.names()).cloned().collect()
}

/// The hosts among `hosts` on which a check does not pass. A fix of a shared cause is judged by all
/// hosts.
fn failing(state: &State, plan: &Plan, check: &str, hosts: &NodeSet) -> NodeSet {
    let findings = state.findings.iter().filter(|finding| finding.check == check);
    let is_bad = |finding: &&Arc<Finding>| finding.status > Status::Warn || plan.answers(finding);
    let bad = hosts_of(findings.clone().filter(is_bad));
    // A recipe's check need not apply to every host. A fix's does.
    if plan.faults.is_empty() {
        return hosts.intersection(&bad);
    }
    let good =
        hosts_of(findings.filter(|finding| finding.status != Status::Skip && !is_bad(finding)));
    if plan.reach == Reach::Fabric || check == am_reach::CHECK.id {
        return hosts.filter(|_| !bad.is_empty() || good.is_empty());
    }
    hosts.filter(|host| bad.contains(host) || !good.contains(host))
}

fn unmended(engine: &Engine, plan: &Plan, hosts: &NodeSet) -> NodeSet {
    judge(engine);
    let state = engine.state();
    plan.checks
        .iter()
        .fold(NodeSet::default(), |all, check| all.union(&failing(&state, plan, check, hosts)))
}

fn manager_names(engine: &Engine) -> NodeSet {
    engine.managers().into_iter().map(|index| engine.name(index).clone()).collect()
}

/// Whether a subnet manager runs that has not yet said how it routes.
fn is_still_routing(engine: &Engine) -> bool {
    let is_unknown = engine
        .state()
        .findings
        .iter()
        .any(|finding| finding.check == routing::CHECK.id && finding.status == Status::Unknown);
    is_unknown && engine.survey().hosts.iter().any(|host| host.runs("opensm"))
}

async fn recheck_fabric(
    engine: &Engine,
    task: &Task<'_>,
    plan: &Plan,
    changed: &NodeSet,
) -> NodeSet {
    engine.forget_trials(&engine.fleet.hosts, "the fabric's managers changed");
    let managers = manager_names(engine);
    let deadline = engine.clock.elapsed() + FABRIC_MILLIS;
    // Once sharp_am has proved stable or died, there is nothing more to wait for.
    let needs_one_look = plan.checks.iter().all(|check| check == am_running::CHECK.id);
    loop {
        read(engine, &managers, Pace::Full, Scope::HostsAndFabric).await;
        settle(engine).await;
        let unmended = unmended(engine, plan, changed);
        let is_mended = unmended.is_empty() && !is_still_routing(engine);
        if is_mended || needs_one_look || engine.clock.elapsed() > deadline || task.is_stopping() {
            read(engine, &engine.fleet.hosts, Pace::Quick, Scope::Hosts).await;
            return unmended;
        }
        pause(1000).await;
    }
}

/// Returns the changed hosts on which the plan's checks still do not pass.
pub async fn recheck(engine: &Engine, task: &Task<'_>, plan: &Plan, changed: &NodeSet) -> NodeSet {
    let _shown = engine.recorder.show(Activity::Rechecking);
    if plan.reach == Reach::Fabric {
        return recheck_fabric(engine, task, plan, changed).await;
    }
    if plan.ops().any(|op| op.impact().needs_idle) {
        engine.forget_trials(changed, "its packages changed");
    }
    let is_on_manager = !changed.intersection(&manager_names(engine)).is_empty();
    let affected = if is_on_manager { &engine.fleet.hosts } else { changed };
    try_ports(engine, engine.indexes(affected), Retry::Always).await;
    unmended(engine, plan, changed)
}

fn subnet_manager_state(survey: &Survey, host: &str) -> &'static str {
    let Some(host) = survey.host(host) else { return "the subnet manager's state is NOT KNOWN" };
    let site = Site::of(survey, host);
    let has_master = site.sm().ok().map(|sm| sm.master.is_some());
    let runs = site
        .manager
        .and_then(|manager| Some(value(&manager.facts.services)?.running("opensm").is_some()));
    match (has_master, runs) {
        (Some(true), Some(false)) => "this subnet manager is DOWN, and another is master",
        (Some(true), _) => "the subnet manager is up",
        (_, Some(false)) | (Some(false), None) => "the subnet manager is DOWN",
        (_, Some(true)) => "the subnet manager runs, but does NOT ANSWER as master",
        (None, None) => "the subnet manager's state is NOT KNOWN",
    }
}

/// After a fabric plan has failed, nothing matters more than whether the subnet still has its
/// manager.
pub async fn lead_with_subnet_manager(engine: &Engine, change: &str) {
    let mut failed: Vec<_> = engine
        .state()
        .changes
        .last()
        .into_iter()
        .flat_map(|change| change.results.clone())
        .collect();
    failed.retain(|(_, result)| result.0.went_wrong());
    if failed.is_empty() {
        return;
    }
    let _shown = engine.recorder.show(Activity::Rechecking);
    read(engine, &manager_names(engine), Pace::Full, Scope::HostsAndFabric).await;
    for (host, result) in failed {
        let (ending, log) = (*result).clone();
        let detail =
            format!("{}. {}", subnet_manager_state(&engine.survey(), &host), ending.detail);
        engine.recorder.emit(Event::Result {
            change: change.into(),
            host,
            ending: Ending { detail, ..ending },
            log,
        });
    }
}
