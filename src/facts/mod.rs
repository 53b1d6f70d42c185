//! What is read from hosts. Each source is a short script, a pure parser and a type; nothing here
//! judges or does I/O.

pub mod acs;
pub mod adapters;
pub mod appliance;
pub mod bench;
pub mod busy;
pub mod cards;
pub mod container;
pub mod dcgm;
pub mod fabric;
mod fact;
pub mod firewall;
pub mod gib_script;
pub mod gpu;
mod gpu_device;
pub mod gpu_report;
pub mod hello;
pub mod imex;
pub mod job;
pub mod keyfile;
pub mod launch;
pub mod libraries;
pub mod logs;
pub mod managers;
pub mod nvlink;
pub mod optics;
pub mod packages;
pub mod perftest;
pub mod ports;
pub mod reach;
pub mod rises;
pub mod runtimes;
pub mod script;
mod sections;
pub mod services;
pub mod shown;
pub mod slurm;
pub mod soak;
mod sources;
pub mod switch;
pub mod system;
#[cfg(test)]
mod tests;
pub mod trial;
pub mod ufm;
pub mod watch;

pub use fact::{Context, Endpoint, Fact, Known, Pace, value};
pub use script::{NEEDS_ROOT, PRELUDE, TRUSTED, probe};
pub use sections::{Sections, capture, number};
pub use sources::{Facts, Parser, SOURCES, Source};
