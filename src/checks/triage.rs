//! The five steps in their fixed order, and what a failed one blocks.

use std::cmp::Reverse;

use super::View;
use crate::base::{hash, text};
use crate::inventory::NodeSet;
use crate::model::{Finding, Platform, Status, Step, Subject};

/// Each step's name, which is as true when it fails as when it passes, and why it matters.
const SHARP: [(&str, &str); 5] = [
    (
        "Subnet manager",
        "Only NVIDIA's subnet manager, on a management host, turns on the switches' aggregation \
         nodes.",
    ),
    (
        "Routing engine",
        "sharp_am builds trees along the routes, and exits if they come from an engine it does \
         not know.",
    ),
    (
        "Aggregation nodes",
        "Each switch reduces data in its aggregation node. No tree can cross a switch without one.",
    ),
    (
        "Aggregation manager",
        "Every job asks sharp_am for its trees, over UCX or TCP. Without it NCCL quietly falls \
         back.",
    ),
    (
        "Job creation",
        "sharp_hello asks for a tree from each port. A pass proves that, not that data is \
         aggregated.",
    ),
];
const GIB: [(&str, &str); 5] = [
    (
        "Driver and ports",
        "gIB drives the RDMA adapters. Without them NCCL uses TCP, at a fiftieth of the speed.",
    ),
    (
        "gIB package",
        "NCCL needs Google's plugin for this network, in a version that suits NCCL and the driver.",
    ),
    (
        "gIB versions",
        "Ranks with different versions fail to connect, with errors that do not say why.",
    ),
    (
        "gIB environment",
        "Before 1.1.2 it does nothing until its script is sourced and its folder is on the \
         library path.",
    ),
    (
        "Use by a job",
        "The plugin can load and still not be chosen. Only `Using network gIB` on every rank is \
         proof.",
    ),
];

/// Among equal verdicts, these speak for their step.
const HEADLINES: &[&str] = &[
    "sm.master",
    "fabric.aggregation_nodes",
    "sharp.am_running",
    "sharp.hello",
    "gib.rdma",
    "gib.installed",
];

pub fn titles(platform: Platform) -> [(&'static str, &'static str); 5] {
    if platform == Platform::Google { GIB } else { SHARP }
}

/// A platform's five steps, for a fleet that they do not apply to.
pub fn skipped(platform: Platform, summary: &str) -> Vec<Step> {
    let steps = (1..).zip(titles(platform));
    steps
        .map(|(step, (title, why))| Step {
            step,
            status: Some(Status::Skip),
            title: title.into(),
            why: why.into(),
            summary: summary.into(),
        })
        .collect()
}

/// Whom a failed step holds back.
enum Blocked {
    Everyone,
    Hosts(NodeSet),
}

impl Blocked {
    /// The part of a finding that is blocked, and the rest.
    fn split(&self, finding: Finding) -> (Option<Finding>, Option<Finding>) {
        let Self::Hosts(hosts) = self else { return (Some(finding), None) };
        let free = finding.hosts.minus(hosts);
        if free.len() == finding.hosts.len() {
            return (None, Some(finding));
        }
        if free.is_empty() {
            return (Some(finding), None);
        }
        (Some(finding.narrowed(hosts)), Some(finding.narrowed(&free)))
    }
}

/// The steps as they are gone through.
struct Progress<'a, 's> {
    view: &'a View<'s>,
    pending: &'a [(u8, NodeSet)],
    blocks: Vec<(u8, Blocked)>,
    /// All the hosts that the blocks hold back.
    blocked: NodeSet,
    /// The compute hosts that did not answer, and are not waived.
    unreached: usize,
}

impl Progress<'_, '_> {
    fn is_by_host(&self, step: u8) -> bool {
        step > 3 || self.view.platform == Platform::Google
    }

    fn mark(&self, finding: Finding) -> Vec<Finding> {
        let mut marked = Vec::new();
        let mut free = Some(finding);
        for (by, blocked) in &self.blocks {
            let Some(finding) = free else { break };
            let behind;
            (behind, free) = blocked.split(finding);
            let Some(behind) = behind else { continue };
            // Where a finding is split, the part that is not blocked keeps its id.
            let id = if free.is_some() {
                hash::short(format!("{} {by}", behind.id))
            } else {
                behind.id.clone()
            };
            marked.push(Finding { id, blocked_by: Some(*by), ..behind });
        }
        free.into_iter().chain(marked).collect()
    }

    fn is_waiting(&self, step: u8) -> bool {
        let is_connecting = self.view.survey.hosts.iter().any(|host| host.link.is_none());
        let needs_hosts = self.is_by_host(step) || self.view.platform == Platform::Unknown;
        let mut pending = self.pending.iter().filter(|(of, _)| *of == step);
        (is_connecting && needs_hosts)
            || pending.any(|(_, hosts)| !hosts.minus(&self.blocked).is_empty())
    }

    /// None while its facts have not all been read. `own` are the step's findings that nothing
    /// blocks.
    fn outcome(&self, step: u8, own: &[&Finding]) -> Option<(Status, String)> {
        let view = self.view;
        if matches!(view.platform, Platform::Roce | Platform::NoRdma) {
            return Some((Status::Skip, "this fleet has no InfiniBand".into()));
        }
        if view.survey.fleet.is_saved && step != 3 {
            return Some((Status::Skip, "a saved topology cannot tell".into()));
        }
        let worst = own.iter().min_by_key(|finding| {
            (
                Reverse(finding.status),
                !HEADLINES.contains(&finding.check.as_str()),
                Reverse(finding.hosts.len()),
            )
        });
        if let Some(failure) = worst.filter(|worst| worst.status == Status::Fail) {
            return Some((Status::Fail, failure.summary.clone()));
        }
        if let Some((by, _)) = self.blocks.first()
            && view.names.minus(&self.blocked).is_empty()
        {
            return Some((Status::Skip, format!("blocked by step {by}")));
        }
        if self.is_waiting(step) {
            return None;
        }
        if view.platform == Platform::Unknown {
            return Some((Status::Unknown, "no host could be read".into()));
        }
        // Only a job shows that one can be created.
        let Some(worst) = worst.filter(|_| step < 5 || !view.names.is_empty()) else {
            return Some((Status::Unknown, "no compute host was read".into()));
        };
        if worst.status < Status::Unknown && self.is_by_host(step) && self.unreached > 0 {
            let sound = text::count(view.names.minus(&self.blocked).len(), "host");
            let words = format!("sound on {sound}; {} did not answer", self.unreached);
            return Some((Status::Unknown, words));
        }
        if worst.status == Status::Pass && !self.blocks.is_empty() {
            return Some((
                Status::Pass,
                format!(
                    "on all but the {} that an earlier step blocks",
                    text::count(self.blocked.len(), "host")
                ),
            ));
        }
        Some((worst.status, worst.summary.clone()))
    }

    /// A failure of compute hosts in a host-by-host step blocks those hosts, and one of switches
    /// the hosts under them. Any other blocks everyone.
    fn reach_of(&self, step: u8, failure: &Finding) -> Blocked {
        if matches!(failure.parts.first(), Some(Subject::Switch { .. })) {
            return Blocked::Hosts(self.view.hosts_under(&failure.parts));
        }
        let is_of_subnet = matches!(failure.parts.first(), Some(Subject::Subnet { .. }));
        let is_of_compute_hosts = !is_of_subnet && failure.hosts.minus(&self.view.names).is_empty();
        if self.is_by_host(step) && is_of_compute_hosts {
            Blocked::Hosts(failure.hosts.clone())
        } else {
            Blocked::Everyone
        }
    }

    fn block(&mut self, step: u8, own: &[&Finding]) {
        let mut hosts = NodeSet::default();
        for failure in own.iter().filter(|finding| finding.status == Status::Fail) {
            let Blocked::Hosts(more) = self.reach_of(step, failure) else {
                self.blocked = self.view.survey.fleet.hosts.clone();
                return self.blocks.push((step, Blocked::Everyone));
            };
            hosts = hosts.union(&more);
        }
        if !hosts.is_empty() {
            self.blocked = self.blocked.union(&hosts);
            self.blocks.push((step, Blocked::Hosts(hosts)));
        }
    }
}

/// Marks what each failed step blocks, and sums up the steps. `pending` has the hosts that each
/// step still waits for.
pub fn order(
    view: &View,
    mut findings: Vec<Finding>,
    pending: &[(u8, NodeSet)],
) -> (Vec<Finding>, Vec<Step>) {
    let unreached = findings.iter().filter(|finding| finding.is_unreached());
    let unreached = unreached.map(|finding| finding.hosts.intersection(&view.lost).len()).sum();
    let mut progress =
        Progress { view, pending, blocks: Vec::new(), blocked: NodeSet::default(), unreached };
    let mut steps = Vec::new();
    for (step, (title, why)) in (1..).zip(titles(view.platform)) {
        let mark = |finding: Finding| {
            if finding.step == Some(step) { progress.mark(finding) } else { vec![finding] }
        };
        findings = findings.into_iter().flat_map(mark).collect();
        let own: Vec<_> = findings
            .iter()
            .filter(|finding| finding.step == Some(step) && finding.blocked_by.is_none())
            .collect();
        let (status, summary) = progress.outcome(step, &own).unzip();
        progress.block(step, &own);
        steps.push(Step {
            step,
            status,
            title: title.into(),
            why: why.into(),
            summary: summary.unwrap_or_default(),
        });
    }
    findings.sort_by_key(|finding| {
        (Reverse(finding.status), finding.step.unwrap_or(u8::MAX), Reverse(finding.hosts.len()))
    });
    (findings, steps)
}
