//! Every check, by family.

use super::{
    Check, bench, container, fabric, gib, gpu, host, nccl, ofed, package, rail, sharp, sm, ssh,
};

pub fn catalogue() -> impl Iterator<Item = &'static Check> + Clone {
    [
        ssh::CHECKS,
        host::CHECKS,
        package::CHECKS,
        ofed::CHECKS,
        gpu::CHECKS,
        rail::CHECKS,
        nccl::CHECKS,
        gib::CHECKS,
        sm::CHECKS,
        fabric::CHECKS,
        sharp::CHECKS,
        container::CHECKS,
        bench::CHECKS,
    ]
    .into_iter()
    .flatten()
}

/// In the same order.
#[cfg(test)]
pub fn faults() -> impl Iterator<Item = &'static super::tests::Faults> {
    [
        ssh::FAULTS,
        host::FAULTS,
        package::FAULTS,
        ofed::FAULTS,
        gpu::FAULTS,
        rail::FAULTS,
        nccl::FAULTS,
        gib::FAULTS,
        sm::FAULTS,
        fabric::FAULTS,
        sharp::FAULTS,
        container::FAULTS,
        bench::FAULTS,
    ]
    .into_iter()
    .flatten()
}
