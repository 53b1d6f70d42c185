//! Taking hosts out of service in Slurm, and putting them back. A node that is out for another
//! reason stays as it is.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Ending, Op, Outcome, Plan, Work};
use crate::checks::{Host, Survey};
use crate::facts::slurm::Node;
use crate::inventory::NodeSet;

/// The host to run Slurm's commands on: by choice one that is not being drained, as a bad one may
/// not answer.
pub fn runner<'a>(survey: &'a Survey, nodes: &NodeSet) -> Option<&'a Host> {
    let reached = survey.hosts.iter().filter(|host| host.is_reached() && host.role().has_shell());
    reached.min_by_key(|host| (!host.runs("slurmd"), nodes.contains(&host.name)))
}

/// With no reason, it lifts the drain.
pub fn plan(
    runner: &Arc<str>,
    known: &BTreeMap<String, Node>,
    hosts: &NodeSet,
    reason: Option<String>,
) -> Plan {
    let left_alone = |name: &str| match known.get(name) {
        None => {
            Some(Ending::new(Outcome::Failed, "not_in_slurm", "Slurm has no node of this name"))
        }
        Some(node) if reason.is_some() && node.is_out_of_service() => {
            Some(Ending::new(Outcome::Unchanged, "out_of_service", format!("it is already {node}")))
        }
        Some(node) if reason.is_none() && !node.is_drained() => Some(Ending::new(
            Outcome::Unchanged,
            "not_drained",
            format!("it is {}, not drained", node.state),
        )),
        Some(_) => None,
    };
    let nodes = hosts.filter(|name| left_alone(name).is_none());
    let mut work = Work::of([Op::Drain { nodes: nodes.clone(), reason: reason.clone() }]);
    work.via = Some(runner.clone());
    if reason.is_none() {
        work.preview.extend(nodes.iter().map(|name| format!("{name} is {}", known[name])));
    }
    let assignments = hosts
        .names()
        .iter()
        .map(|name| (name.clone(), left_alone(name).map_or_else(|| Ok(work.clone()), Err)));
    let verb = if reason.is_some() { "Drain" } else { "Resume" };
    Plan::new(format!("{verb} {hosts} in Slurm"), assignments.collect())
}
