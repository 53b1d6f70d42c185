//! What a sweep says about the switches and cables.

pub mod aggregation_nodes;
pub mod collectives;
pub mod firmware;
pub mod link_quality;
pub mod links;
pub mod report;
pub mod sharp_stage;
pub mod strays;
pub mod sweep;
pub mod uplinks;

crate::checks::check::checks![
    collectives,
    aggregation_nodes,
    firmware,
    sharp_stage,
    sweep,
    links,
    link_quality,
    uplinks,
    strays,
];
