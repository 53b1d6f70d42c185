//! Hosts, commands, plans and loads, for a terminal or a pipe. The caller makes the text printable
//! and adds colour.

use std::sync::Arc;

use super::findings::marked;
use crate::base::text;
use crate::facts::bench::{FLEET, FLEET_WITH_SHARP, HOST};
use crate::facts::trial::Trial;
use crate::inventory::NodeSet;
use crate::model::Status;
use crate::plans::{Ending, Plan};
use crate::state::{Run, State};

/// The hosts by status. They add up to the fleet.
pub fn tally(state: &State) -> String {
    let counts = state.tally.iter().filter(|(_, hosts)| **hosts > 0);
    let parts: Vec<_> = counts
        .map(|(status, hosts)| format!("{hosts} {}", status.map_or("not read", Status::word)))
        .collect();
    format!("{}: {}", text::count(state.hosts.len(), "host"), parts.join(", "))
}

pub fn hello(state: &State) -> Vec<String> {
    let mut lines = Vec::new();
    for (group, hosts) in state.hello.iter() {
        let names: NodeSet =
            hosts.keys().map(|&index| state.names().names()[index].clone()).collect();
        let quota = group.osts.map_or(String::new(), |osts| format!(", osts {osts}"));
        let rails = text::count(hosts.values().sum(), "rail");
        lines.push(marked(group.status, format!("{rails}: {}{quota}  {names}", group.words)));
    }
    lines
}

pub fn run(run: &Run) -> Vec<String> {
    let groups = run.groups();
    let mut lines = Vec::new();
    for (hosts, output) in &groups {
        let (most, usual) = &groups[0];
        let diff = if hosts.len() < most.len() { output.diff_from(usual) } else { None };
        lines.push(format!("── {hosts} ({}) ── {}", hosts.len(), output.verdict()));
        lines.extend(diff.unwrap_or_else(|| output.text()).lines().map(str::to_owned));
    }
    lines
}

pub fn plan(plan: &Plan) -> Vec<String> {
    let mut lines = vec![format!("{} ({})", plan.title, plan.scope())];
    lines.extend(plan.describe().into_iter().map(|line| format!("  {line}")));
    lines
}

pub fn endings(endings: &[(NodeSet, Ending)]) -> Vec<String> {
    endings
        .iter()
        .map(|(hosts, ending)| format!("{} {hosts}: {ending}", ending.outcome.status().glyph()))
        .collect()
}

fn size(bytes: u64) -> String {
    match bytes {
        0..0x10_0000 => format!("{bytes} B"),
        0x10_0000..0x4000_0000 => format!("{} MiB", bytes >> 20),
        _ => format!("{} GiB", bytes >> 30),
    }
}

/// The runs across the fleet, or else one host's.
fn widest_trials(state: &State) -> Vec<&Arc<Trial>> {
    let measured = state
        .trials
        .iter()
        .filter(|trial| trial.rows.iter().any(|(_, bandwidth)| *bandwidth > 0.0));
    let across: Vec<_> = measured
        .clone()
        .filter(|trial| [FLEET, FLEET_WITH_SHARP].contains(&trial.kind.as_str()))
        .collect();
    if across.is_empty() {
        measured.filter(|trial| trial.kind == HOST).take(1).collect()
    } else {
        across
    }
}

/// Bus bandwidth by size, as bars of at most `width` cells.
pub fn bandwidth(state: &State, width: usize) -> Vec<String> {
    let trials = widest_trials(state);
    let top = trials
        .iter()
        .flat_map(|trial| &trial.rows)
        .map(|(_, bandwidth)| *bandwidth)
        .fold(1.0, f64::max);
    let mut lines = Vec::new();
    for trial in trials {
        lines.push(format!(
            "all_reduce bus bandwidth in GB/s: {}, {}",
            trial.kind,
            text::count(trial.hosts.len(), "host")
        ));
        for &(bytes, bandwidth) in &trial.rows {
            let bar = "█".repeat((bandwidth / top * width as f64) as usize);
            lines.push(format!("{:>9} {bandwidth:>6.1} {bar}", size(bytes)));
        }
    }
    lines
}
