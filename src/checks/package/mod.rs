//! The package manager.

pub mod held;
pub mod state;

crate::checks::check::checks![state, held,];
