//! YAML or JSON as Ansible means it.

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::Value;

use super::connection::Variables;
use crate::base::re;
use crate::inventory::formats::common::parse_yaml;

/// A value with its keys in the file's order, as a later variable replaces an earlier one.
#[derive(Deserialize)]
#[serde(untagged)]
pub enum Node {
    Map(IndexMap<String, Node>),
    List(Vec<Node>),
    Plain(Value),
}

static NOTHING: Node = Node::Plain(Value::Null);

impl Node {
    /// Ansible's own tags are dropped, as the parser would hide the values under them. What is
    /// encrypted still says so in its text.
    pub fn parse(name: &str, text: &str) -> Result<Self, String> {
        parse_yaml(
            name,
            &re!(r"(\s)!(?:vault(?:-encrypted)?|unsafe)(\s)").replace_all(text, "$1$2"),
        )
    }
    pub fn get(&self, key: &str) -> &Self {
        match self {
            Self::Map(map) => map.get(key).unwrap_or(&NOTHING),
            _ => &NOTHING,
        }
    }

    /// `--list` wraps a value that was composed, or that is encrypted.
    fn text(&self) -> Option<String> {
        match self {
            Self::Plain(Value::Null) => Some(String::new()),
            Self::Plain(Value::String(text)) => Some(text.clone()),
            Self::Plain(other) => Some(other.to_string()),
            Self::Map(map) => map.get("__ansible_unsafe").or(map.get("__ansible_vault"))?.text(),
            Self::List(_) => None,
        }
    }

    /// The keys of a map or the items of a list, each with its value.
    pub fn entries(&self) -> Vec<(String, &Self)> {
        match self {
            Self::Map(map) => map.iter().map(|(key, value)| (key.clone(), value)).collect(),
            Self::List(items) => {
                items.iter().map(|item| (item.text().unwrap_or_default(), &NOTHING)).collect()
            }
            Self::Plain(Value::Null) => Vec::new(),
            Self::Plain(_) => vec![(self.text().unwrap_or_default(), &NOTHING)],
        }
    }

    pub fn variables(&self) -> Variables {
        self.entries().into_iter().filter_map(|(key, value)| Some((key, value.text()?))).collect()
    }
}
