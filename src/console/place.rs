//! Where the operator is: the page that is open, and the position within a page or a panel.

use std::sync::Arc;

use super::actions::{Action, Hint};
use crate::events::Socket;
use crate::inventory::NodeSet;
use crate::model::{Guid, Subject, Waiver};
use crate::state::entry::Entry;

/// What Enter opens.
#[derive(Clone, Debug, PartialEq)]
pub enum Page {
    Finding(String),
    /// Hardware to mend, known by its first part.
    Culprit(Subject),
    Host(usize),
    /// Hosts that share a row.
    Hosts(NodeSet),
    Rail(usize, Arc<str>),
    Switch(Guid),
    Cable(Socket),
    Job(Holder),
    Raw(usize, String),
    Plan(String),
    Change(String),
    Entry(Arc<Entry>),
    Text(String, Arc<str>),
    Keys(Vec<(Arc<str>, String)>),
    /// The net changes over this many milliseconds.
    Since(u64),
    Briefing,
    Waivers,
    /// For a pane, with the keys that mattered where it was asked for.
    Help(Action, Vec<Hint>),
}

/// Who holds a tree.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Holder {
    Slurm(String),
    /// A job of `sharp_am`'s that no single Slurm job accounts for.
    Sharp {
        subnet: usize,
        job: u64,
    },
    /// A tree that the log gives to no job, by its position.
    Nobody {
        subnet: usize,
        tree: usize,
    },
}

/// What a row or a cell stands for.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Target {
    #[default]
    None,
    Page(Page),
    Pane(Action),
    Recipe(&'static str),
    Waiver(Arc<Waiver>),
}

#[derive(Clone, Debug, Default)]
pub struct Place {
    pub row: usize,
    /// Among the cells of the row.
    pub cell: usize,
    /// What the operator moved to. The cursor follows it when rows come and go.
    pub anchor: Option<Target>,
    pub scroll: usize,
    /// How many columns a table is scrolled sideways.
    pub shift: usize,
    /// Counts the presses of the key that changes what is shown: a measure, a tab or a command.
    pub mode: usize,
    pub search: String,
}

impl Page {
    pub fn host(&self) -> Option<usize> {
        match self {
            Self::Host(index) | Self::Rail(index, _) | Self::Raw(index, _) => Some(*index),
            _ => None,
        }
    }
}

impl Target {
    pub fn page(&self) -> Option<&Page> {
        if let Self::Page(page) = self { Some(page) } else { None }
    }
}

impl From<Page> for Target {
    fn from(page: Page) -> Self {
        Self::Page(page)
    }
}

impl Place {
    /// The one of several choices that the mode stands at.
    pub fn among<T: Copy>(&self, choices: &[T]) -> T {
        choices[self.mode % choices.len()]
    }
}

/// A page stands alone, or beside the row that leads to it, where it leaves out what that row says.
#[derive(Clone, Copy, PartialEq)]
pub enum Setting {
    Alone,
    Beside,
}
