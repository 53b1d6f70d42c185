//! `rail.firmware_drift`

use std::collections::HashMap;

use super::ports::rails;
use crate::base::{group_by, majority};
use crate::checks::check::{Check, Judge, Observations, PRACTICE, faults_or, of_each_host};
use crate::checks::gap::{Judged, need};
use crate::checks::target::Host;
use crate::checks::view::View;
use crate::facts::ports::Port;
use crate::facts::value;
use crate::inventory::PeerGroup;
use crate::model::verdict::{pass, warn};

pub const CHECK: Check = Check::new(
    "rail.firmware_drift",
    &["ports", "adapters"],
    Judge::Fleet(judge),
    PRACTICE,
    "An adapter has the firmware of most adapters of its model and board.",
)
.optional();

type Kind<'a> = (PeerGroup, u32, &'a str);

fn kind_of<'a>(view: &View, host: &'a Host, port: &Port) -> Kind<'a> {
    let adapter =
        value(&host.facts.adapters).and_then(|adapters| adapters.by_device.get(&*port.device));
    let peers = view.survey.fleet.expected.peer_group(&host.name);
    (peers, port.model, adapter.map_or("", |adapter| &adapter.board))
}

fn of_host(view: &View, host: &Host, norms: &HashMap<Kind, &String>) -> Judged<Observations> {
    let rails = rails(view, host)?;
    need(&host.facts.adapters)?;
    let odd = rails.into_iter().filter_map(|port| {
        let usual =
            norms.get(&kind_of(view, host, port)).filter(|usual| ***usual != port.firmware)?;
        let verdict = warn(
            "differs",
            format!("an adapter has firmware {}, and its peers {usual}", port.firmware),
        );
        Some((host.rail(port), Ok(verdict.advise("Update it with mlxfwmanager, then reboot."))))
    });
    faults_or(odd.collect(), host.subject(), pass("the adapters have their peers' firmware"))
}

fn judge(view: &View) -> Judged<Observations> {
    let all = view.compute.iter().flat_map(|host| {
        view.survey.rails(host).map(|port| (kind_of(view, host, port), &port.firmware))
    });
    let norms = group_by(all)
        .into_iter()
        .filter_map(|(kind, versions)| Some((kind, majority(versions)?)))
        .collect();
    Ok(of_each_host(view, |host| of_host(view, host, &norms)))
}

#[cfg(test)]
pub const FAULTS: crate::checks::tests::Faults = {
    use crate::checks::tests::*;

    &[(Warn, |s| fact!(s.ports).0[2].firmware = "28.48.1".into())]
};
