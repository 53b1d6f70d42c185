//! Whether a container image suits each host.

pub mod image;

crate::checks::check::checks! {
    compute,
    driver,
    nccl,
    hpcx,
    notes,
}
