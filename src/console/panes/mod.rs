//! One file for each pane, and one for the pages that Enter opens.

mod fabric;
pub mod fleet;
mod hello;
mod install;
mod log;
pub mod pages;
mod pane;
pub mod parts;
mod remedy;
mod shell;
mod trees;
mod triage;

pub use pane::{Hint, Move, Pane, Reaction, Side};

use super::actions::Action;
use super::place::Place;

pub struct Slot {
    /// The action that opens it.
    pub tab: Action,
    pub title: &'static str,
    pub pane: Box<dyn Pane>,
    pub place: Place,
}

fn slot<P: Pane + Default + 'static>(tab: Action, title: &'static str) -> Slot {
    Slot { tab, title, pane: Box::<P>::default(), place: Place::default() }
}

/// In the order of their tabs, which follow the Overview's.
pub fn all() -> Vec<Slot> {
    vec![
        slot::<fleet::FleetPane>(Action::Fleet, "Fleet"),
        slot::<fabric::FabricPane>(Action::Fabric, "Fabric"),
        slot::<trees::TreesPane>(Action::Trees, "Trees"),
        slot::<hello::HelloPane>(Action::Hello, "Hello"),
        slot::<triage::TriagePane>(Action::Triage, "Triage"),
        slot::<install::InstallPane>(Action::Installs, "Install"),
        slot::<shell::ShellPane>(Action::Shell, "Shell"),
        slot::<log::LogPane>(Action::Log, "Log"),
    ]
}
