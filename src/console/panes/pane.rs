//! What the console asks of a pane. A pane sees a read-only context and its own place, and never
//! the console.

use ratatui::layout::Size;

use crate::console::actions::Action;
use crate::console::context::Context;
use crate::console::place::Place;
use crate::console::sheet::{Sheet, Target};
use crate::state::Activity;

pub type Hint = (Action, &'static str);

/// What stands beside a pane on a wide screen.
#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    /// The pane has a use for the width.
    Nothing,
    /// What Enter leads to.
    Details,
    Pane(Action),
}

/// A move of the cursor.
#[derive(Clone, Copy)]
pub enum Move {
    By {
        rows: isize,
        cells: isize,
    },
    /// A click, on a row of the sheet.
    To {
        row: usize,
        x: usize,
    },
}

#[derive(Clone, Copy, PartialEq)]
pub enum Reaction {
    Handled,
    /// The console does what it does in any pane.
    Usual,
}

pub trait Pane {
    fn sheet<'a>(&'a self, context: &'a Context, place: &Place, width: usize) -> Sheet<'a>;

    /// The keys that matter most here, the first first.
    fn hints(&self, context: &Context, place: &Place) -> Vec<Hint>;

    /// As the Overview shows it.
    fn small<'a>(&'a self, context: &'a Context, size: Size) -> Sheet<'a> {
        self.sheet(context, &Place::default(), size.width.into())
    }

    fn side(&self, _context: &Context, _place: &Place) -> Side {
        Side::Details
    }

    /// Whether the filter key searches its text, and does not filter hosts.
    fn is_searchable(&self) -> bool {
        false
    }

    /// The task that the cancel key is for. With none, it is for the newest.
    fn task(&self) -> Option<Activity> {
        None
    }

    /// What is selected, if that is not just the row under the cursor.
    fn selection(&self, _context: &Context, _place: &Place) -> Option<Target> {
        None
    }

    /// The operator has acted on this, so it is to stay selected.
    fn hold(&mut self, _target: &Target) {}

    fn travel(
        &mut self,
        _context: &Context,
        _place: &mut Place,
        _width: usize,
        _step: Move,
    ) -> Reaction {
        Reaction::Usual
    }

    /// Any action, before the console does it.
    fn act(
        &mut self,
        _action: Action,
        _context: &Context,
        _place: &mut Place,
        _target: &Target,
    ) -> Reaction {
        Reaction::Usual
    }
}
