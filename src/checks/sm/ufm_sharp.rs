//! `sm.ufm_sharp`

use crate::base::version;
use crate::checks::check::{Check, Judge};
use crate::checks::gap::{Judged, need, only_if};
use crate::checks::site::Site;
use crate::checks::view::View;
use crate::facts::keyfile;
use crate::model::verdict::{fail, pass, unknown};
use crate::model::{Fix, Verdict};

pub const CHECK: Check = Check::new(
    "sm.ufm_sharp",
    &["configs"],
    Judge::Subnet(judge),
    "UFM manual, SHARP",
    "Under UFM, `sharp_enabled` in gv.cfg is true, which from 6.23 is the default. \
     `sharp_allocation_enabled` is only shown.",
)
.infiniband()
.step(1)
.remedy("sets it and restarts UFM");

/// From this release UFM has SHARP on unless `gv.cfg` says otherwise.
const UFM_DEFAULT_ON: &str = "6.23";

pub fn ufm_verdict(conf: &str, release: Option<&str>) -> Verdict {
    let by_default = || {
        release
            .filter(|_| keyfile::get(conf, Some("Sharp"), "sharp_enabled").is_none())
            .map(|release| version::at_least(release, UFM_DEFAULT_ON))
    };
    let allocation =
        keyfile::get(conf, Some("Sharp"), "sharp_allocation_enabled").unwrap_or("not set");
    let quoted = keyfile::line(conf, Some("Sharp"), "sharp_enabled")
        .map(|line| format!("gv.cfg has: {line}"));
    match keyfile::flag(conf, Some("Sharp"), "sharp_enabled").or_else(by_default) {
        Some(true) => pass("SHARP is on in UFM"),
        Some(false) => {
            fail("disabled", "SHARP is off in UFM's gv.cfg").fix(Fix::named("enable_sharp"))
        }
        None => unknown(
            "gv.cfg does not say whether SHARP is on, and the default depends on UFM's version",
        ),
    }
    .details(
        quoted.into_iter().chain([format!("sharp_allocation_enabled is {allocation} (optional)")]),
    )
}

fn judge(_: &View, site: &Site) -> Judged {
    let host = site.manager()?;
    only_if(need(&host.facts.services)?.ufm.is_some(), "no UFM")?;
    let configs = need(&host.facts.configs)?;
    if configs.is_standby {
        return Ok(unknown("this is the standby of a UFM pair")
            .advise("Name the active one with --management."));
    }
    Ok(match configs.ufm.sha256 {
        None => unknown(format!("{} does not exist", configs.ufm.path)),
        Some(_) => ufm_verdict(&configs.ufm.text, configs.ufm_version.as_deref()),
    })
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;

    &[(Fail, |s| fact!(s.ufm.configs).ufm.text = "[Sharp]\n".into())]
};
