//! A record as an asciicast v2: the Overview, drawn again from the events.

use std::sync::Arc;

use ratatui::backend::{Backend, CrosstermBackend};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use serde_json::json;

use super::app::{App, Pane};
use super::look::Look;
use super::paint::Depth;
use crate::journal::Index;

const SCREEN: Rect = Rect::new(0, 0, 120, 36);
const FRAME_MILLIS: u64 = 200;

pub fn export(mut index: Index, look: Look, write: impl Fn(&str)) -> Result<(), String> {
    crossterm::style::force_color_output(true);
    let header = index.state.header.clone();
    let title = format!(
        "sharpdeck {}{}",
        header.session,
        if header.demo.is_some() { " (DEMO)" } else { "" }
    );
    write(&format!(
        "{}\n",
        json!({ "version": 2, "width": SCREEN.width, "height": SCREEN.height, "timestamp": header.origin().as_second(), "idle_time_limit": 2, "title": title })
    ));
    let (mut app, mut last) = (
        App::new(
            Look { depth: Depth::Indexed, is_ascii: false, ..look },
            Arc::new(index.state.clone()),
        ),
        Buffer::empty(SCREEN),
    );
    let (mut time, mut marks, mut bytes) = (
        Some(index.state.now),
        index.marks.clone().into_iter().peekable(),
        b"\x1b[2J\x1b[?25l".to_vec(),
    );
    while let Some(now) = time {
        index.seek(now)?;
        let (state, seconds) = (&index.state, now as f64 / 1000.0);
        let (run, change) = (state.runs.back(), state.changes.last());
        let is_command = run.is_some_and(|run| change.is_none_or(|change| change.at < run.at));
        while marks.next_if(|mark| *mark <= now).is_some() {
            let label = if is_command {
                run.map(|run| &run.text)
            } else {
                change.map(|change| &change.plan.title)
            };
            write(&format!(
                "{}\n",
                json!([seconds, "m", label.map(|label| crate::base::text::printable(label))])
            ));
        }
        app.pane = match change {
            _ if is_command
                && run.is_some_and(|run| {
                    now < run.at + 5000 || !run.is_done() || state.findings.is_empty()
                }) =>
            {
                Pane::Shell
            }
            Some(change) if change.unmended.is_none() && change.plan.findings.is_empty() => {
                Pane::Install
            }
            _ => Pane::Overview,
        };
        app.tick(now);
        app.update(Arc::new(state.clone()));
        app.pages.clear();
        let frame = app.render(SCREEN);
        let changes = last.diff(&frame);
        if !changes.is_empty() {
            CrosstermBackend::new(&mut bytes)
                .draw(changes.into_iter())
                .map_err(|error| error.to_string())?;
            write(&format!(
                "{}\n",
                json!([seconds, "o", String::from_utf8_lossy(&std::mem::take(&mut bytes))])
            ));
        }
        last = frame;
        time = index.upcoming().map(|next| {
            next.max(now + FRAME_MILLIS).min(marks.peek().copied().unwrap_or(u64::MAX))
        });
    }
    write(&format!(
        "{}\n",
        json!([app.now as f64 / 1000.0, "o", format!("\x1b[{}H\x1b[?25h\r\n", SCREEN.height)])
    ));
    Ok(())
}
