//! What is usual among hosts that are compared with one another.

use std::collections::BTreeMap;

use super::survey::Survey;
use super::target::{ATTRIBUTES, Host};
use crate::base::majority;
use crate::facts::value;

/// A number is 0 where no host has any.
#[derive(Clone, Default, PartialEq)]
pub struct Norms {
    pub hosts: usize,
    /// The commonest value of each attribute.
    pub versions: BTreeMap<&'static str, String>,
    pub gpus: usize,
    pub rails: usize,
    pub rate: u32,
    pub gib_flavour: Option<&'static str>,
    /// Some rail can do streaming aggregation.
    pub can_stream: bool,
}

impl Norms {
    pub fn of(survey: &Survey, hosts: &[&Host]) -> Self {
        let versions = ATTRIBUTES.iter().filter_map(|&name| {
            Some((name, majority(hosts.iter().filter_map(|host| host.attribute(name)))?))
        });
        let gpus = hosts.iter().filter_map(|host| Some(value(&host.facts.gpus)?.gpus.len()));
        let rails = hosts.iter().map(|host| survey.active_rails(host).count());
        let rates = hosts.iter().flat_map(|host| survey.active_rails(host)).map(|port| port.rate);
        let flavours = hosts.iter().filter_map(|host| value(&host.facts.packages)?.gib_flavour());
        Self {
            hosts: hosts.len(),
            gib_flavour: majority(flavours),
            can_stream: hosts
                .iter()
                .flat_map(|host| survey.rails(host))
                .any(|port| port.can_stream()),
            versions: versions.collect(),
            gpus: majority(gpus.filter(|&count| count > 0)).unwrap_or(0),
            rails: majority(rails.filter(|&count| count > 0)).unwrap_or(0),
            rate: majority(rates).unwrap_or(0),
        }
    }
}
