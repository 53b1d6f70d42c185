//! The changes of this session and the last, the newest first.

use ratatui::layout::Size;

use super::parts::{empty, hosts};
use crate::console::context::Context;
use crate::console::ink::{glyph, plain, span};
use crate::console::place::{Page, Place};
use crate::console::sheet::Sheet;
use crate::console::table::Record;
use crate::state::{Change, State};

const TITLE: &str = "Changes";

/// With the day, if that is not today.
pub fn when(context: &Context, session: &State, at: u64) -> String {
    let is_today = session.header.time(at, "%F") == context.state.header.time(context.now, "%F");
    session.header.time(at, if is_today { "%R" } else { "%m-%d %R" })
}

pub fn record(context: &Context, session: &State, change: &Change) -> Record {
    let theme = &context.look.theme;
    let (status, tally) = change.tally();
    let result = if context.is_undone(change) { "undone".into() } else { tally };
    let first_group = change.plan.groups.first().filter(|_| change.plan.groups.len() == 1);
    let cells = vec![
        glyph(Some(status), theme),
        span(when(context, session, change.at), theme.dim),
        span(session.header.operator_at(change.at).name, theme.dim),
        plain(&change.plan.title),
        hosts(
            context,
            &first_group.map_or_else(|| change.plan.hosts(), |group| group.hosts.clone()),
        ),
        plain(result),
    ];
    (cells, Page::Change(change.id.clone()).into())
}

pub fn panel<'a>(context: &'a Context, _: &Place, size: Size) -> Sheet<'a> {
    let width = size.width.into();
    let records: Vec<_> =
        context.changes().map(|(session, change)| record(context, session, change)).collect();
    if records.is_empty() {
        return empty(context, TITLE, "No change has been made.", width);
    }
    context
        .table(&["", "when", "who", "what", "hosts", "result"], width)
        .sheet(TITLE, records)
        .noted("newest first")
}
