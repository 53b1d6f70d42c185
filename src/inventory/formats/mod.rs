//! Inventory files: telling the formats apart, and what their readers share.

mod ansible;
mod fleet_toml;
mod lists;
mod sheet;
mod slurm;

use std::path::Path;

use super::{Evaluator, Inventory, MAX_HOSTS, NodeSet, Role};
use crate::base::{re, worded};

worded! {
    pub enum Format {
        Fleet = "fleet", List = "list", Csv = "csv", AnsibleIni = "ansible-ini", Yaml = "yaml", Slurm = "slurm",
        Groups = "groups", Mpi = "mpi",
    }
}

pub fn read(path: &Path, text: &str, format: Option<Format>) -> Result<Inventory, String> {
    let name =
        if path == Path::new("-") { "standard input".into() } else { path.display().to_string() };
    if text.contains('\0') {
        return Err(format!("{name} is not a text file; from a spreadsheet, save it as CSV"));
    }
    let mut inventory = match format.unwrap_or_else(|| detect(path, text)) {
        Format::Fleet => fleet_toml::read(&name, text),
        Format::List => lists::read_plain(&name, text, format.is_some()),
        Format::Mpi => lists::read_mpi(&name, text),
        Format::Groups => lists::read_groups(&name, text),
        Format::Csv => sheet::read(&name, text),
        Format::AnsibleIni => ansible::read_ini(&name, text),
        Format::Yaml => read_yaml(&name, text),
        Format::Slurm => slurm::read(path, text),
    }?;
    let mut evaluator =
        Evaluator::new(&inventory.groups, inventory.hosts.iter().map(String::as_str).collect());
    for (key, expression) in &inventory.groups {
        let hosts = evaluator.group(key).map_err(|cause| {
            let offset = text.find(expression.as_str()).unwrap_or(0);
            crate::base::toml_file::at(&name, text, offset, &format!("in group `{key}`: {cause}"))
        })?;
        if !key.contains(':') {
            inventory.hosts.extend(hosts.iter().map(str::to_owned));
        }
        // A stated role wins over one that a group's name implies.
        inventory.roles.splice(0..0, role_named(key).map(|role| (role, format!("@{key}"))));
    }
    if inventory.hosts.is_empty() { Err(format!("{name} names no hosts")) } else { Ok(inventory) }
}

fn detect(path: &Path, text: &str) -> Format {
    let extension = path
        .extension()
        .map(|extension| extension.to_string_lossy().to_lowercase())
        .unwrap_or_default();
    let has = |pattern: &regex::Regex| pattern.is_match(text);
    match extension.as_str() {
        "toml" => Format::Fleet,
        "yml" | "yaml" | "json" => Format::Yaml,
        _ if has(re!(r"(?im)^\s*(NodeName|SlurmctldHost|ClusterName)\s*=")) => Format::Slurm,
        _ if has(re!(r#"(?m)^\s*[\w-]+\s*=\s*["'\[]"#)) && text.parse::<toml::Table>().is_ok() => {
            Format::Fleet
        }
        _ if has(re!(r#"\A\s*\{|(?m)^---\s*$|^["']?[\w.-]+["']?:\s*(#.*)?\n\s*\s\S"#)) => {
            Format::Yaml
        }
        _ if has(re!(
            r"(?im)^\s*\[[a-z_][^\]]*\]\s*([#;].*)?$|\sansible_\w+=|\[\w*:\w+(:\d+)?\]"
        )) =>
        {
            Format::AnsibleIni
        }
        _ if sheet::find_header(text).is_some() => Format::Csv,
        _ if has(re!(r"(?i)\s(max[_-])?slots\s*=")) => Format::Mpi,
        _ if has(re!(r"(?m)^[\w.-]+:[ \t]+\S")) && extension != "csv" => Format::Groups,
        "csv" | "tsv" if has(re!(r"[,;\t]")) => Format::Csv,
        _ => Format::List,
    }
}

/// Ansible's YAML or JSON, or else ClusterShell's group sources.
fn read_yaml(name: &str, text: &str) -> Result<Inventory, String> {
    let value: serde_json::Value = match serde_json::from_str(text) {
        Ok(value) => value,
        Err(_) => serde_saphyr::from_str(text).map_err(|error| {
            let message = error.to_string();
            format!(
                "{name}:{}: {}",
                error.location().map_or(1, |place| place.line()),
                message.lines().next().unwrap_or("")
            )
        })?,
    };
    let top =
        value.as_object().ok_or(format!("{name}:1: expected groups at the top of the file"))?;
    let is_ansible =
        top.values().any(|group| ["hosts", "children"].iter().any(|key| group.get(key).is_some()));
    if is_ansible {
        ansible::read_tree(name, text, top)
    } else {
        lists::read_group_sources(name, text, top)
    }
}

/// The role that a group name or a spreadsheet cell implies.
fn role_named(word: &str) -> Option<Role> {
    match word.trim().to_lowercase().as_str() {
        "management" | "ufm" | "sm" | "opensm" => Some(Role::Management),
        "switch" | "switches" => Some(Role::Switch),
        "login" | "logins" => Some(Role::Login),
        _ => None,
    }
}

/// Calls `read` with each line that is not blank, without its comment, and puts the place before any error.
fn each_line(
    name: &str,
    text: &str,
    mut read: impl FnMut(&str) -> Result<(), String>,
) -> Result<(), String> {
    for (index, line) in text.lines().enumerate() {
        let line = re!(r"(^|\s)[#;].*").replace(line, "");
        if !line.trim().is_empty() {
            read(line.trim()).map_err(|cause| format!("{name}:{}: {cause}", index + 1))?;
        }
    }
    Ok(())
}

impl Inventory {
    /// Adds the hosts of an expression, with any `user@` and `:port`.
    fn add(&mut self, expression: &str) -> Result<NodeSet, String> {
        let mut evaluator = Evaluator::new(&self.groups, NodeSet::default());
        let hosts = evaluator.evaluate(expression)?;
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

    /// Adds to a group. Characters that an expression could not spell become `_`.
    fn join(&mut self, group: &str, members: &str) {
        let expression =
            self.groups.entry(re!(r"[^\w.:-]+").replace_all(group, "_").into_owned()).or_default();
        expression.push(' ');
        expression.push_str(members);
    }
}
