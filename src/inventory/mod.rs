//! Names, roles and groups, from flags and files. Nothing here connects to anything.

mod expression;
mod formats;
mod nodeset;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

pub use expression::{Evaluator, Groups, parse};
pub use formats::Format;
pub use nodeset::{NodeSet, natural};
use serde::{Deserialize, Serialize};

use crate::base::{re, text, worded};

pub const MAX_HOSTS: usize = 100_000;

worded! {
    #[derive(Default)]
    pub enum Role { #[default] Compute = "compute", Login = "login", Management = "management", Switch = "switch", Appliance = "appliance" }
}

impl Role {
    /// A switch and a UFM appliance have only a command line of their own.
    pub fn has_shell(self) -> bool {
        !matches!(self, Self::Switch | Self::Appliance)
    }

    /// Part of the fabric: read for triage, and otherwise left alone unless it is named.
    pub fn is_fabric(self) -> bool {
        !matches!(self, Self::Compute | Self::Login)
    }
}

/// How to reach a host, where that differs from what `ssh NAME` would do.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Address {
    pub host: Option<String>,
    pub port: Option<u16>,
    pub user: Option<String>,
    pub identity: Option<String>,
    /// More `ssh_config` keywords, as `Keyword value`.
    pub options: Vec<String>,
}

impl Address {
    /// Sets `address`, `port`, `user` or `identity`, refusing what `ssh` could read as an option or a shell as syntax.
    pub fn set(&mut self, key: &str, value: &str) -> Result<(), String> {
        let word = || match re!(r"^[A-Za-z0-9_:][A-Za-z0-9_.:@%-]*$").is_match(value) {
            true => Ok(Some(value.to_owned())),
            false => Err(format!("`{value}` is not a valid {key}")),
        };
        match key {
            "address" => self.host = word()?,
            "user" => self.user = word()?,
            "port" => {
                self.port = Some(
                    value
                        .parse()
                        .ok()
                        .filter(|&port| port > 0)
                        .ok_or(format!("`{value}` is not a port"))?,
                )
            }
            _ => self.identity = Some(value.to_owned()),
        }
        Ok(())
    }

    fn overlay(&mut self, over: &Self) {
        self.host = over.host.clone().or(self.host.take());
        self.port = over.port.or(self.port);
        self.user = over.user.clone().or(self.user.take());
        self.identity = over.identity.clone().or(self.identity.take());
        self.options.splice(0..0, over.options.iter().cloned());
    }
}

/// What the fleet file says the compute hosts should have.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Expected {
    pub gpus: Option<usize>,
    /// The RDMA devices that carry collectives. Others, such as storage adapters, are not rails.
    pub rails: Vec<String>,
    /// Gb/s.
    pub rate: Option<u32>,
    /// The folder of the `libnccl.so.2` that jobs use, where neither the loader nor a login's library path leads to it.
    pub nccl_path: Option<String>,
    /// Fact or recipe name to version.
    pub versions: BTreeMap<String, String>,
}

/// What an inventory file holds.
#[derive(Debug, Default)]
pub struct Inventory {
    pub name: Option<String>,
    pub colour: Option<String>,
    pub platform: Option<String>,
    pub hosts: Vec<String>,
    pub groups: Groups,
    pub roles: Vec<(Role, String)>,
    pub addresses: HashMap<String, Address>,
    pub expected: Expected,
    pub warnings: Vec<String>,
}

/// The target flags.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    pub include: Vec<String>,
    pub exclude: Vec<String>,
    pub management: Vec<String>,
    pub switches: Vec<String>,
    pub appliances: Vec<String>,
    pub inventory: Option<PathBuf>,
    pub format: Option<Format>,
}

/// The hosts of one session.
#[derive(Clone, Debug, Default)]
pub struct Fleet {
    pub name: Option<String>,
    pub colour: Option<String>,
    pub platform: Option<String>,
    pub hosts: NodeSet,
    /// The hosts that `-w` named. Only these may be changed if they manage the fabric.
    pub named: NodeSet,
    /// The inventory's management hosts and switches that were not selected, but that triage needs.
    pub implied: NodeSet,
    /// Roles that were stated. The rest are detected.
    pub roles: HashMap<String, Role>,
    pub addresses: HashMap<String, Address>,
    pub groups: BTreeMap<String, NodeSet>,
    pub expected: Expected,
    pub warnings: Vec<String>,
    /// It stands for a saved topology, of which only the wiring is known.
    pub is_saved: bool,
}

impl Selection {
    pub fn load(&self) -> Result<Fleet, String> {
        match &self.inventory {
            Some(path) => self.apply(formats::read(path, &text::read_file(path)?, self.format)?),
            None => self.apply(Inventory::default()),
        }
    }

    /// Narrows an inventory. Its management hosts and switches stay unless `-x` removes them: triage needs them.
    pub fn apply(&self, mut inventory: Inventory) -> Result<Fleet, String> {
        let listed: NodeSet = inventory.hosts.iter().map(String::as_str).collect();
        let mut evaluator = Evaluator::new(&inventory.groups, listed.clone());
        let mut groups = BTreeMap::new();
        for key in inventory.groups.keys().filter(|key| !key.contains(':')) {
            groups.insert(key.clone(), evaluator.group(key)?);
        }
        let mut union = |flag: &str, expressions: &[String]| {
            expressions.iter().try_fold(NodeSet::default(), |all, expression| {
                match evaluator.evaluate(expression) {
                    Ok(hosts) => Ok(all.union(&hosts)),
                    Err(cause) => Err(format!("{flag}: {cause}")),
                }
            })
        };
        let named = union("-w", &self.include)?;
        let excluded = union("-x", &self.exclude)?;
        let mut stated = Vec::new();
        for (role, expression) in &inventory.roles {
            stated.push((*role, union("roles", std::slice::from_ref(expression))?));
        }
        stated.push((Role::Management, union("--management", &self.management)?));
        stated.push((Role::Switch, union("--switch", &self.switches)?));
        stated.push((Role::Appliance, union("--appliance", &self.appliances)?));

        let chosen = if self.include.is_empty() { listed } else { named.clone() };
        let flagged = stated[inventory.roles.len()..]
            .iter()
            .fold(chosen.clone(), |all, (_, hosts)| all.union(hosts));
        let fabric = stated.iter().filter(|(role, _)| role.is_fabric());
        let all = fabric.fold(chosen.clone(), |all, (_, hosts)| all.union(hosts));
        let hosts = all.minus(&excluded);
        if hosts.is_empty() || (!self.include.is_empty() && chosen.minus(&excluded).is_empty()) {
            return Err("the selection is empty: no host is left to work on".into());
        } else if hosts.len() > MAX_HOSTS {
            return Err(format!("more than the limit of {MAX_HOSTS} hosts"));
        }
        inventory.warnings.append(&mut evaluator.warnings);
        if !excluded.is_empty() && hosts.len() == all.len() {
            inventory.warnings.push(format!("the exclusion `{excluded}` matches no host"));
        }
        for (names, address) in &evaluator.addresses {
            names.iter().for_each(|name| {
                inventory.addresses.entry(name.to_owned()).or_default().overlay(address)
            });
        }
        let roles = stated
            .iter()
            .flat_map(|(role, names)| names.iter().map(|name| (name.to_owned(), *role)))
            .collect();
        let Inventory { name, colour, platform, addresses, expected, warnings, .. } = inventory;
        Ok(Fleet {
            name,
            colour,
            platform,
            implied: hosts.minus(&flagged),
            hosts,
            named,
            roles,
            addresses,
            groups,
            expected,
            warnings,
            is_saved: false,
        })
    }
}
