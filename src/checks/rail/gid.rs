//! `rail.gid`

use super::ports::rails;
use crate::checks::check::{Check, Judge, Observations, faults_or};
use crate::checks::gap::{Judged, only_if};
use crate::checks::target::Host;
use crate::checks::view::View;
use crate::model::verdict::{fail, pass};

pub const CHECK: Check = Check::new(
    "rail.gid",
    &["ports"],
    Judge::Parts(judge),
    "Google, Collect and understand NCCL logs",
    "Each RoCE rail has its IPv4 GID.",
);

fn judge(view: &View, host: &Host) -> Judged<Observations> {
    let roce: Vec<_> = rails(view, host)?
        .into_iter()
        .filter(|port| !port.is_infiniband && port.is_active())
        .collect();
    only_if(!roce.is_empty(), "no active RoCE rail")?;
    let bare = roce.into_iter().filter(|port| port.ipv4_gid.is_none()).map(|port| {
        let verdict = fail("no_gid", format!("{} has no IPv4 GID", port.name()));
        (host.rail(port), Ok(verdict.advise("Give the interface its address again, or reboot.")))
    });
    faults_or(bare.collect(), host.subject(), pass("each rail has its IPv4 GID"))
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;

    &[(Fail, |s| fact!(s.ports).0[2].ipv4_gid = None)]
};
