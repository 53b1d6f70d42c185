//! Facts in, findings out. Nothing here does I/O. The check `gpu.ecc` is the file `gpu/ecc.rs`.

pub mod allocation;
pub mod bench;
pub mod cables;
pub mod cabling;
mod catalogue;
mod check;
pub mod container;
mod culprits;
pub mod described_hosts;
mod drift;
pub mod duties;
pub mod fabric;
mod gap;
mod gather;
pub mod gib;
pub mod gpu;
pub mod host;
pub mod job_log;
mod judgement;
mod labels;
pub mod link;
pub mod manager;
pub mod nccl;
pub mod nvlink;
pub mod ofed;
pub mod package;
pub mod rail;
pub mod sharp;
mod site;
pub mod sm;
pub mod ssh;
mod survey;
mod target;
#[cfg(test)]
pub mod tests;
pub mod triage;
pub mod ufm;
mod view;

pub use catalogue::catalogue;
pub use check::Check;
pub use judgement::{Judgement, judge};
pub use site::Site;
pub use survey::{Duty, Survey};
pub use target::{ATTRIBUTES, Host};
pub use view::View;
