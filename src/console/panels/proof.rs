//! The ladder of proof, and what SHARP gains over plain NCCL.

use ratatui::layout::Size;
use ratatui::text::Span;

use super::parts::dim;
use crate::console::actions::Action;
use crate::console::chart::bar;
use crate::console::context::Context;
use crate::console::ink::{BOLD, age, padded, plain, span};
use crate::console::place::{Place, Target};
use crate::console::sheet::{Row, Sheet, Stops};
use crate::facts::bench::{FLEET, FLEET_WITH_SHARP};
use crate::facts::trial::Trial;
use crate::model::RUNGS;

const LABEL: usize = 17;

pub fn across<'a>(context: &'a Context, kind: &str) -> Option<(&'a Trial, f64)> {
    let trial =
        context.state.trials.iter().rfind(|trial| trial.kind == kind && trial.has_passed())?;
    Some((trial, trial.peak.filter(|peak| *peak > 0.0)?))
}

/// A run that asked for SHARP and fell back shows no gain of SHARP's.
fn gain(context: &Context, plain: f64) -> Option<(f64, Span<'static>)> {
    let theme = &context.look.theme;
    let (trial, peak) = across(context, FLEET_WITH_SHARP)?;
    let percent = (peak / plain - 1.0) * 100.0;
    Some((
        peak,
        match trial.sharp_used {
            Some(true) => span(
                format!("{percent:+.0}%"),
                if percent > 0.0 { theme.pass } else { theme.warn }.patch(BOLD),
            ),
            Some(false) => span("▲ NCCL did not use SHARP", theme.warn),
            None => span("? its use is not shown", theme.unknown),
        },
    ))
}

pub fn gain_line(context: &Context) -> Option<Vec<Span<'static>>> {
    let dim = context.look.theme.dim;
    let (trial, base) = across(context, FLEET)?;
    let mut spans = vec![plain(format!("{base:.0} GB/s"))];
    if let Some((peak, words)) = gain(context, base) {
        spans.extend([
            span(" plain, ", dim),
            plain(format!("{peak:.0}")),
            span(" with SHARP ", dim),
            words,
        ]);
    }
    spans.push(span(format!(", {} ago", age(trial.age(context.now))), dim));
    Some(spans)
}

pub fn gain_rows(context: &Context, width: usize) -> Vec<Row> {
    let theme = &context.look.theme;
    let Some((trial, base)) = across(context, FLEET) else { return Vec::new() };
    let with_sharp = gain(context, base);
    let top = with_sharp.as_ref().map_or(base, |(peak, _)| peak.max(base));
    let row = |label: &str, peak: f64, words: Span<'static>| {
        let [filled, rest] =
            bar(peak as usize, top as usize, bar_width(width), theme.accent, theme);
        let rest = plain(" ".repeat(rest.width()));
        Row::new([
            span(padded(label, LABEL), theme.dim),
            filled,
            rest,
            plain(format!(" {peak:.0} ")),
            words,
        ])
    };
    let title = format!(
        "All-reduce on {} hosts in GB/s, {} ago",
        trial.hosts.len(),
        age(trial.age(context.now))
    );
    let mut rows = dim(context, &title, width);
    rows.push(row("plain NCCL", base, plain("")));
    rows.extend(with_sharp.map(|(peak, words)| row("with SHARP", peak, words)));
    rows
}

fn bar_width(width: usize) -> usize {
    width.saturating_sub(LABEL + 11).min(40)
}

pub fn panel<'a>(context: &'a Context, _: &Place, size: Size) -> Sheet<'a> {
    let theme = &context.look.theme;
    let width = size.width.into();
    let standing = context.digest().standing();
    let rung = |rung: usize| {
        let hosts = standing.rungs[rung];
        let bar = bar(hosts, standing.compute, bar_width(width), theme.pass, theme);
        let spans = [span(padded(RUNGS[rung], LABEL), theme.dim)].into_iter().chain(bar);
        Row::new(spans.chain([plain(format!(" {hosts}"))])).to(Target::Pane(Action::Hello))
    };
    let mut rows: Vec<_> = context.state.platform.rungs().map(rung).collect();
    rows.push(Row::default());
    rows.extend(gain_rows(context, width));
    if context.state.trials.is_empty() && !context.is_replay {
        let words = format!(
            "{} tests the data path on the idle hosts, for the upper rungs.",
            context.key(Action::Bench)
        );
        rows.extend(dim(context, &words, width));
    }
    Sheet::new("Proof", rows)
        .stopping(Stops::Targets)
        .noted(format!("of {} compute hosts", standing.compute))
}
