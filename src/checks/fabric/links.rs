//! `fabric.links`

use crate::checks::cables;
use crate::checks::check::{Check, Judge, Needs, Observations, PRACTICE, faults_or};
use crate::checks::gap::{Gap, Judged, only_if};
use crate::checks::site::Site;
use crate::checks::view::View;
use crate::model::verdict::pass;
use crate::model::{Status, Verdict};

const ADVICE: &str = "Reseat this cable, and replace it if it stays down. If it was taken out on \
     purpose, run `sharpdeck fabric --accept-wiring`.";

pub const CHECK: Check = Check::new(
    "fabric.links",
    &["ibnetdiscover"],
    Judge::Wiring(judge),
    PRACTICE,
    "Every cable that an earlier sweep saw, in this run or another, is still up. Beside compute \
     targets, one to another host only warns.",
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
    let down = down.map(|flaw| {
        let cable = view.cable(flaw.cable);
        let is_anothers =
            !flaw.cable.ends[1].is_switch && cable.host().is_none() && !view.names.is_empty();
        let status = if is_anothers { Status::Warn } else { Status::Fail };
        (cable, Ok(Verdict { status, ..flaw.verdict().advise(ADVICE) }))
    });
    faults_or(down.collect(), site.subject(), pass("every cable of the earlier sweeps is up"))
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;

    &[(Fail, |s| {
        rewire(s, |node| node.links.retain(|link| link.port != 34 && link.peer_port != 34))
    })]
};
