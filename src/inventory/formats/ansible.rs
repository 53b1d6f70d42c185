//! Ansible inventories: INI, YAML, and the JSON of `ansible-inventory --list`.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value};

use super::Inventory;
use super::common::each_line;
use crate::base::{re, toml_file};
use crate::inventory::expression::{Budget, MAX_HOSTS, check_name, numbers, product};
use crate::inventory::listing::group_key;
use crate::inventory::{Address, Evaluator, NodeSet};

/// Groups that nest deeper than this are taken for a circle.
const DEEPEST: usize = 64;

#[derive(Default)]
struct Group {
    hosts: Vec<String>,
    children: Vec<String>,
    address: Address,
}

#[derive(Default)]
struct Reader {
    groups: BTreeMap<String, Group>,
    own: BTreeMap<String, Address>,
    warnings: Vec<String>,
    budget: Budget,
}

pub fn read_ini(name: &str, text: &str) -> Result<Inventory, String> {
    let mut reader = Reader::default();
    let mut group = "ungrouped".to_owned();
    let mut part = String::new();
    each_line(name, text, |line| {
        if let Some(section) = re!(r"^\[\s*([A-Za-z_][\w.-]*)(?::(\w+))?\s*\]$").captures(line) {
            group = section[1].to_owned();
            part = section.get(2).map_or("", |part| part.as_str()).to_lowercase();
            reader.group(&group);
            return match part.as_str() {
                "" | "vars" | "children" => Ok(()),
                other => Err(format!("a section ends in :vars or :children, not :{other}")),
            };
        }
        let words = || shlex::split(line).ok_or("a quote is never closed");
        let pair = |word: &str| match word.split_once('=') {
            Some((key, value)) => {
                Ok((key.trim().to_owned(), value.trim().trim_matches(['"', '\'']).to_owned()))
            }
            None => Err(format!("expected KEY=VALUE, found `{word}`")),
        };
        match part.as_str() {
            "children" => reader.group(&group).children.push(line.to_owned()),
            "vars" => reader.group_variables(&group, &[pair(line)?])?,
            _ => {
                let words = words()?;
                let variables =
                    words.iter().skip(1).map(|word| pair(word)).collect::<Result<Vec<_>, _>>()?;
                reader.host(&group, words.first().map_or("", String::as_str), &variables)?;
            }
        }
        Ok(())
    })?;
    reader.finish(name)
}

pub fn read_tree(name: &str, text: &str, top: &Map<String, Value>) -> Result<Inventory, String> {
    let mut reader = Reader::default();
    let placed = |(key, cause): (String, String)| {
        toml_file::at(name, text, text.find(&key).unwrap_or(0), &cause)
    };
    for (group, body) in top.iter().filter(|(group, _)| *group != "_meta") {
        reader.tree(group, body).map_err(placed)?;
    }
    for (host, variables) in entries(top.get("_meta").and_then(|meta| meta.get("hostvars"))) {
        reader.host("all", &host, &pairs(variables)).map_err(|cause| placed((host, cause)))?;
    }
    reader.finish(name)
}

/// The keys of a map or the items of a list, each with its value.
fn entries(value: Option<&Value>) -> Vec<(String, Option<&Value>)> {
    match value {
        Some(Value::Object(map)) => {
            map.iter().map(|(key, value)| (key.clone(), Some(value))).collect()
        }
        Some(Value::Array(items)) => items.iter().map(|item| (scalar(item), None)).collect(),
        Some(Value::String(one)) => vec![(one.clone(), None)],
        _ => vec![],
    }
}

fn scalar(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

fn pairs(value: Option<&Value>) -> Vec<(String, String)> {
    entries(value).into_iter().filter_map(|(key, value)| Some((key, scalar(value?)))).collect()
}

impl Reader {
    fn group(&mut self, name: &str) -> &mut Group {
        self.groups.entry(name.to_owned()).or_default()
    }

    /// An error comes with the key that it is about.
    fn tree(&mut self, group: &str, body: &Value) -> Result<(), (String, String)> {
        self.group_variables(group, &pairs(body.get("vars")))
            .map_err(|cause| (group.to_owned(), cause))?;
        for (pattern, variables) in entries(body.get("hosts")) {
            self.host(group, &pattern, &pairs(variables)).map_err(|cause| (pattern, cause))?;
        }
        for (child, body) in entries(body.get("children")) {
            self.tree(&child, body.unwrap_or(&Value::Null))?;
            self.group(group).children.push(child);
        }
        Ok(())
    }

    fn group_variables(
        &mut self,
        group: &str,
        variables: &[(String, String)],
    ) -> Result<(), String> {
        let address = self.address(variables)?;
        self.group(group).address.overlay(&address);
        Ok(())
    }

    fn host(
        &mut self,
        group: &str,
        pattern: &str,
        variables: &[(String, String)],
    ) -> Result<(), String> {
        let mut address = self.address(variables)?;
        let mut pattern = pattern;
        if let Some((hosts, port)) =
            pattern.rsplit_once(':').filter(|(_, port)| !port.contains(']'))
        {
            address.set("port", port)?;
            pattern = hosts;
        }
        let hosts = product(pattern, |_, item| range(item))?;
        self.budget.spend(hosts.len())?;
        if self.own.len() > MAX_HOSTS {
            return Err(format!("more than the limit of {MAX_HOSTS} hosts"));
        }
        for host in hosts {
            check_name(&host)?;
            self.own.entry(host.clone()).or_default().overlay(&address);
            self.group(group).hosts.push(host);
        }
        Ok(())
    }

    fn address(&mut self, variables: &[(String, String)]) -> Result<Address, String> {
        let mut address = Address::default();
        for (key, value) in variables {
            let field = match key.to_lowercase().replace("ansible_ssh_", "ansible_").as_str() {
                "ansible_host" => "address",
                "ansible_port" => "port",
                "ansible_user" => "user",
                "ansible_private_key_file" => "identity",
                "ansible_common_args" | "ansible_extra_args" => "options",
                _ => continue,
            };
            if value.contains("{{") || value.contains("$ANSIBLE_VAULT") {
                let advice = "give the output of `ansible-inventory --list` with plain values";
                self.warnings.push(format!("{key} uses Jinja or Vault and is ignored; {advice}"));
            } else if field == "options" {
                let words = shlex::split(value)
                    .ok_or(format!("a quote is never closed in {key}"))?
                    .join("\n");
                let options = re!(r"(?m)^-([oJ])\n?(.+)").captures_iter(&words);
                address.options.extend(options.map(|o| {
                    if &o[1] == "J" { format!("ProxyJump {}", &o[2]) } else { o[2].to_owned() }
                }));
            } else {
                address.set(field, value)?;
            }
        }
        Ok(address)
    }

    /// The longest way down from `all` to each group.
    fn depths(&self) -> Result<BTreeMap<&String, usize>, String> {
        let mut depths: BTreeMap<_, _> =
            self.groups.keys().map(|name| (name, usize::from(name != "all"))).collect();
        let mut deepened: BTreeSet<_> = self.groups.keys().collect();
        while let Some(parent) = deepened.pop_first() {
            let below = depths[parent] + 1;
            for child in &self.groups[parent].children {
                let depth = depths
                    .get_mut(child)
                    .ok_or(format!("the child group `{child}` is never defined"))?;
                if below > DEEPEST {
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

    /// Applies the groups' variables by depth and then name, and the host's own last.
    fn finish(self, name: &str) -> Result<Inventory, String> {
        let placed = |cause| format!("{name}: {cause}");
        let depths = self.depths().map_err(placed)?;
        let mut inventory = Inventory { warnings: self.warnings.clone(), ..Inventory::default() };
        inventory.hosts = self.own.keys().cloned().collect();
        for (name, group) in &self.groups {
            let hosts = if name == "all" { &inventory.hosts } else { &group.hosts };
            let children = group.children.iter().map(|child| format!("@{}", group_key(child)));
            inventory
                .join(name, &hosts.iter().cloned().chain(children).collect::<Vec<_>>().join(" "));
        }
        let mut groups: Vec<_> = self.groups.iter().collect();
        groups.sort_by_key(|(name, _)| depths[name]);
        let mut evaluator = Evaluator::new(&inventory.groups, NodeSet::default());
        for (name, group) in groups {
            for host in evaluator.group(&group_key(name)).map_err(placed)?.iter() {
                inventory.addresses.entry(host.into()).or_default().overlay(&group.address);
            }
        }
        for (host, own) in &self.own {
            inventory.addresses.entry(host.clone()).or_default().overlay(own);
        }
        Ok(inventory)
    }
}

fn range(item: &str) -> Result<Vec<String>, String> {
    if let Some(ends) =
        re!(r"^([a-zA-Z]):([a-zA-Z])$").captures(item).filter(|ends| ends[1] <= ends[2])
    {
        return Ok((ends[1].as_bytes()[0]..=ends[2].as_bytes()[0])
            .map(|letter| char::from(letter).into())
            .collect());
    }
    let parts = re!(r"^(\d*):(\d+)(?::(\d+))?$").captures(item);
    let parts = parts
        .ok_or(format!("bad range `[{item}]`; Ansible writes ranges with a colon, as [01:08]"))?;
    let first = if parts[1].is_empty() { "0" } else { &parts[1] };
    if crate::inventory::nodeset::is_padded(first) && first.len() != parts[2].len() {
        return Err(format!("the ends of `[{item}]` are padded to different widths"));
    }
    numbers(first, &parts[2], parts.get(3).map_or("1", |step| step.as_str()))
}
