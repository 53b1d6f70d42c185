//! `slurm.conf`. Its host lists keep their order, because names and addresses pair up by position.

use std::collections::HashMap;
use std::path::Path;

use super::Inventory;
use super::common::each_line;
use crate::base::{re, text};
use crate::inventory::expression::{MAX_HOSTS, check_name, numbers, product};

pub fn read(path: &Path, text: &str) -> Result<Inventory, String> {
    let mut inventory = Inventory::default();
    let mut gpus = Vec::new();
    read_into(&mut inventory, &mut gpus, path, text, 0)?;
    gpus.dedup();
    inventory.expected.gpus = (gpus.len() == 1).then(|| gpus[0]);
    Ok(inventory)
}

fn read_into(
    inventory: &mut Inventory,
    gpus: &mut Vec<usize>,
    path: &Path,
    text: &str,
    depth: u8,
) -> Result<(), String> {
    let mut pending = String::new();
    each_line(&path.display().to_string(), text, |line| {
        pending.push_str(line);
        if pending.ends_with('\\') {
            pending.pop();
            return Ok(());
        }
        let line = std::mem::take(&mut pending);
        if let Some(parts) = re!(r"(?i)^include\s+(\S+)").captures(&line) {
            let included = path.with_file_name(&parts[1]);
            return match depth {
                8.. => Err("Include is nested more than 8 deep".into()),
                _ => read_into(inventory, gpus, &included, &text::read_file(&included)?, depth + 1),
            };
        }
        let pairs = re!(r#"(\w+)\s*=\s*("[^"]*"|\S*)"#).captures_iter(&line);
        let keys: HashMap<_, _> = pairs
            .map(|pair| (pair[1].to_lowercase(), pair[2].trim_matches('"').to_owned()))
            .collect();
        let count = keys.get("gres").and_then(|gres| {
            re!(r"(?i)gpu(?::[^:,]+)?:(\d+)").captures(gres)?[1].parse::<usize>().ok()
        });
        gpus.extend(count);
        read_line(inventory, &keys)
    })
}

fn read_line(inventory: &mut Inventory, keys: &HashMap<String, String>) -> Result<(), String> {
    let get = |key: &str| keys.get(key).filter(|value| !value.eq_ignore_ascii_case("default"));
    if let Some(name) = get("clustername") {
        inventory.name = Some(name.clone());
    }
    if let Some(names) = get("nodename") {
        let names = hostlist(names)?;
        let addresses =
            get("nodeaddr").or(get("nodehostname")).map(|list| hostlist(list)).transpose()?;
        if let Some(addresses) = addresses {
            if addresses.len() != names.len() {
                return Err(format!("{} names but {} addresses", names.len(), addresses.len()));
            }
            for (name, address) in names.iter().zip(addresses) {
                inventory.addresses.entry(name.clone()).or_default().set("address", &address)?;
            }
        }
        names.iter().try_for_each(|name| check_name(name))?;
        let hosts = inventory.add(&names.join(","))?;
        for feature in
            get("features").or(get("feature")).iter().flat_map(|features| features.split(','))
        {
            inventory.join(feature, hosts.folded());
        }
    } else if let Some(group) = get("partitionname").or(get("nodeset")) {
        let listed = match get("nodes") {
            Some(all) if all.eq_ignore_ascii_case("all") => inventory.hosts.clone(),
            Some(list) => hostlist(list)?,
            None => get("feature").into_iter().cloned().collect(),
        };
        inventory.budget.spend(listed.len())?;
        let member = |name: &String| match inventory.groups.get(name) {
            Some(_) if name == group => String::new(),
            Some(_) => format!("@{name}"),
            None => name.clone(),
        };
        let members: Vec<_> = listed.iter().map(member).collect();
        inventory.join(group, &members.join(" "));
    }
    Ok(())
}

fn hostlist(list: &str) -> Result<Vec<String>, String> {
    let mut names = Vec::new();
    for term in re!(r"(?:[^,\[]|\[[^\]]*\]?)+").find_iter(list) {
        names.extend(product(term.as_str(), |_, item| {
            let (first, last) = item.split_once('-').unwrap_or((item, item));
            numbers(first, last, "1")
        })?);
        if names.len() > MAX_HOSTS {
            return Err(format!("more than the limit of {MAX_HOSTS} hosts"));
        }
    }
    Ok(names)
}
