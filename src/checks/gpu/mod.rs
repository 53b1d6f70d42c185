//! The GPUs and what drives them.

pub mod devices;

crate::checks::check::checks! {
    driver,
    count,
    ecc,
    recovery,
    pcie,
    fabric_manager,
    direct,
}
