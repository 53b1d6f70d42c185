//! `fabric.strays`

use std::sync::Arc;

use crate::checks::check::{Check, Judge, Observations, PRACTICE, faults_or};
use crate::checks::gap::Judged;
use crate::checks::site::Site;
use crate::checks::view::View;
use crate::model::verdict::{pass, warn};
use crate::model::{Cable, Subject};

pub const CHECK: Check = Check::new(
    "fabric.strays",
    &["ibnetdiscover"],
    Judge::Wiring(judge),
    PRACTICE,
    "In a tree, every cable between switches joins two adjacent tiers.",
)
.infiniband()
.on_every_subnet();

fn judge(_: &View, site: &Site) -> Judged<Observations> {
    let topology = site.topology()?;
    let faults = topology.strays().map(|(node, link)| {
        let ends = [node.end(link.port), topology.nodes[link.peer].end(link.peer_port)];
        let cable = Subject::Cable(Arc::new(Cable { ends, host: None }));
        let verdict = warn("stray", format!("{cable} does not join two adjacent tiers"));
        (cable, Ok(verdict.advise("Pull it, or move it to the port that the plan gives.")))
    });
    faults_or(faults.collect(), site.subject(), pass("no stray cable joins two switches"))
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;

    &[(Warn, |s| rewire(s, |node| node.level = u32::from(node.name == "spine01")))]
};
