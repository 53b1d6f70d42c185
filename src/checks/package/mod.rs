//! The package manager.

pub mod state;

crate::checks::check::checks![state,];
