//! Inventory files: telling the formats apart, and what is done after any of them is read.

mod ansible;
mod common;
mod fleet_toml;
mod lists;
mod machines;
mod printed;
mod sheet;
mod slurm;
mod system_files;
mod table;
mod workbook;

use std::path::Path;

use common::{parse_yaml, role_named};

use super::{Evaluator, Inventory, NodeSet};
use crate::base::{re, sheets, text, toml_file, worded};

worded! {
    pub enum Format {
        Fleet = "fleet", List = "list", Csv = "csv", AnsibleIni = "ansible-ini", Yaml = "yaml", Slurm = "slurm",
        Groups = "groups", Mpi = "mpi", Xlsx = "xlsx", Table = "table", Blocks = "blocks", Hosts = "hosts",
        Genders = "genders",
    }
}

/// In the order in which they are tried.
const BY_CONTENT: [Format; 12] = [
    Format::Blocks,
    Format::Slurm,
    Format::Fleet,
    Format::Yaml,
    Format::AnsibleIni,
    Format::Table,
    Format::Csv,
    Format::Mpi,
    Format::Groups,
    Format::Hosts,
    Format::Genders,
    Format::List,
];

fn extension(path: &Path) -> String {
    path.extension().map(|extension| extension.to_string_lossy().to_lowercase()).unwrap_or_default()
}

fn looks_like(format: Format, path: &Path, text: &str) -> bool {
    match format {
        Format::Blocks => machines::has_blocks(text),
        Format::Slurm => {
            re!(r"(?im)^\s*(NodeName|PartitionName|SlurmctldHost|ClusterName)\s*=").is_match(text)
        }
        Format::Fleet => {
            re!(r#"(?m)^\s*[\w-]+\s*=\s*["'\[]"#).is_match(text)
                && text.parse::<toml::Table>().is_ok()
        }
        Format::Yaml => {
            re!(r#"\A\s*(\{|\[\s*[{\]])|(?m)^---\s*$|^["']?[\w.-]+["']?:\s*(#.*)?\n\s*[\s-]\S"#)
                .is_match(text)
        }
        Format::AnsibleIni => {
            re!(r"(?im)^\s*\[[\w.-]+(:\w+)?\]\s*([#;].*)?$|\sansible_\w+=|\[\w*:\w+(:\d+)?\]")
                .is_match(text)
        }
        Format::Table => printed::has_header(text),
        Format::Csv => {
            let is_named_so = ["csv", "tsv"].contains(&extension(path).as_str())
                && text.contains([',', ';', '\t']);
            is_named_so || sheet::has_header(text)
        }
        Format::Mpi => re!(r"(?i)\s(max[_-])?slots\s*=").is_match(text),
        Format::Groups => re!(r"(?m)^[\w.-]+:[ \t]+\S").is_match(text) && extension(path) != "csv",
        Format::Hosts => system_files::is_hosts(text),
        Format::Genders => system_files::is_genders(path, text),
        Format::Xlsx => false,
        Format::List => true,
    }
}

fn detect(path: &Path, bytes: &[u8], text: &str) -> Format {
    match extension(path).as_str() {
        _ if bytes.starts_with(sheets::WORKBOOK_MAGIC) => Format::Xlsx,
        "toml" => Format::Fleet,
        "yml" | "yaml" | "json" => Format::Yaml,
        _ => BY_CONTENT
            .into_iter()
            .find(|format| looks_like(*format, path, text))
            .unwrap_or(Format::List),
    }
}

/// A program's list of machines, Ansible's tree, or else ClusterShell's group sources.
fn read_yaml(name: &str, text: &str, folder: Option<&Path>) -> Result<Inventory, String> {
    let value: serde_json::Value = parse_yaml(name, text)?;
    if let Some(read) = machines::read_json(name, &value) {
        return read;
    }
    let top =
        value.as_object().ok_or(format!("{name}:1: expected groups at the top of the file"))?;
    let is_ansible = top
        .values()
        .any(|group| ["hosts", "children", "hostvars"].iter().any(|key| group.get(key).is_some()));
    if is_ansible {
        ansible::read_tree(name, text, folder)
    } else {
        lists::read_group_sources(name, text, top)
    }
}

/// A group's members are hosts too, and its name may imply their role.
fn settle_groups(inventory: &mut Inventory, name: &str, text: &str) -> Result<(), String> {
    let listed: NodeSet = inventory.hosts.iter().map(String::as_str).collect();
    let mut evaluator = Evaluator::new(&inventory.groups, listed.clone());
    for (key, expression) in &inventory.groups {
        let hosts = evaluator.group(key).map_err(|cause| {
            let offset = text.find(expression.as_str()).unwrap_or(0);
            toml_file::at(name, text, offset, &format!("in group `{key}`: {cause}"))
        })?;
        if !key.contains(':') {
            inventory.hosts.extend(hosts.minus(&listed).iter().map(str::to_owned));
        }
        // A stated role wins over one that a group's name implies.
        inventory.roles.splice(0..0, role_named(key).map(|role| (role, format!("@{key}"))));
    }
    Ok(())
}

fn count_left_out(inventory: &mut Inventory) {
    for (why, hosts) in &inventory.left_out {
        let names = Vec::from_iter(hosts);
        let why =
            if names.len() == 1 { why.to_string() } else { why.replace("that is", "that are") };
        inventory.warnings.push(format!(
            "left out {} {why}: {}",
            text::count(names.len(), "host"),
            text::some_of(&names, 4)
        ));
    }
}

fn where_to_get_hosts(format: Format) -> &'static str {
    match format {
        Format::Slurm => {
            "its nodes register themselves, so ask Slurm: `sinfo | sharpdeck hosts -i -`"
        }
        _ => {
            "give them with -w, or pipe `sinfo`, `kubectl get nodes` or `gcloud compute instances list` into `-i -`"
        }
    }
}

pub fn read(path: &Path, bytes: &[u8], stated: Option<Format>) -> Result<Inventory, String> {
    let is_piped = path == Path::new("-");
    let name = if is_piped { "standard input".into() } else { path.display().to_string() };
    let folder = path.parent().filter(|_| !is_piped);
    let coloured = text::decode(bytes);
    let text = &text::strip_escapes(&coloured);
    let format = stated.unwrap_or_else(|| detect(path, bytes, text));
    let mut inventory = match format {
        Format::Xlsx => workbook::read(&name, bytes),
        _ if text.contains('\0') => Err(format!(
            "{name} is not text in UTF-8; from a spreadsheet, save it as .xlsx or CSV UTF-8"
        )),
        Format::Fleet => fleet_toml::read(&name, text, folder),
        Format::List => lists::read_plain(&name, text, stated.is_some()),
        Format::Mpi => lists::read_mpi(&name, text),
        Format::Groups => lists::read_groups(&name, text),
        Format::Csv => sheet::read(&name, text),
        Format::Table => printed::read(&name, text),
        Format::Blocks => machines::read_blocks(&name, text),
        Format::Hosts => system_files::read_hosts(&name, text),
        Format::Genders => system_files::read_genders(&name, text),
        Format::AnsibleIni => ansible::read_ini(&name, text, folder),
        Format::Yaml => read_yaml(&name, text, folder),
        Format::Slurm => slurm::read(path, text),
    }?;
    settle_groups(&mut inventory, &name, text)?;
    count_left_out(&mut inventory);
    if inventory.hosts.is_empty() {
        let reasons = [inventory.warnings, vec![where_to_get_hosts(format).into()]].concat();
        return Err(format!("{name} names no hosts; {}", reasons.join("; ")));
    }
    Ok(inventory)
}
