//! The machine and its operating system.

pub mod acs;
pub mod drift;
pub mod expected;
pub mod hardware;
pub mod memlock;
pub mod reboot;
pub mod system;
pub mod upgrades;

crate::checks::check::checks![system, hardware, memlock, acs, upgrades, reboot, drift, expected,];
