//! The two syntaxes of the fabric's config files: `key value` (opensm.conf, sharp_am.cfg) and INI
//! (gv.cfg).

use std::ops::Range;

use crate::base::re;

/// The lines that belong to `section`, or all of them. None if there is no such section.
fn scope(lines: &[&str], section: Option<&str>) -> Option<Range<usize>> {
    let Some(section) = section else { return Some(0..lines.len()) };
    let start =
        lines.iter().position(|line| line.trim().eq_ignore_ascii_case(&format!("[{section}]")))?
            + 1;
    let length = lines[start..].iter().position(|line| line.trim_start().starts_with('['));
    Some(start..length.map_or(lines.len(), |length| start + length))
}

fn setting<'a>(line: &'a str, key: &str) -> Option<&'a str> {
    let parts = re!(r"^\s*(\w+)(?:\s*=\s*|\s+)(.*?)\s*(?:\s#.*)?$").captures(line.trim_end())?;
    parts[1].eq_ignore_ascii_case(key).then(|| parts.get(2).map_or("", |value| value.as_str()))
}

/// The last value of a key, which is the one that counts. OpenSM writes `(null)` for none.
pub fn get<'a>(text: &'a str, section: Option<&str>, key: &str) -> Option<&'a str> {
    let lines: Vec<_> = text.lines().collect();
    let last = lines[scope(&lines, section)?].iter().rev().find_map(|line| setting(line, key));
    last.filter(|value| !["", "(null)"].contains(value))
}

/// The line that `get` takes its value from.
pub fn line<'a>(text: &'a str, section: Option<&str>, key: &str) -> Option<&'a str> {
    let lines: Vec<_> = text.lines().collect();
    let last = lines[scope(&lines, section)?].iter().rfind(|line| setting(line, key).is_some());
    last.map(|line| line.trim())
}

pub fn flag(text: &str, section: Option<&str>, key: &str) -> Option<bool> {
    match get(text, section, key)?.to_lowercase().as_str() {
        "true" | "yes" | "1" | "on" => Some(true),
        "false" | "no" | "0" | "off" => Some(false),
        _ => None,
    }
}

pub fn engines(opensm_conf: &str) -> Vec<String> {
    let list =
        get(opensm_conf, None, "routing_engine").unwrap_or_default().split(',').map(str::trim);
    list.filter(|engine| !["", "no_fallback"].contains(engine)).map(str::to_owned).collect()
}

/// The text with every setting of the key replaced, or with one added. This is the preview of the
/// edit that the host makes itself, so that a masked copy of a file can never be written back.
pub fn set(text: &str, section: Option<&str>, key: &str, value: &str) -> String {
    let mut lines: Vec<_> = text.lines().collect();
    let new = if section.is_some() { format!("{key} = {value}") } else { format!("{key} {value}") };
    let heading = format!("[{}]", section.unwrap_or_default());
    match scope(&lines, section) {
        None => lines.extend([heading.as_str(), &new]),
        Some(scope) if lines[scope.clone()].iter().all(|line| setting(line, key).is_none()) => {
            lines.insert(if section.is_some() { scope.start } else { scope.end }, &new);
        }
        Some(scope) => lines[scope]
            .iter_mut()
            .filter(|line| setting(line, key).is_some())
            .for_each(|line| *line = &new),
    }
    lines.join("\n") + "\n"
}
