//! The panels that the panes are made of, one to a file. A panel sees a read-only context and its
//! own place, and never the console.

pub mod acceptance;
pub mod bench;
pub mod changes;
pub mod fabric_map;
pub mod fabric_summary;
pub mod findings;
pub mod glance;
pub mod heat_map;
pub mod hello;
pub mod host_map;
pub mod log;
pub mod net;
pub mod parts;
pub mod proof;
pub mod recipes;
pub mod rollout;
pub mod shell;
pub mod steps;
pub mod switches;
pub mod trees;
pub mod triage;
pub mod verdict;
pub mod versions;

use ratatui::layout::Size;

use super::context::Context;
use super::place::Place;
use super::sheet::Sheet;

pub type Panel = for<'a> fn(&'a Context, &Place, Size) -> Sheet<'a>;
