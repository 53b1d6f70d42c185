//! Steps 4 and 5: the aggregation manager, its trees, and the jobs that it grants.

pub mod am_reach;
pub mod am_record;
pub mod am_running;
pub mod drift;
pub mod environment;
pub mod hello;
pub mod hello_sat;
pub mod jobs;
pub mod library;
pub mod manager;
pub mod path;
pub mod quota;
pub mod tree_mode;
pub mod tree_roots;
pub mod trees;

crate::checks::check::checks![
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
];
