//! The screen that asks for targets when none were given.

use std::path::PathBuf;
use std::sync::atomic::Ordering;
use std::time::Duration;

use crossterm::event::{Event, KeyCode, KeyModifiers};
use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Rect};
use tui_input::Input;
use tui_input::backend::crossterm::EventHandler;

use super::draw::frame::{Focus, Frame, typed};
use super::ink::{plain, span, wrapped};
use super::look::Look;
use super::place::Place;
use super::sheet::{Row, Sheet, Stops};
use super::terminal::Terminal;
use super::{input, paint};
use crate::inventory::{self, Selection};

pub enum Choice {
    Quit,
    Demo,
    Hosts(String),
    Inventory(PathBuf),
}

fn choose(text: &str) -> Result<Choice, String> {
    let path = crate::settings::expand_home(text);
    if text.is_empty() {
        return Err("Type some hosts, or demo.".into());
    }
    if text == "demo" {
        return Ok(Choice::Demo);
    }
    if path.is_file() || text.starts_with(['/', '.', '~']) {
        Selection { inventory: Some(path.clone()), ..Selection::default() }.load()?;
        return Ok(Choice::Inventory(path));
    }
    inventory::parse(text).map(|_| Choice::Hosts(text.into()))
}

fn render(look: &Look, area: Rect, input: &Input, error: &str) -> Buffer {
    let theme = &look.theme;
    let mut buffer = Buffer::empty(area);
    let spot = area.centered(Constraint::Length(72), Constraint::Length(14));
    let width = Frame::Box.inner(spot).width.into();
    let example = |typed: &str, meaning: &str| {
        Row::new([span(format!("  {typed:<20}"), theme.accent), span(meaning, theme.dim)])
    };
    let mut rows = vec![
        Row::new([plain("Bring up NCCL, gIB and SHARP across a GPU fleet, over SSH.")]),
        Row::default(),
        Row::new([plain("Which hosts? Opening them only reads.")]),
    ];
    rows.extend([
        example("gpu[001-128],ufm1", "a node set"),
        example("./fleet.toml", "an inventory, slurm.conf or a list"),
        example("demo", "a simulated fleet, to look around"),
        Row::default(),
    ]);
    rows.extend([
        Row::new([span("> ", theme.accent)].into_iter().chain(typed(input, false, width))),
        Row::default(),
    ]);
    rows.extend(wrapped(error, 0, width, theme.warn));
    let sheet = Sheet {
        stops: Stops::Nowhere,
        foot: vec![span("Enter opens, Esc quits", theme.dim).into()],
        ..Sheet::new("sharpdeck", rows)
    };
    buffer.set_style(area, theme.base);
    Frame::Box.draw(&mut buffer, spot, &sheet, Focus::Here(&mut Place::default()), theme);
    paint::finish(&mut buffer, look);
    buffer
}

pub fn start_screen(look: &Look) -> Result<Choice, String> {
    let ask = || {
        let mut terminal = Terminal::take(look.depth, false)?;
        let mut input = Input::default();
        let mut error = String::new();
        while !terminal.is_ended.load(Ordering::SeqCst) {
            terminal.show(render(look, terminal.area(), &input, &error))?;
            match terminal.next(Duration::from_millis(200))? {
                Some(Event::Key(key))
                    if key.code == KeyCode::Esc
                        || (key.code == KeyCode::Char('c')
                            && key.modifiers == KeyModifiers::CONTROL) =>
                {
                    break;
                }
                Some(Event::Key(key)) if key.code == KeyCode::Enter => {
                    match choose(input.value().trim()) {
                        Ok(choice) => return Ok(choice),
                        Err(why) => error = why,
                    }
                }
                Some(Event::Paste(text)) => input::paste(&mut input, &text, ","),
                Some(event) => _ = input.handle_event(&event),
                None => {}
            }
        }
        Ok(Choice::Quit)
    };
    ask().map_err(|error: std::io::Error| format!("the terminal cannot be used: {error}"))
}
