//! What the fabric's tools print: `ibdiagnet`, `ibnetdiscover` and `ibstat`.

use serde_json::json;

use super::links;
use super::reading::{Reading, cause_of, lines_with, on};
use crate::base::{re, text};
use crate::checks::fabric::{aggregation_nodes, sharp_stage};
use crate::facts::fabric::diagnosis::{Diagnosis, SmPlace};
use crate::facts::fabric::topology::Topology;
use crate::facts::fabric::{discovery, trees};
use crate::facts::ports::Ports;
use crate::model::verdict::{fail, pass, skip, unknown, warn};
use crate::model::{Finding, Verdict};

fn node_counts(report: &Diagnosis) -> Verdict {
    if let Some(fatal) = &report.fatal {
        return fail("sweep", format!("the sweep failed: {fatal}"))
            .advise("Name an active InfiniBand port with -i and -p, and run it as root.");
    }
    match (report.counts.switches, report.counts.aggregation_nodes) {
        (Some(0), _) => fail("incapable", "there is no switch in this subnet"),
        (Some(_), Some(0)) => fail("none", "no switch shows an aggregation node")
            .advise("SHARP is off in the subnet manager."),
        (Some(switches), Some(nodes)) if nodes < switches => {
            fail("missing", format!("{nodes} aggregation nodes on {switches} switches"))
                .advise("`sharpdeck fabric` names the switches that lack one.")
        }
        (Some(switches), Some(_)) => {
            pass(format!("all {switches} switches show an aggregation node"))
        }
        _ => unknown("the text has no Fabric Summary"),
    }
}

fn subnet_managers(report: &Diagnosis, text: &str) -> Option<Finding> {
    if report.master == Some(SmPlace::None) {
        let verdict = fail("no_master", "no master subnet manager")
            .advise("Start OpenSM or UFM on the management host.");
        return Some(on("sm.master", verdict));
    }
    let is_onboard = report.master == Some(SmPlace::Switch)
        || report.standbys.iter().any(|(_, is_switch)| *is_switch);
    let verdict = fail("onboard", "a switch's onboard subnet manager is on")
        .details(lines_with(re!(r"(Master|Standby) SM"), text))
        .advise("Start the host's, then run `no ib sm` on the switch.");
    is_onboard.then(|| on("sm.onboard", verdict))
}

pub fn ibdiagnet(text: &str, trees: Option<&str>, database: Option<&str>) -> Reading {
    let report = Diagnosis::read(text, trees, database);
    // Of several runs in one file, the worst counts.
    let later_runs = text
        .match_indices("Total Nodes")
        .skip(1)
        .map(|(at, _)| node_counts(&Diagnosis::read(&text[at..], None, None)));
    let worst = later_runs.chain([node_counts(&report)]).max_by_key(|verdict| verdict.status);
    let mut findings = Vec::from_iter(worst.map(|verdict| on("fabric.aggregation_nodes", verdict)));
    // The Fabric Summary is often saved alone. With any of the run around it, the stages should be
    // there too.
    if !report.stages.is_empty() || re!(r"(?m)^-[IWE]- ").is_match(text) {
        findings.push(on("fabric.sharp_stage", sharp_stage::stage_verdict(&report.stages)));
    }
    findings.extend(subnet_managers(&report, text));
    let (bad_links, faults) = links::in_ibdiagnet(text, &report.stages);
    findings.extend(faults);
    let mut facts = json!(report.counts);
    let is_named = |cause: &&str| links::CAUSES.contains(cause);
    let of_links = findings.iter().map(|finding| finding.code.as_str()).find(is_named);
    facts["cause"] = json!(of_links.or(cause_of(&findings).map(|_| "other")));
    facts["bad_links"] = json!(bad_links);
    facts["output_dir"] = json!(report.output_dir);
    facts["master_sm"] = json!(report.master);
    facts["tree_count"] = json!(report.trees.map(|trees| trees.len()));
    (facts, findings)
}

fn coverage(topology: &Topology) -> Vec<Finding> {
    let check = aggregation_nodes::CHECK.id;
    match aggregation_nodes::coverage(topology) {
        Ok(whole) => vec![on(check, whole)],
        Err(switches) => switches
            .into_iter()
            .map(|switch| Finding {
                parts: vec![switch.as_switch()],
                ..on(check, aggregation_nodes::lacking(switch))
            })
            .collect(),
    }
}

pub fn ibnetdiscover(text: &str) -> Reading {
    let topology = discovery::read(text);
    let counts = topology.as_ref().map(Topology::counts).unwrap_or_default();
    let facts = json!({
        "switches": counts.switches,
        "channel_adapters": counts.channel_adapters,
        "aggregation_nodes": counts.aggregation_nodes,
        "links": topology.as_ref().ok().map(|topology| topology.cables().count()),
    });
    let gap = match &topology {
        Ok(topology) if discovery::silent_routes(text).is_empty() => {
            return (facts, coverage(topology));
        }
        Ok(_) => "some nodes did not answer this discovery".into(),
        Err(flaw) => flaw.to_string(),
    };
    (facts, vec![on(aggregation_nodes::CHECK.id, unknown(gap))])
}

pub fn ibstat(text: &str) -> Reading {
    let ports = [Ports::from_ibstat(text).0, Ports::from_ibstatus(text).0].concat();
    let (active, idle): (Vec<_>, Vec<_>) =
        ports.iter().filter(|port| port.is_infiniband).partition(|port| port.is_active());
    let details = idle.iter().map(|port| {
        let hint = if port.has_link { ": it has a link, but no subnet manager" } else { "" };
        let has_siblings = ports.iter().filter(|each| each.device == port.device).count() > 1;
        let name = if has_siblings { port.spec() } else { port.name() };
        format!("{name} is {}{hint}", port.state)
    });
    let tail = re!(r"[Ll]ink[ _]layer").find_iter(text).last().map(|last| &text[last.end()..]);
    let is_cut = text.contains("ibpanic")
        || tail.is_none_or(|tail| re!(r"CA '|Port |Infiniband device").is_match(tail));
    let verdict = match (active.len(), idle.len()) {
        (0, 1..) => fail("down", "no InfiniBand port is active"),
        (up, down @ 1..) => {
            warn("down", format!("{up} of {} InfiniBand ports are active", up + down))
        }
        (_, 0) if is_cut => unknown("the output is cut off"),
        (0, 0) => skip("no port is InfiniBand, so SHARP does not apply"),
        (up, 0) => pass(format!("{} active", text::count(up, "InfiniBand port"))),
    };
    (
        json!({ "active_infiniband_ports": active.len() }),
        vec![on("rail.state", verdict.details(details))],
    )
}

pub fn sharp_trees(text: &str) -> Reading {
    let count = trees::read(text).len();
    let verdict =
        skip(format!("{} listed; the limit depends on the switches", text::count(count, "tree")));
    (json!({ "tree_count": count }), vec![on("sharp.trees", verdict)])
}
