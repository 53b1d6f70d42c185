//! Whether a container image suits each host.

pub mod compute;
pub mod driver;
pub mod hpcx;
pub mod image;
pub mod nccl;
pub mod notes;
pub mod runtime;

crate::checks::check::checks![runtime, compute, driver, nccl, hpcx, notes,];
