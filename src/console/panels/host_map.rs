//! The map of the hosts: a cell for each, by unit or by rack.

use ratatui::layout::Size;
use ratatui::text::Span;

use super::parts::{host_glyph, legend, no_host_shown};
use crate::base::text;
use crate::console::context::Context;
use crate::console::digest::strips::{Grouping, LENGTH, Strip};
use crate::console::filter::SORTS;
use crate::console::ink::{choices, glyph, plain, span};
use crate::console::place::{Page, Place};
use crate::console::sheet::{Pen, Row, Sheet, Stops};
use crate::model::Status;

const TITLE: &str = "Fleet";
const GAP: usize = 2;

/// Those that this fleet has the facts for, the most telling first.
fn groupings(context: &Context) -> Vec<Grouping> {
    let has_units = context.state.wiring.iter().flatten().any(|switch| switch.unit.is_some());
    let known = [(Grouping::Unit, has_units), (Grouping::Rack, !context.state.places.is_empty())];
    let known = known.into_iter().filter(|(_, is_known)| *is_known && context.sort == 0);
    known.map(|(grouping, _)| grouping).chain([Grouping::Order]).collect()
}

pub fn usual_strips(context: &Context) -> &[Strip] {
    context.digest().strips(groupings(context)[0])
}

/// The host that speaks for a strip.
fn worst(context: &Context, strip: &Strip) -> usize {
    let rank = |index: &usize| {
        let status = context.state.statuses[*index];
        let is_out = context.state.slurm.node(*index).is_some_and(|node| node.is_out_of_service());
        (status.filter(|status| *status > Status::Pass), status.is_none(), is_out)
    };
    strip.hosts.iter().rev().copied().max_by_key(rank).unwrap_or_default()
}

struct Grid {
    label: usize,
    /// Columns from one cell to the next.
    pitch: usize,
    /// Columns from one strip to the next.
    stride: usize,
    across: usize,
    down: usize,
}

impl Grid {
    fn new(strips: &[Strip], pitch: usize, size: Size, height: usize) -> Self {
        let label = strips.iter().map(|strip| strip.label.len().min(16) + 1).max().unwrap_or(0);
        let cells = strips.iter().map(|strip| strip.hosts.len()).max().unwrap_or(LENGTH);
        let stride = label + cells * pitch + GAP;
        let most = (usize::from(size.width) + GAP + pitch - 1) / stride;
        let across = strips.len().div_ceil(height.max(1)).clamp(1, most.max(1));
        let down = if most == 0 { usize::MAX } else { strips.len().div_ceil(across) };
        Self { label, pitch, stride, across, down }
    }

    /// With a space between the cells, if they all fit that way.
    fn fitting(strips: &[Strip], size: Size, height: usize) -> Self {
        let spaced = Self::new(strips, 2, size, height);
        if spaced.down <= height { spaced } else { Self::new(strips, 1, size, height) }
    }
}

fn row(context: &Context, strips: &[Strip], grid: &Grid) -> Row {
    let mut pen = Pen::default();
    for (column, strip) in strips.iter().enumerate() {
        let start = column * grid.stride;
        pen.skip_to(start);
        pen.write(span(text::shorten(&strip.label, grid.label - 1), context.look.theme.dim));
        for (cell, &index) in strip.hosts.iter().enumerate() {
            pen.cell(
                start + grid.label + cell * grid.pitch,
                host_glyph(context, index),
                Page::Host(index),
            );
        }
    }
    pen.row()
}

/// Management hosts and switches are few, so each has its name.
fn management(context: &Context, strip: &Strip, width: usize) -> Vec<Row> {
    let lead = || {
        let mut pen = Pen::default();
        pen.write(span(&strip.label, context.look.theme.dim));
        pen
    };
    let mut rows = Vec::new();
    let mut pen = lead();
    for &index in &strip.hosts {
        let name = context.name(index);
        if pen.x() + name.len() + 4 > width && pen.x() > strip.label.len() {
            rows.push(std::mem::replace(&mut pen, lead()).row());
        }
        pen.cell(pen.x() + GAP, host_glyph(context, index), Page::Host(index));
        pen.write(plain(format!(" {name}")));
    }
    rows.push(pen.row());
    rows
}

fn key(context: &Context, width: usize) -> Vec<Row> {
    let state = &context.state;
    let theme = &context.look.theme;
    let count = |status| state.tally.get(&status).copied().unwrap_or(0);
    let of_status =
        |status: Status| (glyph(Some(status), theme), count(Some(status)), status.word());
    let passed = count(Some(Status::Pass)) + count(Some(Status::Skip));
    let has_passed = |index: &&usize| state.statuses[**index].is_some_and(|is| is <= Status::Pass);
    let passed_long_ago = state.live.silent.keys().filter(has_passed).count();
    let entries = [
        (span("·", theme.pass), passed - passed_long_ago, "pass"),
        of_status(Status::Warn),
        of_status(Status::Unknown),
        of_status(Status::Fail),
        (glyph(None, theme), count(None), "not read"),
        (span("s", theme.unknown), state.live.silent.len(), "stale"),
        (span("j", theme.dim), context.digest().standing().in_jobs, "in a job"),
        (span("d", theme.warn), state.slurm.hosts_out_of_service(), "drained or down"),
        (
            span("w", theme.warn),
            context.digest().standing().is_waived.iter().filter(|is| **is).count(),
            "waived",
        ),
        (span("◆", theme.accent), context.marks.len(), "marked"),
    ];
    let present = entries.into_iter().filter(|(_, count, _)| *count > 0);
    let entries: Vec<_> =
        present.map(|(symbol, count, word)| (symbol, format!("{count} {word}"))).collect();
    legend(context, &entries, width)
}

fn apart(strips: &[Strip]) -> (&[Strip], &[Strip]) {
    strips.split_at(strips.partition_point(|strip| !strip.is_management))
}

fn sheet<'a>(context: &'a Context, strips: &'a [Strip], size: Size) -> Sheet<'a> {
    let width = size.width.into();
    let (strips, managers) = apart(strips);
    let managers: Vec<_> =
        managers.iter().flat_map(|strip| management(context, strip, width)).collect();
    let key = key(context, width);
    let grid = Grid::fitting(
        strips,
        size,
        usize::from(size.height).saturating_sub(managers.len() + key.len()),
    );
    let lines: Vec<_> = strips.chunks(grid.across).collect();
    let len = lines.len() + managers.len();
    let make = move |index: usize| match lines.get(index) {
        Some(strips) => row(context, strips, &grid),
        None => managers[index - lines.len()].clone(),
    };
    Sheet::lazy(TITLE, len, make).over(key).stopping(Stops::Targets)
}

pub fn panel<'a>(context: &'a Context, place: &Place, size: Size) -> Sheet<'a> {
    let all = groupings(context);
    let grouping = place.among(&all);
    let note = match context.sort {
        0 => format!("by {}", choices(&all, &grouping)),
        sort => format!("by {}", SORTS[sort]),
    };
    let map = || sheet(context, context.digest().strips(grouping), size).noted(note);
    no_host_shown(context, TITLE, size.width.into()).unwrap_or_else(map)
}

/// Where a cell for each host does not fit, there is one for each strip, with its worst host.
pub fn small<'a>(context: &'a Context, _: &Place, size: Size) -> Sheet<'a> {
    let width = usize::from(size.width);
    if let Some(empty) = no_host_shown(context, TITLE, width) {
        return empty;
    }
    let whole = sheet(context, usual_strips(context), size);
    if whole.height() <= size.height.into() && width > LENGTH + 4 {
        return whole.noted("a cell a host");
    }
    let (strips, managers) = apart(usual_strips(context));
    let label = strips.iter().map(|strip| strip.label.len().min(16) + 1).max().unwrap_or(0);
    let pitch = if strips.len() <= 128 { 2 } else { 1 };
    let across = 1 << (width.saturating_sub(label) / pitch).max(1).ilog2();
    let mut rows = Vec::new();
    for line in strips.chunks(across) {
        let mut pen = Pen::default();
        pen.write(span(text::shorten(&line[0].label, 16), context.look.theme.dim));
        for (cell, index) in line.iter().map(|strip| worst(context, strip)).enumerate() {
            pen.cell(label + cell * pitch, host_glyph(context, index), Page::Host(index));
        }
        rows.push(pen.row());
    }
    rows.extend(managers.iter().flat_map(|strip| management(context, strip, width)));
    Sheet::new(TITLE, rows)
        .over(key(context, width))
        .stopping(Stops::Targets)
        .noted("a cell a unit, by its worst")
}

/// On one line: every host, or else every strip, or else the strips that stand out.
pub fn line(context: &Context, width: usize) -> Vec<Span<'static>> {
    let dim = context.look.theme.dim;
    let (strips, managers) = apart(usual_strips(context));
    let named = |label: &str, index| {
        [span(format!("{label} "), dim), host_glyph(context, index), plain("  ")]
    };
    let managers = managers.iter().flat_map(|strip| &strip.hosts).take(2);
    let managers: Vec<_> = managers.flat_map(|&index| named(context.name(index), index)).collect();
    let room = width.saturating_sub(managers.iter().map(Span::width).sum());
    let fits = |spans: &Vec<Span>| spans.iter().map(Span::width).sum::<usize>() <= room;
    let each_host = (context.shown.len() < room).then(|| {
        let hosts = strips.iter().flat_map(|strip| &strip.hosts);
        hosts.map(|&index| host_glyph(context, index)).chain([plain("  ")]).collect()
    });
    let worst = strips.iter().map(|strip| (strip, worst(context, strip)));
    let each_named = || {
        Some(
            worst
                .clone()
                .take(room)
                .flat_map(|(strip, index)| named(&strip.label, index))
                .collect(),
        )
    };
    let each_strip = || {
        let label = span(format!("{} ", text::count(strips.len(), "unit")), dim);
        let cells = worst.clone().take(room).map(|(_, index)| host_glyph(context, index));
        Some([label].into_iter().chain(cells).chain([plain("  ")]).collect())
    };
    let counts = || {
        key(context, usize::MAX - 2)
            .swap_remove(0)
            .line
            .spans
            .into_iter()
            .chain([plain("  ")])
            .collect()
    };
    let spans: Vec<_> = each_host
        .filter(fits)
        .or_else(|| each_named().filter(fits))
        .or_else(|| each_strip().filter(fits))
        .unwrap_or_else(counts);
    let mut spans = [spans, managers].concat();
    spans.pop();
    spans
}
