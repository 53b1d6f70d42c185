//! What checks need to know about the fleet as a whole, worked out once: its platform, its norms, and who manages each subnet.

use std::collections::BTreeMap;

use super::duties::Duty;
use super::finding::{Gap, Judged};
use super::survey::{ATTRIBUTES, Host, Survey};
use crate::base::{majority, worded};
use crate::facts::fabric::Subnet;
use crate::facts::fabric::sm_state::SmState;
use crate::facts::fabric::topology::{Kind, Topology};
use crate::facts::value;
use crate::inventory::{NodeSet, Role};

worded! {
    #[derive(Default)]
    pub enum Platform {
        #[default] Unknown = "unknown", InfiniBand = "InfiniBand", Roce = "RoCE", Google = "Google", NoRdma = "no RDMA",
    }
}

/// A subnet and the host that manages it, or should.
pub struct Site<'a> {
    pub subnet: Option<&'a Subnet>,
    /// Among the survey's subnets.
    position: usize,
    pub duty: Duty,
    pub manager: Option<&'a Host>,
    /// The host whose port is the master subnet manager's.
    pub master: Option<&'a Host>,
    is_swept: bool,
    /// Some host that could manage it has not answered yet.
    is_waiting: bool,
    pub has_appliance: bool,
}

pub struct View<'a> {
    pub survey: &'a Survey,
    pub platform: Platform,
    /// Those that carry collectives, or may. There is always one.
    pub sites: Vec<Site<'a>>,
    pub other_sites: Vec<Site<'a>>,
    /// The compute hosts that were reached.
    pub compute: Vec<&'a Host>,
    /// The commonest value of each attribute among them.
    pub usual: BTreeMap<&'static str, String>,
    pub usual_gpus: usize,
    pub usual_rails: usize,
    pub usual_rate: u32,
}

fn platform(survey: &Survey) -> Platform {
    let hosts = || survey.hosts.iter().filter(|host| host.is_reached());
    match survey.fleet.platform.as_deref().map(str::parse) {
        Some(Ok(stated)) => stated,
        _ if hosts().any(|host| survey.family(host).is_some()) => Platform::Google,
        _ if hosts().any(|host| survey.rails(host).any(|port| port.is_infiniband)) => {
            Platform::InfiniBand
        }
        _ if hosts().any(|host| host.has_ports()) => Platform::Roce,
        _ if hosts().any(|host| host.role().is_fabric()) => Platform::InfiniBand,
        _ if hosts().any(|host| value(&host.facts.ports).is_some()) => Platform::NoRdma,
        _ => Platform::Unknown,
    }
}

impl<'a> Site<'a> {
    fn new(survey: &'a Survey, position: usize) -> Self {
        let subnet = survey.subnets().get(position);
        let duty = survey.duties.of_subnet(position);
        let guid = subnet.and_then(|subnet| subnet.sm.as_ref().ok()?.master);
        let master = guid.and_then(|guid| {
            survey.hosts.iter().find(|host| host.ports().any(|port| port.guid == guid))
        });
        let is_only_one = (0..survey.subnets().len())
            .all(|at| at == position || survey.duties.of_subnet(at) == Duty::Other);
        let candidates = survey
            .of_role(Role::Management)
            .filter(|host| survey.home_subnet(host).map_or(is_only_one, |at| at == position));
        let is_standby =
            |host: &Host| value(&host.facts.configs).is_some_and(|configs| configs.is_standby);
        let likeliest = candidates.min_by_key(|host| {
            (!host.is_reached(), is_standby(host), !host.runs("opensm"), !host.runs("sharp_am"))
        });
        let manager = master.filter(|host| host.role() == Role::Management).or(likeliest);
        let is_waiting = survey.hosts.iter().any(|host| {
            host.link.is_none()
                || (host.is_reached() && host.role().has_shell() && host.facts.services.is_none())
        });
        Self {
            subnet,
            position,
            duty,
            manager,
            master,
            is_swept: survey.subnets.is_some(),
            is_waiting,
            has_appliance: survey.of_role(Role::Appliance).next().is_some(),
        }
    }

    /// Those for collectives first. Where there has been no sweep, there is one, to which every host belongs.
    pub fn all(survey: &'a Survey) -> Vec<Self> {
        let mut sites: Vec<_> = (0..survey.subnets().len().max(1))
            .map(|position| Self::new(survey, position))
            .collect();
        sites.sort_by_key(|site| site.duty);
        sites
    }

    pub fn of(survey: &'a Survey, host: &Host) -> Self {
        let first = || {
            (0..survey.subnets().len()).min_by_key(|&position| survey.duties.of_subnet(position))
        };
        Self::new(survey, survey.home_subnet(host).or_else(first).unwrap_or(0))
    }

    /// The host that findings about the subnet are filed under.
    pub fn hosts(&self) -> NodeSet {
        self.manager
            .map(|host| &*host.name)
            .or(self.subnet.map(|subnet| &*subnet.host))
            .into_iter()
            .collect()
    }

    pub fn manager(&self) -> Judged<&'a Host> {
        match self.manager {
            Some(host) => match &host.link {
                Some(Ok(_)) => Ok(host),
                Some(Err(failure)) => Err(Gap::Unknown(format!(
                    "the management host was not reached: {}",
                    failure.summary()
                ))),
                None => Err(Gap::Pending),
            },
            None if self.has_appliance => Err(Gap::Unknown(
                "this cannot be read from a UFM appliance, which has no shell".into(),
            )),
            None if self.is_waiting => Err(Gap::Pending),
            None => Err(Gap::Unknown(
                "no management host is among the targets; name it with --management".into(),
            )),
        }
    }

    pub fn subnet(&self) -> Judged<&'a Subnet> {
        self.subnet.ok_or_else(|| {
            if self.is_swept {
                Gap::Unknown("no host has an InfiniBand link to sweep from".into())
            } else {
                Gap::Pending
            }
        })
    }

    /// The whole subnet. No verdict and no fix may rest on a part of it.
    pub fn topology(&self) -> Judged<&'a Topology> {
        let seen = self.seen()?;
        if self.subnet()?.silent.is_empty() {
            Ok(seen)
        } else {
            Err(Gap::Unknown("the sweep is incomplete".into()))
        }
    }

    /// As much of the subnet as answered, to show and to name things by.
    pub fn seen(&self) -> Judged<&'a Topology> {
        self.subnet()?
            .topology
            .as_deref()
            .map_err(|reason| Gap::Unknown(format!("the sweep failed: {reason}")))
    }

    pub fn sm(&self) -> Judged<&'a SmState> {
        self.subnet()?.sm.as_ref().map_err(|reason| Gap::Unknown(reason.clone()))
    }

    /// The switches whose onboard subnet manager is master or standby.
    pub fn onboard(&self) -> Vec<&'a str> {
        let (Ok(topology), Ok(sm)) = (self.topology(), self.sm()) else { return Vec::new() };
        let reported = self
            .subnet
            .and_then(Subnet::report)
            .into_iter()
            .flat_map(|report| &report.standbys)
            .map(|(guid, _)| guid);
        let nodes = sm
            .master
            .iter()
            .chain(&sm.standbys)
            .chain(reported)
            .filter_map(|guid| topology.by_port(*guid));
        let mut names: Vec<_> =
            nodes.filter(|node| node.kind == Kind::Switch).map(|node| node.name.as_str()).collect();
        names.dedup();
        names
    }
}

impl<'a> View<'a> {
    pub fn new(survey: &'a Survey) -> Self {
        let compute: Vec<_> =
            survey.of_role(Role::Compute).filter(|host| host.is_reached()).collect();
        let (hosts, expected) = (|| compute.iter().copied(), &survey.fleet.expected);
        let usual = ATTRIBUTES.iter().filter_map(|&name| {
            Some((name, majority(hosts().filter_map(|host| host.attribute(name)))?))
        });
        let gpus = hosts()
            .filter_map(|host| Some(value(&host.facts.gpus)?.gpus.len()))
            .filter(|&count| count > 0);
        let rails = hosts()
            .map(|host| survey.rails(host).filter(|port| port.is_active()).count())
            .filter(|&count| count > 0);
        let rates = hosts()
            .flat_map(|host| survey.rails(host))
            .filter(|port| port.is_active())
            .map(|port| port.rate);
        let mut sites = Site::all(survey);
        let other_sites =
            sites.split_off(sites.iter().filter(|site| site.duty != Duty::Other).count().max(1));
        Self {
            platform: platform(survey),
            sites,
            other_sites,
            usual: usual.collect(),
            usual_gpus: expected.gpus.or_else(|| majority(gpus)).unwrap_or(0),
            usual_rails: if expected.rails.is_empty() {
                majority(rails).unwrap_or(0)
            } else {
                expected.rails.len()
            },
            usual_rate: expected.rate.or_else(|| majority(rates)).unwrap_or(0),
            survey,
            compute,
        }
    }

    pub fn site_of(&self, host: &Host) -> &Site<'a> {
        let home = if self.sites.len() > 1 { self.survey.home_subnet(host) } else { None };
        self.sites.iter().find(|site| Some(site.position) == home).unwrap_or(&self.sites[0])
    }

    /// The version that hosts should have: the fleet file's, else the commonest.
    pub fn wanted(&self, attribute: &str) -> Option<&str> {
        self.survey
            .fleet
            .expected
            .versions
            .get(attribute)
            .or(self.usual.get(attribute))
            .map(String::as_str)
    }
}
