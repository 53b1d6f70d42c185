//! What an inventory file holds, whatever its format.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::expression::{Budget, Groups, MAX_HOSTS, too_many};
use super::{
    Address, Evaluator, Expected, Mention, Mirrors, NodeSet, Places, Role, Scope, StatedWaiver,
};
use crate::base::re;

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
    pub places: Places,
    pub expected: Expected,
    pub scopes: Vec<Scope>,
    pub waivers: Vec<StatedWaiver>,
    pub mirrors: Mirrors,
    /// The SHA-256 of each tarball, by its file name.
    pub checksums: BTreeMap<String, String>,
    pub mentions: Vec<Mention>,
    pub warnings: Vec<String>,
    /// Hosts that it lists but that are no targets, by the reason.
    pub left_out: BTreeMap<&'static str, BTreeSet<String>>,
    pub budget: Budget,
}

impl Inventory {
    /// Adds the hosts of an expression, with any `user@` and `:port`.
    pub fn add(&mut self, expression: &str) -> Result<NodeSet, String> {
        let mut evaluator =
            Evaluator::new(&self.groups, NodeSet::default()).with_budget(self.budget);
        let hosts = evaluator.evaluate(expression)?;
        self.budget = evaluator.budget();
        for (names, address) in evaluator.addresses {
            names.iter().for_each(|name| self.set_address(name, &address));
        }
        self.hosts.extend(hosts.iter().map(str::to_owned));
        if self.hosts.len() > 2 * MAX_HOSTS {
            self.hosts.sort_unstable();
            self.hosts.dedup();
            if self.hosts.len() > MAX_HOSTS {
                return Err(too_many());
            }
        }
        Ok(hosts)
    }

    /// `why` follows "host".
    pub fn leave_out(&mut self, why: &'static str, host: &str) {
        self.left_out.entry(why).or_default().insert(host.into());
    }

    pub fn set_address(&mut self, host: &str, address: &Address) {
        if *address != Address::default() {
            self.addresses.entry(host.into()).or_default().overlay(address);
        }
    }

    /// Makes a group of a partition, zone, feature or `key=value`. Kubernetes' roles get their plain names.
    pub fn join_label(&mut self, label: &str, members: &str) {
        let label = label.trim_start_matches("node-role.kubernetes.io/").trim_end_matches('=');
        if !["", "(null)"].contains(&label) && !label.starts_with("kubernetes.io/hostname=") {
            self.join(&label.replace(':', "_"), members);
        }
    }

    /// Adds to a group.
    pub fn join(&mut self, group: &str, members: &str) {
        let expression = self.groups.entry(group_key(group)).or_default();
        expression.push(' ');
        expression.push_str(members);
    }
}

/// Characters that an expression could not spell become `_`.
pub fn group_key(name: &str) -> String {
    re!(r"[^\w.:-]+").replace_all(name, "_").into_owned()
}
