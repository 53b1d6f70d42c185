//! `host.hardware`

use crate::checks::check::{Check, Judge, PRACTICE};
use crate::checks::gap::{Judged, need};
use crate::checks::rail::ports::has_ports;
use crate::checks::target::Host;
use crate::checks::view::View;
use crate::model::verdict::{fail, pass, warn};

pub const CHECK: Check = Check::new(
    "host.hardware",
    &["gpus", "ports"],
    Judge::Host(judge),
    PRACTICE,
    "A compute host has GPUs and RDMA ports. With neither it fails; with one, it warns.",
);

fn judge(_: &View, host: &Host) -> Judged {
    Ok(match (need(&host.facts.gpus)?.any(), has_ports(host)?) {
        (true, true) => pass("has GPUs and RDMA ports"),
        (true, false) => warn("no_port", "has GPUs but no RDMA port"),
        (false, true) => warn("no_gpu", "has RDMA ports but no GPU"),
        (false, false) => fail("neither", "has no GPU and no RDMA port").advise(
            "If it is not a compute host, give it a role in the fleet file or leave it \
                     out with -x.",
        ),
    })
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;

    &[(Fail, |s| (*fact!(s.gpus), *fact!(s.ports)) = Default::default())]
};
