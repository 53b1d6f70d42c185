//! Hosts and subnets as people see them, so that a replay needs no parser and no check.

use std::collections::{BTreeMap, HashSet};

use serde::{Deserialize, Serialize};

use crate::checks::cables::{BadLink, bad_links};
use crate::checks::sm::routing;
use crate::checks::{Duty, Host, Site, Survey};
use crate::facts::fabric::diagnosis::Stage;
use crate::facts::fabric::topology::{Counts, Kind, Node, Topology, guid_text};
use crate::facts::value;
use crate::inventory::{Role, natural};
use crate::model::{RUNGS, Status};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Profile {
    pub role: Role,
    /// The worst of its findings. None until it has been read.
    pub status: Option<Status>,
    pub rung: u8,
    pub attributes: BTreeMap<String, String>,
    pub rails: Vec<Rail>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rail {
    /// Device and port, as `mlx5_0:1`.
    pub name: String,
    pub active: bool,
    pub rate: u32,
}

impl Profile {
    /// The highest rung that it has climbed.
    pub fn proof(&self) -> Option<&'static str> {
        RUNGS.get(usize::from(self.rung.checked_sub(1)?)).copied()
    }
    pub fn new(survey: &Survey, host: &Host, status: Option<Status>, rung: u8) -> Self {
        let rails = survey.rails(host).map(|port| Rail {
            name: port.spec(),
            active: port.is_active(),
            rate: port.rate,
        });
        Self {
            role: host.role(),
            status,
            rung,
            attributes: host.attributes(),
            rails: rails.collect(),
        }
    }
}

/// The Fabric Summary of one subnet.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    /// The host and port that it was swept from.
    pub host: String,
    pub port: String,
    pub source: String,
    pub duty: Duty,
    pub error: Option<String>,
    pub counts: Counts,
    /// How many cables there are, with the links inside switches to their aggregation nodes.
    pub links: Option<usize>,
    /// The node GUIDs of the top tier. None unless the whole subnet was seen and has one.
    pub roots: Option<Vec<String>>,
    /// None if that could not be read.
    pub master: Option<String>,
    pub standbys: Vec<String>,
    pub engine: Option<String>,
    pub shape: Option<String>,
    /// Those with warnings or errors.
    pub stages: Vec<Stage>,
    pub bad_links: Vec<BadLink>,
}

pub const NO_MASTER: &str = "no master";
const SAVED: &str = "dump";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Switch {
    pub name: String,
    pub guid: String,
    pub lid: u32,
    /// 0 for a leaf.
    pub level: u32,
    pub generation: Option<String>,
    pub firmware: Option<String>,
    pub aggregation_node: bool,
    /// The adapters and switches below it.
    pub below: Vec<Cabled>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cabled {
    pub port: u16,
    pub name: String,
    pub guid: String,
    pub lid: u32,
    pub speed: String,
}

impl Summary {
    pub fn of(survey: &Survey, site: &Site) -> Option<Self> {
        let subnet = site.subnet?;
        let topology = site.seen().ok();
        let whole = site.topology().ok();
        let roots = whole
            .map(|whole| whole.roots().iter().map(|root| guid_text(root.guid)).collect::<Vec<_>>());
        let source = match (survey.fleet.is_saved, subnet.report()) {
            (true, _) => SAVED,
            (false, Some(_)) => "ibdiagnet --sharp",
            (false, None) => "ibnetdiscover",
        };
        let incomplete = (!subnet.silent.is_empty()).then(|| "the sweep is incomplete".to_owned());
        let name = |guid: &u64| {
            topology
                .and_then(|topology| topology.by_port(*guid))
                .map_or(format!("{guid:#018x}"), |node| node.name.clone())
        };
        let report = subnet.report();
        let sm = subnet.sm.as_ref().ok();
        let mut standbys: Vec<_> = sm
            .iter()
            .flat_map(|sm| &sm.standbys)
            .chain(report.iter().flat_map(|report| &report.standbys).map(|(guid, _)| guid))
            .map(name)
            .collect();
        standbys.sort();
        standbys.dedup();
        let log = site.master.and_then(|host| value(&host.facts.sm_log));
        Some(Self {
            host: subnet.host.clone(),
            port: subnet.port.spec(),
            source: source.into(),
            duty: site.duty,
            error: subnet
                .topology
                .as_ref()
                .err()
                .or(subnet.diagnosis.as_ref().err())
                .cloned()
                .or(incomplete),
            links: topology.map(|topology| topology.cables().count()),
            roots: roots.filter(|roots| !roots.is_empty()),
            counts: report
                .map(|report| report.counts)
                .or(topology.map(|topology| topology.counts()))
                .unwrap_or_default(),
            master: sm.map(|sm| {
                sm.master.as_ref().map_or(NO_MASTER.into(), |guid| {
                    site.master.map_or_else(|| name(guid), |host| host.name.to_string())
                })
            }),
            standbys,
            engine: log.and_then(|log| log.engine.clone()),
            shape: whole.map(|whole| whole.shape.to_string()),
            stages: report
                .iter()
                .flat_map(|report| &report.stages)
                .filter(|stage| stage.warnings + stage.errors > 0)
                .cloned()
                .collect(),
            bad_links: bad_links(subnet),
        })
    }

    /// Where it comes from, in words.
    pub fn origin(&self) -> String {
        match self.source.as_str() {
            SAVED => format!("from a dump made on {}", self.host),
            source if self.duty == Duty::Other => {
                format!("from {} {} by {source}; not for collectives", self.host, self.port)
            }
            source => format!("from {} {} by {source}", self.host, self.port),
        }
    }

    /// None if the subnet managers could not be asked.
    pub fn standby_names(&self) -> Option<String> {
        if self.standbys.is_empty() {
            self.master.as_ref().map(|_| "none".into())
        } else {
            Some(self.standbys.join(", "))
        }
    }

    pub fn rows(&self) -> [(&'static str, Option<usize>); 5] {
        let counts = self.counts;
        [
            ("Nodes", counts.nodes),
            ("Switches", counts.switches),
            ("Channel adapters", counts.channel_adapters),
            ("Aggregation nodes", counts.aggregation_nodes),
            ("Routers", counts.routers),
        ]
    }

    /// What differs from an earlier sweep, in words, and whether each is for the better.
    pub fn changes_since(&self, old: &Self) -> Vec<(String, Trend)> {
        let mut changes = Vec::new();
        if let (None, Some(error)) = (&old.error, &self.error) {
            changes.push((format!("the sweep failed: {error}"), Trend::Worse));
        }
        let better_if = |holds| if holds { Trend::Better } else { Trend::Worse };
        for ((title, now), (_, before)) in self.rows().into_iter().zip(old.rows()).skip(1) {
            if let Some((before, now)) = before.zip(now).filter(|(before, now)| before != now) {
                changes.push((
                    format!("{}: {before} → {now}", title.to_lowercase()),
                    better_if(now > before),
                ));
            }
        }
        if let Some((before, now)) =
            old.master.as_ref().zip(self.master.as_ref()).filter(|(before, now)| before != now)
        {
            changes.push((
                format!("subnet manager: {before} → {now}"),
                better_if(before == NO_MASTER),
            ));
        }
        if let Some((before, now)) =
            old.engine.as_ref().zip(self.engine.as_ref()).filter(|(before, now)| before != now)
        {
            changes.push((
                format!("routing engine: {before} → {now}"),
                better_if(routing::is_supported(now)),
            ));
        }
        let faults = |links: &[BadLink]| {
            links.iter().map(|link| (link.from.clone(), link.fault)).collect::<HashSet<_>>()
        };
        let before = faults(&old.bad_links);
        let now = faults(&self.bad_links);
        let new =
            self.bad_links.iter().filter(|link| !before.contains(&(link.from.clone(), link.fault)));
        changes.extend(new.map(|link| (link.to_string(), Trend::Worse)));
        let mended =
            old.bad_links.iter().filter(|link| !now.contains(&(link.from.clone(), link.fault)));
        changes.extend(mended.map(|link| {
            (format!("{} ↔ {}: no longer {}", link.from, link.to, link.fault), Trend::Better)
        }));
        changes
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Trend {
    Better,
    Worse,
}

impl Switch {
    fn new(site: &Site, topology: &Topology, node: &Node) -> Self {
        let firmware = site.subnet.and_then(|subnet| subnet.report()?.firmware.get(&node.guid));
        let mut below = Vec::new();
        for link in &node.links {
            let peer = &topology.nodes[link.peer];
            if peer.kind == Kind::Adapter || (peer.kind == Kind::Switch && peer.level < node.level)
            {
                below.push(Cabled {
                    port: link.port,
                    name: peer.name.clone(),
                    guid: guid_text(link.peer_guid),
                    lid: link.peer_lid,
                    speed: link.speed.clone(),
                });
            }
        }
        Self {
            name: node.name.clone(),
            guid: guid_text(node.guid),
            lid: node.lid,
            level: node.level,
            generation: node.hardware().map(|device| device.name.clone()),
            firmware: firmware.cloned(),
            aggregation_node: topology.peers(node, Kind::AggregationNode).next().is_some(),
            below,
        }
    }

    /// From the top down.
    pub fn all(site: &Site) -> Vec<Self> {
        let Ok(topology) = site.seen() else { return Vec::new() };
        let mut switches: Vec<_> =
            topology.of_kind(Kind::Switch).map(|node| Self::new(site, topology, node)).collect();
        switches.sort_by(|left, right| {
            right.level.cmp(&left.level).then_with(|| natural(&left.name, &right.name))
        });
        switches
    }
}
