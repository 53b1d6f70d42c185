//! The GPU hosts of a fabric, as far as their adapters' descriptions tell.

use crate::base::{group_by, majority};
use crate::cabling::described;
use crate::facts::fabric::topology::{Kind, Node, Topology};
use crate::model::End;

pub struct Rail<'a> {
    pub device: &'a str,
    pub leaf: &'a Node,
    pub ends: [End; 2],
}

fn family(host: &str) -> &str {
    host.split(|c: char| !c.is_alphabetic()).next().unwrap_or(host)
}

/// Those with the number of rails that most ports share, and those named like them that have fewer.
/// The rest serve them.
pub fn gpu_hosts(topology: &Topology) -> Vec<(&str, Vec<Rail<'_>>)> {
    let rails = topology.cables().filter_map(|(leaf, link)| {
        let adapter = Some(&topology.nodes[link.peer]).filter(|peer| peer.kind == Kind::Adapter)?;
        let (host, device) = described(&adapter.name)?;
        Some((
            host,
            Rail { device, leaf, ends: [leaf.end(link.port), adapter.end(link.peer_port)] },
        ))
    });
    let mut hosts = group_by(rails);
    let usual = majority(hosts.iter().flat_map(|(_, rails)| rails.iter().map(|_| rails.len())));
    let is_whole = |rails: &Vec<Rail>| Some(rails.len()) == usual;
    let usual_family =
        majority(hosts.iter().filter(|(_, rails)| is_whole(rails)).map(|(host, _)| family(host)));
    hosts.retain(|(host, rails)| {
        Some(family(host)) == usual_family || (is_whole(rails) && rails.len() > 2)
    });
    hosts
}
