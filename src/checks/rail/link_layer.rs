//! `rail.link_layer`

use super::ports::rails;
use crate::base::text;
use crate::checks::check::{Check, Judge, PRACTICE};
use crate::checks::gap::Judged;
use crate::checks::target::Host;
use crate::checks::view::View;
use crate::facts::ports::Port;
use crate::model::Platform;
use crate::model::verdict::{fail, pass};

pub const CHECK: Check = Check::new(
    "rail.link_layer",
    &["ports"],
    Judge::Host(judge),
    PRACTICE,
    "A host's rails have the fleet's link layer.",
);

fn names<'a>(ports: impl IntoIterator<Item = &'a &'a Port>) -> String {
    text::some_of(&ports.into_iter().map(|port| port.name()).collect::<Vec<_>>(), 4)
}

fn judge(view: &View, host: &Host) -> Judged {
    let infiniband = view.platform == Platform::InfiniBand;
    let rails = rails(view, host)?;
    let layer = if infiniband { "InfiniBand" } else { "RoCE" };
    let odd: Vec<_> = rails.into_iter().filter(|port| port.is_infiniband != infiniband).collect();
    Ok(if odd.is_empty() {
        pass(format!("rails are {layer}"))
    } else {
        fail("wrong_layer", format!("{} is not {layer}", names(&odd)))
            .advise("Set the port's link type with mlxconfig, then reboot.")
    })
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;

    &[(Fail, |s| fact!(s.ports).0.iter_mut().for_each(|port| port.is_infiniband = false))]
};
