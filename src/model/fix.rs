//! What would mend a finding. `plans::fixes` has a remedy of each name.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::base::Requirement;

/// One whose name this version does not know is shown, and never run.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Fix {
    #[serde(rename = "do")]
    pub name: String,
    #[serde(flatten)]
    arguments: BTreeMap<String, Value>,
}

impl Fix {
    pub fn named(name: &str) -> Self {
        Self { name: name.into(), arguments: BTreeMap::new() }
    }

    pub fn with(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.arguments.insert(key.into(), value.into());
        self
    }

    pub fn install(recipe: &str, version: Option<Requirement>) -> Self {
        let pin = version.filter(Requirement::is_a_pin).map(String::from);
        Self::named("install").with("recipe", recipe).with("version", pin)
    }

    /// Empty if it has none.
    pub fn argument(&self, key: &str) -> &str {
        self.arguments.get(key).and_then(Value::as_str).unwrap_or_default()
    }
}
