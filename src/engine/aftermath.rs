//! Reading again what a change may have moved: whether its checks pass, and after a failure, what still runs.

use super::{Engine, pause};
use crate::checks::{Site, Status};
use crate::events::Event;
use crate::facts::{Pace, value};
use crate::inventory::NodeSet;
use crate::plans::{Ending, Outcome, Plan, Reach};

/// How long the fabric may take to show that a fix worked.
const FABRIC_MILLIS: u64 = 45_000;

impl Engine {
    /// The hosts among `hosts` on which one of the plan's checks does not pass. A fix of a shared cause is judged by all hosts.
    fn unmended(&self, plan: &Plan, hosts: &NodeSet) -> NodeSet {
        self.judge();
        let state = self.state();
        let is_shared = plan.reach == Reach::Fabric
            || plan.checks.iter().any(|check| check == "sharp.am_reach");
        let unmended = |check: &String| {
            let findings = state
                .findings
                .iter()
                .filter(|finding| finding.check == *check && finding.status != Status::Skip);
            let (bad, good): (Vec<_>, Vec<_>) = findings.partition(|finding| {
                finding.status > Status::Warn || plan.findings.contains(&finding.id)
            });
            let [bad, good] = [bad, good].map(|findings| {
                findings
                    .iter()
                    .flat_map(|finding| finding.hosts.names())
                    .cloned()
                    .collect::<NodeSet>()
            });
            hosts.filter(|host| {
                if is_shared {
                    !bad.is_empty() || good.is_empty()
                } else {
                    bad.contains(host) || !good.contains(host)
                }
            })
        };
        plan.checks.iter().map(unmended).fold(NodeSet::default(), |all, hosts| all.union(&hosts))
    }

    /// Reads again what the change may have moved, until its checks pass or the fabric has had its time.
    pub(super) async fn recheck(&self, plan: &Plan, changed: &NodeSet) -> NodeSet {
        let _activity = self.begin("re-checking");
        let everyone = &self.fleet.hosts;
        if plan.reach == Reach::Host {
            self.forget_tests(
                &if plan.idle_only { changed.clone() } else { NodeSet::default() },
                "its packages changed",
            );
            let on_manager =
                self.indexes(changed).iter().any(|index| self.managers().contains(index));
            self.try_ports(if on_manager { everyone } else { changed }, true).await;
            return self.unmended(plan, changed);
        }
        self.forget_tests(everyone, "the fabric's managers changed");
        let managers = self.manager_names();
        let deadline = self.clock.elapsed() + FABRIC_MILLIS;
        loop {
            self.read(&managers, Pace::Full, true).await;
            self.settle().await;
            let unmended = self.unmended(plan, changed);
            let has_ended = plan.checks.iter().all(|check| check == "sharp.am_running");
            let is_routed = || {
                self.state().findings.iter().all(|finding| {
                    finding.check != "sm.routing" || finding.status != Status::Unknown
                }) || !self.survey().hosts.iter().any(|host| host.runs("opensm"))
            };
            if (unmended.is_empty() && is_routed())
                || has_ended
                || self.clock.elapsed() > deadline
                || self.is_stopping.get()
            {
                self.read(everyone, Pace::Quick, false).await;
                return unmended;
            }
            pause(1000).await;
        }
    }

    fn manager_names(&self) -> NodeSet {
        self.managers().into_iter().map(|index| self.name(index).clone()).collect()
    }

    fn subnet_manager_state(&self, host: &str) -> &'static str {
        let survey = self.survey();
        let Some(host) = survey.host(host) else {
            return "the subnet manager's state is NOT KNOWN";
        };
        let site = Site::of(&survey, host);
        let runs = site
            .manager
            .and_then(|manager| Some(value(&manager.facts.services)?.running("opensm").is_some()));
        match (site.sm().ok().map(|sm| sm.master.is_some()), runs) {
            (Some(true), Some(false)) => "this subnet manager is DOWN, and another is master",
            (Some(true), _) => "the subnet manager is up",
            (_, Some(false)) | (Some(false), None) => "the subnet manager is DOWN",
            (_, Some(true)) => "the subnet manager runs, but does NOT ANSWER as master",
            (None, None) => "the subnet manager's state is NOT KNOWN",
        }
    }

    /// After a fabric plan has failed, nothing matters more than whether the subnet still has its manager.
    pub(super) async fn lead_with_subnet_manager(&self, change: &str) {
        let mut failed: Vec<_> = self
            .state()
            .changes
            .last()
            .into_iter()
            .flat_map(|change| change.results.clone())
            .collect();
        failed.retain(|(_, result)| matches!(result.0.outcome, Outcome::Failed | Outcome::Unknown));
        if failed.is_empty() {
            return;
        }
        let _activity = self.begin("re-checking");
        self.read(&self.manager_names(), Pace::Full, true).await;
        for (host, result) in failed {
            let (ending, log) = (*result).clone();
            let detail = format!("{}. {}", self.subnet_manager_state(&host), ending.detail);
            self.emit(Event::Result {
                change: change.into(),
                host,
                ending: Ending { detail, ..ending },
                log,
            });
        }
    }
}
