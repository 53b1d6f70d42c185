//! `slurm.conf`. Its host lists keep their order, because names and addresses pair up by position.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;

use indexmap::IndexMap;

use super::Inventory;
use crate::base::{re, text};
use crate::inventory::expression::{MAX_HOSTS, check_name, numbers, product, too_many};
use crate::inventory::listing::group_key;
use crate::inventory::{Address, NodeSet};

const DEEPEST_INCLUDE: u8 = 8;

/// A line's settings, by their keys in lower case.
type Keys = HashMap<String, String>;

/// A `NodeSet` or a partition. It may stand above the nodes that it names.
struct Collection {
    place: String,
    keys: Keys,
}

#[derive(Default)]
struct Reader {
    inventory: Inventory,
    node_defaults: Keys,
    partition_defaults: Keys,
    /// Each node, and whether it exists yet.
    nodes: IndexMap<String, bool>,
    features: BTreeMap<String, Vec<String>>,
    node_sets: IndexMap<String, Collection>,
    partitions: IndexMap<String, Collection>,
    gpus: BTreeSet<usize>,
    /// Nodes may register themselves, without a line here.
    has_dynamic_nodes: bool,
}

fn hostlist(list: &str) -> Result<Vec<String>, String> {
    let mut names = Vec::new();
    for term in re!(r"(?:[^,\s\[]|\[[^\]]*\]?)+").find_iter(list) {
        names.extend(product(term.as_str(), |_, item| {
            let (first, last) = item.split_once('-').unwrap_or((item, item));
            numbers(first, last, "1")
        })?);
        if names.len() > MAX_HOSTS {
            return Err(too_many());
        }
    }
    Ok(names)
}

fn keys_of(line: &str) -> Keys {
    let pairs = re!(r#"(\w+)\s*=\s*("[^"]*"|\S*)"#).captures_iter(line);
    pairs.map(|pair| (pair[1].to_lowercase(), pair[2].trim_matches('"').to_owned())).collect()
}

/// Each name's address. One may serve them all.
fn addresses(keys: &Keys, count: usize) -> Result<Vec<String>, String> {
    let Some(list) = keys.get("nodeaddr").or(keys.get("nodehostname")) else {
        return Ok(Vec::new());
    };
    match hostlist(list)? {
        one if one.len() == 1 && !keys.contains_key("nodeaddr") => Ok(vec![one[0].clone(); count]),
        all if all.len() >= count => Ok(all),
        few => Err(format!("{count} names but {} addresses", few.len())),
    }
}

impl Reader {
    fn read_file(&mut self, path: &Path, text: &str, depth: u8) -> Result<(), String> {
        let mut pending = String::new();
        for (index, line) in text.lines().enumerate() {
            pending += re!(r"(^|[^\\])#.*").replace(line, "$1").trim_end();
            if pending.ends_with('\\') {
                pending.pop();
                continue;
            }
            let line = std::mem::take(&mut pending);
            let place = format!("{}:{}", path.display(), index + 1);
            match re!(r"(?i)^\s*include\s+(\S+)").captures(&line) {
                Some(parts) => self.include(path, &parts[1], depth),
                None => self.read_line(&place, &line),
            }
            .map_err(|cause| format!("{place}: {cause}"))?;
        }
        Ok(())
    }

    fn include(&mut self, from: &Path, name: &str, depth: u8) -> Result<(), String> {
        if depth >= DEEPEST_INCLUDE {
            return Err(format!("Include is nested more than {DEEPEST_INCLUDE} deep"));
        }
        let cluster = self.inventory.name.clone().unwrap_or_default().to_lowercase();
        let path = from.with_file_name(name.replace("%c", &cluster));
        self.read_file(&path, &text::read_file(&path)?, depth + 1)
    }

    fn read_line(&mut self, place: &str, line: &str) -> Result<(), String> {
        let keys = keys_of(line);
        let is_default = |name: &String| name.eq_ignore_ascii_case("default");
        let with = |defaults: &Keys| defaults.clone().into_iter().chain(keys.clone()).collect();
        self.has_dynamic_nodes |= keys.contains_key("maxnodecount");
        if let Some(name) = keys.get("clustername") {
            self.inventory.name = Some(name.clone());
        }
        if let Some(names) = keys.get("nodename") {
            let own_features = keys.get("feature").or(keys.get("features")).cloned();
            let keys: Keys = with(&self.node_defaults);
            match is_default(names) {
                true => self.node_defaults = keys,
                false => self.add_nodes(names, &keys, own_features)?,
            }
        } else if let Some(name) = keys.get("partitionname") {
            let keys = with(&self.partition_defaults);
            match is_default(name) {
                true => self.partition_defaults = keys,
                false => {
                    _ = self
                        .partitions
                        .insert(name.clone(), Collection { place: place.into(), keys })
                }
            }
        } else if let Some(name) = keys.get("nodeset").cloned() {
            self.node_sets.insert(name, Collection { place: place.into(), keys });
        }
        Ok(())
    }

    /// Slurm keeps the two spellings of `Features` apart among the defaults, and prefers the shorter.
    fn add_nodes(
        &mut self,
        list: &str,
        keys: &Keys,
        own_features: Option<String>,
    ) -> Result<(), String> {
        let names = hostlist(list)?;
        names.iter().try_for_each(|name| check_name(name))?;
        let exists = !keys.get("state").is_some_and(|state| state.eq_ignore_ascii_case("future"));
        self.nodes.extend(names.iter().map(|name| (name.clone(), exists)));
        self.inventory.budget.spend(names.len())?;
        if self.nodes.len() > MAX_HOSTS {
            return Err(too_many());
        } else if !exists {
            names.iter().for_each(|name| self.inventory.leave_out("whose State is FUTURE", name));
            return Ok(());
        }
        for (name, target) in names.iter().zip(addresses(keys, names.len())?) {
            let mut address = Address::default();
            address.set("address", &target)?;
            self.inventory.set_address(name, &address);
        }
        let gres =
            keys.get("gres").and_then(|gres| re!(r"(?i)gpu(?::[^:,]+)?:(\d+)").captures(gres));
        self.gpus.extend(gres.and_then(|parts| parts[1].parse::<usize>().ok()));
        let folded = NodeSet::from_iter(names.iter().map(String::as_str)).to_string();
        let features = own_features.as_ref().or(keys.get("feature")).or(keys.get("features"));
        for feature in features.iter().flat_map(|features| features.split(',')) {
            self.features.entry(feature.into()).or_default().push(folded.clone());
        }
        self.inventory.hosts.extend(names);
        Ok(())
    }

    /// As an expression. A feature or a node set is never a host.
    fn members(
        &mut self,
        collection: &Collection,
        sets: &IndexMap<String, Collection>,
    ) -> Result<String, String> {
        let feature =
            collection.keys.get("feature").filter(|name| self.features.contains_key(*name));
        let mut members: Vec<_> =
            feature.iter().map(|name| format!("@feature:{}", group_key(name))).collect();
        let listed = hostlist(collection.keys.get("nodes").map_or("", String::as_str))?;
        self.inventory.budget.spend(listed.len())?;
        for name in listed {
            match self.nodes.get(&name) {
                Some(true) => members.push(name),
                Some(false) => {}
                None if name.eq_ignore_ascii_case("all") => members.push("@*".into()),
                None if sets.contains_key(&name) => {
                    members.push(format!("@nodeset:{}", group_key(&name)))
                }
                None if self.has_dynamic_nodes => {}
                None => return Err(format!("`{name}` is neither a node nor a NodeSet")),
            }
        }
        members.retain(|_| !self.inventory.hosts.is_empty());
        Ok(members.join(" "))
    }

    /// Each is `@source:name`, and also plain `@name` unless a later source has that name.
    fn finish(mut self) -> Result<Inventory, String> {
        let mut groups: Vec<_> = self
            .features
            .iter()
            .map(|(name, hosts)| ("feature", name.clone(), hosts.join(" ")))
            .collect();
        let sets = std::mem::take(&mut self.node_sets);
        let partitions = std::mem::take(&mut self.partitions);
        for (source, collections) in [("nodeset", &sets), ("partition", &partitions)] {
            for (name, collection) in collections {
                let members = self
                    .members(collection, &sets)
                    .map_err(|cause| format!("{}: {cause}", collection.place))?;
                groups.push((source, name.clone(), members));
            }
        }
        for (source, name, members) in groups.into_iter().filter(|(_, name, _)| !name.is_empty()) {
            let name = group_key(&name);
            self.inventory.groups.insert(format!("{source}:{name}"), members);
            self.inventory.groups.insert(name.clone(), format!("@{source}:{name}"));
        }
        self.inventory.expected.gpus = self.gpus.first().copied().filter(|_| self.gpus.len() == 1);
        Ok(self.inventory)
    }
}

pub fn read(path: &Path, text: &str) -> Result<Inventory, String> {
    let mut reader = Reader::default();
    reader.read_file(path, text, 0)?;
    reader.finish()
}
