//! Loads: tests that take a tree or a GPU for a while. Each only plans and reads; `engine::load`
//! runs them all.

pub mod acceptance;
pub mod bench;
pub mod hello;
mod load;
pub mod rails;

pub use load::{Detached, Load, MARK, Round};
