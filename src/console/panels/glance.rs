//! The Overview's other panels, a line each, for a small screen.

use ratatui::layout::Size;
use ratatui::text::Span;

use super::parts::no_sharp;
use super::{fabric_summary, hello, host_map, proof, steps, trees, verdict};
use crate::console::actions::Action;
use crate::console::context::Context;
use crate::console::ink::{padded, span};
use crate::console::place::{Place, Target};
use crate::console::sheet::{Row, Sheet, Stops};

const LABEL: usize = 16;

pub fn panel<'a>(context: &'a Context, _: &Place, size: Size) -> Sheet<'a> {
    let room = usize::from(size.width).saturating_sub(LABEL);
    let row = |label: &str, pane: Action, spans: Vec<Span<'static>>| {
        let label = span(padded(label, LABEL), context.look.theme.dim);
        Row::new([label].into_iter().chain(spans)).to(Target::Pane(pane))
    };
    let mut rows = Vec::new();
    if steps::apply(context) {
        rows.push(row("Steps", Action::Triage, steps::line(context, room)));
    }
    rows.push(row("Fleet", Action::Fleet, host_map::line(context, room)));
    if no_sharp(context).is_none() {
        rows.extend([
            row("Fabric Summary", Action::Fabric, fabric_summary::line(context)),
            row("Trees", Action::Trees, trees::line(context)),
            row("sharp_hello", Action::Hello, hello::line(context)),
        ]);
    }
    rows.extend(proof::gain_line(context).map(|gain| row("all-reduce", Action::Hello, gain)));
    Sheet::new("", rows).under([verdict::row(context, size.width.into())]).stopping(Stops::Targets)
}

/// Above the boxes of a large screen.
pub fn banner<'a>(context: &'a Context, _: &Place, size: Size) -> Sheet<'a> {
    let width = size.width.into();
    let steps = match no_sharp(context).filter(|_| !steps::apply(context)) {
        Some(why) => vec![span(why, context.look.theme.dim)],
        None => steps::line(context, width),
    };
    let mut verdict = verdict::row(context, width);
    let gain = proof::gain_line(context).map(|gain| [vec![Span::raw("   ")], gain].concat());
    let room = width.saturating_sub(verdict.line.width());
    let fits = |gain: &Vec<Span>| gain.iter().map(Span::width).sum::<usize>() <= room;
    verdict.line.extend(gain.filter(fits).unwrap_or_default());
    Sheet::new("", vec![verdict, Row::new(steps)]).stopping(Stops::Nowhere)
}
