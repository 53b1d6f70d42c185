//! A cabling plan, and how a fabric differs from it. Nothing here does I/O.

mod compare;
mod files;
pub mod labels;
mod names;
mod plan;
mod sheet;
#[cfg(test)]
mod tests;
mod topo;

pub use compare::{Comparison, Difference, Kind, compare};
pub use names::Reported;
pub use plan::{Plan, PlannedEnd, described};
