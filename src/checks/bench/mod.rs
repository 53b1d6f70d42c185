//! The data-path tests: bandwidth, and proof of what carried it.

mod peers;
pub mod trials;

crate::checks::check::checks! {
    coll_test,
    sharp_benchmark,
    host,
    pairs,
    fleet,
    sharp_used,
}
