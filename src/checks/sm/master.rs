//! `sm.master`

use super::start::can_start;
use crate::checks::check::{Check, Judge, SHARP_SETUP};
use crate::checks::gap::Judged;
use crate::checks::site::Site;
use crate::checks::target::Host;
use crate::checks::view::View;
use crate::facts::value;
use crate::model::Fix;
use crate::model::verdict::{fail, pass, unknown};

pub const CHECK: Check = Check::new(
    "sm.master",
    &["sminfo", "services"],
    Judge::Subnet(judge),
    SHARP_SETUP,
    "The subnet has a master subnet manager.",
)
.infiniband()
.step(1)
.remedy("starts the management host's");

fn judge(_: &View, site: &Site) -> Judged {
    let Some(guid) = site.sm()?.master else {
        // With M_Keys at protection level 2, a port ignores a query that lacks the key, just as if
        // nobody were there.
        let says_master = |host: &&Host| {
            host.runs("opensm") && value(&host.facts.sm_log).is_some_and(|log| !log.is_standby)
        };
        if site.manager.filter(says_master).is_some() || site.topology().is_err() {
            return Ok(unknown("no subnet manager answered sminfo").advise(
                "If the subnet has M_Keys, its ports ignore queries without them. Otherwise \
                 read OpenSM's log.",
            ));
        }
        let startable = site.manager.filter(|host| can_start(host) && !host.runs("opensm"));
        return Ok(fail("no_master", "no master subnet manager")
            .fix(startable.map(|_| Fix::named("start_sm")))
            .advise("Ports stay active for now, but nothing that changes will be routed."));
    };
    let named = site
        .master
        .map(|host| &*host.name)
        .or_else(|| Some(&site.topology().ok()?.by_port(guid)?.name));
    Ok(pass(format!(
        "the master subnet manager is on {}",
        named.map_or(format!("{guid:#018x}"), str::to_owned)
    )))
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;

    &[
        (Unknown, |s| subnet(s).sm.as_mut().unwrap().master = None),
        (Fail, |s| {
            subnet(s).sm.as_mut().unwrap().master = None;
            fact!(s.ufm.services).processes.clear();
        }),
    ]
};
