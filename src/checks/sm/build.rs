//! `sm.build`

use crate::base::version;
use crate::checks::check::{Check, Judge, SHARP_MANUAL};
use crate::checks::gap::{Judged, need};
use crate::checks::site::Site;
use crate::checks::view::View;
use crate::facts::value;
use crate::model::verdict::{fail, pass, unknown};

pub const CHECK: Check = Check::new(
    "sm.build",
    &["configs", "opensm.log"],
    Judge::Subnet(judge),
    SHARP_MANUAL,
    "OpenSM is NVIDIA's. A distribution's cannot turn SHARP on.",
)
.infiniband()
.step(1);

/// NVIDIA numbers its OpenSM from 4; upstream is 3.3.
pub fn is_nvidia_build(release: &str) -> bool {
    release.contains("MLNX") || version::major(release) >= 4
}

fn judge(_: &View, site: &Site) -> Judged {
    let host = site.manager()?;
    let configs = need(&host.facts.configs)?;
    Ok(
        match configs
            .opensm_version
            .as_ref()
            .or_else(|| value(&host.facts.sm_log)?.version.as_ref())
        {
            Some(release) if is_nvidia_build(release) => pass(format!("NVIDIA OpenSM {release}")),
            Some(release) => fail(
                "distribution",
                format!("OpenSM {release} is a distribution's, and cannot turn SHARP on"),
            )
            .advise("Install the opensm recipe on this host, then restart the subnet manager."),
            None if need(&host.facts.services)?.ufm.is_some() => pass("UFM brings NVIDIA's OpenSM"),
            None => unknown("OpenSM's version could not be read"),
        },
    )
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;

    &[(Fail, |s| fact!(s.ufm.configs).opensm_version = Some("3.3.23".into()))]
};
