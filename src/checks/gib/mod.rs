//! Google's gIB plugin.

pub mod release;

crate::checks::check::checks! {
    rdma,
    userspace,
    installed,
    compatible,
    version,
    enabled,
    used,
}
