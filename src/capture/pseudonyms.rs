//! Replacing the words that tell a site: the names of hosts, switches and users, and serial numbers.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use regex::Captures;

use crate::base::{group_by, re, worded};
use crate::inventory::{self, NodeSet, natural};

worded! {
    /// Each word begins the pseudonyms of its kind.
    pub enum Kind { Host = "host", Switch = "switch", User = "user", Serial = "SN", Domain = "domain" }
}

/// A name in a longer word, such as a file's, has at most this many parts.
const MOST_PARTS: usize = 12;

pub struct Pseudonyms {
    /// The words of the tools themselves. To replace one would change what their output means.
    vocabulary: HashSet<String>,
    found: BTreeMap<String, Kind>,
    given: HashMap<String, String>,
    /// The names that are such words.
    pub left: BTreeSet<String>,
}

fn is_a_products(word: &str) -> bool {
    re!(r"^(mlx\w+|ib\d+|hca(-\d+)?|u\d+|mt\d+|m?[qs][mbx]\d+\S*|connectx\S*|quantum\S*|switchib\S*|bluefield\S*|mellanox|technologies|aggregation|node|switch|localhost|localdomain|nobody|ubuntu|[a-z]{1,2}|[\d.:-]+)$")
        .is_match(word)
}

/// 0 is `a`, and 26 is `ba`.
fn letters(number: usize) -> String {
    let last = char::from(b'a' + (number % 26) as u8);
    if number < 26 { last.into() } else { format!("{}{last}", letters(number / 26)) }
}

impl Pseudonyms {
    pub fn beside(tools: &str) -> Self {
        let words = re!(r"[A-Za-z]\w*").find_iter(tools).map(|word| word.as_str().to_lowercase());
        Self {
            vocabulary: words.collect(),
            found: BTreeMap::new(),
            given: HashMap::new(),
            left: BTreeSet::new(),
        }
    }

    /// A host's domain is a name of its own, so that its short name still matches.
    pub fn add(&mut self, kind: Kind, name: &str) {
        let name = name.trim().to_lowercase();
        if !name.contains(char::is_alphanumeric) || name.parse::<std::net::IpAddr>().is_ok() {
            return;
        }
        if let Some((own, domain)) = name.split_once('.').filter(|_| kind == Kind::Host) {
            self.add(kind, own);
            return self.add(Kind::Domain, domain);
        }
        if kind != Kind::Serial && is_a_products(&name) {
            return;
        }
        if self.vocabulary.contains(&name) {
            self.left.extend((name != "root").then_some(name));
        } else {
            self.found.entry(name).or_insert(kind);
        }
    }

    /// Names that begin with the same letters still do, and keep their order: by that the checks
    /// tell a storage array from a GPU host.
    pub fn settle(&mut self) {
        for (kind, names) in group_by(self.found.iter().map(|(name, kind)| (*kind, name))) {
            let has_families = matches!(kind, Kind::Host | Kind::Switch);
            let family = |name: &str| -> String {
                name.chars().take_while(|c| has_families && c.is_alphabetic()).collect()
            };
            let families = group_by(names.into_iter().map(|name| (family(name), name)));
            for (family, (_, mut names)) in families.into_iter().enumerate() {
                names.sort_by(|left, right| natural(left, right));
                let family = if has_families { letters(family) } else { String::new() };
                let width = names.len().to_string().len().max(2);
                let numbered = names.into_iter().zip(1..);
                self.given.extend(numbered.map(|(name, number)| {
                    (name.clone(), format!("{kind}{family}{number:0width$}"))
                }));
            }
        }
    }

    /// At each part of the word, the longest name that begins there is replaced.
    fn within(&self, word: &str) -> String {
        let parts: Vec<_> = word.split_inclusive(['.', '-', '_']).collect();
        let mut hidden = String::new();
        let mut at = 0;
        while at < parts.len() {
            let longest = (at + 1..=parts.len().min(at + MOST_PARTS)).rev().find_map(|end| {
                let run = parts[at..end].concat();
                let name = run.trim_end_matches(['.', '-', '_']);
                Some((
                    end,
                    format!("{}{}", self.given.get(&name.to_lowercase())?, &run[name.len()..]),
                ))
            });
            let (end, text) = longest.unwrap_or_else(|| (at + 1, parts[at].into()));
            hidden += &text;
            at = end;
        }
        hidden
    }

    fn in_node_set(&self, expression: &str) -> Option<String> {
        let hosts = inventory::parse(expression).ok()?;
        let hidden: Vec<_> = hosts.iter().map(|name| self.within(name)).collect();
        let is_the_sites = hosts.iter().zip(&hidden).any(|(old, new)| old != new);
        is_the_sites.then(|| hidden.iter().map(String::as_str).collect::<NodeSet>().to_string())
    }

    pub fn hide(&self, text: &str) -> String {
        let node_set = re!(r"\b[A-Za-z][\w.-]*(\[\d+[,-][\d,-]+\][\w.-]*)+");
        let text = node_set.replace_all(text, |found: &Captures| {
            self.in_node_set(&found[0]).unwrap_or(found[0].into())
        });
        re!(r"[A-Za-z0-9][A-Za-z0-9._-]*")
            .replace_all(&text, |word: &Captures| self.within(&word[0]))
            .into_owned()
    }
}
