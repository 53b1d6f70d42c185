//! Steps 4 and 5: the aggregation manager, its trees, and the jobs that it grants.

pub mod jobs;
pub mod manager;

crate::checks::check::checks! {
    drift,
    am_running,
    am_record,
    am_reach,
    hello,
    hello_sat,
    quota,
    library,
    environment,
    path,
    trees,
    tree_roots,
    tree_mode,
}
