//! `sm.placement`

use crate::checks::check::{Check, Judge, SHARP_SETUP};
use crate::checks::gap::{Gap, Judged, only_if};
use crate::checks::site::Site;
use crate::checks::view::View;
use crate::facts::fabric::topology::Kind;
use crate::inventory::Role;
use crate::model::verdict::{fail, pass, unknown, warn};

pub const CHECK: Check = Check::new(
    "sm.placement",
    &["sminfo", "ports"],
    Judge::Subnet(judge),
    SHARP_SETUP,
    "The master is on a management host, not on a compute node.",
)
.infiniband()
.step(1);

fn judge(_: &View, site: &Site) -> Judged {
    let guid = site.sm()?.master.ok_or(Gap::Skip("there is no master"))?;
    let on_switch = site
        .topology()
        .is_ok_and(|topology| topology.by_port(guid).is_some_and(|node| node.kind == Kind::Switch));
    only_if(!on_switch, "the master is a switch")?;
    Ok(match site.master {
        Some(host) if host.role() == Role::Management && host.has_gpus() => {
            warn("has_gpus", "the master's host has GPUs").advise(
                "SHARP serves no job on the subnet manager's host. Keep jobs off it, or \
                     move the managers.",
            )
        }
        Some(host) if host.role() == Role::Management => pass("the master is on a management host"),
        Some(host) if !host.runs("opensm") => {
            unknown(format!("the master is on {}, where no OpenSM runs", host.name)).advise(
                "If it is the manager of an HGX board's NVSwitches, leave it: reading their \
                     marker needs root.",
            )
        }
        Some(host) => fail(
            "on_compute",
            format!("the master subnet manager runs on the compute node {}", host.name),
        )
        .advise("Start the management host's, then stop and disable this one."),
        None => site.manager().map(|_| {
            unknown("the master is on a host that is not among the targets")
                .advise("Name it with --management.")
        })?,
    })
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;

    &[(Fail, |s| {
        subnet(s).sm.as_mut().unwrap().master = Some(fact!(s.ports).0[0].guid);
        fact!(s.services).processes[0].name = "opensm".into();
    })]
};
