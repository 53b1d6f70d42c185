//! A subnet and the host that manages it.

use super::gap::{Gap, Judged};
use super::survey::Survey;
use super::{Duty, Host};
use crate::facts::fabric::Subnet;
use crate::facts::fabric::sm_state::SmState;
use crate::facts::fabric::topology::{Kind, Topology};
use crate::facts::value;
use crate::inventory::Role;
use crate::model::Subject;

/// A subnet and the host that manages it, or should.
pub struct Site<'a> {
    pub subnet: Option<&'a Subnet>,
    /// Among the survey's subnets.
    pub position: usize,
    subject: Subject,
    pub duty: Duty,
    pub manager: Option<&'a Host>,
    /// The host whose port is the master subnet manager's.
    pub master: Option<&'a Host>,
    is_swept: bool,
    /// Some host that could manage it has not answered yet.
    is_waiting: bool,
    pub has_appliance: bool,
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
        let sweeper = subnet.and_then(|subnet| survey.host(&subnet.host));
        let named_for = manager.or(sweeper).unwrap_or(&survey.hosts[0]);
        let port =
            subnet.filter(|_| survey.subnets().len() > 1).map(|subnet| subnet.port.name().into());
        Self {
            subnet,
            position,
            subject: Subject::Subnet { host: named_for.name.clone(), port },
            duty,
            manager,
            master,
            is_swept: survey.subnets.is_some(),
            is_waiting,
            has_appliance: survey.of_role(Role::Appliance).next().is_some(),
        }
    }

    /// Those for collectives first. Where there has been no sweep, there is one, to which every
    /// host belongs.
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

    pub fn subject(&self) -> Subject {
        self.subject.clone()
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
