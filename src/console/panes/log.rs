//! The Log pane: the session's timeline, newest first.

use super::pane::{Hint, Pane};
use crate::base::text;
use crate::console::actions::Action;
use crate::console::context::Context;
use crate::console::place::Place;
use crate::console::sheet::{Row, Sheet, mark, padded, plain, span, text_page};

fn sheet(context: &Context, width: usize) -> Sheet<'_> {
    let state = &context.state;
    let theme = &context.look.theme;
    if state.timeline.is_empty() {
        return Sheet::empty(
            "Log",
            &format!("Nothing has happened yet. {} adds a note.", context.key(Action::Note)),
            theme,
            width,
        );
    }
    let sheet = Sheet::lazy("Log", state.timeline.len(), move |place| {
        let entry = &state.timeline[state.timeline.len() - 1 - place];
        let kind = if width > 100 { padded(entry.kind.word(), 11) } else { String::new() };
        let hosts = span(format!("  {}", text::shorten(entry.hosts.folded(), 100)), theme.accent);
        let page = text_page(
            state.header.time(entry.at, "Log › %F %T"),
            format!("{}\n{}\n\n{}", entry.text, entry.hosts, entry.details.join("\n")),
        );
        Row::new([
            span(state.header.time(entry.at, "%T ") + &kind, theme.dim),
            mark(entry.status, theme),
            plain(&entry.text),
            hosts,
        ])
        .to(page)
    });
    Sheet { note: "newest first".into(), ..sheet }
}

#[derive(Default)]
pub struct LogPane;

impl Pane for LogPane {
    fn sheet<'a>(&'a self, context: &'a Context, _: &Place, width: usize) -> Sheet<'a> {
        sheet(context, width)
    }

    fn hints(&self, _: &Context, _: &Place) -> Vec<Hint> {
        vec![(Action::Open, "details"), (Action::Filter, "search"), (Action::Note, "note")]
    }

    fn is_searchable(&self) -> bool {
        true
    }
}
