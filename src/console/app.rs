//! What the console knows that the engine does not: where the operator is, and what they have
//! chosen.

use std::collections::VecDeque;
use std::sync::Arc;

use ratatui::layout::{Rect, Size};
use tui_input::Input;

use super::actions::Action;
use super::context::Context;
use super::panes::{Slot, pages};
use super::place::{Page, Place};
use super::player::Player;
use super::prompt::{Asking, Prompt};
use super::sheet::{Sheet, Target};
use super::{Look, panes};
use crate::engine::protocol::Command;
use crate::model::{Finding, Status};
use crate::plans::install::order::Options;
use crate::remote::Question;
use crate::state::State;
use crate::state::entry::{Entry, Kind};

const TOAST_MILLIS: u64 = 8000;

/// What only the terminal's owner can do.
#[derive(Debug)]
pub enum Effect {
    Engine(Command),
    Copy(String),
    Ssh(Arc<str>),
    Write(std::path::PathBuf, String),
    Mouse,
    Suspend,
    Quit,
}

/// What the last frame showed.
#[derive(Default)]
pub struct Drawn {
    /// The rows of the sheet in focus.
    pub rows: Rect,
    pub panes: Vec<(Rect, Action)>,
    /// The plan that is wholly on screen, and since when.
    pub plan: Option<(String, u64)>,
}

pub struct App {
    pub context: Context,
    /// While the view is frozen, the state that has come since.
    pub frozen: Option<Arc<State>>,
    pub player: Option<Player>,
    pub slots: Vec<Slot>,
    pub pages: Vec<(Page, Place)>,
    pub prompt: Option<Prompt>,
    pub questions: VecDeque<Question>,
    pub sudo: bool,
    pub history: Vec<String>,
    /// The repository that the command line named.
    pub options: Options,
    pub toast: Option<(String, Option<Status>, u64)>,
    pub drawn: Drawn,
    pub effects: Vec<Effect>,
}

/// The entry since an older state that the operator should hear of: a failure, or else the newest.
fn news<'a>(old: &State, new: &'a State) -> Option<&'a Arc<Entry>> {
    let last = old.timeline.back();
    let since = new.timeline.iter().rev().take_while(|entry| {
        entry.at >= old.now && last.is_none_or(|last| !Arc::ptr_eq(last, entry))
    });
    let notable =
        since.filter(|entry| matches!(entry.kind, Kind::Notice | Kind::Change | Kind::Fabric));
    notable.min_by_key(|entry| entry.status != Some(Status::Fail))
}

impl App {
    pub fn new(look: Look, state: Arc<State>) -> Self {
        Self {
            context: Context::new(look, state),
            frozen: None,
            player: None,
            slots: panes::all(),
            pages: Vec::new(),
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

    pub fn update(&mut self, state: Arc<State>) {
        if let Some(waiting) = &mut self.frozen {
            return *waiting = state;
        }
        let old = std::mem::replace(&mut self.context.state, state.clone());
        if old.profiles != state.profiles {
            self.refilter();
        }
        self.context.staged.retain(|id| state.finding(id).is_some());
        if let Some(entry) = news(&old, &state) {
            self.toast = Some((entry.text.clone(), entry.status, self.context.now));
        }
        let is_newly_proposed = state.proposal.0 != old.proposal.0 && self.player.is_none();
        if let Some(plan) = state.proposal.1.clone().filter(|_| is_newly_proposed) {
            self.pages.retain(|(page, _)| !matches!(page, Page::Plan(_)));
            self.prompt.take_if(|prompt| matches!(prompt.asking, Asking::Confirm { .. }));
            self.pages.push((Page::Plan(plan), Place::default()));
            self.toast = None;
        }
    }

    pub fn tick(&mut self, now: u64) {
        self.context.now = now;
        self.toast.take_if(|(.., since)| now.abs_diff(*since) > TOAST_MILLIS);
        let is_line_free = self.prompt.as_ref().is_none_or(|prompt| {
            matches!(prompt.asking, Asking::Command { .. }) && prompt.input.value().is_empty()
        });
        if is_line_free && let Some(question) = self.questions.pop_front() {
            self.ask(Asking::Secret(question), "");
        }
    }

    pub fn say(&mut self, text: impl Into<String>) {
        self.toast = Some((text.into(), None, self.context.now));
    }

    pub fn ask(&mut self, asking: Asking, text: &str) {
        self.prompt = Some(Prompt { asking, input: Input::new(text.into()) });
    }

    /// The Fleet pane's cursor stays on its host.
    pub fn refilter(&mut self) {
        let under_cursor = self.context.shown_at(self.slot(Action::Fleet).place.cursor);
        self.context.refilter();
        self.place_in(Action::Fleet).cursor =
            under_cursor.and_then(|index| self.context.place_of(index)).unwrap_or(0);
    }

    /// The panes with their titles, in the order of their tabs.
    pub fn tabs(&self) -> Vec<(Action, &'static str)> {
        [(Action::Overview, "Overview")]
            .into_iter()
            .chain(self.slots.iter().map(|slot| (slot.tab, slot.title)))
            .collect()
    }

    pub fn position(&self, tab: Action) -> usize {
        self.slots.iter().position(|slot| slot.tab == tab).expect("it opens a pane")
    }

    pub fn slot(&self, tab: Action) -> &Slot {
        &self.slots[self.position(tab)]
    }

    pub fn place_in(&mut self, tab: Action) -> &mut Place {
        let position = self.position(tab);
        &mut self.slots[position].place
    }

    /// On the Overview, the keys act on Triage.
    pub fn focus(&self) -> Action {
        if self.context.tab == Action::Overview { Action::Triage } else { self.context.tab }
    }

    /// The pane that has the keys, unless a page lies over it.
    pub fn bare_pane(&self) -> Option<&Slot> {
        self.pages.is_empty().then(|| self.slot(self.focus()))
    }

    pub fn page(&self) -> Option<&Page> {
        self.pages.last().map(|(page, _)| page)
    }

    pub fn place(&self) -> &Place {
        self.pages.last().map_or(&self.slot(self.focus()).place, |(_, place)| place)
    }

    pub fn place_mut(&mut self) -> &mut Place {
        let position = self.position(self.focus());
        self.pages.last_mut().map_or(&mut self.slots[position].place, |(_, place)| place)
    }

    pub fn is_in(&self, tab: Action) -> bool {
        self.pages.is_empty() && self.focus() == tab
    }

    /// The page on top, or else the pane that has the keys.
    pub fn sheet(&self, size: Size) -> Sheet<'_> {
        let Slot { pane, place, .. } = self.slot(self.focus());
        match self.page() {
            Some(page) => pages::sheet(&self.context, page, size.width.into()),
            None => pane.sheet(&self.context, place, size.width.into()),
        }
    }

    pub fn target(&self) -> Target {
        let own = self.bare_pane().and_then(|slot| slot.pane.selection(&self.context, &slot.place));
        own.unwrap_or_else(|| self.sheet(self.drawn.rows.as_size()).target(self.place().cursor))
    }

    /// The finding under the cursor, or the one whose page this is.
    pub fn finding(&self) -> Option<Arc<Finding>> {
        match (self.target(), self.page()) {
            (Target::Page(Page::Finding(id)), _) => self.context.state.finding(&id).cloned(),
            (_, Some(Page::Finding(id))) => self.context.state.finding(id).cloned(),
            _ => None,
        }
    }

    /// The host under the cursor, or the one whose page this is.
    pub fn host(&self) -> Option<usize> {
        self.page().and_then(Page::host).or_else(|| match self.target() {
            Target::Page(page) => page.host(),
            _ => None,
        })
    }
}
