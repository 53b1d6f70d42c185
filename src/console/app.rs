//! What the console knows that the engine does not: where the operator is, and what they have chosen.

use std::cell::RefCell;
use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;

use ratatui::layout::Rect;
use tui_input::Input;

use super::filter::{Filter, SORTS};
use super::look::Look;
use super::replay::Player;
use super::sheet::Target;
use crate::base::worded;
use crate::checks::{Finding, Status};
use crate::engine::serve::Command;
use crate::inventory::NodeSet;
use crate::plans::install::order::Options;
use crate::remote::Question;
use crate::state::State;
use crate::state::timeline::Kind;

const TOAST_MILLIS: u64 = 8000;

worded! {
    pub enum Pane {
        Overview = "Overview", Fleet = "Fleet", Fabric = "Fabric", Trees = "Trees", Hello = "Hello", Triage = "Triage",
        Install = "Install", Shell = "Shell", Log = "Log",
    }
}

/// What Enter opens.
#[derive(Clone, Debug, PartialEq)]
pub enum Page {
    Finding(String),
    /// A host, and the finding that led to it.
    Host(usize, Option<String>),
    Rails(usize),
    Raw(usize, String),
    Plan(String),
    Text(String, Arc<str>),
    Keys(Vec<(Arc<str>, String)>),
    Help,
}

#[derive(Clone, Debug, Default)]
pub struct Place {
    pub cursor: usize,
    pub scroll: usize,
    /// Which of the pane's views is shown.
    pub view: usize,
    pub search: String,
}

pub enum Asking {
    Palette {
        choice: usize,
    },
    Filter,
    Search,
    /// The hosts are fixed when the prompt that names them opens.
    Command {
        hosts: NodeSet,
        recalled: usize,
    },
    /// What to type is a management host's name, or how many hosts are drained.
    Confirm {
        plan: String,
        name: String,
        why: String,
    },
    Secret(Question),
}

pub struct Prompt {
    pub asking: Asking,
    pub input: Input,
}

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
    pub area: Rect,
    /// The rows of the sheet in focus.
    pub rows: Rect,
    pub panes: Vec<(Rect, Pane)>,
    /// The plan that is wholly on screen, and since when.
    pub plan: Option<(String, u64)>,
}

/// A text page's source, the width that it was wrapped to, and its lines.
pub type Wrapped = (Arc<str>, usize, Arc<Vec<String>>);

pub struct App {
    pub look: Look,
    pub state: Arc<State>,
    /// Milliseconds into the session.
    pub now: u64,
    /// While the view is frozen, the state that has come since.
    pub frozen: Option<Arc<State>>,
    pub player: Option<Player>,
    pub pane: Pane,
    pub places: [Place; Pane::ALL.len()],
    pub pages: Vec<(Page, Place)>,
    pub prompt: Option<Prompt>,
    pub questions: VecDeque<Question>,
    pub filter: Filter,
    pub sort: usize,
    shown: Option<Vec<usize>>,
    pub marks: BTreeSet<usize>,
    /// The finding that the operator moved to. Without one, triage follows the next thing to do.
    pub pinned: Option<String>,
    pub staged: BTreeSet<String>,
    pub unfolded: BTreeSet<String>,
    pub looks_ahead: bool,
    pub sudo: bool,
    pub history: Vec<String>,
    /// The repository that the command line named.
    pub options: Options,
    pub toast: Option<(String, Option<Status>, u64)>,
    pub drawn: Drawn,
    pub wrapped: RefCell<Option<Wrapped>>,
    pub effects: Vec<Effect>,
}

impl App {
    pub fn new(look: Look, state: Arc<State>) -> Self {
        Self {
            look,
            now: state.now,
            state,
            frozen: None,
            player: None,
            pane: Pane::Overview,
            places: Default::default(),
            pages: Vec::new(),
            prompt: None,
            questions: VecDeque::new(),
            filter: Filter::default(),
            sort: 0,
            shown: None,
            marks: BTreeSet::new(),
            pinned: None,
            staged: BTreeSet::new(),
            unfolded: BTreeSet::new(),
            looks_ahead: false,
            sudo: false,
            history: Vec::new(),
            options: Options::default(),
            toast: None,
            drawn: Drawn::default(),
            wrapped: RefCell::default(),
            effects: Vec::new(),
        }
    }

    pub fn update(&mut self, state: Arc<State>) {
        if let Some(waiting) = &mut self.frozen {
            return *waiting = state;
        }
        let old = std::mem::replace(&mut self.state, state.clone());
        if old.profiles != state.profiles {
            self.refilter();
        }
        self.staged.retain(|id| state.finding(id).is_some());
        self.pinned.take_if(|id| state.finding(id).is_none());
        let is_new = |entry: &&Arc<crate::state::timeline::Entry>| {
            entry.at >= old.now && old.timeline.back().is_none_or(|last| !Arc::ptr_eq(last, entry))
        };
        let news = state
            .timeline
            .iter()
            .rev()
            .take_while(is_new)
            .filter(|entry| matches!(entry.kind, Kind::Notice | Kind::Change | Kind::Fabric));
        if let Some(entry) = news.min_by_key(|entry| entry.status != Some(Status::Fail)) {
            self.toast = Some((entry.text.clone(), entry.status, self.now));
        }
        if let Some(plan) = state
            .proposal
            .1
            .clone()
            .filter(|_| state.proposal.0 != old.proposal.0 && self.player.is_none())
        {
            self.pages.retain(|(page, _)| !matches!(page, Page::Plan(_)));
            self.prompt.take_if(|prompt| matches!(prompt.asking, Asking::Confirm { .. }));
            self.pages.push((Page::Plan(plan), Place::default()));
            self.toast = None;
        }
    }

    pub fn tick(&mut self, now: u64) {
        self.now = now;
        self.toast.take_if(|(.., since)| now.abs_diff(*since) > TOAST_MILLIS);
        if self.prompt.as_ref().is_none_or(|prompt| {
            matches!(prompt.asking, Asking::Command { .. }) && prompt.input.value().is_empty()
        }) && let Some(question) = self.questions.pop_front()
        {
            self.ask(Asking::Secret(question), "");
        }
    }

    pub fn say(&mut self, text: impl Into<String>) {
        self.toast = Some((text.into(), None, self.now));
    }

    pub fn ask(&mut self, asking: Asking, text: &str) {
        self.prompt = Some(Prompt { asking, input: Input::new(text.into()) });
    }

    pub fn refilter(&mut self) {
        let under_cursor = self.shown_at(self.places[Pane::Fleet as usize].cursor);
        self.shown = self.filter.apply(&self.state, SORTS[self.sort]);
        let moved = under_cursor.and_then(|index| {
            self.shown
                .as_ref()
                .map_or(Some(index), |shown| shown.iter().position(|each| *each == index))
        });
        self.places[Pane::Fleet as usize].cursor = moved.unwrap_or(0);
    }

    pub fn shown_count(&self) -> usize {
        self.shown.as_ref().map_or(self.state.hosts.len(), Vec::len)
    }

    /// The position in the fleet of a host that the filter shows.
    pub fn shown_at(&self, place: usize) -> Option<usize> {
        self.shown
            .as_ref()
            .map_or(Some(place).filter(|place| *place < self.state.hosts.len()), |shown| {
                shown.get(place).copied()
            })
    }

    pub fn name(&self, index: usize) -> &Arc<str> {
        &self.state.names().names()[index]
    }

    /// On the Overview, the keys act on Triage.
    pub fn focus(&self) -> Pane {
        if self.pane == Pane::Overview { Pane::Triage } else { self.pane }
    }

    pub fn page(&self) -> Option<&Page> {
        self.pages.last().map(|(page, _)| page)
    }

    pub fn place(&self) -> &Place {
        self.pages.last().map_or(&self.places[self.focus() as usize], |(_, place)| place)
    }

    pub fn place_mut(&mut self) -> &mut Place {
        let pane = self.focus() as usize;
        self.pages.last_mut().map_or(&mut self.places[pane], |(_, place)| place)
    }

    pub fn is_in(&self, pane: Pane) -> bool {
        self.pages.is_empty() && self.focus() == pane
    }

    pub fn target(&self) -> Target {
        if self.is_in(Pane::Triage) {
            return super::panes::triage::selected(self)
                .map_or(Target::None, |finding| Target::Page(Page::Finding(finding.id.clone())));
        } else if super::panes::fleet::is_map(self) {
            return self
                .shown_at(self.place().cursor)
                .map_or(Target::None, |index| Target::Page(Page::Host(index, None)));
        }
        let sheet = super::panes::in_focus(self, self.drawn.rows.as_size());
        if self.place().cursor < sheet.len {
            (sheet.row)(self.place().cursor).target
        } else {
            Target::None
        }
    }

    /// The finding under the cursor, or the one whose page this is.
    pub fn finding(&self) -> Option<Arc<Finding>> {
        match (self.target(), self.page()) {
            (Target::Page(Page::Finding(id)), _) => self.state.finding(&id).cloned(),
            (_, Some(Page::Finding(id))) => self.state.finding(id).cloned(),
            _ => None,
        }
    }

    /// The host under the cursor, or the one whose page this is.
    pub fn host(&self) -> Option<usize> {
        let of = |page: &Page| {
            if let Page::Host(index, _) | Page::Rails(index) | Page::Raw(index, _) = page {
                Some(*index)
            } else {
                None
            }
        };
        self.page()
            .and_then(of)
            .or_else(|| if let Target::Page(page) = self.target() { of(&page) } else { None })
    }
}
