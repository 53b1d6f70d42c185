//! NVLink, within a host and across a rack.

pub mod domain;
pub mod fabric;
pub mod imex;
pub mod links;
pub mod sxid;

crate::checks::check::checks![links, fabric, sxid, domain, imex];
