//! Runs reads, loads and plans across the fleet. Five owners hold its state, and its work is
//! functions over them.

pub mod accept;
mod aftermath;
mod ageing;
mod am_port;
pub mod change;
pub mod command;
mod detached;
mod exchange;
mod gate;
pub mod hook;
pub mod job;
pub mod judge;
mod knowledge;
pub mod load;
pub mod memory;
mod owners;
pub mod planning;
pub mod protocol;
pub mod read;
pub mod reboot;
mod recorder;
pub mod recover;
mod refusal;
mod relay;
pub mod remainder;
pub mod resume;
pub mod retest;
mod rollout;
pub mod serve;
pub mod slurm;
pub mod sweep;
mod tasks;
#[cfg(test)]
mod tests;
mod tickets;
mod timers;
pub mod triage;
pub mod trust;
pub mod undo;
pub mod waivers;
mod watching;

pub use detached::Patience;
#[cfg(test)]
pub use knowledge::Reading;
pub use owners::{Engine, Setup};
pub use recorder::Closing;
pub use refusal::{Refusal, Refused};
pub use tasks::Cancelled;
