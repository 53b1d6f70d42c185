//! What is different from a while ago, without all that came and went since.

use ratatui::layout::Size;

use super::parts::{empty, hosts, hosts_page};
use crate::base::{clock, text};
use crate::console::context::Context;
use crate::console::ink::{glyph, plain, span};
use crate::console::place::{Page, Place, Target};
use crate::console::sheet::Sheet;
use crate::console::table::Record;
use crate::report::net::Shift;

const RECENT_MILLIS: u64 = 600_000;

pub fn record(context: &Context, shift: &Shift) -> Record {
    let theme = &context.look.theme;
    let symbol = shift.status.map_or(span("›", theme.dim), |_| glyph(shift.status, theme));
    let target = match &shift.finding {
        Some(id) => Page::Finding(id.clone()).into(),
        None if shift.hosts.is_empty() => Target::None,
        None => hosts_page(context, &shift.hosts).into(),
    };
    let named = hosts(context, &shift.hosts);
    let named = span(
        if shift.hosts.is_empty() { "fabric".into() } else { text::shorten(&named.content, 24) },
        named.style,
    );
    (vec![symbol, named, plain(&shift.text)], target)
}

pub fn over(context: &Context, millis: u64, width: usize) -> Sheet<'_> {
    let state = &context.state;
    let moment = context.now.saturating_sub(millis);
    let title = format!("Changed in the last {}", clock::span(millis));
    let shifts = context.digest().since(moment);
    let mut records: Vec<_> = shifts.iter().map(|shift| record(context, shift)).collect();
    for change in state.changes.iter().rev().take_while(|change| change.at >= moment) {
        let (mut cells, target) = super::changes::record(context, state, change);
        let deed = format!("{} {}: {}", cells[1].content, cells[2].content, change.plan.title);
        let named = span(text::shorten(&cells[4].content, 24), cells[4].style);
        records
            .push((vec![cells.swap_remove(0), named, span(deed, context.look.theme.dim)], target));
    }
    let is_cut = state.surveyed.is_none_or(|surveyed| surveyed > moment);
    let note = if is_cut { "since the first survey" } else { "net" };
    if records.is_empty() {
        return empty(context, &title, "Nothing is different.", width).noted(note);
    }
    context.table(&["", "", ""], width).sheet(title, records).noted(note)
}

pub fn panel<'a>(context: &'a Context, _: &Place, size: Size) -> Sheet<'a> {
    over(context, RECENT_MILLIS, size.width.into())
}
