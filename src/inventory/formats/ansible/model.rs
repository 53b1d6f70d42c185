//! Groups, hosts and their variables, and the order in which variables replace each other.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use indexmap::{IndexMap, IndexSet};

use super::connection::{self, Reach, Variables};
use super::{pattern, vars_folders};
use crate::inventory::Inventory;
use crate::inventory::expression::{Budget, MAX_HOSTS, check_name, too_many};
use crate::inventory::listing::group_key;

pub const ALL: &str = "all";
pub const UNGROUPED: &str = "ungrouped";
/// Groups that nest deeper than this are taken for a circle.
const DEEPEST: usize = 60;

#[derive(Default)]
pub struct Group {
    /// By their positions among the hosts.
    hosts: IndexSet<usize>,
    pub children: BTreeSet<String>,
    pub variables: Variables,
}

#[derive(Default)]
pub struct Model {
    groups: BTreeMap<String, Group>,
    hosts: IndexMap<String, Variables>,
    budget: Budget,
}

/// A node set has no room for the colons of an IPv6 address.
fn our_name(name: &str) -> String {
    match name.contains(':') {
        true => format!("ip6-{}", name.replace(':', "-")),
        false => name.into(),
    }
}

impl Model {
    pub fn group(&mut self, name: &str) -> &mut Group {
        self.groups.entry(name.to_owned()).or_default()
    }

    /// A port after the name counts only where the host is first met.
    pub fn add_hosts(
        &mut self,
        group: &str,
        text: &str,
        variables: &Variables,
    ) -> Result<(), String> {
        let pattern = pattern::read(text)?;
        self.budget.spend(pattern.names.len() * (1 + variables.len()))?;
        for name in pattern.names {
            check_name(&our_name(&name))?;
            let entry = self.hosts.entry(name);
            let index = entry.index();
            let port =
                || pattern.port.iter().map(|port| ("ansible_port".into(), port.clone())).collect();
            entry.or_insert_with(port).extend(variables.clone());
            self.group(group).hosts.insert(index);
            if self.hosts.len() > MAX_HOSTS {
                return Err(too_many());
            }
        }
        Ok(())
    }

    /// The longest way down from `all` to each group.
    fn depths(&self) -> Result<BTreeMap<&String, usize>, String> {
        let mut depths: BTreeMap<_, _> =
            self.groups.keys().map(|name| (name, usize::from(name != ALL))).collect();
        let mut deepened: BTreeSet<_> = self.groups.keys().collect();
        while let Some(parent) = deepened.pop_first() {
            let below = depths[parent] + 1;
            for child in &self.groups[parent].children {
                let depth = depths
                    .get_mut(child)
                    .ok_or(format!("the child group `{child}` is never defined"))?;
                if below > DEEPEST || child == ALL {
                    return Err(format!("group `{child}` contains itself"));
                }
                if *depth < below {
                    *depth = below;
                    deepened.insert(child);
                }
            }
        }
        Ok(depths)
    }

    /// `all` has every host, and `ungrouped` those that no other group has.
    fn fill_implicit_groups(&mut self) {
        let named =
            self.groups.iter().filter(|(name, _)| ![ALL, UNGROUPED].contains(&name.as_str()));
        let grouped: BTreeSet<_> = named.flat_map(|(_, group)| &group.hosts).copied().collect();
        let everyone = 0..self.hosts.len();
        self.group(UNGROUPED).hosts =
            everyone.clone().filter(|host| !grouped.contains(host)).collect();
        self.group(ALL).hosts = everyone.collect();
    }

    /// Each group with all its hosts, in the order in which their variables apply: by depth, then
    /// priority, then name.
    fn ranked(&self) -> Result<Vec<(&String, BTreeSet<usize>)>, String> {
        let depths = self.depths()?;
        let mut names: Vec<_> = self.groups.keys().collect();
        let priority = |name: &String| {
            let stated = self.groups[name].variables.get("ansible_group_priority");
            stated.and_then(|priority| priority.parse::<i64>().ok()).unwrap_or(1)
        };
        names.sort_by_key(|name| (depths[name], priority(name)));
        let mut budget = Budget::default();
        let mut members = IndexMap::<&String, BTreeSet<usize>>::new();
        for name in names.into_iter().rev() {
            let group = &self.groups[name];
            let mut hosts: BTreeSet<_> = group.hosts.iter().copied().collect();
            for child in &group.children {
                budget.spend(members[child].len())?;
                hosts.extend(&members[child]);
            }
            members.insert(name, hosts);
        }
        Ok(members.into_iter().rev().collect())
    }

    /// `folder` holds `group_vars` and `host_vars`, if those count.
    pub fn finish(mut self, file: &str, folder: Option<&Path>) -> Result<Inventory, String> {
        let placed = |cause| format!("{file}: {cause}");
        self.fill_implicit_groups();
        let ranked = self.ranked().map_err(placed)?;
        let from_folder = |kind, name: &str| {
            folder
                .map_or(Ok(Variables::new()), |folder| vars_folders::read(&folder.join(kind), name))
        };
        let beside = ranked.iter().map(|(name, _)| from_folder("group_vars", name));
        let beside = beside.collect::<Result<Vec<_>, _>>()?;
        let inside = ranked.iter().map(|(name, _)| &self.groups[*name].variables);
        let mut layers = vec![Vec::new(); self.hosts.len()];
        for (variables, (_, hosts)) in inside.chain(&beside).zip(ranked.iter().cycle()) {
            for &host in hosts.iter().filter(|_| !variables.is_empty()) {
                layers[host].push(variables);
            }
        }
        let mut inventory = Inventory::default();
        let mut names = Vec::new();
        for ((name, own), groups) in self.hosts.iter().zip(layers) {
            let own_file = from_folder("host_vars", name)?;
            let layers = [groups, vec![own, &own_file]].concat();
            let ours = our_name(name);
            match connection::of(name, &layers)
                .map_err(|cause| placed(format!("host {name}: {cause}")))?
            {
                Reach::Otherwise => {
                    inventory.leave_out("that Ansible does not reach by SSH", &ours);
                    names.push(None);
                }
                Reach::Ssh(mut address) => {
                    if ours != *name {
                        address.host.get_or_insert(name.clone());
                    }
                    inventory.set_address(&ours, &address);
                    inventory.hosts.push(ours.clone());
                    names.push(Some(ours));
                }
            }
        }
        for (name, group) in &self.groups {
            let own = group.hosts.iter().filter_map(|&host| names[host].clone());
            let children = group
                .children
                .iter()
                .filter(|_| name != ALL)
                .map(|child| format!("@{}", group_key(child)));
            inventory.join(name, &own.chain(children).collect::<Vec<_>>().join(" "));
        }
        inventory.groups.retain(|name, hosts| {
            name != UNGROUPED
                || !hosts.trim().is_empty()
                || self.groups.values().any(|group| group.children.contains(name))
        });
        Ok(inventory)
    }
}
