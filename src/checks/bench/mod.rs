//! The data-path tests: bandwidth, and proof of what carried it.

pub mod coll_test;
pub mod dcgm;
pub mod fleet;
pub mod host;
pub mod launcher;
pub mod loopback;
pub mod pairs;
pub mod paths;
mod peers;
pub mod rails;
pub mod sharp_benchmark;
pub mod sharp_used;
pub mod soak;
pub mod trials;
pub mod units;

use crate::model::{Finding, Status};

/// An all-reduce across hosts only warns where it is slow and no part is shown to be the cause.
/// It goes by the check and not by the code, so that a new warning cannot slip into an acceptance.
pub fn is_unexplained_slowness(finding: &Finding) -> bool {
    let across_hosts = [pairs::CHECK.id, units::CHECK.id, fleet::CHECK.id];
    finding.status == Status::Warn && across_hosts.contains(&finding.check.as_str())
}

crate::checks::check::checks![
    dcgm,
    loopback,
    rails,
    coll_test,
    sharp_benchmark,
    host,
    launcher,
    pairs,
    units,
    fleet,
    sharp_used,
    soak
];
