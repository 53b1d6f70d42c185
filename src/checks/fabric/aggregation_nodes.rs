//! `fabric.aggregation_nodes`

use crate::assets::Ability;
use crate::checks::check::{Check, Judge, Observations, SHARP_MANUAL};
use crate::checks::gap::Judged;
use crate::checks::site::Site;
use crate::checks::view::View;
use crate::facts::fabric::topology::{Kind, Node, Topology};
use crate::facts::value;
use crate::model::verdict::{fail, pass, warn};
use crate::model::{Status, Verdict};

pub const CHECK: Check = Check::new(
    "fabric.aggregation_nodes",
    &["ibnetdiscover"],
    Judge::Wiring(judge),
    SHARP_MANUAL,
    "Every switch that can do SHARP shows an aggregation node.",
)
.infiniband()
.step(3);

/// A verdict on the whole subnet, or else the switches that lack an aggregation node while others
/// have one.
pub fn coverage(topology: &Topology) -> Result<Verdict, Vec<&Node>> {
    let switches = topology.of_kind(Kind::Switch);
    let capable = switches.filter(|switch| {
        switch.hardware().is_none_or(|device| device.sharp != Some(Ability::None))
    });
    let all = capable.clone().count();
    let lacking: Vec<_> = capable
        .filter(|switch| topology.peers(switch, Kind::AggregationNode).next().is_none())
        .collect();
    match lacking.len() {
        0 if all == 0 => Ok(fail("incapable", "no switch in this subnet can do SHARP")),
        0 => Ok(pass(format!("{all} of {all} aggregation nodes are visible"))),
        missing if missing == all => Ok(fail("none", "no switch shows an aggregation node")
            .advise(
                "SHARP is off in the subnet manager, or it has not been restarted since it \
                     was turned on.",
            )),
        _ => Err(lacking),
    }
}

pub fn lacking(switch: &Node) -> Verdict {
    fail("missing", format!("no aggregation node on {}", switch.name))
        .details([format!("{}  GUID {:#018x}  LID {}", switch.name, switch.guid, switch.lid)])
        .advise(
            "Compare this switch's firmware with its peers'. If the site turned SHARP off \
                 on it, waive this.",
        )
}

fn judge(view: &View, site: &Site) -> Judged<Observations> {
    let topology = site.topology()?;
    if view.survey.fleet.is_saved && topology.of_kind(Kind::AggregationNode).next().is_none() {
        let verdict = warn("none", "no switch shows an aggregation node")
            .advise("SHARP was off. On a storage fabric that is right.");
        return Ok(vec![(site.subject(), Ok(verdict))]);
    }
    let switches = match coverage(topology) {
        Ok(whole) => return Ok(vec![(site.subject(), Ok(whole))]),
        Err(switches) => switches,
    };
    let configs = site.manager.and_then(|host| value(&host.facts.configs));
    let may_be_meant = configs.is_some_and(|configs| configs.chooses_sharp_by_switch);
    let observations = switches.into_iter().map(|switch| {
        let mut verdict = lacking(switch);
        if may_be_meant {
            verdict = Verdict { status: Status::Warn, ..verdict }.advise(
                "The subnet manager's device_configuration_file sets SHARP switch by \
                         switch. Check that it means this.",
            );
        }
        (switch.as_switch(), Ok(verdict))
    });
    Ok(observations.collect())
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;

    &[(Fail, |s| subnet(s).topology = Ok(spines(1)))]
};
