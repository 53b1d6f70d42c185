//! The Fabric Summary, switches, cables and trees, as lines of text.

use std::fmt;

use super::findings::marked;
use crate::base::{group_by, text};
use crate::checks::allocation::Allocation;
use crate::events::{Summary, Switch};
use crate::facts::hello::TreeType;
use crate::inventory::NodeSet;
use crate::model::Status;
use crate::state::State;

fn row(title: &str, value: Option<impl fmt::Display>) -> String {
    format!("  {title:<18} {}", value.map_or("unknown".into(), |value| value.to_string()))
}

fn summary(subnet: &Summary) -> Vec<String> {
    let mut lines = vec![format!("Fabric Summary, {}", subnet.origin())];
    lines.extend(subnet.error.iter().map(|error| marked(Status::Unknown, error)));
    lines.extend(subnet.rows().map(|(title, number)| row(title, number)));
    lines.extend([
        row("Links", subnet.links),
        row("Root switches", subnet.roots.as_ref().map(Vec::len)),
        row("Subnet manager", subnet.master.as_ref()),
        row("Standby", subnet.standby_names()),
        row("Routing engine", subnet.engine.as_ref()),
    ]);
    for stage in &subnet.stages {
        let warnings = text::count(stage.warnings as usize, "warning");
        let errors = text::count(stage.errors as usize, "error");
        lines.push(row(&stage.name, Some(format!("{warnings}, {errors}"))));
    }
    lines
}

fn kind_of(switch: &Switch) -> String {
    let node = if switch.aggregation_node { "aggregation node" } else { "NO aggregation node" };
    let words = [switch.generation.as_deref(), switch.firmware.as_deref(), Some(node)];
    words.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

fn switches(all: &[Switch]) -> Vec<String> {
    let kinds =
        group_by(all.iter().map(|switch| ((switch.level, kind_of(switch)), switch.name.as_str())));
    let mut lines = vec!["Switches".to_owned()];
    lines.extend(
        kinds
            .into_iter()
            .map(|((_, kind), names)| format!("  {}  {kind}", NodeSet::from_iter(names))),
    );
    lines
}

fn in_use(allocation: &Allocation) -> String {
    let llt = allocation.count(TreeType::Llt);
    let sat = allocation.count(TreeType::Sat);
    match allocation.limit {
        Some(limit) => format!("{llt} LLT of {}, {sat} SAT of {}", limit.llt, limit.sat),
        None => format!("{llt} LLT, {sat} SAT"),
    }
}

fn trees(allocation: &Allocation) -> Vec<String> {
    let mut lines =
        vec![format!("Trees: {}", allocation.gap.clone().unwrap_or_else(|| in_use(allocation)))];
    for tree in &allocation.trees {
        let below: Vec<_> = tree.nodes.iter().skip(1).map(|(_, name)| name).collect();
        let jobs: String = tree.jobs.iter().map(|job| format!("  job {job}")).collect();
        let kind = tree.kind.map_or("?", TreeType::word);
        lines.push(format!(
            "  {kind} {:<4} {} → {}{jobs}",
            tree.id,
            tree.root,
            text::some_of(&below, 6)
        ));
    }
    lines
}

pub fn lines(state: &State) -> Vec<String> {
    let mut lines = Vec::new();
    for (position, (subnet, allocation)) in state.subnets.iter().zip(state.trees.iter()).enumerate()
    {
        lines.extend(summary(subnet));
        lines.extend(switches(state.wiring.get(position).map_or(&[], Vec::as_slice)));
        if !subnet.bad_links.is_empty() {
            lines.push("Cables".into());
        }
        lines.extend(subnet.bad_links.iter().map(|link| format!("  {link}")));
        lines.extend(trees(allocation));
    }
    lines
}
