//! `fabric.collectives`

use crate::base::text;
use crate::checks::check::{Check, Judge, PRACTICE};
use crate::checks::duties::LIST_THE_RAILS;
use crate::checks::gap::Judged;
use crate::checks::site::Site;
use crate::checks::survey::Duty;
use crate::checks::view::View;
use crate::facts::fabric::topology::Kind;
use crate::model::verdict::{pass, warn};

pub const CHECK: Check = Check::new(
    "fabric.collectives",
    &["ibnetdiscover", "ports", "cards"],
    Judge::Subnet(judge),
    PRACTICE,
    "SHARP is judged and fixed only on the subnets that carry collectives: those of the \
     listed rails, else those beside the GPUs, else those with most of a host's ports.",
)
.infiniband()
.on_every_subnet();

fn judge(_: &View, site: &Site) -> Judged {
    let switches = text::count(site.seen()?.of_kind(Kind::Switch).count(), "switch");
    let subnet = format!("the subnet of {switches} on {}", site.subnet()?.port.name());
    Ok(match site.duty {
        Duty::Collectives => pass(format!("{subnet} carries collectives")),
        Duty::Doubtful => {
            warn("doubtful", format!("{subnet} may be for collectives or for storage"))
                .advise(LIST_THE_RAILS)
        }
        Duty::Other => pass(format!("{subnet} carries no collectives, and is not held to SHARP"))
            .advise(LIST_THE_RAILS),
    })
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;

    &[(Unknown, |s| subnet(s).topology = Err("no answer".into()))]
};
