//! `rail.cabling`

use std::collections::HashMap;

use crate::base::{group_by, majority};
use crate::checks::check::{Check, Judge, Observations, PRACTICE, faults_or, of_each_host};
use crate::checks::gap::{Judged, only_if};
use crate::checks::target::Host;
use crate::checks::view::View;
use crate::model::verdict::{pass, warn};

pub const CHECK: Check = Check::new(
    "rail.cabling",
    &["ports", "ibnetdiscover"],
    Judge::Fleet(judge),
    PRACTICE,
    "A rail goes to a leaf that mostly carries the same rail of other hosts.",
)
.infiniband();

/// A leaf has a rail of its own only where it has four cables or more, and three quarters of them
/// agree.
pub fn own_rail<'a>(devices: &[&'a str]) -> Option<&'a str> {
    let usual = majority(devices.iter().copied())?;
    let agreeing = devices.iter().filter(|device| **device == usual).count();
    (devices.len() >= 4 && agreeing * 4 >= devices.len() * 3).then_some(usual)
}

fn of_host(view: &View, host: &Host, norms: &HashMap<&str, &str>) -> Judged<Observations> {
    view.site_of(host).topology()?;
    let placed = view
        .survey
        .rails(host)
        .filter_map(|port| Some((port, norms.get_key_value(view.survey.leaf_of(port)?)?)));
    only_if(placed.clone().next().is_some(), "the leaves are not cabled rail by rail")?;
    let strays =
        placed.filter(|(port, (_, usual))| port.device != **usual).map(|(port, (leaf, usual))| {
            let rail = host.rail(port);
            let verdict =
                warn("miscabled", format!("{} is on {leaf}, which carries {usual}", port.name()));
            (
                view.cable_of(&rail).unwrap_or(rail),
                Ok(verdict.advise("Move it to the leaf of its own rail.")),
            )
        });
    faults_or(strays.collect(), host.subject(), pass("rails are cabled like their peers"))
}

fn judge(view: &View) -> Judged<Observations> {
    let rails = view.compute.iter().flat_map(|host| view.survey.rails(host));
    let leaves =
        group_by(rails.filter_map(|port| Some((view.survey.leaf_of(port)?, port.device.as_str()))));
    let norms =
        leaves.iter().filter_map(|(leaf, devices)| Some((*leaf, own_rail(devices)?))).collect();
    Ok(of_each_host(view, |host| of_host(view, host, &norms)))
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;

    &[(Warn, |s| fact!(s.ports).0[1].guid = fact!(s.ports).0[2].guid)]
};
