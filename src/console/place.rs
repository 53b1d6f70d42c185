//! Where the operator is: the page that is open, and the position within a page or a pane.

use std::sync::Arc;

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

impl Page {
    pub fn host(&self) -> Option<usize> {
        match self {
            Self::Host(index, _) | Self::Rails(index) | Self::Raw(index, _) => Some(*index),
            _ => None,
        }
    }
}
