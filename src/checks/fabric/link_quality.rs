//! `fabric.link_quality`

use crate::checks::cables;
use crate::checks::check::{Check, Judge, Observations, PRACTICE, faults_or};
use crate::checks::gap::Judged;
use crate::checks::site::Site;
use crate::checks::view::View;
use crate::model::verdict::{pass, unknown};

pub const CHECK: Check = Check::new(
    "fabric.link_quality",
    &["ibnetdiscover"],
    Judge::Wiring(judge),
    PRACTICE,
    "No cable is slower than those between like devices, has flapped, or has error counters \
     that rise between sweeps.",
)
.infiniband()
.on_every_subnet();

fn judge(view: &View, site: &Site) -> Judged<Observations> {
    site.topology()?;
    let subnet = site.subnet()?;
    let flaws = cables::flaws(subnet);
    let poor = flaws.iter().filter(|flaw| flaw.fault != cables::Fault::Down);
    let poor = poor.map(|flaw| (view.cable(flaw.cable), Ok(flaw.verdict())));
    let sound = match &subnet.counters {
        Err(reason) if !view.survey.fleet.is_saved => unknown(reason),
        Ok(_) if subnet.history.has_compared() => {
            pass("no cable is slow, flapping or counting errors")
        }
        _ => pass("no cable is slower than its likes"),
    };
    faults_or(poor.collect(), site.subject(), sound)
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;

    &[(Warn, |s| {
        rewire(s, |node| {
            node.links
                .iter_mut()
                .filter(|link| link.port == 34)
                .for_each(|link| link.speed = "4xHDR".into())
        })
    })]
};
