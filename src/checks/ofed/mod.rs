//! The RDMA driver.

pub mod driver;

crate::checks::check::checks![driver,];
