//! A record as an asciicast v2: the Overview, drawn again from the events.

use std::sync::Arc;

use ratatui::backend::{Backend, CrosstermBackend};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use serde_json::{Value, json};

use super::actions::Action;
use super::app::App;
use super::depth::Depth;
use super::look::Look;
use crate::base::text;
use crate::events::Header;
use crate::journal::Index;
use crate::state::{Run, State};

const SCREEN: Rect = Rect::new(0, 0, 120, 36);
const FRAME_MILLIS: u64 = 200;

/// How long a command's output stays on screen once it has ended.
const OUTPUT_MILLIS: u64 = 5000;

/// The latest command, unless a change has come since.
fn latest_command(state: &State) -> Option<&Arc<Run>> {
    state.runs.back().filter(|run| state.changes.last().is_none_or(|change| change.at < run.at))
}

/// The pane that an operator would be looking at.
fn tab_at(state: &State, now: u64) -> Action {
    let is_unchecked = state.findings.is_empty();
    if latest_command(state)
        .is_some_and(|run| now < run.at + OUTPUT_MILLIS || !run.is_done() || is_unchecked)
    {
        return Action::Shell;
    }
    let is_installing = state
        .changes
        .last()
        .is_some_and(|change| change.unmended.is_none() && change.plan.findings.is_empty());
    if is_installing { Action::Installs } else { Action::Overview }
}

fn opening(header: &Header) -> Value {
    let demo = if header.demo.is_some() { " (DEMO)" } else { "" };
    json!({
        "version": 2,
        "width": SCREEN.width,
        "height": SCREEN.height,
        "timestamp": header.origin().as_second(),
        "idle_time_limit": 2,
        "title": format!("sharpdeck {}{demo}", header.session),
    })
}

fn line(millis: u64, kind: &str, data: &str) -> String {
    format!("{}\n", json!([millis as f64 / 1000.0, kind, data]))
}

pub fn export<E: From<String>>(
    mut index: Index,
    look: Look,
    write: impl Fn(&str) -> Result<(), E>,
) -> Result<(), E> {
    crossterm::style::force_color_output(true);
    write(&format!("{}\n", opening(&index.state.header)))?;
    let look = Look { depth: Depth::Indexed, is_ascii: false, ..look };
    let mut app = App::new(look, Arc::new(index.state.clone()));
    let mut last = Buffer::empty(SCREEN);
    let mut time = Some(index.state.now);
    let mut marks = index.marks.clone().into_iter().peekable();
    let mut bytes = b"\x1b[2J\x1b[?25l".to_vec();
    while let Some(now) = time {
        index.seek(now)?;
        let state = &index.state;
        while marks.next_if(|mark| *mark <= now).is_some() {
            let change = state.changes.last().map(|change| &change.plan.title);
            let label = latest_command(state).map(|run| &run.text).or(change);
            write(&line(now, "m", &text::printable(label.map_or("", String::as_str))))?;
        }
        let tab = tab_at(state, now);
        app.tick(now);
        app.update(Arc::new(state.clone()));
        app.go_to_view(tab, super::panes::name::ROLLOUT);
        app.prompt = None;
        app.effects.clear();
        let frame = app.render(SCREEN);
        let changes = last.diff(&frame);
        if !changes.is_empty() {
            CrosstermBackend::new(&mut bytes)
                .draw(changes.into_iter())
                .map_err(|error| error.to_string())?;
            write(&line(now, "o", &String::from_utf8_lossy(&std::mem::take(&mut bytes))))?;
        }
        last = frame;
        let next_mark = marks.peek().copied().unwrap_or(u64::MAX);
        time = index.upcoming().map(|next| next.max(now + FRAME_MILLIS).min(next_mark));
    }
    write(&line(app.context.now, "o", &format!("\x1b[{}H\x1b[?25h\r\n", SCREEN.height)))
}
