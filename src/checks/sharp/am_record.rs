//! `sharp.am_record`

use super::manager::{is_stable, restart};
use crate::checks::check::{Check, Judge, SHARP_MANUAL};
use crate::checks::gap::{Judged, only_if};
use crate::checks::site::Site;
use crate::checks::view::View;
use crate::model::verdict::{fail, pass, unknown};

pub const CHECK: Check = Check::new(
    "sharp.am_record",
    &["sminfo"],
    Judge::Subnet(judge),
    SHARP_MANUAL,
    "Its service record, by which clients find it, is registered.",
)
.infiniband()
.step(4)
.remedy("restarts it");

fn judge(_: &View, site: &Site) -> Judged {
    let registered = site.sm()?.am_registered;
    let manager = site.manager().ok();
    only_if(manager.is_none_or(is_stable), "sharp_am is not up")?;
    let trust_model = manager.and_then(|host| host.sm_setting("sa_enhanced_trust_model"));
    Ok(match registered {
        Some(false) if trust_model.is_some_and(|on| on.eq_ignore_ascii_case("true")) => unknown(
            "no service record was seen, but this subnet manager may drop untrusted queries",
        ),
        Some(true) => pass("sharp_am's service record is registered"),
        Some(false) => {
            fail("unregistered", "sharp_am has no service record, so clients cannot find it")
                .fix(manager.and_then(restart))
        }
        None => unknown("the service records could not be read"),
    })
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;

    &[(Fail, |s| subnet(s).sm.as_mut().unwrap().am_registered = Some(false))]
};
