//! `fabric.firmware`

use super::report::report;
use crate::base::version;
use crate::checks::check::{Check, Judge, Observations, SHARP_SETUP, faults_or};
use crate::checks::gap::{Gap, Judged};
use crate::checks::site::Site;
use crate::checks::view::View;
use crate::facts::fabric::topology::{Kind, Node};
use crate::model::Verdict;
use crate::model::verdict::{pass, warn};

pub const CHECK: Check = Check::new(
    "fabric.firmware",
    &["ibdiagnet"],
    Judge::Wiring(judge),
    SHARP_SETUP,
    "Switch firmware is no older than SHARP was tested with.",
)
.infiniband()
.step(3);

fn too_old(switch: &Node, found: &str) -> Option<Verdict> {
    let floor =
        switch.hardware()?.firmware.as_ref().filter(|floor| !version::at_least(found, floor))?;
    let verdict =
        warn("old", format!("old switch firmware: {found}, where SHARP was tested with {floor}"));
    Some(verdict.details([switch.name.clone()]).advise("Update the switch's firmware."))
}

fn judge(_: &View, site: &Site) -> Judged<Observations> {
    let report = report(site)?;
    let switches = site.topology()?.of_kind(Kind::Switch);
    let known: Vec<_> =
        switches.filter_map(|switch| Some((switch, report.firmware.get(&switch.guid)?))).collect();
    if known.is_empty() {
        return Err(Gap::Unknown("ibdiagnet's database names no switch firmware".into()));
    }
    let old = known
        .into_iter()
        .filter_map(|(switch, found)| Some((switch.as_switch(), Ok(too_old(switch, found)?))));
    faults_or(old.collect(), site.subject(), pass("switch firmware is recent enough"))
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;

    &[(Warn, |s| {
        report(s).firmware.values_mut().for_each(|version| *version = "31.2010.99".into())
    })]
};
