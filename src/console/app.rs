//! What the console knows that the engine does not: where the operator is, and what they have
//! chosen.

use std::collections::VecDeque;
use std::sync::Arc;

use ratatui::layout::{Rect, Size};
use tui_input::Input;

use super::Look;
use super::actions::Action;
use super::context::Context;
use super::pages;
use super::panes::{self, PANES, Pane, Stay, View};
use super::place::{Page, Place, Setting, Target};
use super::player::Player;
use super::prompt::{Asking, Prompt};
use super::sheet::Sheet;
use crate::engine::protocol::Command;
use crate::model::Status;
use crate::plans::install::order::Options;
use crate::remote::Question;
use crate::state::State;

const TOAST_MILLIS: u64 = 8000;

/// What only the terminal's owner can do.
#[derive(Debug)]
pub enum Effect {
    Engine(Command),
    Copy(String),
    Ssh(Arc<str>),
    Write(std::path::PathBuf, String),
    Bell,
    Mouse,
    Suspend,
    Quit,
}

#[derive(Clone, Copy)]
pub enum Button {
    Pane(Action),
    View(usize),
}

/// What the last frame showed.
#[derive(Default)]
pub struct Drawn {
    /// The room that the sheet in focus was made for, and where its rows are.
    pub size: Size,
    pub rows: Rect,
    pub buttons: Vec<(Rect, Button)>,
    /// The plan that is wholly on screen, and since when.
    pub plan: Option<(String, u64)>,
}

pub struct Toast {
    pub text: String,
    pub status: Option<Status>,
    pub since: u64,
}

/// The console has left a pane to show the rollout of a fix.
pub struct Detour {
    pub from: Action,
    /// The position that the fix will have among the session's changes.
    pub change: usize,
}

pub struct App {
    pub context: Context,
    /// While the view is frozen, the state that has come since.
    pub frozen: Option<Arc<State>>,
    pub player: Option<Player>,
    /// In the order of the panes.
    pub stays: [Stay; PANES.len()],
    pub pages: Vec<(Page, Place)>,
    pub detour: Option<Detour>,
    pub prompt: Option<Prompt>,
    pub questions: VecDeque<Question>,
    pub sudo: bool,
    pub history: Vec<String>,
    /// The repository that the command line named.
    pub options: Options,
    pub toast: Option<Toast>,
    pub drawn: Drawn,
    pub effects: Vec<Effect>,
}

impl App {
    pub fn new(look: Look, state: Arc<State>) -> Self {
        Self {
            context: Context::new(look, state),
            frozen: None,
            player: None,
            stays: Default::default(),
            pages: Vec::new(),
            detour: None,
            prompt: None,
            questions: VecDeque::new(),
            sudo: false,
            history: Vec::new(),
            options: Options::default(),
            toast: None,
            drawn: Drawn::default(),
            effects: Vec::new(),
        }
    }

    pub fn replay(&mut self, player: Player) {
        self.player = Some(player);
        self.context.is_replay = true;
    }

    pub fn tick(&mut self, now: u64) {
        self.context.now = now;
        self.toast.take_if(|toast| now.abs_diff(toast.since) > TOAST_MILLIS);
        let is_line_free = self.prompt.as_ref().is_none_or(|prompt| {
            matches!(prompt.asking, Asking::Command { .. }) && prompt.input.value().is_empty()
        });
        if is_line_free && let Some(question) = self.questions.pop_front() {
            self.ask(Asking::Secret(question), "");
        }
    }

    pub fn tell(&mut self, status: Option<Status>, text: impl Into<String>) {
        self.toast = Some(Toast { text: text.into(), status, since: self.context.now });
    }

    pub fn say(&mut self, text: impl Into<String>) {
        self.tell(None, text);
    }

    pub fn ask(&mut self, asking: Asking, text: &str) {
        self.prompt = Some(Prompt { asking, input: Input::new(text.into()) });
    }

    pub fn send(&mut self, command: Command) {
        self.effects.push(Effect::Engine(command));
    }

    fn pane_number(&self) -> usize {
        panes::position(self.context.tab).unwrap_or(0)
    }

    pub fn pane(&self) -> &'static Pane {
        &PANES[self.pane_number()]
    }

    pub fn stay_mut(&mut self) -> &mut Stay {
        &mut self.stays[self.pane_number()]
    }

    pub fn views(&self) -> &'static [View] {
        (self.pane().views)(&self.context)
    }

    pub fn view_number(&self) -> usize {
        self.stays[self.pane_number()].view % self.views().len()
    }

    pub fn view(&self) -> &'static View {
        &self.views()[self.view_number()]
    }

    pub fn page(&self) -> Option<&Page> {
        self.pages.last().map(|(page, _)| page)
    }

    pub fn place(&self) -> &Place {
        self.pages.last().map_or(&self.stays[self.pane_number()].place, |(_, place)| place)
    }

    pub fn place_mut(&mut self) -> &mut Place {
        let pane = self.pane_number();
        self.pages.last_mut().map_or(&mut self.stays[pane].place, |(_, place)| place)
    }

    /// Whether this pane has the keys, with no page over it.
    pub fn is_in(&self, tab: Action) -> bool {
        self.pages.is_empty() && self.context.tab == tab
    }

    pub fn is_in_view(&self, name: &str) -> bool {
        self.pages.is_empty() && self.view().name == name
    }

    /// The page on top, or else the panel that has the keys.
    pub fn sheet_in(&self, size: Size) -> Sheet<'_> {
        match self.page() {
            Some(page) => pages::sheet(&self.context, page, self.place(), size, Setting::Alone),
            None => (self.view().panel)(&self.context, self.place(), size),
        }
    }

    /// As it was last drawn.
    pub fn sheet(&self) -> Sheet<'_> {
        self.sheet_in(self.drawn.size)
    }

    pub fn target(&self) -> Target {
        self.sheet().target(self.place())
    }
}
