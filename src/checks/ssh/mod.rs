//! Whether a host answers.

pub mod reach;

crate::checks::check::checks![reach,];
