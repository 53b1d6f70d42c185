//! The map of the fabric: a cell for each switch, the upper tiers in rows and the leaves by unit and
//! rail.

use std::collections::HashMap;

use ratatui::layout::Size;
use ratatui::text::Span;

use super::fabric_summary::{self, swept, unswept};
use super::parts::legend;
use crate::base::text;
use crate::console::context::Context;
use crate::console::digest::wiring::Layout;
use crate::console::ink::{BOLD, glyph, span};
use crate::console::place::{Page, Place};
use crate::console::sheet::{Pen, Row, Sheet, Stops};
use crate::model::{Guid, Status};

/// The cells of a tier stand in groups of this many, to count by.
const GROUP: usize = 8;

/// The switches of a tree, with their depths in it.
pub type Lit = HashMap<Guid, u32>;

struct Map<'a> {
    context: &'a Context,
    lit: &'a Lit,
    label: usize,
    width: usize,
    rows: Vec<Row>,
}

pub fn tier_name(level: u32) -> String {
    match level {
        0 => "leaves".into(),
        1 => "spines".into(),
        2 => "cores".into(),
        higher => format!("tier {}", higher + 1),
    }
}

impl Map<'_> {
    fn cell(&self, guid: Guid) -> Span<'static> {
        let theme = &self.context.look.theme;
        match (self.context.digest().fabric().status(guid), self.lit.get(&guid)) {
            (_, Some(0)) => Span::styled("◆", theme.accent.patch(BOLD)),
            (_, Some(_)) => Span::styled("●", theme.accent),
            (Some(status), None) => glyph(Some(status), theme).patch_style(BOLD),
            (None, None) if self.lit.is_empty() => Span::styled("·", theme.pass),
            (None, None) => Span::styled("·", theme.dim),
        }
    }

    fn labelled(&self, label: &str) -> Pen {
        let mut pen = Pen::default();
        pen.write(span(text::shorten(label, self.label - 1), self.context.look.theme.dim));
        pen
    }

    fn flow(&mut self, label: &str, switches: &[Guid]) {
        let room = self.width.saturating_sub(self.label) + 1;
        let is_spaced = switches.len().div_ceil(GROUP) * (2 * GROUP + 1) <= room;
        let pitch = if is_spaced { 2 } else { 1 };
        let groups = (room / (GROUP * pitch + 1)).max(1);
        for (line, run) in switches.chunks(groups * GROUP).enumerate() {
            let mut pen = self.labelled(if line == 0 { label } else { "" });
            for (place, &guid) in run.iter().enumerate() {
                pen.cell(
                    self.label + place * pitch + place / GROUP,
                    self.cell(guid),
                    Page::Switch(guid),
                );
            }
            self.rows.push(pen.row());
        }
    }

    /// Each unit has its number where there is room, and otherwise as many as have.
    fn unit_numbers(&mut self, units: &[usize], pitch: usize) {
        let mut pen = self.labelled("unit");
        for (column, unit) in units.iter().enumerate() {
            let x = self.label + column * pitch;
            let is_due = pitch > 2 || units.last() < Some(&9) || column % 4 == 0;
            if is_due && x > pen.x() {
                pen.skip_to(x);
                pen.write(span((unit + 1).to_string(), self.context.look.theme.dim));
            }
        }
        self.rows.push(pen.row());
    }

    fn grid(&mut self, layout: &Layout) {
        let room = self.width.saturating_sub(self.label).max(1);
        let pitch = (room / layout.units.len().max(1)).clamp(1, 3);
        let across = room / pitch;
        for (band, units) in layout.units.chunks(across).enumerate() {
            self.unit_numbers(units, pitch);
            for (name, leaves) in &layout.rails {
                let mut pen = self.labelled(name);
                for (column, leaf) in leaves.iter().skip(band * across).take(across).enumerate() {
                    if let Some(guid) = *leaf {
                        pen.cell(self.label + column * pitch, self.cell(guid), Page::Switch(guid));
                    }
                }
                self.rows.push(pen.row());
            }
        }
    }

    fn subnet(&mut self, layout: &Layout) {
        for (level, switches) in &layout.tiers {
            self.flow(&tier_name(*level), switches);
        }
        self.grid(layout);
        self.flow(if layout.rails.is_empty() { "leaves" } else { "others" }, &layout.others);
    }
}

pub fn rows(context: &Context, lit: &Lit, width: usize) -> Vec<Row> {
    let fabric = context.digest().fabric();
    let rails = fabric.wiring.layouts.iter().flat_map(|layout| &layout.rails);
    let label = rails.map(|(name, _)| name.len()).max().unwrap_or(0).clamp(7, 12) + 1;
    let mut map = Map { context, lit, label, width, rows: Vec::new() };
    for (position, layout) in fabric.wiring.layouts.iter().enumerate() {
        if fabric.wiring.layouts.len() > 1 {
            map.rows.push(Row::new([span(
                format!("Subnet {}", position + 1),
                context.look.theme.accent,
            )]));
        }
        map.subnet(layout);
    }
    map.flow("missing", &fabric.missing.iter().map(|(guid, _)| *guid).collect::<Vec<_>>());
    map.rows
}

fn key(context: &Context, width: usize) -> Vec<Row> {
    let theme = &context.look.theme;
    let fabric = context.digest().fabric();
    let seen = context.state.wiring.iter().flatten().map(|switch| switch.guid);
    let statuses: Vec<_> = seen
        .chain(fabric.missing.iter().map(|(guid, _)| *guid))
        .map(|guid| fabric.status(guid))
        .collect();
    let meanings = [
        (None, "with no fault found"),
        (Some(Status::Warn), "with a warning"),
        (Some(Status::Unknown), "in doubt"),
        (Some(Status::Fail), "with a failure"),
    ];
    let entries = meanings.into_iter().filter_map(|(status, meaning)| {
        let count = statuses.iter().filter(|each| **each == status).count();
        let symbol = if status.is_none() { span("·", theme.pass) } else { glyph(status, theme) };
        (count > 0).then(|| (symbol, format!("{} {meaning}", text::count(count, "switch"))))
    });
    legend(context, &entries.collect::<Vec<_>>(), width)
}

pub fn panel<'a>(context: &'a Context, _: &Place, size: Size) -> Sheet<'a> {
    let width = size.width.into();
    unswept(context, "Fabric", width).unwrap_or_else(|| {
        let summary = Row::new(fabric_summary::line(context));
        let map = Sheet::new("Fabric", rows(context, &Lit::new(), width)).stopping(Stops::Targets);
        map.under([summary])
            .over(key(context, width))
            .noted(format!("a cell a switch · {}", swept(context)))
    })
}

/// The Fabric Summary, with the map under it if that fits.
pub fn small<'a>(context: &'a Context, _: &Place, size: Size) -> Sheet<'a> {
    let width = size.width.into();
    unswept(context, fabric_summary::TITLE, width).unwrap_or_else(|| {
        let summary = fabric_summary::brief(context, width);
        let map = rows(context, &Lit::new(), width);
        let fits = summary.len() + map.len() <= size.height.into();
        let rows = if fits { [summary, map].concat() } else { summary };
        Sheet::new(fabric_summary::TITLE, rows).stopping(Stops::Targets).noted(swept(context))
    })
}
