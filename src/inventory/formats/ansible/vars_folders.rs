//! `group_vars` and `host_vars`, beside an inventory.

use std::path::{Path, PathBuf};

use super::connection::Variables;
use super::node::Node;
use crate::base::{re, text};

/// The first that exists is the only one read.
const ENDINGS: [&str; 4] = ["", ".yml", ".yaml", ".json"];
const DEEPEST: usize = 8;

/// A file, or all of a folder's in the order of their names.
fn files(path: PathBuf, depth: usize) -> Result<Vec<PathBuf>, String> {
    if !path.is_dir() {
        return Ok(vec![path]);
    } else if depth > DEEPEST {
        return Err(format!("{} is nested more than {DEEPEST} deep", path.display()));
    }
    let entries = path
        .read_dir()
        .map_err(|error| format!("cannot read {}: {}", path.display(), text::io_reason(&error)))?;
    let is_read = |name: &String| re!(r"^[^.]*[^.~]$|^[^.].*\.(ya?ml|json)$").is_match(name);
    let mut names: Vec<_> = entries
        .flatten()
        .map(|entry| entry.file_name().to_string_lossy().into_owned())
        .filter(is_read)
        .collect();
    names.sort();
    let nested = names.iter().map(|name| files(path.join(name), depth + 1));
    Ok(nested.collect::<Result<Vec<_>, _>>()?.concat())
}

pub fn read(folder: &Path, name: &str) -> Result<Variables, String> {
    let mut variables = Variables::new();
    if !folder.is_dir() {
        return Ok(variables);
    }
    let found = ENDINGS
        .iter()
        .map(|ending| folder.join(format!("{name}{ending}")))
        .find(|path| path.exists());
    for path in found.map(|path| files(path, 0)).transpose()?.unwrap_or_default() {
        let text = text::read_file(&path)?;
        let name = path.display().to_string();
        if text.starts_with("$ANSIBLE_VAULT") {
            return Err(format!(
                "{name} is encrypted, and may say how hosts are reached; pipe `ansible-inventory --list` into `-i -`"
            ));
        }
        variables.extend(Node::parse(&name, &text)?.variables());
    }
    Ok(variables)
}
