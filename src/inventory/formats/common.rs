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

pub const STOPPED: &str = "that is not running";

/// Google's words for a machine that is off, and Slurm's for one that is not there yet. A Slurm node
/// that is powered down is started on demand, and stays.
pub fn is_stopped(state: &str) -> bool {
    re!(r"(?i)^(terminated|stopped|stopping|suspended|suspending|future|futr)\W*$").is_match(state)
}

/// Without its comment.
fn content(line: &str) -> &str {
    let line = line.trim();
    let end = re!(r"^;|(^|\s)#").find(line).map_or(line.len(), |comment| comment.start());
    line[..end].trim_end()
}

pub fn content_lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().map(content).filter(|line| !line.is_empty())
}

/// Calls `read` with each of the [`content_lines`], and puts the place before any error.
pub fn each_line<'a>(
    name: &str,
    text: &'a str,
    mut read: impl FnMut(&'a str) -> Result<(), String>,
) -> Result<(), String> {
    for (index, line) in text.lines().map(content).enumerate().filter(|(_, line)| !line.is_empty())
    {
        read(line).map_err(|cause| format!("{name}:{}: {cause}", index + 1))?;
    }
    Ok(())
}

/// Or JSON, which is quicker to try first.
pub fn parse_yaml<T: serde::de::DeserializeOwned>(name: &str, text: &str) -> Result<T, String> {
    serde_json::from_str(text).or_else(|_| serde_saphyr::from_str(text)).map_err(|error| {
        let line = error.location().map_or(1, |place| place.line());
        format!("{name}:{line}: {}", error.to_string().lines().next().unwrap_or(""))
    })
}
