//! Each compute host's RDMA ports.

pub mod ability;
pub mod cabling;
pub mod driver;
pub mod firmware;
pub mod firmware_drift;
pub mod gid;
pub mod ipoib;
pub mod link_layer;
pub mod pcie;
pub mod ports;
pub mod rate;
pub mod state;

crate::checks::check::checks![
    state,
    rate,
    link_layer,
    pcie,
    driver,
    firmware,
    firmware_drift,
    ability,
    gid,
    cabling,
    ipoib,
];
