//! The target flags, and the fleet that they choose from an inventory.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::expression::{MAX_HOSTS, too_many};
use super::{Evaluator, Expectations, Fleet, Format, Inventory, NodeSet, Role, formats};
use crate::base::text;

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

impl Selection {
    pub fn load(&self) -> Result<Fleet, String> {
        match &self.inventory {
            Some(path) => self.apply(formats::read(path, &text::read_bytes(path)?, self.format)?),
            None => self.apply(Inventory::default()),
        }
    }

    /// Narrows an inventory. Its management hosts and switches stay unless `-x` removes them:
    /// triage needs them.
    pub fn apply(&self, mut inventory: Inventory) -> Result<Fleet, String> {
        let listed: NodeSet = inventory.hosts.iter().map(String::as_str).collect();
        let mut evaluator = Evaluator::new(&inventory.groups, listed.clone());
        let mut groups = BTreeMap::new();
        let mut sourced_groups = BTreeMap::new();
        for key in inventory.groups.keys() {
            let kept = if key.contains(':') { &mut sourced_groups } else { &mut groups };
            kept.insert(key.clone(), evaluator.group(key)?);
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
            return Err(too_many());
        }
        inventory.warnings.append(&mut evaluator.warnings);
        if !excluded.is_empty() && hosts.len() == all.len() {
            inventory.warnings.push(format!("the exclusion `{excluded}` matches no host"));
        }
        for (names, address) in evaluator.addresses {
            names.iter().for_each(|name| inventory.set_address(name, &address));
        }
        let roles = stated
            .iter()
            .flat_map(|(role, names)| names.iter().map(|name| (name.to_owned(), *role)))
            .collect();
        let Inventory { name, colour, platform, addresses, places, warnings, .. } = inventory;
        Ok(Fleet {
            places,
            name,
            colour,
            platform,
            implied: hosts.minus(&flagged),
            hosts,
            named,
            roles,
            addresses,
            groups,
            sourced_groups,
            expected: Expectations::new(inventory.expected, inventory.scopes),
            waivers: inventory.waivers,
            mirrors: inventory.mirrors,
            checksums: inventory.checksums,
            mentions: inventory.mentions,
            warnings,
            is_saved: false,
            is_an_image: false,
            captured: None,
        })
    }
}
