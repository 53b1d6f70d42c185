//! Google's gIB plugin.

pub mod compatible;
pub mod enabled;
pub mod installed;
pub mod rdma;
pub mod release;
pub mod used;
pub mod userspace;
pub mod version;

crate::checks::check::checks![rdma, userspace, installed, compatible, version, enabled, used,];
