//! NCCL itself.

pub mod copies;
pub mod cuda;
pub mod drift;
pub mod installed;
pub mod log;
pub mod pair;

crate::checks::check::checks![installed, copies, cuda, pair, log, drift,];
