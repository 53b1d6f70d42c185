//! The real binary, on the simulated fleet and on this machine. None of it needs root or a network.

mod acceptance;
mod cabling;
mod captures;
mod console;
mod contract;
mod explain;
mod fleet_file;
mod local;
mod manual;
mod records;
mod results;
mod stored;
#[path = "../support/mod.rs"]
mod support;
mod topology;
mod unattended;
