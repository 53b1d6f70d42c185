//! Logs, as read from a host or from a saved file.

pub mod kernel;
pub mod nccl;
pub mod nccl_tests;
pub mod opensm;
pub mod sharp_am;
