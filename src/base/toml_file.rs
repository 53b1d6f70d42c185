//! Reading TOML so that every error names the file, the line and, for a misspelt key, the likely
//! one.

use serde::de::DeserializeOwned;

use super::{re, text};

pub fn parse<T: DeserializeOwned>(name: &str, source: &str) -> Result<T, String> {
    toml::from_str(source).map_err(|error| {
        let message = match re!(r"^unknown (?:field|variant) `([^`]*)`, expected (.*)")
            .captures(error.message())
        {
            Some(parts) => text::not_one_of(&parts[1], parts[2].split('`').skip(1).step_by(2)),
            None => error.message().trim().to_owned(),
        };
        at(name, source, error.span().map_or(0, |span| span.start), &message)
    })
}

/// `file:line: message` for a byte offset in `source`.
pub fn at(name: &str, source: &str, offset: usize, message: &str) -> String {
    format!(
        "{name}:{}: {message}",
        source.bytes().take(offset).filter(|&byte| byte == b'\n').count() + 1
    )
}

/// Lays `patch` over `base`: tables merge, arrays of tables are prepended to, and other values are
/// replaced.
pub fn merge(base: &mut toml::Table, patch: toml::Table) {
    use toml::Value::{Array, Table};
    for (key, value) in patch {
        match (base.get_mut(&key), value) {
            (Some(Table(old)), Table(new)) => merge(old, new),
            (Some(Array(old)), Array(new)) if new.first().is_some_and(toml::Value::is_table) => {
                old.splice(0..0, new);
            }
            (_, value) => {
                base.insert(key, value);
            }
        }
    }
}
