//! `cabling.rails`

use crate::base::group_by;
use crate::checks::check::{Check, Judge, Observations, PRACTICE, faults_or};
use crate::checks::described_hosts;
use crate::checks::gap::{Judged, only_if};
use crate::checks::rail::cabling::own_rail;
use crate::checks::site::Site;
use crate::checks::view::View;
use crate::model::verdict::{pass, warn};

pub const CHECK: Check = Check::new("cabling.rails", &["ibnetdiscover"], Judge::Wiring(judge), PRACTICE, "The same as rail.cabling, for hosts that are no targets, by the names that their adapters give themselves.").infiniband().optional();

fn judge(view: &View, site: &Site) -> Judged<Observations> {
    let hosts = described_hosts::gpu_hosts(site.topology()?);
    let rails = hosts
        .iter()
        .flat_map(|(host, rails)| rails.iter().map(move |rail| (rail.leaf.guid, (*host, rail))));
    let mut faults = Observations::new();
    let mut has_norm = false;
    for (_, rails) in group_by(rails) {
        let Some(usual) = own_rail(&Vec::from_iter(rails.iter().map(|(_, rail)| rail.device)))
        else {
            continue;
        };
        has_norm = true;
        for (_, rail) in
            rails.iter().filter(|(host, rail)| rail.device != usual && !view.names.contains(host))
        {
            let verdict = warn(
                "miscabled",
                format!("{} is on {}, which carries {usual}", rail.device, rail.leaf.name),
            );
            faults.push((
                view.cable_between(&rail.ends),
                Ok(verdict.advise("Move it to the leaf of its own rail.")),
            ));
        }
    }
    only_if(has_norm, "the leaves are not cabled rail by rail")?;
    faults_or(faults, site.subject(), pass("the other hosts' rails are cabled like their peers"))
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;

    &[(Warn, |s| {
        rewire(s, |node| {
            node.name =
                node.name.replace("gpu001 mlx5_0", "gpu901 mlx5_1").replace("gpu001", "gpu901")
        })
    })]
};
