//! `ofed.driver`

use crate::checks::check::{Check, GIB_GUIDE, Judge};
use crate::checks::gap::{Judged, need};
use crate::checks::rail::ports::has_ports;
use crate::checks::target::Host;
use crate::checks::view::View;
use crate::model::verdict::{fail, pass, skip};

pub const CHECK: Check = Check::new(
    "ofed.driver",
    &["libraries", "ports"],
    Judge::Host(judge),
    GIB_GUIDE,
    "An RDMA adapter has a driver, by which it shows its ports.",
);

fn judge(_: &View, host: &Host) -> Judged {
    let libraries = need(&host.facts.libraries)?;
    if has_ports(host)? {
        return Ok(pass(libraries.ofed.as_deref().unwrap_or("the kernel's own RDMA driver")));
    }
    if !libraries.has_adapter {
        return Ok(skip("no RDMA adapter is on the bus"));
    }
    Ok(match &libraries.ofed {
        Some(name) => {
            fail("not_loaded", format!("{name} is installed, but the adapter shows no port"))
                .advise("Reboot, so that its driver loads.")
        }
        None => fail("no_driver", "an RDMA adapter is on the bus, but shows no port")
            .advise("Install the doca-ofed recipe, then reboot."),
    })
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;

    &[
        (Skip, |s| {
            s.hosts.iter_mut().for_each(|host| host.facts.ports = known(Default::default()))
        }),
        (Fail, |s| {
            fact!(s.ports).0.clear();
            fact!(s.libraries).has_adapter = true;
        }),
    ]
};
