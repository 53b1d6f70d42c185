//! What a fix declares about itself.

use crate::checks::{Host, Survey};
use crate::model::Fix;
use crate::plans::ending::Ending;
use crate::plans::managers::Edits;
use crate::plans::plan::{Assignments, Plan, Work};

#[derive(Clone, Copy)]
pub enum Way {
    OnHost(fn(&Survey, &Host, &Fix) -> Result<Work, Ending>),
    /// It asks for edits and restarts on a management host, where several fixes can share one
    /// restart.
    OnManager(fn(&mut Edits, &Fix) -> Result<(), Ending>),
    /// The recipes plan it, on request, as they must ask the package managers.
    Install,
}

#[derive(Clone, Copy)]
pub struct Remedy {
    /// As checks name it.
    pub name: &'static str,
    /// `{key}` stands for the fix's argument of that name.
    pub title: &'static str,
    pub way: Way,
    /// What the operator should know of a plan that holds it.
    pub caveat: fn(&Plan) -> Option<&'static str>,
    /// Work on other hosts, without which none is done.
    pub elsewhere: Option<fn(&Survey) -> Assignments>,
    /// Whether it is needed is known only after the other fixes of its manager.
    pub waits_its_turn: bool,
}

impl Remedy {
    pub const fn new(name: &'static str, title: &'static str, way: Way) -> Self {
        Self { name, title, way, caveat: |_| None, elsewhere: None, waits_its_turn: false }
    }

    pub const fn caveat(self, caveat: fn(&Plan) -> Option<&'static str>) -> Self {
        Self { caveat, ..self }
    }
}

pub fn for_new_logins(_: &Plan) -> Option<&'static str> {
    Some("It applies to new logins.")
}
