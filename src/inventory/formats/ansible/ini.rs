//! Ansible's INI form.

use std::path::Path;

use super::connection::Variables;
use super::model::{Model, UNGROUPED};
use crate::base::re;
use crate::inventory::Inventory;

#[derive(Clone, Copy)]
enum Part {
    Hosts,
    Variables,
    Children,
}

/// Ansible takes a value for a Python literal if it is one, and otherwise as it stands.
fn literal(value: &str) -> String {
    let quoted_or_number = re!(r#"^(?:'([^']*)'|"((?:[^"\\]|\\.)*)"|(-?\d+))\s*(?:#.*)?$"#);
    match quoted_or_number.captures(value) {
        Some(parts) => parts.extract::<1>().1[0].replace("\\\"", "\""),
        None => value.into(),
    }
}

fn variable(text: &str) -> Result<(String, String), String> {
    let (key, value) = text.split_once('=').ok_or(format!("expected KEY=VALUE, found `{text}`"))?;
    Ok((key.trim().into(), literal(value.trim())))
}

fn part_named(word: &str) -> Result<Part, String> {
    match word.to_lowercase().as_str() {
        "" | "hosts" => Ok(Part::Hosts),
        "vars" => Ok(Part::Variables),
        "children" => Ok(Part::Children),
        other => Err(format!("a section ends in :vars or :children, not :{other}")),
    }
}

fn read_line(model: &mut Model, group: &str, part: Part, line: &str) -> Result<(), String> {
    match part {
        Part::Children => {
            let child = line.split('#').next().unwrap_or_default().trim();
            model.group(group).children.insert(child.into());
        }
        Part::Variables => model.group(group).variables.extend([variable(line)?]),
        Part::Hosts => {
            let words = shlex::split(line).ok_or("a quote is never closed")?;
            let variables = words
                .iter()
                .skip(1)
                .map(|word| variable(word))
                .collect::<Result<Variables, _>>()?;
            model.add_hosts(group, words.first().map_or("", String::as_str), &variables)?;
        }
    }
    Ok(())
}

pub fn read(name: &str, text: &str, folder: Option<&Path>) -> Result<Inventory, String> {
    let mut model = Model::default();
    let mut group = UNGROUPED.to_owned();
    let mut part = Part::Hosts;
    for (index, line) in text.lines().map(str::trim).enumerate() {
        let placed = |cause| format!("{name}:{}: {cause}", index + 1);
        if let Some(section) =
            re!(r"^\[\s*([^:\]\s]+)(?::(\w+))?\s*\]\s*(?:[#;].*)?$").captures(line)
        {
            group = section[1].to_owned();
            part = part_named(section.get(2).map_or("", |part| part.as_str())).map_err(placed)?;
            model.group(&group);
        } else if !line.is_empty() && !line.starts_with(['#', ';']) {
            read_line(&mut model, &group, part, line).map_err(placed)?;
        }
    }
    model.finish(name, folder)
}
