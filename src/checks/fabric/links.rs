//! `fabric.links`

use crate::checks::cables;
use crate::checks::check::{Check, Judge, Needs, Observations, PRACTICE, faults_or};
use crate::checks::gap::{Gap, Judged, only_if};
use crate::checks::site::Site;
use crate::checks::view::View;
use crate::model::verdict::pass;

pub const CHECK: Check = Check::new(
    "fabric.links",
    &["ibnetdiscover"],
    Judge::Wiring(judge),
    PRACTICE,
    "Every cable that an earlier sweep of this session saw is still up.",
)
.infiniband()
.on_every_subnet()
.needs(Needs::SecondSweep)
.optional();

fn judge(view: &View, site: &Site) -> Judged<Observations> {
    only_if(!view.survey.fleet.is_saved, "one dump cannot show a cable going down")?;
    site.topology()?;
    let subnet = site.subnet()?;
    if !subnet.history.has_compared() {
        return Err(Gap::NotRun("it needs a second sweep".into()));
    }
    let has_down = subnet.history.cables().any(|cable| cable.is_down);
    let flaws = if has_down { cables::flaws(subnet) } else { Vec::new() };
    let down = flaws.iter().filter(|flaw| flaw.fault == cables::Fault::Down);
    let down = down.map(|flaw| (view.cable(flaw.cable), Ok(flaw.verdict())));
    faults_or(
        down.collect(),
        site.subject(),
        pass("no cable has gone down since this session's first sweep"),
    )
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;

    &[(Fail, |s| {
        rewire(s, |node| node.links.retain(|link| link.port != 34 && link.peer_port != 34))
    })]
};
