//! `sm.sharp_enabled`

use crate::checks::check::{Check, Judge};
use crate::checks::gap::{Judged, need};
use crate::checks::site::Site;
use crate::checks::view::View;
use crate::facts::fabric::topology::Kind;
use crate::facts::keyfile;
use crate::model::verdict::{fail, pass, unknown};
use crate::model::{Fix, Verdict};

pub const CHECK: Check = Check::new(
    "sm.sharp_enabled",
    &["configs"],
    Judge::Subnet(judge),
    "UFM manual, SM configuration",
    "`sharp_enabled` in opensm.conf is 2. 1 turns SHARP off, and 0 leaves the switches as \
     they are.",
)
.infiniband()
.step(1)
.remedy("sets it and restarts the subnet manager");

pub fn opensm_verdict(conf: &str) -> Verdict {
    let quoted =
        keyfile::line(conf, None, "sharp_enabled").map(|line| format!("opensm.conf has: {line}"));
    match keyfile::get(conf, None, "sharp_enabled") {
        Some("2") | None => return pass("the subnet manager turns SHARP on"),
        Some("1") => fail("disabled", "sharp_enabled is 1 in opensm.conf, which turns SHARP off")
            .fix(Fix::named("enable_sharp")),
        Some("0") => {
            fail("ignored", "sharp_enabled is 0 in opensm.conf, so SHARP is never turned on")
                .fix(Fix::named("enable_sharp"))
        }
        Some(other) => unknown(format!("sharp_enabled is `{other}`, which is not 0, 1 or 2")),
    }
    .details(quoted)
}

fn judge(_: &View, site: &Site) -> Judged {
    let host = site.manager()?;
    let verdict = opensm_verdict(&need(&host.facts.configs)?.opensm.text);
    // The default of older builds is not published, so without the key the switches must show it.
    if host.sm_setting("sharp_enabled").is_none()
        && site.seen()?.of_kind(Kind::AggregationNode).next().is_none()
    {
        return Ok(unknown("opensm.conf does not set sharp_enabled, and no switch shows SHARP on")
            .advise("Set `sharp_enabled 2`, then restart the subnet manager."));
    }
    Ok(verdict)
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;

    &[(Fail, |s| fact!(s.ufm.configs).opensm.text += "sharp_enabled 1\n")]
};
