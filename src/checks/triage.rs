//! The five steps in their fixed order, and what a failed one blocks.

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};

use super::{Finding, Platform, Status, View, fabric};
use crate::base::{hash, text};
use crate::inventory::NodeSet;

/// Each step's question, and why it matters.
const SHARP: [(&str, &str); 5] = [
    (
        "SHARP is on, in the right subnet manager",
        "Only NVIDIA's subnet manager, on a management host, turns on the switches' aggregation nodes.",
    ),
    (
        "A supported routing engine is active",
        "sharp_am builds trees along the routes, and exits if they come from an engine it does not know.",
    ),
    (
        "Aggregation nodes are visible",
        "Each switch reduces data in its aggregation node. No tree can cross a switch without one.",
    ),
    (
        "The aggregation manager is up and reachable",
        "Every job asks sharp_am for its trees, over UCX or TCP. Without it NCCL quietly falls back.",
    ),
    (
        "Every rail can create a job",
        "sharp_hello asks for a tree from each port. A pass proves that, not that data is aggregated.",
    ),
];
const GIB: [(&str, &str); 5] = [
    (
        "The driver and RDMA ports are up",
        "gIB drives the RDMA adapters. Without them NCCL uses TCP, at a fiftieth of the speed.",
    ),
    (
        "gIB is installed",
        "NCCL needs Google's plugin for this network, in a version that suits NCCL and the driver.",
    ),
    (
        "One version is everywhere",
        "Ranks with different versions fail to connect, with errors that do not say why.",
    ),
    (
        "gIB is switched on",
        "Before 1.1.2 it does nothing until its script is sourced and its folder is on the library path.",
    ),
    (
        "A job's log proves it is used",
        "The plugin can load and still not be chosen. Only `Using network gIB` on every rank is proof.",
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

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Step {
    pub step: u8,
    /// None while its facts have not all been read.
    pub status: Option<Status>,
    pub title: String,
    pub why: String,
    pub summary: String,
}

pub fn titles(platform: Platform) -> [(&'static str, &'static str); 5] {
    if platform == Platform::Google { GIB } else { SHARP }
}

/// The five SHARP steps of a fleet that they do not apply to.
pub fn inapplicable() -> Vec<Step> {
    let step = |(step, (title, why)): (u8, (&str, &str))| Step {
        step,
        status: Some(Status::Skip),
        title: title.into(),
        why: why.into(),
        summary: "this fleet has no InfiniBand".into(),
    };
    (1..).zip(SHARP).map(step).collect()
}

/// Marks what each failed step blocks, and sums up the steps. A failure on a host that is not a compute host, or in
/// the first three SHARP steps, blocks every host; any other blocks its own. One switch without an aggregation node
/// blocks the hosts under it.
pub fn order(
    view: &View,
    compute: &NodeSet,
    mut findings: Vec<Finding>,
    pending: &[(u8, NodeSet)],
) -> (Vec<Finding>, Vec<Step>) {
    let everyone = &view.survey.fleet.hosts;
    let unreached = findings
        .iter()
        .filter(|finding| finding.check == "ssh.reach" && finding.status == Status::Unknown);
    let unreached = unreached
        .fold(NodeSet::default(), |all, finding| all.union(&finding.hosts))
        .intersection(compute);
    let reached: NodeSet = view.compute.iter().map(|host| host.name.clone()).collect();
    let is_connecting = view.survey.hosts.iter().any(|host| host.link.is_none());
    let (mut blocks, mut steps) = (Vec::<(u8, NodeSet)>::new(), Vec::new());
    for (step, (title, why)) in (1..).zip(titles(view.platform)) {
        let mut behind = Vec::new();
        for finding in findings.iter_mut().filter(|finding| finding.step == Some(step)) {
            for (by, blocked) in &blocks {
                let hosts = finding.hosts.intersection(blocked);
                finding.hosts = finding.hosts.minus(&hosts);
                let id = if finding.hosts.is_empty() {
                    finding.id.clone()
                } else {
                    hash::short(format!("{} {by}", finding.id))
                };
                behind.push(Finding { id, hosts, blocked_by: Some(*by), ..finding.clone() });
            }
        }
        findings.append(&mut behind);
        findings.retain(|finding| !finding.hosts.is_empty());

        let is_by_host = step > 3 || view.platform == Platform::Google;
        let own: Vec<_> = findings
            .iter()
            .filter(|finding| finding.step == Some(step) && finding.blocked_by.is_none())
            .collect();
        let blocked = blocks.iter().fold(NodeSet::default(), |all, (_, hosts)| all.union(hosts));
        let is_waiting = (is_by_host && is_connecting)
            || pending.iter().any(|(of, hosts)| *of == step && !hosts.minus(&blocked).is_empty());
        let worst = own.iter().min_by_key(|finding| {
            (
                Reverse(finding.status),
                !HEADLINES.contains(&finding.check.as_str()),
                Reverse(finding.hosts.len()),
            )
        });
        let (status, summary) = match (worst, blocks.first()) {
            _ if matches!(view.platform, Platform::Roce | Platform::NoRdma) => {
                (Some(Status::Skip), "this fleet has no InfiniBand".into())
            }
            _ if view.survey.fleet.is_saved && step != 3 => {
                (Some(Status::Skip), "a saved topology cannot tell".into())
            }
            (Some(worst), _) if worst.status == Status::Fail => {
                (Some(Status::Fail), worst.summary.clone())
            }
            (_, Some((by, _))) if reached.minus(&blocked).is_empty() => {
                (Some(Status::Skip), format!("blocked by step {by}"))
            }
            _ if is_waiting || (is_connecting && view.platform == Platform::Unknown) => {
                (None, String::new())
            }
            _ if view.platform == Platform::Unknown => {
                (Some(Status::Unknown), "no host could be read".into())
            }
            (None, _) => (Some(Status::Unknown), "no compute host was read".into()),
            // Only a job shows that one can be created.
            _ if step == 5 && reached.is_empty() => {
                (Some(Status::Unknown), "no compute host was read".into())
            }
            (Some(worst), _)
                if worst.status < Status::Unknown && is_by_host && !unreached.is_empty() =>
            {
                (
                    Some(Status::Unknown),
                    format!(
                        "nothing fails, but {} did not answer",
                        text::count(unreached.len(), "host")
                    ),
                )
            }
            (Some(worst), Some(_)) if worst.status == Status::Pass => (
                Some(Status::Pass),
                format!(
                    "on all but the {} that an earlier step blocks",
                    text::count(blocked.len(), "host")
                ),
            ),
            (Some(worst), _) => (Some(worst.status), worst.summary.clone()),
        };
        let failed = own
            .iter()
            .filter(|finding| finding.status == Status::Fail)
            .fold(NodeSet::default(), |all, finding| all.union(&finding.hosts));
        let is_about_switches = own.iter().all(|finding| {
            finding.status < Status::Fail || finding.check == "fabric.aggregation_nodes"
        });
        let newly_blocked = if failed.is_empty() || (is_by_host && failed.minus(compute).is_empty())
        {
            failed
        } else {
            let beneath =
                is_about_switches.then(|| fabric::hosts_without_aggregation(view)).flatten();
            beneath.unwrap_or_else(|| everyone.clone())
        };
        if !newly_blocked.is_empty() {
            blocks.push((step, newly_blocked));
        }
        steps.push(Step { step, status, title: title.into(), why: why.into(), summary });
    }
    findings.sort_by_key(|finding| {
        (Reverse(finding.status), finding.step.unwrap_or(u8::MAX), Reverse(finding.hosts.len()))
    });
    (findings, steps)
}
