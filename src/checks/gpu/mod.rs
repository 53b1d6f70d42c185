//! The GPUs and what drives them.

pub mod count;
pub mod devices;
pub mod direct;
pub mod driver;
pub mod ecc;
pub mod fabric_boot;
pub mod fabric_manager;
pub mod pcie;
pub mod recovery;
pub mod settings;
pub mod slowdown;
pub mod xid;

crate::checks::check::checks![
    driver,
    count,
    ecc,
    recovery,
    xid,
    slowdown,
    pcie,
    settings,
    fabric_manager,
    fabric_boot,
    direct,
];
