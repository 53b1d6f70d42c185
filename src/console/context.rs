//! What every panel may look at, and none may change: the session's state, and what the operator
//! chose.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use ratatui::layout::Size;

use super::Look;
use super::actions::Action;
use super::digest::{Digest, Digests};
use super::filter::{Filter, SORTS};
use super::table::Table;
use crate::inventory::NodeSet;
use crate::state::{Change, State};

/// The last session with these hosts, once its record has been read.
pub type Predecessor = Arc<OnceLock<Result<Arc<State>, String>>>;

/// A text page's name, the width that it was wrapped to, and its lines.
pub type Wrapped = (String, usize, Arc<Vec<String>>);

/// From this many columns, panels have boxes and the panes have tabs.
const BOXED: u16 = 120;

pub struct Context {
    pub look: Look,
    pub state: Arc<State>,
    pub predecessor: Option<Predecessor>,
    /// Milliseconds into the session.
    pub now: u64,
    pub is_replay: bool,
    /// The action that opened the pane on screen, by which a pane is known.
    pub tab: Action,
    pub screen: Size,
    pub filter: Filter,
    pub sort: usize,
    /// The positions in the fleet of the hosts that the filter shows, in the order of the sort.
    pub shown: Vec<usize>,
    pub marks: BTreeSet<usize>,
    /// The findings whose fixes are to share one restart.
    pub staged: BTreeSet<String>,
    pub looks_ahead: bool,
    pub holds_after_canary: bool,
    pub wrapped: RefCell<Option<Wrapped>>,
    digests: Digests,
}

impl Context {
    pub fn new(look: Look, state: Arc<State>) -> Self {
        Self {
            look,
            now: state.now,
            shown: (0..state.hosts.len()).collect(),
            state,
            predecessor: None,
            is_replay: false,
            tab: Action::Overview,
            screen: Size::default(),
            filter: Filter::default(),
            sort: 0,
            marks: BTreeSet::new(),
            staged: BTreeSet::new(),
            looks_ahead: false,
            holds_after_canary: false,
            wrapped: RefCell::default(),
            digests: Digests::default(),
        }
    }

    /// Returns the state before.
    pub fn replace_state(&mut self, state: Arc<State>) -> Arc<State> {
        let old = std::mem::replace(&mut self.state, state);
        self.digests.outdate(&old, &self.state);
        let may_match_others = !Arc::ptr_eq(&old.findings, &self.state.findings);
        if old.profiles != self.state.profiles || (may_match_others && self.is_filtered()) {
            self.refilter();
        }
        self.staged.retain(|id| self.state.finding(id).is_some());
        old
    }

    pub fn refilter(&mut self) {
        let shown = self.filter.apply(&self.state, SORTS[self.sort]);
        if shown != self.shown {
            self.digests = Digests::default();
        }
        self.shown = shown;
    }

    pub fn is_filtered(&self) -> bool {
        !self.filter.text.is_empty()
    }

    /// The marked hosts that the filter shows; with no marks, all that it shows.
    pub fn chosen(&self) -> NodeSet {
        if self.marks.is_empty() {
            return self.digest().shown_names().clone();
        }
        self.names(self.shown.iter().copied().filter(|index| self.marks.contains(index)))
    }

    pub fn is_boxed(&self) -> bool {
        self.screen.width >= BOXED
    }

    pub fn digest(&self) -> Digest<'_> {
        Digest { state: &self.state, shown: &self.shown, kept: &self.digests }
    }

    pub fn name(&self, index: usize) -> &Arc<str> {
        &self.state.names().names()[index]
    }

    pub fn names(&self, indexes: impl IntoIterator<Item = usize>) -> NodeSet {
        indexes.into_iter().map(|index| self.name(index).clone()).collect()
    }

    /// What to press for an action.
    pub fn key(&self, action: Action) -> String {
        self.look.keymap.hint(action)
    }

    pub fn table<'t>(&'t self, titles: &'t [&'t str], width: usize) -> Table<'t> {
        Table { titles, width, theme: &self.look.theme }
    }

    pub fn earlier(&self) -> Option<&Arc<State>> {
        self.predecessor.as_ref()?.get()?.as_ref().ok()
    }

    /// Those of this session and then of the last, the newest first, each with its session.
    pub fn changes(&self) -> impl Iterator<Item = (&State, &Arc<Change>)> {
        let sessions = [&self.state].into_iter().chain(self.earlier());
        sessions.flat_map(|session| {
            session.changes.iter().rev().map(move |change| (&**session, change))
        })
    }

    pub fn change(&self, id: &str) -> Option<(&State, &Arc<Change>)> {
        self.changes().find(|(_, change)| change.id == id)
    }

    pub fn is_undone(&self, change: &Change) -> bool {
        self.changes().any(|(_, later)| later.has_undone(&change.id))
    }
}
