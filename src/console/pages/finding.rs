//! A finding: its evidence, its rule, what to do, and its hosts.

use super::remedy;
use crate::base::text;
use crate::console::context::Context;
use crate::console::ink::{BOLD, led, plain, span};
use crate::console::panels::parts::{dim, empty, finding_glyph, heading, host_glyph, hosts};
use crate::console::place::{Page, Setting};
use crate::console::sheet::{Row, Sheet, Stops};
use crate::model::{Finding, Status};

const DETAILS_ALONE: usize = 500;
const DETAILS_BESIDE: usize = 3;

/// The line of a file that a detail quotes, as `gv.cfg has: sharp_enabled = false`.
pub fn quoted(finding: &Finding) -> impl Iterator<Item = &str> {
    finding
        .details
        .iter()
        .take(DETAILS_BESIDE)
        .filter_map(|detail| Some(detail.split_once(" has: ")?.1))
}

/// The raw outputs that it rests on, from its first host; one that holds a quoted line goes first.
pub fn evidence(context: &Context, finding: &Finding) -> Vec<Row> {
    let state = &context.state;
    let theme = &context.look.theme;
    let first = finding.hosts.iter().find_map(|name| state.position(name));
    // A sweep's output is kept on the host that swept.
    let sweepers = state.subnets.iter().filter_map(|subnet| state.position(&subnet.host));
    let mut found = Vec::new();
    for fact in &finding.evidence {
        let on = |index: usize| {
            let kept = state.hosts[index]
                .evidence
                .iter()
                .filter(|(key, _)| key.split(' ').next() == Some(fact));
            Some(kept.map(|(key, evidence)| (index, key, evidence)).collect::<Vec<_>>())
                .filter(|own| !own.is_empty())
        };
        found.extend(first.into_iter().chain(sweepers.clone()).find_map(on).into_iter().flatten());
    }
    found.sort_by_cached_key(|(.., evidence)| {
        let stdout = evidence.stdout();
        !quoted(finding).any(|line| stdout.contains(line))
    });
    let rows = found.into_iter().map(|(index, key, evidence)| {
        let about = format!(" on {}, {}", context.name(index), evidence.verdict());
        Row::new([
            span("› ", theme.accent),
            plain(format!("raw output of {key}")),
            span(about, theme.dim),
        ])
        .to(Page::Raw(index, key.to_string()))
    });
    rows.collect()
}

fn reasons(context: &Context, finding: &Finding, width: usize) -> Vec<Row> {
    let state = &context.state;
    let own_step = state.steps.iter().find(|step| Some(step.step) == finding.step);
    let why = own_step.map(|step| format!("Step {}, {}: {}", step.step, step.title, step.why));
    let rule = crate::checks::catalogue()
        .find(|check| check.id == finding.check)
        .map(|check| format!("Rule {}: {}", check.id, check.rule));
    let is_a_riddle = finding.fix.is_none() && finding.needs_attention();
    let passed = state.steps.iter().filter(|step| {
        is_a_riddle && Some(step.step) < finding.step && step.status == Some(Status::Pass)
    });
    let ruled_out = passed.map(|step| format!("Ruled out, step {}: {}", step.step, step.summary));
    let lines = why.into_iter().chain(rule).chain(ruled_out);
    [Row::default()].into_iter().chain(lines.flat_map(|line| dim(context, &line, width))).collect()
}

fn waiver(context: &Context, finding: &Finding, width: usize) -> Vec<Row> {
    let waivers = context.state.waivers.iter().filter(|waiver| {
        finding.waived.is_some() && waiver.check == finding.check && waiver.covers_any_of(finding)
    });
    let words = waivers.map(|waiver| {
        let by: String = waiver.given.iter().map(|given| format!(" by {given},")).collect();
        format!("Waived{by} {}.", waiver.term())
    });
    words.flat_map(|words| dim(context, &words, width)).collect()
}

pub fn sheet<'a>(context: &'a Context, id: &str, width: usize, setting: Setting) -> Sheet<'a> {
    let Some(finding) = context.state.finding(id) else {
        return empty(context, "Finding", "This finding no longer stands. Esc goes back.", width);
    };
    let mut head =
        led(vec![finding_glyph(context, finding), plain(" ")], &finding.summary, width, BOLD);
    let named = hosts(context, &finding.hosts);
    match head.last_mut().filter(|last| last.line.width() + named.width() + 2 <= width) {
        Some(last) => last.line.extend([plain("  "), named]),
        None => head.push(Row::new([plain("  "), named])),
    }
    let is_alone = setting == Setting::Alone;
    let mut rows = if is_alone { evidence(context, finding) } else { Vec::new() };
    rows.extend(remedy::details(
        context,
        finding,
        if is_alone { DETAILS_ALONE } else { DETAILS_BESIDE },
        width,
    ));
    rows.extend(waiver(context, finding, width));
    let plan = remedy::add(context, finding, &mut rows, width);
    rows.extend(reasons(context, finding, width));
    let names = if is_alone { finding.hosts.names() } else { &[] };
    if !names.is_empty() {
        rows.extend(heading(context, &text::count(names.len(), "host")));
    }
    let host = move |place: usize| match context.state.position(&names[place]) {
        Some(index) => Row::new([host_glyph(context, index), plain(format!(" {}", names[place]))])
            .to(Page::Host(index)),
        None => Row::default(),
    };
    let sheet =
        Sheet::lazy("Finding", names.len(), host).after(rows).under(head).noted(&finding.check);
    Sheet { plan, stops: Stops::EveryRow, ..sheet }
}
