//! What a rail's own port says about its cable.

pub mod counters;
pub mod optics;

const RESEAT: &str =
    "Clean and reseat both ends. If the fault stays, swap the transceivers, then the cable.";

crate::checks::check::checks![counters, optics];
