//! Ansible's YAML form, and the JSON of `ansible-inventory --list`.

use std::path::Path;

use super::model::{ALL, Model};
use super::node::Node;
use crate::base::toml_file;
use crate::inventory::Inventory;

/// An error comes with the key that it is about.
fn read_group(model: &mut Model, group: &str, body: &Node) -> Result<(), (String, String)> {
    model.group(group);
    let listed = matches!(body, Node::List(_)).then(|| ("hosts".to_owned(), body));
    for (section, content) in listed.map_or_else(|| body.entries(), |hosts| vec![hosts]) {
        match section.as_str() {
            "vars" => model.group(group).variables.extend(content.variables()),
            "hosts" => {
                for (pattern, own) in content.entries() {
                    model
                        .add_hosts(group, &pattern, &own.variables())
                        .map_err(|cause| (pattern, cause))?;
                }
            }
            "children" => {
                for (child, body) in content.entries() {
                    read_group(model, &child, body)?;
                    model.group(group).children.insert(child);
                }
            }
            _ => {
                let cause = format!(
                    "`{section}` stands in group `{group}`, but not under its hosts, vars or children"
                );
                return Err((section, cause));
            }
        }
    }
    Ok(())
}

pub fn read(name: &str, text: &str, folder: Option<&Path>) -> Result<Inventory, String> {
    let top = Node::parse(name, text)?;
    let mut model = Model::default();
    let placed = |(key, cause): (String, String)| {
        toml_file::at(name, text, text.find(&key).unwrap_or(0), &cause)
    };
    for (group, body) in top.entries().into_iter().filter(|(group, _)| group != "_meta") {
        read_group(&mut model, &group, body).map_err(placed)?;
    }
    let listed = top.get("_meta").get("hostvars");
    for (host, own) in listed.entries() {
        model.add_hosts(ALL, &host, &own.variables()).map_err(|cause| placed((host, cause)))?;
    }
    // `--list` has applied the folders already.
    model.finish(name, folder.filter(|_| !matches!(listed, Node::Map(_))))
}
