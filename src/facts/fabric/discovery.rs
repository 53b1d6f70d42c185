//! The text that `ibnetdiscover` prints, fresh from a sweep or saved in a file.

use std::collections::HashMap;
use std::fmt;

use super::topology::{Kind, Link, Node, Topology};
use crate::base::re;
use crate::facts::{capture, number};

pub const AGGREGATION_NODE: u32 = 0xcf09;

/// Why a text holds no whole topology. Lines count from 1.
#[derive(Debug, PartialEq)]
pub enum Flaw {
    NoNodes,
    Unreadable { line: usize },
    NodeTwice { line: usize },
    UnlistedPeer { line: usize },
    OneEnded { line: usize },
}

impl fmt::Display for Flaw {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoNodes => write!(
                f,
                "no line describes a switch or an adapter, as ibnetdiscover's output does"
            ),
            Self::Unreadable { line } => write!(f, "line {line} is cut off or damaged"),
            Self::NodeTwice { line } => {
                write!(f, "line {line} lists a node again; is it two dumps in one?")
            }
            Self::UnlistedPeer { line } => {
                write!(
                    f,
                    "it is cut off: the cable on line {line} leads to a node that is not listed"
                )
            }
            Self::OneEnded { line } => {
                write!(f, "it is cut off: the other end of the cable on line {line} is not listed")
            }
        }
    }
}

/// A node as it was listed, before its links are tied to other nodes.
struct Entry {
    line: usize,
    node: Node,
    /// What tells it from the other chips of its chassis, such as `L07/U2`.
    chip: Option<String>,
    links: Vec<LinkEntry>,
}

struct LinkEntry {
    line: usize,
    peer_node: u64,
    link: Link,
}

fn between<'a>(text: &'a str, open: &str, close: &str) -> Option<&'a str> {
    Some(text.split_once(open)?.1.split_once(close)?.0)
}

fn hex(text: &str) -> Option<u64> {
    u64::from_str_radix(text, 16).ok()
}

fn lid_in(text: &str) -> u32 {
    text.split_once("lid ").and_then(|(_, rest)| rest.split(' ').next()?.parse().ok()).unwrap_or(0)
}

fn guid_ending(guid: u64) -> String {
    format!("{:06x}", guid & 0xff_ffff)
}

/// `MF0;leaf01:MQM9700/U1` is `leaf01`. Unmanaged switches all share one description, so theirs
/// gets the GUID's end.
fn short_name(description: &str, kind: Kind, guid: u64) -> String {
    match between(description, "MF0;", ":") {
        Some(name) => name.trim().into(),
        None if kind == Kind::Switch && description.contains("Mellanox Technologies") => {
            format!("switch-{}", guid_ending(guid))
        }
        None => description.trim().into(),
    }
}

fn begins_node(text: &str) -> bool {
    let mut words = text.split_whitespace();
    let has_type = matches!(words.next(), Some("Switch" | "Ca" | "Rt"));
    has_type && words.next().is_some_and(|ports| ports.parse::<u16>().is_ok())
}

/// A terminal's log has prompts such as `[root@ufm ~]#` too.
fn begins_link(text: &str) -> bool {
    let Some(rest) = text.strip_prefix('[') else { return false };
    rest.split(']').next().is_some_and(|port| port.parse::<u16>().is_ok())
}

fn node(line: usize, text: &str, model: u32) -> Option<Entry> {
    let (head, comment) = text.split_once('#').unwrap_or((text, ""));
    let (description, tail) =
        comment.split_once('"').and_then(|(_, rest)| rest.rsplit_once('"')).unwrap_or_default();
    let aggregates = model == AGGREGATION_NODE || description.contains("Aggregation Node");
    let kind = match (head.split_whitespace().next()?, aggregates) {
        ("Switch", _) => Kind::Switch,
        ("Rt", _) => Kind::Router,
        (_, true) => Kind::AggregationNode,
        (_, false) => Kind::Adapter,
    };
    let guid = hex(between(head, "\"", "\"")?.get(2..)?)?;
    let name = short_name(description, kind, guid);
    let chip = description
        .strip_prefix("MF0;")
        .and_then(|rest| rest.split_once('/'))
        .map(|(_, chip)| chip.into());
    let node = Node { guid, kind, model, name, lid: lid_in(tail), links: Vec::new(), level: 0 };
    // Most nodes are adapters, with one cable.
    Some(Entry { line, node, chip, links: Vec::with_capacity(1) })
}

fn link(line: usize, text: &str) -> Option<LinkEntry> {
    let (head, comment) = text.split_once('#').unwrap_or((text, ""));
    let (peer, far) = head.split_once('"')?.1.split_once('"')?;
    let peer_node = hex(peer.get(2..)?)?;
    let tail = comment.rsplit_once('"').map_or("", |(_, tail)| tail);
    let link = Link {
        port: between(head, "[", "]")?.parse().ok()?,
        peer: 0,
        peer_port: between(far, "[", "]")?.parse().ok()?,
        peer_guid: between(far, "(", ")").and_then(hex).unwrap_or(peer_node),
        peer_lid: lid_in(tail),
        speed: tail.split_whitespace().nth(2).unwrap_or_default().into(),
    };
    Some(LinkEntry { line, peer_node, link })
}

fn entries(text: &str) -> Result<Vec<Entry>, Flaw> {
    let mut found = Vec::<Entry>::new();
    let mut model = 0;
    for (line, text) in (1..).zip(text.lines().map(str::trim)) {
        let unreadable = Flaw::Unreadable { line };
        if let Some(id) = text.strip_prefix("devid=") {
            model = number(id).unwrap_or(0) as u32;
        } else if begins_node(text) {
            found.push(node(line, text, model).ok_or(unreadable)?);
        } else if let Some(owner) = found.last_mut().filter(|_| begins_link(text)) {
            owner.links.push(link(line, text).ok_or(unreadable)?);
        }
    }
    Ok(found)
}

/// Switches that share a name get their slot and chip, and if that is not enough, the end of their
/// GUID.
fn tell_switches_apart(entries: &mut [Entry]) {
    let suffixes: [fn(&Entry) -> Option<String>; 2] = [
        |entry| entry.chip.as_ref().map(|chip| format!("/{chip}")),
        |entry| Some(format!("-{}", guid_ending(entry.node.guid))),
    ];
    let mut switches: Vec<_> =
        entries.iter_mut().filter(|entry| entry.node.kind == Kind::Switch).collect();
    for suffix in suffixes {
        let mut uses = HashMap::<String, usize>::new();
        for entry in &switches {
            *uses.entry(entry.node.name.clone()).or_default() += 1;
        }
        for entry in switches.iter_mut().filter(|entry| uses[&entry.node.name] > 1) {
            let suffix = suffix(entry).unwrap_or_default();
            entry.node.name += &suffix;
        }
    }
}

/// The tool lists every cable from both ends, so a text that lacks one was cut.
fn tie(mut entries: Vec<Entry>) -> Result<Vec<Node>, Flaw> {
    let mut positions = HashMap::new();
    for (position, entry) in entries.iter().enumerate() {
        if positions.insert(entry.node.guid, position).is_some() {
            return Err(Flaw::NodeTwice { line: entry.line });
        }
    }
    for each in entries.iter_mut().flat_map(|entry| &mut entry.links) {
        each.link.peer =
            *positions.get(&each.peer_node).ok_or(Flaw::UnlistedPeer { line: each.line })?;
    }
    for entry in &mut entries {
        entry.links.sort_by_key(|each| each.link.port);
    }
    for each in entries.iter().flat_map(|entry| &entry.links) {
        if entries[each.link.peer]
            .links
            .binary_search_by_key(&each.link.peer_port, |back| back.link.port)
            .is_err()
        {
            return Err(Flaw::OneEnded { line: each.line });
        }
    }
    // Collected from `drain`, they do not inherit the entries' much larger allocations.
    let node = |mut entry: Entry| Node {
        links: entry.links.drain(..).map(|each| each.link).collect::<Box<_>>().into(),
        ..entry.node
    };
    let mut nodes = Vec::with_capacity(entries.len());
    nodes.extend(entries.into_iter().map(node));
    Ok(nodes)
}

pub fn read(text: &str) -> Result<Topology, Flaw> {
    let mut entries = entries(text)?;
    if entries.is_empty() {
        return Err(Flaw::NoNodes);
    }
    entries.sort_by_key(|entry| entry.node.guid);
    tell_switches_apart(&mut entries);
    tie(entries).map(Topology::new)
}

/// The GUID of the port that the discovery began at.
pub fn origin(text: &str) -> Option<u64> {
    capture(re!(r"Initiated from node \w+ port (\w+)"), text).and_then(hex)
}

/// The directed routes on which a node did not answer. The tool logs them, leaves the node out, and
/// still exits 0. Attributes from 0xff00 are a vendor's, which healthy nodes of other makes refuse.
pub fn silent_routes(log: &str) -> Vec<String> {
    let failures = re!(r"DR path [^)]*?(\d[\d,]*) Attr (0x\w+):").captures_iter(log);
    let standard =
        failures.filter(|failure| number(&failure[2]).is_some_and(|attribute| attribute < 0xff00));
    let mut routes: Vec<_> = standard.map(|failure| failure[1].to_owned()).collect();
    routes.sort_by(|left, right| left.len().cmp(&right.len()).then(left.cmp(right)));
    routes.dedup();
    routes
}
