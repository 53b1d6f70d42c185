//! What every pane may look at, and none may change: the session's state, and the hosts that the
//! operator chose.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::sync::Arc;

use super::Look;
use super::actions::Action;
use super::filter::{Filter, SORTS};
use crate::state::State;

/// A text page's source, the width that it was wrapped to, and its lines.
pub type Wrapped = (Arc<str>, usize, Arc<Vec<String>>);

pub struct Context {
    pub look: Look,
    pub state: Arc<State>,
    /// Milliseconds into the session.
    pub now: u64,
    pub is_replay: bool,
    /// The action that opened the pane on screen, by which a pane is known.
    pub tab: Action,
    pub screen_width: u16,
    pub filter: Filter,
    pub sort: usize,
    /// Positions in the fleet. None stands for all of them, in order.
    shown: Option<Vec<usize>>,
    pub marks: BTreeSet<usize>,
    /// The findings whose fixes are to share one restart.
    pub staged: BTreeSet<String>,
    pub wrapped: RefCell<Option<Wrapped>>,
}

impl Context {
    pub fn new(look: Look, state: Arc<State>) -> Self {
        Self {
            look,
            now: state.now,
            state,
            is_replay: false,
            tab: Action::Overview,
            screen_width: 0,
            filter: Filter::default(),
            sort: 0,
            shown: None,
            marks: BTreeSet::new(),
            staged: BTreeSet::new(),
            wrapped: RefCell::default(),
        }
    }

    pub fn refilter(&mut self) {
        self.shown = self.filter.apply(&self.state, SORTS[self.sort]);
    }

    pub fn shown_count(&self) -> usize {
        self.shown.as_ref().map_or(self.state.hosts.len(), Vec::len)
    }

    /// The position in the fleet of a host that the filter shows.
    pub fn shown_at(&self, place: usize) -> Option<usize> {
        match &self.shown {
            Some(shown) => shown.get(place).copied(),
            None => (place < self.state.hosts.len()).then_some(place),
        }
    }

    /// The reverse of `shown_at`.
    pub fn place_of(&self, index: usize) -> Option<usize> {
        self.shown
            .as_ref()
            .map_or(Some(index), |shown| shown.iter().position(|each| *each == index))
    }

    pub fn name(&self, index: usize) -> &Arc<str> {
        &self.state.names().names()[index]
    }

    /// What to press for an action.
    pub fn key(&self, action: Action) -> String {
        self.look.keymap.hint(action)
    }
}
