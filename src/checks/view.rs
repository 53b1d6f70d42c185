//! What checks need to know about the fleet as a whole, worked out once: its platform, its norms,
//! and who manages each subnet.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::sync::Arc;

use super::survey::Survey;
use super::{Duty, Host, Norms, Site};
use crate::base::{Requirement, group_by};
use crate::cabling::Comparison;
use crate::facts::fabric::history;
use crate::facts::value;
use crate::inventory::{NodeSet, PeerGroup, Role};
use crate::model::{Basis, Cable, End, Platform, Subject};

pub struct View<'a> {
    pub survey: &'a Survey,
    pub platform: Platform,
    /// Those that carry collectives, or may. There is always one.
    pub sites: Vec<Site<'a>>,
    pub other_sites: Vec<Site<'a>>,
    /// The compute hosts that were reached.
    pub compute: Vec<&'a Host>,
    /// Among them. A group none of whose hosts was reached has none.
    pub(super) norms: HashMap<PeerGroup, Norms>,
    no_norms: Norms,
    /// The names of `compute`, and of the compute hosts that did not answer.
    pub names: NodeSet,
    pub lost: NodeSet,
    /// Only a fault needs these, so they are made when first asked for.
    by_port: OnceCell<HashMap<u64, &'a Host>>,
    by_leaf: OnceCell<HashMap<&'a str, Vec<&'a Host>>>,
    cables: OnceCell<HashMap<u64, &'a history::Cable>>,
    /// With the plan, once for all subnets.
    pub(super) comparison: OnceCell<Option<Comparison>>,
}

type Sign = fn(&Survey, &Host) -> bool;

/// The first that any host shows decides.
const SIGNS: [(Platform, Sign); 5] = [
    (Platform::Google, |survey, host| survey.family(host).is_some()),
    (Platform::InfiniBand, |survey, host| survey.rails(host).any(|port| port.is_infiniband)),
    (Platform::Roce, |_, host| host.has_ports()),
    (Platform::InfiniBand, |_, host| host.role().is_fabric()),
    (Platform::NoRdma, |_, host| value(&host.facts.ports).is_some()),
];

fn platform(survey: &Survey) -> Platform {
    if let Some(Ok(stated)) = survey.fleet.platform.as_deref().map(str::parse) {
        return stated;
    }
    let reached = survey.hosts.iter().filter(|host| host.is_reached());
    let shown = SIGNS.iter().find(|(_, shows)| reached.clone().any(|host| shows(survey, host)));
    shown.map_or(Platform::Unknown, |(platform, _)| *platform)
}

impl<'a> View<'a> {
    pub fn new(survey: &'a Survey) -> Self {
        let compute: Vec<_> =
            survey.of_role(Role::Compute).filter(|host| host.is_reached()).collect();
        let hosts = || compute.iter().copied();
        let peers =
            group_by(hosts().map(|host| (survey.fleet.expected.peer_group(&host.name), host)));
        let norms = peers.into_iter().map(|(group, hosts)| (group, Norms::of(survey, &hosts)));
        let lost = survey.of_role(Role::Compute).filter(|host| matches!(host.link, Some(Err(_))));
        let mut sites = Site::all(survey);
        let other_sites =
            sites.split_off(sites.iter().filter(|site| site.duty != Duty::Other).count().max(1));
        Self {
            platform: platform(survey),
            sites,
            other_sites,
            norms: norms.collect(),
            no_norms: Norms::default(),
            names: hosts().map(|host| host.name.clone()).collect(),
            lost: lost.map(|host| host.name.clone()).collect(),
            by_port: OnceCell::new(),
            by_leaf: OnceCell::new(),
            cables: OnceCell::new(),
            comparison: OnceCell::new(),
            survey,
            compute,
        }
    }

    /// Most findings are about every compute host, and share one set.
    pub fn set_of<'n>(&self, names: impl Iterator<Item = &'n Arc<str>> + Clone) -> NodeSet {
        if names.clone().eq(self.names.names()) {
            self.names.clone()
        } else {
            names.cloned().collect()
        }
    }

    pub fn peers(&self, host: &Host) -> &Norms {
        let group = self.survey.fleet.expected.peer_group(&host.name);
        self.norms.get(&group).unwrap_or(&self.no_norms)
    }

    pub fn can_any_stream(&self) -> bool {
        self.norms.values().any(|norms| norms.can_stream)
    }

    /// The fleet file's figure, or else the peers'.
    pub fn basis(&self, host: &Host, value: f64, is_stated: bool) -> Basis {
        if is_stated {
            return Basis::Limit { value };
        }
        Basis::Peers { count: self.peers(host).hosts, value }
    }

    /// As many as the fleet file lists, or else as its peers have.
    pub fn due_rails(&self, host: &Host) -> usize {
        match self.survey.expected(host).rails.len() {
            0 => self.peers(host).rails,
            listed => listed,
        }
    }

    pub fn cable(&self, cable: &history::Cable) -> Subject {
        let by_port = self.by_port.get_or_init(|| {
            let hosts = self.survey.hosts.iter();
            hosts.flat_map(|host| host.ports().map(move |port| (port.guid, host))).collect()
        });
        let far = &cable.ends[1];
        // A host that does not answer is known by its adapter's description.
        let described = || self.survey.host(far.node.split(' ').next()?).filter(|_| !far.is_switch);
        let host = by_port.get(&cable.far_guid).copied().or_else(described);
        Subject::Cable(Arc::new(Cable {
            ends: cable.ends.clone(),
            host: host.map(|host| host.name.clone()),
        }))
    }

    pub fn swept_cable(&self, ends: &[End; 2]) -> Option<&'a history::Cable> {
        let mut histories = self.survey.subnets().iter().map(|subnet| &subnet.history);
        let is_same = |cable: &&history::Cable| {
            cable.ends[1] == ends[1] || (cable.is_down && ends[1].guid.0 == 0)
        };
        histories.find_map(|history| history.cable_from(&ends[0]).filter(is_same))
    }

    /// Whether or not a sweep has seen it.
    pub fn cable_between(&self, ends: &[End; 2]) -> Subject {
        self.swept_cable(ends).map(|cable| self.cable(cable)).unwrap_or_else(|| {
            let named = ends[1].node.split(' ').next().filter(|_| !ends[1].is_switch);
            let host = named.and_then(|name| self.survey.host(name)).map(|host| host.name.clone());
            Subject::Cable(Arc::new(Cable { ends: ends.clone(), host }))
        })
    }

    /// The cable that a sweep has seen on a rail.
    pub fn cable_of(&self, rail: &Subject) -> Option<Subject> {
        let Subject::Rail { host, port } = rail else { return None };
        let port = self.survey.host(host)?.ports().find(|each| each.name() == **port)?;
        let cables = self.cables.get_or_init(|| {
            let all = self.survey.subnets().iter().flat_map(|subnet| subnet.history.cables());
            all.map(|cable| (cable.far_guid, cable)).collect()
        });
        Some(self.cable(cables.get(&port.guid)?))
    }

    /// The compute hosts that are cabled to some switches.
    pub fn hosts_under(&self, switches: &[Subject]) -> NodeSet {
        let by_leaf = self.by_leaf.get_or_init(|| {
            let ports =
                self.compute.iter().flat_map(|&host| host.ports().map(move |port| (port, host)));
            group_by(ports.filter_map(|(port, host)| Some((self.survey.leaf_of(port)?, host))))
                .into_iter()
                .collect()
        });
        let hosts = switches.iter().filter_map(|switch| by_leaf.get(switch.to_string().as_str()));
        hosts.flatten().map(|host| host.name.clone()).collect()
    }

    fn hosts_in(&self, site: &Site) -> NodeSet {
        let Some(subnet) = site.subnet.filter(|_| self.survey.subnets().len() > 1) else {
            return self.names.clone();
        };
        let inside =
            self.compute.iter().filter(|host| host.ports().any(|port| subnet.holds(port.guid)));
        self.set_of(inside.map(|host| &host.name))
    }

    /// The hosts that cannot be accepted while these subjects are in doubt. A switch that carries
    /// no host serves all.
    pub fn dependents(&self, subjects: &[Subject]) -> NodeSet {
        let mut sites = self.sites.iter().chain(&self.other_sites).collect::<Vec<_>>();
        match subjects.first() {
            Some(Subject::Subnet { .. }) => sites.retain(|site| subjects.contains(&site.subject())),
            Some(Subject::Switch { guid, .. }) => {
                let under = self.hosts_under(subjects);
                let is_leaf = |site: &&Site| {
                    site.seen()
                        .is_ok_and(|seen| seen.by_port(guid.0).is_some_and(|node| node.level == 0))
                };
                if !under.is_empty() || sites.iter().any(is_leaf) {
                    return under;
                }
                sites.retain(|site| site.subnet.is_some_and(|subnet| subnet.holds(guid.0)));
            }
            _ => sites.clear(),
        }
        sites
            .iter()
            .map(|site| self.hosts_in(site))
            .reduce(|all, more| all.union(&more))
            .unwrap_or_default()
    }

    pub fn site_of(&self, host: &Host) -> &Site<'a> {
        let home = if self.sites.len() > 1 { self.survey.home_subnet(host) } else { None };
        self.sites.iter().find(|site| Some(site.position) == home).unwrap_or(&self.sites[0])
    }

    /// The version that a host should have: the fleet file's, else its peers'.
    pub fn wanted(&self, host: &Host, attribute: &str) -> Option<Requirement> {
        let stated = self.survey.expected(host).versions.get(attribute).cloned();
        let usual = || self.peers(host).versions.get(attribute).cloned().map(Requirement::Exactly);
        stated.or_else(usual)
    }
}
