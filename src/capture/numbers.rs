//! Replacing the numbers that tell a site: addresses, GUIDs and UUIDs. Equal ones stay equal.

use std::collections::{BTreeSet, HashMap};
use std::net::{Ipv4Addr, Ipv6Addr};

use regex::{Captures, Regex};

use crate::base::re;

const FIRST_GUID: u64 = 0x0a00_a000_0000_0000;
/// Shorter numbers are counts and times. Larger ones are masks and subnet prefixes.
const GUIDS: std::ops::Range<u64> = 1 << 44..0xfe << 56;
const LINK_LOCAL: u64 = 0xfe80 << 48;
const PRIVATE_PREFIX: u64 = 0xfd00 << 48;

/// Go through all texts twice: the first time only gathers the GUIDs, which keep their order.
#[derive(Default)]
pub struct Numbers {
    gathered: BTreeSet<u64>,
    guids: HashMap<u64, u64>,
    /// Of each address's first octets, what the last of them becomes; and how many follow them.
    octets: HashMap<Vec<u8>, (u8, u8)>,
    others: HashMap<String, u64>,
}

/// `change` is also given the text before and after, and returns None to leave a match as it is.
fn replace(
    pattern: &Regex,
    text: &str,
    mut change: impl FnMut(&str, &str, &str) -> Option<String>,
) -> String {
    let changed = pattern.replace_all(text, |found: &Captures| {
        let found = found.get_match();
        let (before, after) = (&text[..found.start()], &text[found.end()..]);
        change(before, found.as_str(), after).unwrap_or_else(|| found.as_str().into())
    });
    changed.into_owned()
}

/// As in `5.8-1.0.1.1`, `libx.so.8.9.7.29`, `9.1.0.70-1` or `version 2.25.1.0`.
fn is_a_version(before: &str, after: &str) -> bool {
    let near = &before[before.floor_char_boundary(before.len().saturating_sub(24))..];
    re!(r"(?i)(\w\.|[\w][-_+~]|(version|release)\W*)$").is_match(near)
        || re!(r"^([.-]\d|[+~]\w)").is_match(after)
}

fn in_fours(digits: &str) -> String {
    (0..digits.len()).step_by(4).map(|at| &digits[at..at + 4]).collect::<Vec<_>>().join(":")
}

impl Numbers {
    pub fn settle(&mut self) {
        self.guids = self.gathered.iter().copied().zip((FIRST_GUID + 16..).step_by(16)).collect();
    }

    fn guid(&mut self, guid: u64) -> Option<u64> {
        self.gathered.extend(GUIDS.contains(&guid).then_some(guid));
        self.guids.get(&guid).copied()
    }

    fn serial_number(&mut self, of: &str) -> u64 {
        let next = self.others.len() as u64 + 1;
        *self.others.entry(of.to_lowercase()).or_insert(next)
    }

    /// Addresses that share their first octets still do.
    fn ipv4(&mut self, address: Ipv4Addr) -> Option<Ipv4Addr> {
        let old = address.octets();
        if matches!(old[0], 0 | 127 | 224..) {
            return None;
        }
        let mut new = [0; 4];
        for depth in 0..4 {
            let siblings = self.octets.entry(old[..depth].into()).or_default().1;
            if !self.octets.contains_key(&old[..=depth]) {
                let first: u8 = if depth == 0 { 20 } else { 1 };
                self.octets.insert(old[..=depth].into(), (first.wrapping_add(siblings), 0));
                self.octets.entry(old[..depth].into()).or_default().1 = siblings.wrapping_add(1);
            }
            new[depth] = self.octets[&old[..=depth]].0;
        }
        Some(new.into())
    }

    fn ipv6(&mut self, address: Ipv6Addr) -> Option<Ipv6Addr> {
        if let Some(inner) = address.to_ipv4_mapped() {
            return Some(self.ipv4(inner)?.to_ipv6_mapped());
        }
        let [prefix, own] = [(address.to_bits() >> 64) as u64, address.to_bits() as u64];
        let prefix = match prefix {
            0 => return None,
            LINK_LOCAL => prefix,
            _ => PRIVATE_PREFIX + self.serial_number(&format!("{prefix}/64")),
        };
        let own = match self.guid(own) {
            Some(guid) => guid,
            None if own == 0 => 0,
            None => self.serial_number(&own.to_string()),
        };
        Some(Ipv6Addr::from_bits(u128::from(prefix) << 64 | u128::from(own)))
    }

    /// An IPv6 address or a GID, a GUID as sysfs writes it, or a hardware address.
    fn with_colons(&mut self, found: &str) -> Option<String> {
        let digits = found.replace(':', "");
        let groups = found.split(':').count();
        if let Ok(address) = found.parse() {
            let new = self.ipv6(address)?;
            let is_in_full = digits.len() == 32;
            Some(if is_in_full {
                in_fours(&format!("{:032x}", new.to_bits()))
            } else {
                new.to_string()
            })
        } else if (groups, digits.len()) == (4, 16) {
            Some(in_fours(&format!("{:016x}", self.guid(u64::from_str_radix(&digits, 16).ok()?)?)))
        } else {
            let is_hardware = groups >= 6 && digits.len() == 2 * groups;
            let [.., high, middle, low] =
                self.serial_number(is_hardware.then_some(found)?).to_be_bytes();
            Some(format!("02:{}{high:02x}:{middle:02x}:{low:02x}", "00:".repeat(groups - 4)))
        }
    }

    fn uuid(&mut self, found: &str) -> Option<String> {
        found.find(|digit| !"0-".contains(digit))?;
        Some(format!("00000000-0000-4000-8000-{:012x}", self.serial_number(found)))
    }

    /// A number with no letter is a GUID only where it is marked as hexadecimal, or is known as one.
    fn hexadecimal(&mut self, before: &str, found: &str) -> Option<String> {
        let digits = found.trim_start_matches("0x");
        let value = u64::from_str_radix(digits, 16).ok()?;
        let is_marked =
            digits != found || before.ends_with(['(', '-']) || digits.contains(char::is_alphabetic);
        let new = if is_marked { self.guid(value)? } else { *self.guids.get(&value)? };
        Some(format!(
            "{}{new:0width$x}",
            &found[..found.len() - digits.len()],
            width = digits.len()
        ))
    }

    /// Of our own JSON, in which GUIDs are decimal.
    pub fn hide_decimal(&mut self, text: &str) -> String {
        replace(re!(r"\b\d{14,20}\b"), text, |before, found, _| {
            let is_a_number = before.ends_with([':', '[', ',']);
            Some(self.guid(found.parse().ok().filter(|_| is_a_number)?)?.to_string())
        })
    }

    /// `has_versions` is for a text with many, where only the address in a URL is taken for one.
    pub fn hide(&mut self, text: &str, has_versions: bool) -> String {
        let text = replace(re!(r"(?i)\b(0x)?[0-9a-f]{12,16}\b"), text, |before, found, _| {
            let ends_a_uuid = found.len() == 12 && before.ends_with('-');
            self.hexadecimal(before, Some(found).filter(|_| !ends_a_uuid)?)
        });
        let uuid = re!(r"(?i)\b[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\b");
        let text = replace(uuid, &text, |_, found, _| self.uuid(found));
        let text = replace(
            re!(r"(?i)\b[0-9a-f]{2,4}(::?[0-9a-f]{1,4}){1,19}\b"),
            &text,
            |_, found, after| {
                self.with_colons(Some(found).filter(|_| !re!(r"^\.\d").is_match(after))?)
            },
        );
        replace(re!(r"\b\d{1,3}(\.\d{1,3}){3}\b"), &text, |before, found, after| {
            let is_one = before.ends_with("//")
                || before.ends_with('@')
                || !(has_versions || is_a_version(before, after));
            Some(self.ipv4(found.parse().ok().filter(|_| is_one)?)?.to_string())
        })
    }
}
