//! Every check, by family.

use super::{
    Check, bench, cabling, container, fabric, gib, gpu, host, link, nccl, nvlink, ofed, package,
    rail, sharp, sm, ssh, ufm,
};

pub fn catalogue() -> impl Iterator<Item = &'static Check> + Clone {
    [
        ssh::CHECKS,
        host::CHECKS,
        package::CHECKS,
        ofed::CHECKS,
        gpu::CHECKS,
        nvlink::CHECKS,
        rail::CHECKS,
        link::CHECKS,
        nccl::CHECKS,
        gib::CHECKS,
        sm::CHECKS,
        fabric::CHECKS,
        cabling::CHECKS,
        ufm::CHECKS,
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
        nvlink::FAULTS,
        rail::FAULTS,
        link::FAULTS,
        nccl::FAULTS,
        gib::FAULTS,
        sm::FAULTS,
        fabric::FAULTS,
        cabling::FAULTS,
        ufm::FAULTS,
        sharp::FAULTS,
        container::FAULTS,
        bench::FAULTS,
    ]
    .into_iter()
    .flatten()
}
