//! A subnet as people see it, so that a replay needs no parser and no check.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use crate::checks::cables::{BadLink, bad_links};
use crate::checks::sm::routing;
use crate::checks::{Duty, Site, Survey};
use crate::facts::fabric::diagnosis::Stage;
use crate::facts::fabric::topology::{Counts, guid_text};
use crate::facts::value;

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

    /// As [`Self::changes_since`], but without the single cables.
    pub fn figures_since(&self, old: &Self) -> Vec<(String, Trend)> {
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
        changes
    }

    /// What differs from an earlier sweep, in words, and whether each is for the better.
    pub fn changes_since(&self, old: &Self) -> Vec<(String, Trend)> {
        let mut changes = self.figures_since(old);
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
