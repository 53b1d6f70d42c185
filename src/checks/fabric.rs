//! Step 3: what a sweep says about the switches.

use super::finding::*;
use super::{Check, Host, Judge, PRACTICE, SHARP_MANUAL, SHARP_SETUP, Site, View};
use crate::assets::Ability;
use crate::base::{text, version};
use crate::facts::fabric::diagnosis::{Diagnosis, Stage};
use crate::facts::fabric::topology::{Kind, Topology};
use crate::facts::value;
use crate::inventory::NodeSet;

const fn fabric(
    id: &'static str,
    facts: &'static [&'static str],
    judge: fn(&View, &Site) -> Judged,
    source: &'static str,
    rule: &'static str,
) -> Check {
    Check::new(id, facts, Judge::Subnet(judge), source, rule).infiniband()
}

pub const CHECKS: &[Check] = &[
    fabric(
        "fabric.aggregation_nodes",
        &["ibnetdiscover"],
        aggregation_nodes,
        SHARP_MANUAL,
        "Every switch that can do SHARP shows an aggregation node.",
    )
    .step(3),
    fabric(
        "fabric.firmware",
        &["ibdiagnet"],
        firmware,
        SHARP_SETUP,
        "Switch firmware is no older than SHARP was tested with.",
    )
    .step(3),
    fabric(
        "fabric.sharp_stage",
        &["ibdiagnet"],
        sharp_stage,
        SHARP_MANUAL,
        "The SHARP stage of `ibdiagnet --sharp` has no errors.",
    )
    .step(3),
    fabric(
        "fabric.sweep",
        &["ibnetdiscover"],
        sweep,
        PRACTICE,
        "Every node answered the discovery. Nothing is concluded from one that is incomplete.",
    )
    .step(3),
];

fn sweep(_: &View, site: &Site) -> Judged {
    let subnet = site.subnet()?;
    let seen = site.seen()?;
    if subnet.silent.is_empty() {
        return Ok(pass("every node answered the sweep"));
    }
    let place = |route: &String| {
        let end = seen.end_of_route(subnet.port.guid, route).unwrap_or("on the way".into());
        format!("no answer {end} (route {route})")
    };
    Ok(unknown(format!("the sweep is incomplete: no answer on {}", text::count(subnet.silent.len(), "route")))
        .details(subnet.silent.iter().map(place))
        .advise("Look at the switches or adapters there. If the subnet has M_Keys, nodes ignore a sweep without them."))
}

pub fn aggregation_verdict(topology: &Topology) -> Verdict {
    let switches = topology.of_kind(Kind::Switch);
    let capable: Vec<_> = switches
        .filter(|switch| switch.hardware().is_none_or(|device| device.sharp != Some(Ability::None)))
        .collect();
    let lacking = capable
        .iter()
        .filter(|switch| topology.peers(switch, Kind::AggregationNode).next().is_none());
    let details: Vec<_> = lacking
        .clone()
        .map(|switch| format!("{}  GUID {:#018x}  LID {}", switch.name, switch.guid, switch.lid))
        .collect();
    let names: Vec<_> = lacking.map(|switch| &switch.name).collect();
    match (capable.len(), names.len()) {
        (0, _) => fail("no switch in this subnet can do SHARP"),
        (all, 0) => pass(format!("{all} of {all} aggregation nodes are visible")),
        (all, missing) if all == missing => fail("no switch shows an aggregation node")
            .advise("SHARP is off in the subnet manager, or it has not been restarted since it was turned on."),
        _ => fail(format!("no aggregation node on {}", text::some_of(&names, 3))).details(details).advise(
            "Compare these switches' firmware with their peers'. If the site turned SHARP off on them, waive this.",
        ),
    }
}

fn aggregation_nodes(view: &View, site: &Site) -> Judged {
    let topology = site.topology()?;
    let has_none = topology.of_kind(Kind::AggregationNode).next().is_none();
    if view.survey.fleet.is_saved && has_none {
        return Ok(warn("no switch shows an aggregation node")
            .advise("SHARP was off. On a storage fabric that is right."));
    }
    let verdict = aggregation_verdict(topology);
    let configs = site.manager.and_then(|host| value(&host.facts.configs));
    if verdict.status == Status::Fail
        && !has_none
        && configs.is_some_and(|configs| configs.chooses_sharp_by_switch)
    {
        let advice = "The subnet manager's device_configuration_file sets SHARP switch by switch. Check that it means these.";
        return Ok(Verdict { status: Status::Warn, ..verdict }.advise(advice));
    }
    Ok(verdict)
}

/// The compute hosts under a switch without an aggregation node. None if SHARP is lacking throughout a subnet.
pub fn hosts_without_aggregation(view: &View) -> Option<NodeSet> {
    let mut hosts = Vec::new();
    for topology in view.sites.iter().filter_map(|site| site.topology().ok()) {
        topology.of_kind(Kind::AggregationNode).next()?;
        let is_bare = |switch| topology.peers(switch, Kind::AggregationNode).next().is_none();
        let is_under = |host: &&&Host| {
            view.survey.rails(host).filter_map(|port| topology.switch_of(port.guid)).any(is_bare)
        };
        hosts.extend(view.compute.iter().filter(is_under).map(|host| host.name.clone()));
    }
    Some(hosts.into_iter().collect())
}

fn report<'a>(site: &Site<'a>) -> Judged<&'a Diagnosis> {
    site.subnet()?
        .diagnosis
        .as_ref()
        .map_err(|reason| Gap::Unknown(reason.clone()))?
        .as_ref()
        .ok_or(Gap::Skip("needs NVIDIA's ibdiagnet (the ibutils2 recipe)"))
}

fn firmware(_: &View, site: &Site) -> Judged {
    let (report, topology) = (report(site)?, site.topology()?);
    let known: Vec<_> = topology
        .of_kind(Kind::Switch)
        .filter_map(|switch| Some((switch, report.firmware.get(&switch.guid)?)))
        .collect();
    let old = known.iter().filter_map(|(switch, found)| {
        let floor = switch
            .hardware()?
            .firmware
            .as_ref()
            .filter(|floor| !version::at_least(found, floor))?;
        Some(format!("{} has {found}; SHARP was tested with {floor}", switch.name))
    });
    Ok(match old.collect::<Vec<_>>() {
        _ if known.is_empty() => unknown("ibdiagnet's database names no switch firmware"),
        old if old.is_empty() => pass("switch firmware is recent enough"),
        old => warn(format!("old firmware on {}", text::count(old.len(), "switch"))).details(old),
    })
}

pub fn stage_verdict(stages: &[Stage]) -> Verdict {
    let advice = "Run ibdiagnet --sharp by hand and read its log.";
    match stages.iter().find(|stage| stage.name.eq_ignore_ascii_case("SHARP")) {
        None => unknown("ibdiagnet's summary has no SHARP stage"),
        Some(stage) if stage.errors > 0 => fail(format!(
            "ibdiagnet's SHARP stage has {}",
            text::count(stage.errors as usize, "error")
        ))
        .advise(advice),
        // Dynamic trees may share an id, which the stage warns of.
        Some(stage) if stage.warnings > 0 => pass("ibdiagnet's SHARP stage has warnings only"),
        Some(_) => pass("ibdiagnet's SHARP stage is clean"),
    }
}

fn sharp_stage(_: &View, site: &Site) -> Judged {
    Ok(stage_verdict(&report(site)?.stages))
}
