//! The data-path tests: the runs by host and by pair, and the bandwidth by size.

use ratatui::layout::Size;

use super::parts::{empty, hosts, hosts_page};
use super::proof;
use crate::base::{group_by, text};
use crate::checks::bench::trials::{is_slow, typical};
use crate::console::actions::Action;
use crate::console::context::Context;
use crate::console::ink::{glyph, plain, span};
use crate::console::place::Place;
use crate::console::sheet::{Row, Sheet, Stops};
use crate::console::table::Record;
use crate::facts::bench::{BENCH, COLL_TEST, HOST, SHARP_BENCHMARK};
use crate::facts::trial::{LEFT_OUT, Trial};
use crate::inventory::NodeSet;
use crate::model::Status;
use crate::state::Activity;

const TITLE: &str = "Bench";

fn name(kind: &str) -> &str {
    match kind {
        COLL_TEST => "sharp_coll_test",
        HOST => "within a host",
        other => other,
    }
}

fn outcome(trial: &Trial, usual: Option<f64>) -> (Status, Option<&str>) {
    match (&trial.failure, &trial.gap) {
        (Some(failure), _) => (Status::Fail, Some(failure)),
        (None, Some(gap)) if trial.kind == LEFT_OUT => (Status::Skip, Some(gap)),
        (None, Some(gap)) => (Status::Unknown, Some(gap)),
        (None, None) if is_slow(trial, usual) => (Status::Warn, Some("slower than its peers")),
        (None, None) => (Status::Pass, None),
    }
}

/// Runs of one kind that ended alike share a row, with the range of their results.
fn record(context: &Context, status: Status, words: Option<&str>, trials: &[&Trial]) -> Record {
    let theme = &context.look.theme;
    let kind = &trials[0].kind;
    let tested: NodeSet = trials.iter().flat_map(|trial| trial.hosts.names()).cloned().collect();
    let peaks = trials.iter().filter_map(|trial| trial.peak);
    let unit = if [COLL_TEST, SHARP_BENCHMARK].contains(&kind.as_str()) { "Gb/s" } else { "GB/s" };
    let range = match peaks.clone().reduce(f64::min).zip(peaks.reduce(f64::max)) {
        Some((least, most)) if most - least >= 1.0 => format!("{least:.0} to {most:.0} {unit}"),
        Some((_, most)) => format!("{most:.0} {unit}"),
        None => String::new(),
    };
    let cells = vec![
        glyph(Some(status), theme),
        plain(name(kind)),
        span(trials.len().to_string(), theme.dim),
        plain(range),
        hosts(context, &tested),
        span(words.unwrap_or_default(), theme.dim),
    ];
    (cells, hosts_page(context, &tested).into())
}

pub fn panel<'a>(context: &'a Context, _: &Place, size: Size) -> Sheet<'a> {
    let state = &context.state;
    let width = size.width.into();
    let is_running = state.live.is_doing(Activity::Load(BENCH));
    if state.trials.is_empty() {
        let how = format!(
            "Not run yet. {} moves real data on the idle hosts: on each alone, in pairs, and across all with SHARP off and on.",
            context.key(Action::Bench)
        );
        return empty(context, TITLE, if is_running { "Running…" } else { &how }, width);
    }
    let mut records = Vec::new();
    for (_, trials) in group_by(
        state
            .trials
            .iter()
            .filter(|trial| trial.load == BENCH)
            .map(|trial| (&trial.kind, &**trial)),
    ) {
        let usual = typical(trials.iter().copied());
        let alike = group_by(trials.iter().enumerate().map(|(position, trial)| {
            let (status, words) = outcome(trial, usual);
            ((status, words, (status == Status::Warn).then_some(position)), *trial)
        }));
        records.extend(alike.iter().map(|((status, words, _), trials)| {
            (*status, record(context, *status, *words, trials))
        }));
    }
    records.sort_by_key(|(status, _)| std::cmp::Reverse(*status));
    let table = context.table(&["", "test", "runs", "result", "hosts", ""], width);
    let mut head = proof::gain_rows(context, width);
    head.extend(head.first().map(|_| Row::default()));
    let note =
        if is_running { "running…".into() } else { text::count(state.trials.len(), "run") };
    table
        .sheet(TITLE, records.into_iter().map(|(_, record)| record).collect())
        .under(head)
        .noted(note)
}

pub fn sizes<'a>(context: &'a Context, _: &Place, size: Size) -> Sheet<'a> {
    const TITLE: &str = "Bandwidth by size";
    let width = usize::from(size.width);
    let chart = crate::report::text::bandwidth(&context.state, width.saturating_sub(20).min(60));
    if chart.is_empty() {
        return empty(context, TITLE, "No all-reduce has been measured.", width);
    }
    let theme = &context.look.theme;
    let row = |line: String| match line.find('█') {
        Some(at) => Row::new([
            plain(&line[..at]),
            span(line[at..].replace('█', crate::console::chart::BAR), theme.accent),
        ]),
        None => Row::new([span(line, theme.dim)]),
    };
    Sheet::new(TITLE, chart.into_iter().map(row).collect()).stopping(Stops::Nowhere)
}
