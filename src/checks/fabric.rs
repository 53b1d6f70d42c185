//! Step 3, and the cables: what a sweep says about the switches.

use serde::{Deserialize, Serialize};

use super::finding::*;
use super::{Check, Judge, PRACTICE, SHARP_MANUAL, SHARP_SETUP, Site, View};
use crate::assets::Ability;
use crate::base::{majority, text, version, worded};
use crate::facts::fabric::Subnet;
use crate::facts::fabric::diagnosis::{Diagnosis, Stage};
use crate::facts::fabric::topology::{Kind, Topology};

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
        "fabric.links",
        &["ibnetdiscover"],
        links,
        PRACTICE,
        "Every cable that an earlier sweep of this session saw is still up.",
    ),
    fabric(
        "fabric.link_quality",
        &["ibnetdiscover", "ibqueryerrors"],
        link_quality,
        PRACTICE,
        "No cable is slower than its peers, has flapped, or has error counters that rise between sweeps.",
    ),
];

worded! {
    pub enum Fault { Down = "down", Flapping = "flapping", Errors = "errors", Slow = "slow" }
}

/// A cable to send someone to.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BadLink {
    pub from: String,
    pub to: String,
    pub fault: Fault,
    pub detail: String,
}

impl std::fmt::Display for BadLink {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} ↔ {} {}", self.from, self.to, self.detail)
    }
}

/// Lanes times the generation's rank, to tell slower from merely different.
fn speed_rank(speed: &str) -> Option<u32> {
    let (lanes, name) = speed.split_once('x')?;
    let per_lane = [
        ("SDR", 2),
        ("DDR", 4),
        ("QDR", 8),
        ("FDR10", 10),
        ("FDR", 14),
        ("EDR", 25),
        ("HDR", 50),
        ("NDR", 100),
        ("XDR", 200),
    ];
    Some(lanes.parse::<u32>().ok()? * per_lane.iter().find(|(each, _)| *each == name)?.1)
}

pub fn bad_links(subnet: &Subnet) -> Vec<BadLink> {
    let history = &subnet.history;
    let usual = majority(history.cables().map(|cable| &*cable.speed)).unwrap_or_default();
    let mut bad = Vec::new();
    for cable in history.cables() {
        let mut add =
            |fault, detail| bad.push(BadLink { from: cable.ends[0].clone(), to: cable.ends[1].clone(), fault, detail });
        if cable.is_down {
            add(Fault::Down, "is down".into());
            continue;
        }
        if cable.drops > 0 {
            add(Fault::Flapping, format!("went down {} and came back", text::count(cable.drops as usize, "time")));
        }
        if let Some(counter) = history.rising(cable) {
            add(Fault::Errors, format!("has a rising {counter}"));
        }
        if &*cable.speed != usual
            && speed_rank(&cable.speed).zip(speed_rank(usual)).is_some_and(|(own, usual)| own < usual)
        {
            add(Fault::Slow, format!("runs at {}, not {usual}", cable.speed));
        }
    }
    bad
}

pub fn aggregation_verdict(topology: &Topology) -> Verdict {
    let switches = topology.of_kind(Kind::Switch);
    let capable: Vec<_> =
        switches.filter(|switch| switch.hardware().is_none_or(|device| device.sharp != Some(Ability::None))).collect();
    let lacking = capable.iter().filter(|switch| topology.peers(switch, Kind::AggregationNode).next().is_none());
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
        _ => fail(format!("no aggregation node on {}", text::some_of(&names, 3)))
            .details(details)
            .advise("Update the firmware of the switches listed, then reboot them."),
    }
}

fn aggregation_nodes(_: &View, site: &Site) -> Judged {
    site.topology().map(aggregation_verdict)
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
        let floor = switch.hardware()?.firmware.as_ref().filter(|floor| !version::at_least(found, floor))?;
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
        Some(stage) if stage.errors > 0 => {
            fail(format!("ibdiagnet's SHARP stage has {}", text::count(stage.errors as usize, "error"))).advise(advice)
        }
        // Dynamic trees may share an id, which the stage warns of.
        Some(stage) if stage.warnings > 0 => pass("ibdiagnet's SHARP stage has warnings only"),
        Some(_) => pass("ibdiagnet's SHARP stage is clean"),
    }
}

fn sharp_stage(_: &View, site: &Site) -> Judged {
    Ok(stage_verdict(&report(site)?.stages))
}

fn cables(site: &Site, down: bool, status: Status, good: &str) -> Judged {
    site.topology()?;
    let bad: Vec<_> = bad_links(site.subnet()?)
        .iter()
        .filter(|link| (link.fault == Fault::Down) == down)
        .map(BadLink::to_string)
        .collect();
    let Some(first) = bad.first() else { return Ok(pass(good)) };
    let summary = text::some_of(&bad, 1);
    let details = if summary == *first { Vec::new() } else { bad };
    Ok(Verdict::new(status, summary)
        .details(details)
        .advise("`sharpdeck fabric --csv`, or `e` in the Fabric pane, lists the cables for the crew."))
}

fn links(_: &View, site: &Site) -> Judged {
    cables(site, true, Status::Fail, "no cable has gone down")
}

fn link_quality(_: &View, site: &Site) -> Judged {
    let verdict = cables(site, false, Status::Warn, "no cable is slow, flapping or counting errors")?;
    Ok(match &site.subnet()?.counters {
        Err(reason) if verdict.status == Status::Pass => unknown(reason),
        _ => verdict,
    })
}
