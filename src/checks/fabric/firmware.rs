//! `fabric.firmware`

use super::report::report;
use crate::base::{text, version};
use crate::checks::check::{Check, Judge, Observations, SHARP_SETUP, faults_or};
use crate::checks::gap::Judged;
use crate::checks::site::Site;
use crate::checks::view::View;
use crate::facts::fabric::topology::{Kind, Node};
use crate::model::Verdict;
use crate::model::verdict::{pass, unknown, warn};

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
    let switches: Vec<_> = switches.collect();
    let known: Vec<_> = switches
        .iter()
        .filter_map(|&switch| Some((switch, report.firmware.get(&switch.guid)?)))
        .collect();
    let whole = match switches.len() - known.len() {
        0 if !known.is_empty() => pass("switch firmware is recent enough"),
        unread => unknown(format!(
            "ibdiagnet's database lacks the firmware of {}",
            text::count(unread, "switch")
        )),
    };
    let old = known
        .into_iter()
        .filter_map(|(switch, found)| Some((switch.as_switch(), Ok(too_old(switch, found)?))));
    faults_or(old.collect(), site.subject(), whole)
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;

    &[
        (Unknown, |s| {
            let guid = switch_guid(s);
            report(s).firmware.remove(&guid);
        }),
        (Warn, |s| {
            report(s).firmware.values_mut().for_each(|version| *version = "31.2010.99".into())
        }),
    ]
};
