//! Vendor versions, which are dotted numbers. Package managers order their own version strings.

use std::cmp::Ordering;

/// The leading dotted number, without epoch, revision or build: `1:2.27.5-1+cuda12.9` gives
/// `2.27.5`.
pub fn upstream(text: &str) -> &str {
    let text = text.trim().trim_start_matches('v');
    let text = text
        .split_once(':')
        .filter(|(epoch, _)| epoch.parse::<u8>().is_ok())
        .map_or(text, |(_, rest)| rest);
    text[..text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len())]
        .trim_end_matches('.')
}

pub fn without_epoch(version: &str) -> &str {
    version.split_once(':').map_or(version, |(_, rest)| rest)
}

pub fn parts(text: &str) -> Vec<u64> {
    upstream(text).split('.').map_while(|part| part.parse().ok()).collect()
}

pub fn major(text: &str) -> u64 {
    parts(text).first().copied().unwrap_or(0)
}

/// Compares part by part; a missing part is zero.
pub fn compare(left: &str, right: &str) -> Ordering {
    let mut left = parts(left);
    let mut right = parts(right);
    let length = left.len().max(right.len());
    left.resize(length, 0);
    right.resize(length, 0);
    left.cmp(&right)
}

pub fn at_least(found: &str, floor: &str) -> bool {
    compare(found, floor).is_ge()
}

/// Whether `found` is `wanted` or a refinement of it: `2.27` is met by `2.27.5-1`, but not by
/// `2.270`.
pub fn meets(found: &str, wanted: &str) -> bool {
    found
        .strip_prefix(wanted)
        .is_some_and(|rest| !rest.starts_with(|c: char| c.is_ascii_alphanumeric()))
}

/// The first `count` parts.
pub fn truncate(text: &str, count: usize) -> String {
    upstream(text).split('.').take(count).collect::<Vec<_>>().join(".")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_compare_by_number() {
        assert!(
            at_least("550.120", "550.90.07")
                && !at_least("2.9", "2.23")
                && at_least("1.1", "1.1.0")
        );
        assert_eq!(upstream("1:2.27.5-1+cuda12.9"), "2.27.5");
        assert!(meets("2.27.5-1", "2.27") && !meets("2.270", "2.27"));
    }
}
