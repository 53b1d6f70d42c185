//! NCCL itself.

crate::checks::check::checks! {
    installed,
    copies,
    cuda,
    pair,
    log,
    drift,
}
