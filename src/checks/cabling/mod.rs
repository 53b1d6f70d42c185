//! Which port leads where.

pub mod plan;
pub mod rails;

crate::checks::check::checks![plan, rails];
