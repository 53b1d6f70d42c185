//! What a sweep says about the switches and cables.

pub mod report;

crate::checks::check::checks! {
    collectives,
    aggregation_nodes,
    firmware,
    sharp_stage,
    sweep,
    links,
    link_quality,
    uplinks,
    strays,
}
