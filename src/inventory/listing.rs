//! What an inventory file holds, whatever its format.

use std::collections::HashMap;

use super::expression::{Budget, Groups, MAX_HOSTS};
use super::fleet::Expected;
use super::{Address, Evaluator, NodeSet, Role};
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
    pub expected: Expected,
    pub warnings: Vec<String>,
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
            names.iter().for_each(|name| {
                self.addresses.entry(name.to_owned()).or_default().overlay(&address)
            });
        }
        self.hosts.extend(hosts.iter().map(str::to_owned));
        if self.hosts.len() > 2 * MAX_HOSTS {
            self.hosts.sort_unstable();
            self.hosts.dedup();
            if self.hosts.len() > MAX_HOSTS {
                return Err(format!("more than the limit of {MAX_HOSTS} hosts"));
            }
        }
        Ok(hosts)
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
