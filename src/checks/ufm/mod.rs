//! What UFM itself has found.

pub mod alarms;

crate::checks::check::checks![alarms];
