//! The RDMA driver.

crate::checks::check::checks! {
    driver,
}
