//! The data-path tests: bandwidth, and proof of what carried it.

pub mod coll_test;
pub mod fleet;
pub mod host;
pub mod launcher;
pub mod pairs;
mod peers;
pub mod sharp_benchmark;
pub mod sharp_used;
pub mod trials;

crate::checks::check::checks![coll_test, sharp_benchmark, host, launcher, pairs, fleet, sharp_used,];
