//! Reports for a terminal or a pipe. The caller makes the text printable and adds colour.

use crate::base::text::{self, count};
use crate::checks::{Finding, Platform, Status};
use crate::facts::bench::Kind;
use crate::facts::hello::TreeType;
use crate::inventory::NodeSet;
use crate::plans::{Ending, Plan};
use crate::state::{Run, State};

const DETAILS_SHOWN: usize = 8;

fn marked(status: Status, text: impl std::fmt::Display) -> String {
    format!("{} {status:<7} {text}", status.glyph())
}

fn finding(finding: &Finding) -> Vec<String> {
    let mut below = Vec::new();
    if finding.needs_attention() || finding.check == "container.notes" {
        below.extend(finding.details.iter().take(DETAILS_SHOWN).cloned());
        below.extend(
            finding
                .details
                .get(DETAILS_SHOWN)
                .map(|_| format!("and {} more", finding.details.len() - DETAILS_SHOWN)),
        );
    }
    below.extend(finding.fix.as_ref().map(|fix| format!("fix (--fix): {}", fix.title())));
    below.extend(finding.advice.clone());
    let hosts =
        if finding.hosts.is_empty() { String::new() } else { format!("  {}", finding.hosts) };
    let head = marked(finding.status, format!("{:<24} {}{hosts}", finding.check, finding.summary));
    [head].into_iter().chain(below.into_iter().map(|line| format!("          {line}"))).collect()
}

/// What needs attention comes last, nearest the prompt. Skips are shown only with `all`.
pub fn findings(findings: &[Finding], all: bool) -> Vec<String> {
    let mut shown: Vec<_> = findings
        .iter()
        .filter(|finding| all || finding.status != Status::Skip || finding.waived.is_some())
        .collect();
    shown.sort_by_key(|finding| finding.status);
    shown.into_iter().flat_map(finding).collect()
}

/// The hosts by status. They add up to the fleet.
pub fn tally(state: &State) -> String {
    let parts = state
        .tally
        .iter()
        .filter(|(_, hosts)| **hosts > 0)
        .map(|(status, hosts)| format!("{hosts} {}", status.map_or("not read", Status::word)));
    format!("{}: {}", count(state.hosts.len(), "host"), parts.collect::<Vec<_>>().join(", "))
}

pub fn triage(state: &State, findings: &[Finding]) -> Vec<String> {
    let mut lines = vec![
        if state.platform == Platform::Google {
            "gIB (the SHARP steps do not apply)"
        } else {
            "SHARP"
        }
        .to_owned(),
    ];
    let of_step = |step| {
        findings
            .iter()
            .filter(move |finding| finding.step == step && finding.needs_attention())
            .flat_map(finding)
            .map(|line| format!("    {line}"))
    };
    for step in state.steps.iter() {
        let summary = if step.status.is_none() { "not answered" } else { &step.summary };
        let is_repeated =
            findings.iter().any(|finding| finding.needs_attention() && finding.summary == summary);
        lines.push(marked(
            step.status.unwrap_or(Status::Unknown),
            format!(
                "{} {}{}",
                step.step,
                step.title,
                if is_repeated { String::new() } else { format!(": {summary}") }
            ),
        ));
        lines.extend(of_step(Some(step.step)));
    }
    lines.extend(of_step(None).next().map(|_| "Also".to_owned()));
    lines.extend(of_step(None));
    lines
}

pub fn fabric(state: &State) -> Vec<String> {
    let mut lines = Vec::new();
    for ((subnet, allocation), switches) in state
        .subnets
        .iter()
        .zip(state.trees.iter())
        .zip(state.wiring.iter().map(Vec::as_slice).chain(std::iter::repeat(&[][..])))
    {
        let row = |title: &str, value: Option<String>| {
            format!("  {title:<18} {}", value.unwrap_or("unknown".into()))
        };
        lines.push(format!("Fabric Summary, {}", subnet.origin()));
        lines.extend(subnet.error.iter().map(|error| marked(Status::Unknown, error)));
        lines.extend(
            subnet
                .rows()
                .map(|(title, number)| row(title, number.map(|number| number.to_string()))),
        );
        lines.extend([
            row("Links", subnet.links.map(|links| links.to_string())),
            row("Root switches", subnet.roots.as_ref().map(|roots| roots.len().to_string())),
            row("Subnet manager", subnet.master.clone()),
            row("Standby", subnet.standby_names()),
            row("Routing engine", subnet.engine.clone()),
        ]);
        lines.extend(subnet.stages.iter().map(|stage| {
            row(
                &stage.name,
                Some(format!(
                    "{}, {}",
                    count(stage.warnings as usize, "warning"),
                    count(stage.errors as usize, "error")
                )),
            )
        }));
        lines.push("Switches".into());
        let kinds = crate::base::group_by(switches.iter().map(|switch| {
            (
                (switch.level, &switch.generation, &switch.firmware, switch.aggregation_node),
                switch.name.as_str(),
            )
        }));
        for ((_, generation, firmware, has_node), names) in kinds {
            let kind = [
                generation.as_deref(),
                firmware.as_deref(),
                Some(if has_node { "aggregation node" } else { "NO aggregation node" }),
            ];
            lines.push(format!(
                "  {}  {}",
                names.into_iter().collect::<NodeSet>(),
                kind.into_iter().flatten().collect::<Vec<_>>().join(", ")
            ));
        }
        lines.extend(
            subnet
                .bad_links
                .first()
                .map(|_| "Cables".to_owned())
                .into_iter()
                .chain(subnet.bad_links.iter().map(|link| format!("  {link}"))),
        );
        let used = |kind, most: Option<u32>| {
            format!(
                "{} {kind}{}",
                allocation.count(kind),
                most.map_or(String::new(), |most| format!(" of {most}"))
            )
        };
        let in_use = || {
            format!(
                "{}, {}",
                used(TreeType::Llt, allocation.limit.map(|limit| limit.llt)),
                used(TreeType::Sat, allocation.limit.map(|limit| limit.sat))
            )
        };
        lines.push(format!("Trees: {}", allocation.gap.clone().unwrap_or_else(in_use)));
        for tree in &allocation.trees {
            let (below, jobs): (Vec<_>, Vec<_>) = (
                tree.nodes.iter().skip(1).map(|(_, name)| name).collect(),
                tree.jobs.iter().map(|job| format!("  job {job}")).collect(),
            );
            lines.push(format!(
                "  {} {:<4} {} → {}{}",
                tree.kind.map_or("?", TreeType::word),
                tree.id,
                tree.root,
                text::some_of(&below, 6),
                jobs.concat()
            ));
        }
    }
    lines
}

pub fn hello(state: &State) -> Vec<String> {
    let line =
        |(group, hosts): (&crate::state::HelloGroup, &std::collections::BTreeMap<usize, usize>)| {
            let names: NodeSet =
                hosts.keys().map(|&index| state.names().names()[index].clone()).collect();
            let quota = group.osts.map_or(String::new(), |osts| format!(", osts {osts}"));
            marked(
                group.status,
                format!("{}: {}{quota}  {names}", count(hosts.values().sum(), "rail"), group.words),
            )
        };
    state.hello.iter().map(line).collect()
}

pub fn run(run: &Run) -> Vec<String> {
    let (groups, mut lines) = (run.groups(), Vec::new());
    for (position, (hosts, output)) in groups.iter().enumerate() {
        let diff = output
            .diff_from(groups[0].1)
            .filter(|_| position > 0 && groups[0].0.len() > hosts.len());
        lines.push(format!("── {hosts} ({}) ── {}", hosts.len(), output.verdict()));
        lines.extend(diff.unwrap_or_else(|| output.text()).lines().map(str::to_owned));
    }
    lines
}

pub fn plan(plan: &Plan) -> Vec<String> {
    [format!("{} ({})", plan.title, plan.scope())]
        .into_iter()
        .chain(plan.describe().into_iter().map(|line| format!("  {line}")))
        .collect()
}

pub fn endings(endings: &[(NodeSet, Ending)]) -> Vec<String> {
    endings
        .iter()
        .map(|(hosts, ending)| format!("{} {hosts}: {ending}", ending.outcome.status().glyph()))
        .collect()
}

/// Bus bandwidth by size, as bars of at most `width` cells, for the widest runs that were made.
pub fn bandwidth(state: &State, width: usize) -> Vec<String> {
    let has_bandwidth = |rows: &[(u64, f64)]| rows.iter().any(|(_, bandwidth)| *bandwidth > 0.0);
    let of = |kind| {
        state.trials.iter().filter(move |trial| trial.kind == kind && has_bandwidth(&trial.rows))
    };
    let across: Vec<_> = of(Kind::Fleet).chain(of(Kind::FleetWithSharp)).collect();
    let trials = if across.is_empty() { of(Kind::Host).take(1).collect() } else { across };
    let (top, mut lines) = (
        trials
            .iter()
            .flat_map(|trial| &trial.rows)
            .map(|(_, bandwidth)| *bandwidth)
            .fold(1.0, f64::max),
        Vec::new(),
    );
    for trial in trials {
        lines.push(format!(
            "all_reduce bus bandwidth in GB/s: {}, {}",
            trial.kind,
            count(trial.hosts.len(), "host")
        ));
        let size = |bytes: u64| {
            if bytes >> 30 > 0 {
                format!("{} GiB", bytes >> 30)
            } else if bytes >> 20 > 0 {
                format!("{} MiB", bytes >> 20)
            } else {
                format!("{bytes} B")
            }
        };
        lines.extend(trial.rows.iter().map(|&(bytes, bandwidth)| {
            format!(
                "{:>9} {bandwidth:>6.1} {}",
                size(bytes),
                "█".repeat((bandwidth / top * width as f64) as usize)
            )
        }));
    }
    lines
}
