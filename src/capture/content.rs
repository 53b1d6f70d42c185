//! What a capture holds.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::engine::memory::Carried;
use crate::events::Output;
use crate::facts::fabric::topology;
use crate::inventory::{
    Expected, Fleet, Inventory, Mirrors, NodeSet, Places, Role, Scope, StatedWaiver,
};
use crate::remote::{Failure, Peer, Request};
use crate::settings::Settings;

/// What was known of the site before any host was asked. This is a stored format: a new field must
/// be optional.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Site {
    /// In seconds since 1970.
    pub taken: i64,
    /// The scenario, if the fleet was simulated.
    pub demo: Option<String>,
    pub name: Option<String>,
    pub platform: Option<String>,
    pub roles: BTreeMap<String, Role>,
    pub groups: BTreeMap<String, NodeSet>,
    pub places: Places,
    pub expected: Expected,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub scopes: Vec<Scope>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub waivers: Vec<StatedWaiver>,
    /// For `bundle`.
    pub mirrors: Mirrors,
    /// The settings that a verdict depends on.
    pub am_stable_seconds: Option<u64>,
    pub reads_job_logs: bool,
    pub asks_ufm: bool,
}

/// An operation, and its arguments as JSON. With none, it answers whatever they are.
pub type Question = (String, String);

#[derive(Clone)]
pub struct Host {
    pub link: Result<Peer, Failure>,
    pub answers: BTreeMap<Question, Output>,
}

#[derive(Clone, Default)]
pub struct Capture {
    pub site: Site,
    pub hosts: BTreeMap<String, Host>,
    /// What earlier runs had seen, by which a dead cable or a rising counter is known.
    pub memory: Carried,
}

pub fn question(request: &Request) -> Question {
    let arguments = Some(&request.arguments).filter(|arguments| !arguments.is_null());
    (request.operation.into(), arguments.map(ToString::to_string).unwrap_or_default())
}

impl Site {
    pub fn of(fleet: &Fleet, settings: &Settings, taken: i64, demo: Option<String>) -> Self {
        let roles = fleet.roles.iter().filter(|(host, _)| fleet.hosts.contains(host));
        let groups = fleet
            .groups
            .iter()
            .map(|(name, hosts)| (name.clone(), hosts.intersection(&fleet.hosts)));
        let scopes = fleet
            .expected
            .scopes()
            .iter()
            .map(|scope| Scope { hosts: scope.hosts.intersection(&fleet.hosts), ..scope.clone() });
        Self {
            taken,
            demo,
            name: fleet.name.clone(),
            platform: fleet.platform.clone(),
            roles: roles.map(|(host, role)| (host.clone(), *role)).collect(),
            groups: groups.filter(|(_, hosts)| !hosts.is_empty()).collect(),
            places: fleet.places.clone(),
            expected: fleet.expected.of_all.clone(),
            scopes: scopes.filter(|scope| !scope.hosts.is_empty()).collect(),
            waivers: fleet.waivers.clone(),
            mirrors: fleet.mirrors.clone(),
            am_stable_seconds: Some(settings.am_stable_seconds),
            reads_job_logs: !settings.nccl_log.is_empty(),
            asks_ufm: !settings.ufm_secret_file.is_empty(),
        }
    }

    /// The reader's own settings must not change the site's verdicts. A path only has to be there:
    /// the capture answers.
    pub fn impose(&self, settings: &mut Settings) {
        let path = |is_set| if is_set { "/captured" } else { "" }.to_owned();
        settings.am_stable_seconds = self.am_stable_seconds.unwrap_or(settings.am_stable_seconds);
        settings.nccl_log = path(self.reads_job_logs);
        settings.ufm_secret_file = path(self.asks_ufm);
    }

    pub fn when(&self) -> String {
        let taken = jiff::Timestamp::from_second(self.taken).unwrap_or_default();
        taken.strftime("%F %RZ").to_string()
    }
}

impl Capture {
    pub fn inventory(&self) -> Inventory {
        let site = self.site.clone();
        let is_listed = |name: &&String| site.roles.get(*name).is_none_or(|role| !role.is_fabric());
        Inventory {
            hosts: self.hosts.keys().filter(is_listed).cloned().collect(),
            roles: site.roles.into_iter().map(|(host, role)| (role, host)).collect(),
            groups: site
                .groups
                .into_iter()
                .map(|(name, hosts)| (name, hosts.to_string()))
                .collect(),
            name: site.name,
            platform: site.platform,
            places: site.places,
            expected: site.expected,
            scopes: site.scopes,
            waivers: site.waivers,
            mirrors: site.mirrors,
            ..Inventory::default()
        }
    }

    /// What `ibnetdiscover` printed, once for each subnet.
    pub fn topologies(&self) -> impl Iterator<Item = &str> {
        let answers = self.hosts.values().flat_map(|host| &host.answers);
        let own = answers
            .filter(|((operation, _), output)| operation == topology::ID && output.exit == Some(0));
        own.map(|(_, output)| output.stdout.as_str())
    }

    /// Every text in it that a host or a person wrote, but for the hosts' names and the site.
    pub fn rewrite(&mut self, mut change: impl FnMut(&str, &str) -> String) {
        for host in self.hosts.values_mut() {
            let answers = std::mem::take(&mut host.answers).into_iter();
            let answers = answers.map(|((operation, arguments), mut output)| {
                let texts =
                    [&mut output.stdout, &mut output.stderr].into_iter().chain(&mut output.reason);
                texts.for_each(|text| *text = change(&operation, text));
                let arguments = change("arguments", &arguments);
                ((operation, arguments), output)
            });
            host.answers = answers.collect();
            let texts: Vec<_> = match &mut host.link {
                Ok(peer) => [&mut peer.address, &mut peer.user]
                    .into_iter()
                    .chain(&mut peer.bastion)
                    .collect(),
                Err(failure) => vec![&mut failure.detail, &mut failure.words],
            };
            texts.into_iter().for_each(|text| *text = change("connection", text));
        }
        for text in self.memory.fabrics.iter_mut().chain(self.memory.hosts.values_mut()) {
            *text = change(MEMORY, text);
        }
    }
}

/// What [`Capture::rewrite`] calls the texts of the memory.
pub const MEMORY: &str = "memory";
