//! Inventory files: telling the formats apart, and what their readers share.

mod ansible;
mod common;
mod fleet_toml;
mod lists;
mod sheet;
mod slurm;

use std::path::Path;

use common::role_named;

use super::{Evaluator, Inventory};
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
        return Err(format!(
            "{name} is not text in UTF-8; from a spreadsheet, save it as CSV UTF-8"
        ));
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
    match extension.as_str() {
        "toml" => Format::Fleet,
        "yml" | "yaml" | "json" => Format::Yaml,
        other => BY_CONTENT
            .into_iter()
            .find(|format| looks_like(*format, other, text))
            .unwrap_or(Format::List),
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

/// In the order in which they are tried.
const BY_CONTENT: [Format; 7] = [
    Format::Slurm,
    Format::Fleet,
    Format::Yaml,
    Format::AnsibleIni,
    Format::Csv,
    Format::Mpi,
    Format::Groups,
];

fn looks_like(format: Format, extension: &str, text: &str) -> bool {
    match format {
        Format::Slurm => re!(r"(?im)^\s*(NodeName|SlurmctldHost|ClusterName)\s*=").is_match(text),
        Format::Fleet => {
            re!(r#"(?m)^\s*[\w-]+\s*=\s*["'\[]"#).is_match(text)
                && text.parse::<toml::Table>().is_ok()
        }
        Format::Yaml => {
            re!(r#"\A\s*\{|(?m)^---\s*$|^["']?[\w.-]+["']?:\s*(#.*)?\n\s*\s\S"#).is_match(text)
        }
        Format::AnsibleIni => {
            re!(r"(?im)^\s*\[[a-z_][^\]]*\]\s*([#;].*)?$|\sansible_\w+=|\[\w*:\w+(:\d+)?\]")
                .is_match(text)
        }
        Format::Csv => {
            let is_named_so = matches!(extension, "csv" | "tsv") && text.contains([',', ';', '\t']);
            is_named_so || sheet::find_header(text).is_some()
        }
        Format::Mpi => re!(r"(?i)\s(max[_-])?slots\s*=").is_match(text),
        Format::Groups => re!(r"(?m)^[\w.-]+:[ \t]+\S").is_match(text) && extension != "csv",
        Format::List => true,
    }
}
