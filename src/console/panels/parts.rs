//! What several panels and pages show alike.

use ratatui::style::Style;
use ratatui::text::Span;

use crate::base::{clock, text};
use crate::console::actions::Action;
use crate::console::context::Context;
use crate::console::ink::{BOLD, age, glyph, led, mark, plain, span, wrapped};
use crate::console::place::Page;
use crate::console::sheet::{Row, Sheet, Stops};
use crate::inventory::NodeSet;
use crate::model::{Finding, Platform, Status};

/// A node set is cut here before it is measured or wrapped.
const LONGEST_SET: usize = 300;

/// Why a SHARP panel has nothing to show, if the reason is the fleet and not the moment.
pub fn no_sharp(context: &Context) -> Option<&'static str> {
    match context.state.platform {
        Platform::Google | Platform::Roce => Some("This fleet is RoCE, so SHARP does not apply."),
        Platform::NoRdma => Some("No host has an RDMA port, so SHARP does not apply."),
        Platform::InfiniBand | Platform::Unknown => None,
    }
}

pub fn dim(context: &Context, text: &str, width: usize) -> Vec<Row> {
    wrapped(text, 0, width, context.look.theme.dim)
}

/// Says why there is nothing, and which key changes that.
pub fn empty<'a>(context: &Context, title: &str, why: &str, width: usize) -> Sheet<'a> {
    Sheet::new(title, dim(context, why, width)).stopping(Stops::Nowhere)
}

pub fn no_host_shown<'a>(context: &Context, title: &str, width: usize) -> Option<Sheet<'a>> {
    let why = || format!("The filter shows no host. {} changes it.", context.key(Action::Filter));
    context.shown.is_empty().then(|| empty(context, title, &why(), width))
}

pub fn heading(context: &Context, text: &str) -> [Row; 2] {
    [Row::default(), Row::new([span(text, context.look.theme.accent.patch(BOLD))])]
}

pub fn hosts(context: &Context, hosts: &NodeSet) -> Span<'static> {
    span(text::shorten(hosts.folded(), LONGEST_SET), context.look.theme.accent)
}

pub fn hosts_page(context: &Context, hosts: &NodeSet) -> Page {
    let only = hosts.iter().next().filter(|_| hosts.len() == 1);
    only.and_then(|name| context.state.position(name))
        .map_or_else(|| Page::Hosts(hosts.clone()), Page::Host)
}

pub fn finding_glyph(context: &Context, finding: &Finding) -> Span<'static> {
    let theme = &context.look.theme;
    if finding.waived.is_some() { span("w", theme.dim) } else { glyph(Some(finding.status), theme) }
}

pub fn finding_rows(context: &Context, finding: &Finding, width: usize) -> Vec<Row> {
    let lead = vec![finding_glyph(context, finding), plain(" ")];
    let rows = led(lead, &finding.summary, width, Style::new()).into_iter();
    rows.map(|row| row.to(Page::Finding(finding.id.clone()))).collect()
}

pub fn marked(context: &Context, status: Status, text: &str, width: usize) -> Vec<Row> {
    led(vec![mark(Some(status), &context.look.theme)], text, width, Style::new())
}

/// Health is a dot, and a fault hides all else.
pub fn host_glyph(context: &Context, index: usize) -> Span<'static> {
    let theme = &context.look.theme;
    let status = context.state.statuses[index];
    let node = context.state.slurm.node(index);
    let (symbol, style) = match status {
        _ if context.marks.contains(&index) => ("◆", theme.accent),
        Some(status) if status > Status::Pass => {
            (status.glyph(), theme.status(Some(status)).patch(BOLD))
        }
        None => ("○", theme.dim),
        _ if context.state.live.silent.contains_key(&index) => ("s", theme.unknown),
        _ if node.is_some_and(|node| node.is_out_of_service()) => ("d", theme.warn),
        _ if context.digest().standing().is_waived[index] => ("w", theme.warn),
        _ if node.is_some_and(|node| node.is_in_a_job()) => ("j", theme.dim),
        _ => ("·", theme.pass),
    };
    Span::styled(symbol, style)
}

/// Glyphs and their meanings, on as many lines as they need.
pub fn legend(context: &Context, entries: &[(Span<'static>, String)], width: usize) -> Vec<Row> {
    let mut rows = vec![Row::default()];
    for (symbol, meaning) in entries {
        let words = span(format!(" {meaning}  "), context.look.theme.dim);
        if rows
            .last()
            .is_some_and(|row| row.line.width() + symbol.width() + words.width() > width + 2)
        {
            rows.push(Row::default());
        }
        rows.last_mut()
            .into_iter()
            .for_each(|row| row.line.extend([symbol.clone(), words.clone()]));
    }
    for last in rows.iter_mut().filter_map(|row| row.line.spans.last_mut()) {
        last.content = last.content.trim_end().to_owned().into();
    }
    rows
}

pub fn ago(context: &Context, then: u64) -> String {
    format!("{} ago", age(context.now.saturating_sub(then)))
}

/// Of a moment in seconds since 1970.
pub fn age_since(context: &Context, seconds: i64) -> String {
    let passed = context.state.header.seconds(context.now).saturating_sub(seconds);
    age(u64::try_from(passed).unwrap_or(0).saturating_mul(1000))
}

pub fn read_age(context: &Context, name: &str) -> String {
    context
        .state
        .read_at(name)
        .map_or("never read".into(), |at| format!("read {}", ago(context, at)))
}

/// How long its watcher has been silent.
pub fn staleness(context: &Context, index: usize) -> Option<String> {
    let since = context.state.live.silent.get(&index)?;
    Some(format!("stale: silent for {}", clock::span(context.now.saturating_sub(*since))))
}

/// Its rack and its height there, if the inventory says.
pub fn whereabouts(context: &Context, name: &str) -> Option<String> {
    context.state.places.of(name).map(|place| format!("rack {place}"))
}

pub fn in_slurm(context: &Context, index: usize) -> Option<String> {
    let slurm = &context.state.slurm;
    let node = slurm.node(index)?;
    let jobs =
        slurm.jobs_on(context.name(index)).map(|job| format!("job {} of {}", job.id, job.user));
    let jobs: Vec<_> = jobs.collect();
    let joint = if jobs.is_empty() { "" } else { ", " };
    Some(format!("Slurm: {node}{joint}{}", text::some_of(&jobs, 2)))
}

/// The parts that are known, with a dot between them.
pub fn dotted(parts: impl IntoIterator<Item = Option<String>>) -> String {
    parts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
}
