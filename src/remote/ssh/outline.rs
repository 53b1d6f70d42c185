//! Enough of `ssh_config` to tell which hosts must get the same answer from `ssh -G`. What a line
//! means is never decided here.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::Path;

use wildmatch::WildMatch;

use super::target::{Target, tilde};
use crate::base::{re, text};

const DEEPEST_INCLUDE: u8 = 16;
/// `ssh -G` prints these with their tokens as they are.
const FILLED_IN_LATER: [&str; 5] =
    ["identityfile", "certificatefile", "proxycommand", "localcommand", "remotecommand"];
/// It fills these in, and one host's answer can be redone for another.
const REDONE: [&str; 4] = ["hostname", "controlpath", "userknownhostsfile", "identityagent"];

#[derive(Default)]
pub struct Outline {
    /// The patterns of `Host` and `Match` without a wildcard, in lower case, and those with one.
    names: HashSet<String>,
    wildcards: Vec<WildMatch>,
    /// For each of [`REDONE`], the values that have a token and those that have none.
    templates: BTreeMap<String, BTreeSet<String>>,
    literals: HashSet<(String, String)>,
    /// Something in it, such as `Match exec`, may answer differently for every host.
    is_personal: bool,
}

/// Hosts that agree on this match the same `Host` and `Match` lines.
#[derive(PartialEq, Eq, Hash)]
pub struct Kind(Vec<bool>);

impl Outline {
    /// `folder` is where a relative `Include` is looked for.
    pub fn add_file(&mut self, path: &Path, folder: &Path, depth: u8) {
        for line in text::read_file(path).unwrap_or_default().lines() {
            self.add_line(line, folder, depth);
        }
    }

    fn add_line(&mut self, line: &str, folder: &Path, depth: u8) {
        let Some(parts) = re!(r#"^\s*"?([A-Za-z0-9]+)"?(?:\s*=\s*|\s+)(.*)"#).captures(line) else {
            return;
        };
        let key = parts[1].to_lowercase();
        if FILLED_IN_LATER.contains(&key.as_str()) {
            return;
        }
        let words = shlex::split(&parts[2]).unwrap_or_default();
        let has_token = words.concat().contains('%');
        self.is_personal |= words.is_empty();
        match key.as_str() {
            "host" => words.iter().for_each(|pattern| self.add_pattern(pattern)),
            "match" => {
                self.is_personal |= words.iter().any(|word| re!(r"(?i)^!?exec\b").is_match(word));
                words
                    .iter()
                    .flat_map(|list| list.split([',', '=']))
                    .for_each(|pattern| self.add_pattern(pattern));
            }
            "include" => words.iter().for_each(|pattern| self.include(pattern, folder, depth)),
            "canonicalizehostname" => self.is_personal |= words != ["no"],
            _ if !REDONE.contains(&key.as_str()) => self.is_personal |= has_token,
            _ => {
                let value = words.iter().map(|word| tilde(word)).collect::<Vec<_>>().join(" ");
                self.is_personal |= has_token && value.contains('$');
                match has_token {
                    true => self.templates.entry(key).or_default().insert(value),
                    false => self.literals.insert((key, value.to_lowercase())),
                };
            }
        }
    }

    fn add_pattern(&mut self, pattern: &str) {
        let pattern = pattern.trim_start_matches('!');
        if pattern.contains(['*', '?']) {
            self.wildcards
                .extend([WildMatch::new(pattern), WildMatch::new_case_insensitive(pattern)]);
        } else {
            self.names.insert(pattern.to_lowercase());
        }
    }

    fn include(&mut self, pattern: &str, folder: &Path, depth: u8) {
        let found = glob::glob(&folder.join(tilde(pattern)).to_string_lossy());
        self.is_personal |= pattern.contains(['%', '$'])
            || pattern.starts_with('~') && !pattern.starts_with("~/")
            || found.is_err();
        for file in found.into_iter().flatten().flatten().filter(|_| depth < DEEPEST_INCLUDE) {
            self.add_file(&file, folder, depth + 1);
        }
    }

    fn templates(&self, key: &str) -> impl Iterator<Item = &str> {
        self.templates.get(key).into_iter().flatten().map(String::as_str)
    }

    /// None for a host that is a kind of its own. `address` is what the inventory says.
    pub fn kind(&self, name: &str, address: Option<&str>) -> Option<Kind> {
        let derived = self.templates("hostname").map(|template| template.replace("%h", name));
        let spellings: Vec<_> = derived
            .chain([name.into()])
            .chain(address.map(String::from))
            .flat_map(|each| [each.to_lowercase(), each])
            .collect();
        if self.is_personal || spellings.iter().any(|each| self.names.contains(each)) {
            return None;
        }
        Some(Kind(
            self.wildcards
                .iter()
                .flat_map(|pattern| spellings.iter().map(|each| pattern.matches(each)))
                .collect(),
        ))
    }

    /// Every line that could have given `answer` must lead to the same value for the other host.
    fn redo(&self, key: &str, answer: &str, fill: impl Fn(&str) -> [String; 2]) -> Option<String> {
        let unset = (key == "hostname").then_some("%h");
        let filled = self.templates(key).chain(unset).map(fill);
        let mut values: BTreeSet<_> =
            filled.filter(|[then, _]| then == answer).map(|[_, now]| now).collect();
        if self.literals.contains(&(key.into(), answer.to_lowercase())) {
            values.insert(answer.into());
        }
        values.pop_first().filter(|_| values.is_empty())
    }

    /// The answer for another host of `known`'s kind, if it follows from that one's.
    pub fn adapt(&self, known: &Target, name: &str, address: Option<&str>) -> Option<Target> {
        let fill = |template: &str| {
            [&known.name, name].map(|name| template.replace("%h", name).to_lowercase())
        };
        let hostname = match address {
            Some(address) => address.to_lowercase(),
            None => self.redo("hostname", &known.hostname, fill)?,
        };
        // `ssh` rewrites an address that is not in its usual form, such as 10.1 or fd00:0::1.
        let is_numeric = re!(r"^[\d.x]+$|:").is_match(&hostname);
        if is_numeric && hostname.parse::<std::net::IpAddr>().ok()?.to_string() != hostname {
            return None;
        }
        let mut target = Target { name: name.into(), hostname, ..known.clone() };
        for key in self.templates.keys().filter(|key| *key != "hostname") {
            let Some(answer) = known.get(key).filter(|_| !known.is_default(key)) else { continue };
            let value = self
                .redo(key, answer, |template| [known.expand(template), target.expand(template)])?;
            target.own.insert(key.clone(), value);
        }
        Some(target)
    }
}
