//! Logs, as read from a host or from a saved file.

pub mod job_digest;
pub mod kernel;
pub mod libsharp;
pub mod nccl;
mod nccl_lines;
pub mod nccl_tests;
pub mod opensm;
pub mod sharp_am;
pub mod sightings;
mod timeouts;
