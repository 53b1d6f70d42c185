//! The session's timeline, the newest first.

use std::sync::Arc;

use ratatui::layout::Size;

use super::parts::empty;
use crate::base::text;
use crate::console::actions::Action;
use crate::console::context::Context;
use crate::console::ink::{glyph, plain, span};
use crate::console::place::{Page, Place};
use crate::console::sheet::Sheet;
use crate::console::table::Record;
use crate::inventory::{self, NodeSet};
use crate::state::entry::{Entry, Kind};

const TITLE: &str = "Log";

/// One word of a search. All of them must hold.
enum Term {
    Kind(Kind),
    Hosts(NodeSet),
    Text(String),
}

impl Term {
    fn new(context: &Context, word: &str) -> Self {
        let hosts = inventory::parse(word)
            .ok()
            .filter(|hosts| hosts.iter().any(|name| context.state.position(name).is_some()));
        match (word.parse(), hosts) {
            (Ok(kind), _) => Self::Kind(kind),
            (_, Some(hosts)) => Self::Hosts(hosts),
            _ => Self::Text(word.to_lowercase()),
        }
    }

    fn admits(&self, entry: &Entry) -> bool {
        match self {
            Self::Kind(kind) => entry.kind == *kind,
            Self::Hosts(hosts) if hosts.len() == 1 && entry.text.contains(hosts.folded()) => true,
            Self::Hosts(hosts) if hosts.len() < entry.hosts.len() => {
                hosts.iter().any(|name| entry.hosts.contains(name))
            }
            Self::Hosts(hosts) => entry.hosts.iter().any(|name| hosts.contains(name)),
            Self::Text(text) => entry.text.to_lowercase().contains(text),
        }
    }
}

fn record(context: &Context, entry: &Arc<Entry>, has_kinds: bool) -> Record {
    let theme = &context.look.theme;
    let cells = vec![
        span(context.state.header.time(entry.at, "%T"), theme.dim),
        span(if has_kinds { entry.kind.word() } else { "" }, theme.dim),
        entry.status.map_or(plain(" "), |_| glyph(entry.status, theme)),
        span(text::shorten(entry.hosts.folded(), if has_kinds { 28 } else { 16 }), theme.accent),
        plain(&entry.text),
    ];
    (cells, entry.change.clone().map_or_else(|| Page::Entry(entry.clone()), Page::Change).into())
}

pub fn panel<'a>(context: &'a Context, place: &Place, size: Size) -> Sheet<'a> {
    let width = usize::from(size.width);
    let mut terms: Vec<_> =
        place.search.split_whitespace().map(|word| Term::new(context, word)).collect();
    terms
        .extend(context.is_filtered().then(|| Term::Hosts(context.digest().shown_names().clone())));
    let all = context.state.timeline.iter().rev();
    let entries: Vec<_> = all.filter(|entry| terms.iter().all(|term| term.admits(entry))).collect();
    if entries.is_empty() {
        let fresh = format!("Nothing has happened yet. {} adds a note.", context.key(Action::Note));
        return empty(
            context,
            TITLE,
            if terms.is_empty() { &fresh } else { "No line matches. Esc clears the search." },
            width,
        );
    }
    let note = match terms.is_empty() {
        true => "newest first".into(),
        false => format!(
            "{} of {} lines match {}",
            entries.len(),
            context.state.timeline.len(),
            place.search
        ),
    };
    let table = context.table(&["", "", "", "", ""], width);
    table
        .lazy(TITLE, entries.len(), move |index| record(context, entries[index], width > 100))
        .noted(note)
}
