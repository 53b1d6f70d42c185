//! Every cable that was swept: as a sheet that is also a plan, as a graph, and against a plan as JSON.

use serde_json::{Value, json};

use super::csv;
use crate::base::{group_by, text};
use crate::cabling::{Comparison, PlannedEnd};
use crate::checks::Survey;
use crate::facts::fabric::topology::{Kind, Link, Node, guid_text};
use crate::model::End;

fn cables(survey: &Survey) -> impl Iterator<Item = (&Node, &Link, &Node)> {
    let topologies = survey.subnets().iter().filter_map(|subnet| subnet.whole());
    let all = topologies.flat_map(|topology| {
        topology.cables().map(|(node, link)| (node, link, &topology.nodes[link.peer]))
    });
    all.filter(|(_, _, peer)| peer.kind != Kind::AggregationNode)
}

pub fn sheet(survey: &Survey) -> String {
    let cells = |node: &Node, port| {
        let end = PlannedEnd::of(node, port);
        let place = survey.fleet.places.of(&end.node).cloned().unwrap_or_default();
        let kind = if node.kind == Kind::Switch { "switch" } else { "host" };
        let unit = place.unit.map(|unit| unit.to_string()).unwrap_or_default();
        [end.node.into(), kind.into(), end.port.into(), guid_text(node.guid), place.rack, unit]
    };
    let titles = [
        "A-Node Name",
        "A-Type",
        "A-Port",
        "A-GUID",
        "A-Rack",
        "A-U",
        "Z-Node Name",
        "Z-Type",
        "Z-Port",
        "Z-GUID",
        "Z-Rack",
        "Z-U",
        "Speed",
    ];
    let rows = cables(survey).map(|(node, link, peer)| {
        let row =
            [&cells(node, link.port)[..], &cells(peer, link.peer_port), &[link.speed.to_string()]]
                .concat();
        row.try_into().expect("it has a cell for each title")
    });
    csv::table(titles, rows)
}

/// A host's adapters are one node, and parallel cables one edge with their number.
pub fn dot(survey: &Survey) -> String {
    let quoted = |name: &str| {
        format!("\"{}\"", text::printable(name).replace('\\', "\\\\").replace('"', "\\\""))
    };
    let name = |node: &Node| match PlannedEnd::of(node, 1).node {
        name if name.contains(' ') && node.kind != Kind::Switch => guid_text(node.guid),
        name => name.into(),
    };
    let mut graph = String::from("graph fabric {\n  rankdir=BT;\n");
    let topologies = survey.subnets().iter().filter_map(|subnet| subnet.whole());
    for switch in topologies.flat_map(|topology| topology.of_kind(Kind::Switch)) {
        graph += &format!("  {} [shape=box];\n", quoted(&switch.name));
    }
    let edges = cables(survey).map(|(node, _, peer)| {
        let ends = if peer.kind == Kind::Switch { [node, peer] } else { [peer, node] };
        (ends.map(name), ())
    });
    for ([lower, upper], cables) in group_by(edges) {
        let label =
            if cables.len() > 1 { format!(" [label={}]", cables.len()) } else { String::new() };
        graph += &format!("  {} -- {}{label};\n", quoted(&lower), quoted(&upper));
    }
    graph + "}\n"
}

pub fn differences(comparison: &Comparison) -> Value {
    let end = |end: &End| json!({ "name": end.node, "guid": Some(end.guid).filter(|guid| guid.0 != 0), "port": end.port });
    let differences = comparison.differences.iter();
    differences.map(|each| json!({ "kind": each.kind, "ends": Vec::from_iter(each.ends().into_iter().map(end)) })).collect()
}
