//! The Log pane: the session's timeline, newest first.

use crate::base::text;
use crate::console::actions::Action;
use crate::console::app::App;
use crate::console::sheet::{Row, Sheet, mark, padded, plain, span, text_page};

pub fn sheet(app: &App, width: usize) -> Sheet<'_> {
    let (state, theme) = (&app.state, &app.look.theme);
    if state.timeline.is_empty() {
        return Sheet::empty(
            "Log",
            &format!(
                "Nothing has happened yet. {} adds a note.",
                app.look.keymap.hint(Action::Note)
            ),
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
