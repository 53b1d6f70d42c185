//! `host.system`

use crate::checks::check::{Check, GIB_GUIDE, Judge};
use crate::checks::gap::{Judged, need};
use crate::checks::target::Host;
use crate::checks::view::View;
use crate::model::verdict::{pass, warn};

pub const CHECK: Check = Check::new(
    "host.system",
    &["system"],
    Judge::Host(judge),
    GIB_GUIDE,
    "It runs Debian 12+, Ubuntu 20.04+, Kali or a RHEL 9+ relative; others warn.",
);

fn judge(_: &View, host: &Host) -> Judged {
    let system = need(&host.facts.system)?;
    Ok(match system.manager() {
        Err(reason) if system.id != "cos" => warn("unsupported", reason),
        _ => pass(system.name()),
    })
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;

    &[(Warn, |s| fact!(s.system).release = "18.04".into())]
};
