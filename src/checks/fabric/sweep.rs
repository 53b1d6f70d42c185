//! `fabric.sweep`

use crate::base::text;
use crate::checks::check::{Check, Judge, PRACTICE};
use crate::checks::gap::Judged;
use crate::checks::site::Site;
use crate::checks::view::View;
use crate::model::verdict::{pass, unknown};

pub const CHECK: Check = Check::new(
    "fabric.sweep",
    &["ibnetdiscover"],
    Judge::Subnet(judge),
    PRACTICE,
    "Every node answered the discovery. Nothing is concluded from one that is incomplete.",
)
.infiniband()
.step(3);

fn judge(_: &View, site: &Site) -> Judged {
    let subnet = site.subnet()?;
    let seen = site.seen()?;
    if subnet.silent.is_empty() {
        return Ok(pass("every node answered the sweep"));
    }
    let place = |route: &String| {
        let end = seen.end_of_route(subnet.port.guid, route).unwrap_or("on the way".into());
        format!("no answer {end} (route {route})")
    };
    Ok(unknown(format!(
        "the sweep is incomplete: no answer on {}",
        text::count(subnet.silent.len(), "route")
    ))
    .details(subnet.silent.iter().map(place))
    .advise(
        "Look at the switches or adapters there. If the subnet has M_Keys, nodes ignore \
                 a sweep without them.",
    ))
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;

    &[(Unknown, |s| subnet(s).silent = vec!["0,1,40".into()])]
};
