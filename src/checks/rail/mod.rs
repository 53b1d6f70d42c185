//! Each compute host's RDMA ports.

pub mod ability;
pub mod cabling;
pub mod firmware;
pub mod gid;
pub mod ipoib;
pub mod link_layer;
pub mod ports;
pub mod rate;
pub mod state;

crate::checks::check::checks![state, rate, link_layer, firmware, ability, gid, cabling, ipoib,];
