//! Plain lists, MPI hostfiles and ClusterShell groups.

use std::collections::HashSet;

use serde_json::{Map, Value};

use super::Inventory;
use super::common::{content_lines, each_line};
use super::table::is_title_of_other_things;
use crate::base::re;

/// A word that may be a title, a state or an address beside a host, and not a host itself.
fn stray_word<'a>(
    line: &'a str,
    seen: &mut HashSet<&'a str>,
    is_only_line: bool,
) -> Option<&'a str> {
    let words: Vec<_> =
        re!(r#"(?:[^\s,;"\[]|\[[^\]]*\]?)+"#).find_iter(line).map(|word| word.as_str()).collect();
    if let [word] = words[..] {
        return is_title_of_other_things(word).then_some(word);
    }
    if line.contains(['!', '&', '^']) {
        return None;
    }
    let is_address = |word: &str| re!(r"^[\d.\[\],-]+$").is_match(word);
    let has_name = words.iter().any(|word| !is_address(word));
    words.into_iter().find(|word| {
        let is_unnumbered = !is_only_line && !word.contains(|c: char| c.is_ascii_digit());
        is_unnumbered || (has_name && is_address(word)) || !seen.insert(word)
    })
}

/// A node set or more on each line. Unless the format was stated, nothing may look like a table.
pub fn read_plain(name: &str, text: &str, stated: bool) -> Result<Inventory, String> {
    let mut inventory = Inventory::default();
    let is_only_line = content_lines(text).nth(1).is_none();
    let mut seen = HashSet::new();
    each_line(name, text, |line| {
        if let Some(word) = stray_word(line, &mut seen, is_only_line).filter(|_| !stated) {
            return Err(format!(
                "`{word}` could be a host, or a title or cell of a table; add a row of titles such as \
                 `hostname`, or add --inventory-format list or genders"
            ));
        }
        let number =
            re!(r"^[^@]+:(\d+)$").captures(line).and_then(|parts| parts[1].parse::<u32>().ok());
        if !stated && number.is_some_and(|number| number != 22 && number <= 1024) {
            return Err(format!(
                "the number in `{line}` could be MPI slots or a port; add --inventory-format \
                 mpi or list"
            ));
        }
        inventory
            .add(&line.replace('"', "").trim_end_matches([',', ';', ' ']).replace(';', ","))
            .map(drop)
    })?;
    Ok(inventory)
}

/// Open MPI's `host slots=8` and MPICH's `host:8`.
pub fn read_mpi(name: &str, text: &str) -> Result<Inventory, String> {
    let mut inventory = Inventory::default();
    each_line(name, text, |line| {
        match re!(r"^([^\s:]+)(?::\d+)?(?:\s+[\w-]+\s*=\s*\S+)*$").captures(line) {
            Some(parts) => inventory.add(&parts[1]).map(drop),
            None => Err(format!("expected `HOST slots=N` or `HOST:N`, found `{line}`")),
        }
    })?;
    Ok(inventory)
}

/// ClusterShell's flat `group: nodeset` file.
pub fn read_groups(name: &str, text: &str) -> Result<Inventory, String> {
    let mut inventory = Inventory::default();
    each_line(name, text, |line| {
        let (group, hosts) =
            line.split_once(':').ok_or(format!("expected `GROUP: NODESET`, found `{line}`"))?;
        inventory.groups.insert(group.trim().to_owned(), hosts.trim().to_owned());
        Ok(())
    })?;
    Ok(inventory)
}

/// ClusterShell's YAML: source, then group, then node set. The file's first source is the default
/// one.
pub fn read_group_sources(
    name: &str,
    text: &str,
    sources: &Map<String, Value>,
) -> Result<Inventory, String> {
    let mut inventory = Inventory::default();
    let first = re!(r#"(?m)^["']?([\w.-]+)["']?:"#).captures(text).map(|parts| parts[1].to_owned());
    for (source, groups) in sources {
        let Some(groups) = groups.as_object() else {
            inventory.groups.insert(source.clone(), members(groups));
            continue;
        };
        for (group, hosts) in groups {
            let own = re!(r"(^|[\s,!&^])@([^:\s,!&^]+)($|[\s,!&^])");
            let qualify = |text: &str| {
                own.replace_all(text, format!("${{1}}@{source}:${{2}}${{3}}")).into_owned()
            };
            inventory
                .groups
                .insert(format!("{source}:{group}"), qualify(&qualify(&members(hosts))));
            if first.as_ref() == Some(source) {
                inventory.groups.insert(group.clone(), members(hosts));
            }
        }
    }
    if inventory.groups.is_empty() { Err(format!("{name} holds no groups")) } else { Ok(inventory) }
}

fn members(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(members).collect::<Vec<_>>().join(","),
        Value::Null => String::new(),
        other => other.to_string(),
    }
}
