//! Each compute host's RDMA ports.

pub mod ports;

crate::checks::check::checks! {
    state,
    rate,
    link_layer,
    firmware,
    ability,
    gid,
    cabling,
    ipoib,
}
