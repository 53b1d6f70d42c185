//! What the readers of several formats share.

use crate::base::re;
use crate::inventory::Role;

/// The role that a group name or a spreadsheet cell implies.
pub fn role_named(word: &str) -> Option<Role> {
    match word.trim().to_lowercase().as_str() {
        "management" | "ufm" | "sm" | "opensm" => Some(Role::Management),
        "switch" | "switches" => Some(Role::Switch),
        "login" | "logins" => Some(Role::Login),
        _ => None,
    }
}

/// Calls `read` with each line that is not blank, without its comment, and puts the place before
/// any error.
pub fn each_line(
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
