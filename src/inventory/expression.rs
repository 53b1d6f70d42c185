//! ClusterShell's node-set expressions: ranges, steps, dimensions, operators, groups and wildcards.

use std::collections::BTreeMap;

use serde::Deserialize;
use wildmatch::WildMatch;

use super::Address;
use super::nodeset::{NodeSet, is_padded};
use crate::base::{re, text};

/// Group name, or `source:name`, to the expression that defines it.
pub type Groups = BTreeMap<String, String>;

/// An expression that uses no groups.
pub fn parse(expression: &str) -> Result<NodeSet, String> {
    Evaluator::new(&Groups::new(), NodeSet::default()).evaluate(expression)
}

/// Counts the names that are handled, as a few lines can stand for millions.
#[derive(Clone, Copy, Debug, Default)]
pub struct Budget(usize);

impl Budget {
    pub fn spend(&mut self, names: usize) -> Result<(), String> {
        self.0 += names;
        if self.0 > MAX_MENTIONS {
            return Err(format!("its ranges and groups name hosts over {MAX_MENTIONS} times"));
        }
        Ok(())
    }
}

pub struct Evaluator<'a> {
    groups: &'a Groups,
    /// What `*` and `@*` range over.
    universe: NodeSet,
    opened: Vec<String>,
    resolved: BTreeMap<String, NodeSet>,
    budget: Budget,
    /// What `user@host:port` terms said.
    pub addresses: Vec<(NodeSet, Address)>,
    pub warnings: Vec<String>,
}

impl<'a> Evaluator<'a> {
    pub fn new(groups: &'a Groups, universe: NodeSet) -> Self {
        Self {
            groups,
            universe,
            opened: vec![],
            resolved: BTreeMap::new(),
            budget: Budget::default(),
            addresses: vec![],
            warnings: vec![],
        }
    }

    /// Goes on from what earlier expressions of the same file have spent.
    pub fn with_budget(self, budget: Budget) -> Self {
        Self { budget, ..self }
    }

    pub fn budget(&self) -> Budget {
        self.budget
    }

    /// Operators apply left to right, with no precedence. A space is a union.
    pub fn evaluate(&mut self, expression: &str) -> Result<NodeSet, String> {
        let mut settled = NodeSet::default();
        let mut added = Vec::new();
        for (operator, term) in split(expression)? {
            let operand = self.term(&term)?;
            self.budget.spend(operand.len())?;
            if operator == ',' && added.len() <= MAX_HOSTS {
                added.extend_from_slice(operand.names());
                continue;
            }
            self.budget.spend(settled.len())?;
            settled = settled.union(&added.drain(..).collect());
            if operator == '!' && settled.intersection(&operand).is_empty() {
                self.warnings.push(format!("the exclusion `{term}` matches no host"));
            }
            settled = within_limit(match operator {
                ',' => settled.union(&operand),
                '!' => settled.minus(&operand),
                '&' => settled.intersection(&operand),
                _ => settled.minus(&operand).union(&operand.minus(&settled)),
            })?;
        }
        within_limit(settled.names().iter().cloned().chain(added).collect())
    }

    fn term(&mut self, term: &str) -> Result<NodeSet, String> {
        if let Some(source) = term.strip_prefix("@@") {
            return Ok(self.source(source)?.into_iter().map(|(name, _)| name).collect());
        }
        if let Some(group) = term.strip_prefix('@') {
            return self.groups_named(group);
        }
        let (pattern, address) = split_address(term)?;
        let mut names = Vec::new();
        for name in expand(pattern)? {
            if !name.contains(['*', '?']) {
                check_name(&name)?;
                names.push(name.into());
            } else if self.universe.is_empty() {
                return Err(format!(
                    "the wildcard in `{term}` needs an inventory to match against; add -i FILE"
                ));
            } else {
                self.budget.spend(self.universe.len())?;
                let pattern = WildMatch::new(&name);
                names.extend(
                    self.universe.names().iter().filter(|each| pattern.matches(each)).cloned(),
                );
            }
        }
        let names: NodeSet = names.into_iter().collect();
        if address != Address::default() {
            self.addresses.push((names.clone(), address));
        }
        Ok(names)
    }

    /// The groups of one source, as their short names and their keys.
    fn source(&self, source: &str) -> Result<Vec<(&'a str, &'a str)>, String> {
        let members = self.groups.keys().filter_map(|key| {
            let (owner, name) = key.split_once(':').unwrap_or(("", key));
            (owner == source).then_some((name, key.as_str()))
        });
        let members: Vec<_> = members.collect();
        if members.is_empty() && !source.is_empty() {
            Err(format!("unknown group source `{source}`"))
        } else {
            Ok(members)
        }
    }

    fn groups_named(&mut self, reference: &str) -> Result<NodeSet, String> {
        let (source, pattern) = reference.split_once(':').unwrap_or(("", reference));
        if reference == "*" && !self.universe.is_empty() {
            return Ok(self.universe.clone());
        }
        let members = self.source(source)?;
        let mut hosts = NodeSet::default();
        for wanted in expand(pattern)? {
            let keys: Vec<_> =
                members.iter().filter(|(name, _)| WildMatch::new(&wanted).matches(name)).collect();
            if members.is_empty() {
                return Err(format!(
                    "group `@{wanted}` is unknown; groups come from an inventory, named with -i"
                ));
            } else if keys.is_empty() {
                return Err(format!(
                    "group {}",
                    text::not_one_of(&wanted, members.iter().map(|member| member.0))
                ));
            }
            for (_, key) in keys {
                hosts = within_limit(hosts.union(&self.group(key)?))?;
                self.budget.spend(hosts.len())?;
            }
        }
        Ok(hosts)
    }

    pub fn group(&mut self, key: &str) -> Result<NodeSet, String> {
        if let Some(hosts) = self.resolved.get(key) {
            return Ok(hosts.clone());
        }
        if self.opened.len() > 64 || self.opened.iter().any(|open| open == key) {
            return Err(format!("group `{key}` contains itself"));
        }
        self.opened.push(key.to_owned());
        let hosts = self.evaluate(&self.groups[key]);
        self.opened.pop();
        hosts.inspect(|hosts| drop(self.resolved.insert(key.to_owned(), hosts.clone())))
    }
}

pub fn too_many() -> String {
    format!("more than the limit of {MAX_HOSTS} hosts")
}

fn too_long() -> String {
    format!("a name is longer than the limit of {LONGEST_NAME} characters")
}

fn within_limit(hosts: NodeSet) -> Result<NodeSet, String> {
    if hosts.len() > MAX_HOSTS { Err(too_many()) } else { Ok(hosts) }
}

/// Terms, each with the operator before it.
fn split(expression: &str) -> Result<Vec<(char, String)>, String> {
    let missing = |operator| {
        format!("`{operator}` needs hosts on both sides in `{}`", text::shorten(expression, 60))
    };
    let mut terms: Vec<(char, String)> = Vec::new();
    let mut operator = None;
    let mut in_term = false;
    let mut in_range = false;
    for c in expression.chars() {
        match c {
            c if c.is_whitespace() => in_term &= in_range,
            ',' | '!' | '&' | '^' if !in_range => {
                if terms.is_empty() || operator.replace(c).is_some() {
                    return Err(missing(c));
                }
                in_term = false;
            }
            c => {
                match terms.last_mut() {
                    Some((_, term)) if in_term => term.push(c),
                    _ => terms.push((operator.take().unwrap_or(','), c.into())),
                }
                in_term = true;
                in_range = c == '[' || (in_range && c != ']');
            }
        }
    }
    operator.map_or(Ok(terms), |operator| Err(missing(operator)))
}

fn split_address(term: &str) -> Result<(&str, Address), String> {
    let mut address = Address::default();
    let mut rest = term;
    if let Some((user, host)) = rest.rsplit_once('@') {
        address.set("user", user)?;
        rest = host;
    }
    if let Some((host, port)) = rest.rsplit_once(':').filter(|(_, port)| !port.contains(']')) {
        address.set("port", port).map_err(|cause| format!("{cause} in `{term}`"))?;
        rest = host;
    }
    Ok((rest, address))
}

pub fn check_name(name: &str) -> Result<(), String> {
    let allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"._-".contains(&byte);
    if name.is_empty()
        || name.len() > LONGEST_NAME
        || name.starts_with(['-', '.'])
        || !name.bytes().all(allowed)
    {
        let name = text::shorten(name, 60);
        return Err(format!(
            "`{name}` is not a host name: use letters, digits, `.`, `_` and `-`, and no leading `-`"
        ));
    }
    Ok(())
}

/// The names of one term, the last index varying fastest.
fn expand(term: &str) -> Result<Vec<String>, String> {
    if re!(r"\]\d*\[").is_match(term) {
        return Err(format!("two ranges touch in `{term}`"));
    }
    if re!(r"/\d+[^\]]*\]\d").is_match(term) {
        return Err(format!("digits follow a range with a step in `{term}`"));
    }
    product(term, |before, item| {
        let stem = &before[before.trim_end_matches(|c: char| c.is_ascii_digit()).len()..];
        let Some(parts) = re!(r"^(\d+)(?:-(\d+)(?:/(\d+))?)?$").captures(item) else {
            return Err(format!(
                "bad range `[{item}]` in `{term}`; write it as [1-4,7] or [1-9/2]"
            ));
        };
        let (first, Some(last)) = (&parts[1], parts.get(2).map(|last| last.as_str())) else {
            return Ok(vec![item.to_owned()]);
        };
        let low = format!("{stem}{first}");
        let high = format!("{stem}{last}");
        if (is_padded(&low) || is_padded(&high)) && low.len() != high.len() {
            return Err(format!(
                "the ends of `{low}-{high}` are padded to different widths in `{term}`"
            ));
        }
        numbers(first, last, parts.get(3).map_or("1", |step| step.as_str()))
    })
}

/// The indexes from `first` to `last`, as wide as `first`.
pub(super) fn numbers(first: &str, last: &str, step: &str) -> Result<Vec<String>, String> {
    let (Ok(low), Ok(high), Ok(step @ 1..)) =
        (first.parse::<u64>(), last.parse::<u64>(), step.parse::<usize>())
    else {
        return Err(format!("bad range `{first}-{last}` with step `{step}`"));
    };
    if first.len() > LONGEST_NAME {
        return Err(too_long());
    }
    match high.checked_sub(low) {
        None => Err(format!("the range `{first}-{last}` runs backwards")),
        Some(span) if span / step as u64 >= MAX_HOSTS as u64 => Err(too_many()),
        _ => Ok((low..=high)
            .step_by(step)
            .map(|index| format!("{index:0width$}", width = first.len()))
            .collect()),
    }
}

/// Expands each `[item,item]` of `term` in order. `values` is given the text before the bracket and
/// one item.
pub(super) fn product(
    term: &str,
    values: impl Fn(&str, &str) -> Result<Vec<String>, String>,
) -> Result<Vec<String>, String> {
    let mut names = vec![String::new()];
    let mut rest = term;
    while let Some((before, after)) = rest.split_once('[') {
        let (items, tail) =
            after.split_once(']').ok_or_else(|| format!("`[` is never closed in `{term}`"))?;
        let mut indexes = Vec::new();
        for item in items.split(',') {
            indexes.extend(values(before, item.trim())?);
            if names.len() * indexes.len() > MAX_HOSTS {
                return Err(too_many());
            }
        }
        let widest = indexes.iter().map(String::len).max().unwrap_or(0);
        let plain = tail.find('[').unwrap_or(tail.len());
        if names.last().map_or(0, String::len) + before.len() + widest + plain > LONGEST_NAME {
            return Err(too_long());
        }
        names = names
            .iter()
            .flat_map(|name| indexes.iter().map(move |index| format!("{name}{before}{index}")))
            .collect();
        rest = tail;
    }
    Ok(names.into_iter().map(|name| name + rest).collect())
}

pub const MAX_HOSTS: usize = 100_000;
/// Enough for the most hosts, each in several groups.
const MAX_MENTIONS: usize = 2_000_000;
const LONGEST_NAME: usize = 253;

impl<'de> Deserialize<'de> for NodeSet {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        parse(&String::deserialize(deserializer)?).map_err(serde::de::Error::custom)
    }
}
