//! A set of host names in natural order, and its folded spelling (`gpu[01-08]`).

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use serde::Serialize;

/// Cheap to clone; it is folded at most once.
#[derive(Clone, Default)]
pub struct NodeSet(Arc<Names>);

#[derive(Default)]
struct Names {
    sorted: Vec<Arc<str>>,
    folded: OnceLock<String>,
}

impl NodeSet {
    pub fn one(name: &str) -> Self {
        [name].into_iter().collect()
    }

    pub fn len(&self) -> usize {
        self.0.sorted.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.sorted.is_empty()
    }

    pub fn names(&self) -> &[Arc<str>] {
        &self.0.sorted
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> + Clone {
        self.0.sorted.iter().map(|name| &**name)
    }

    pub fn position(&self, name: &str) -> Option<usize> {
        self.0.sorted.binary_search_by(|each| natural(each, name)).ok()
    }

    pub fn contains(&self, name: &str) -> bool {
        self.position(name).is_some()
    }

    pub fn filter(&self, keep: impl Fn(&str) -> bool) -> Self {
        self.0.sorted.iter().filter(|name| keep(name)).cloned().collect()
    }

    pub fn union(&self, other: &Self) -> Self {
        if other.is_empty() {
            self.clone()
        } else {
            self.names().iter().chain(other.names()).cloned().collect()
        }
    }

    pub fn minus(&self, other: &Self) -> Self {
        if other.is_empty() { self.clone() } else { self.filter(|name| !other.contains(name)) }
    }

    pub fn intersection(&self, other: &Self) -> Self {
        self.filter(|name| other.contains(name))
    }

    pub fn folded(&self) -> &str {
        self.0.folded.get_or_init(|| fold(&self.0.sorted))
    }
}

impl<T: Into<Arc<str>>> FromIterator<T> for NodeSet {
    fn from_iter<I: IntoIterator<Item = T>>(names: I) -> Self {
        let mut sorted: Vec<Arc<str>> = names.into_iter().map(Into::into).collect();
        sorted.sort_by(|left, right| natural(left, right));
        sorted.dedup();
        // `collect` may reuse the far larger allocation that the names came from.
        sorted.shrink_to_fit();
        Self(Arc::new(Names { sorted, folded: OnceLock::new() }))
    }
}

impl PartialEq for NodeSet {
    fn eq(&self, other: &Self) -> bool {
        self.0.sorted == other.0.sorted
    }
}

impl std::fmt::Display for NodeSet {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(self.folded())
    }
}

impl std::fmt::Debug for NodeSet {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.folded())
    }
}

impl Serialize for NodeSet {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.folded())
    }
}

/// Runs of digits and runs of other characters, in turn.
fn runs(name: &str) -> impl Iterator<Item = (bool, &str)> {
    let mut rest = name;
    std::iter::from_fn(move || {
        let digits = rest.as_bytes().first()?.is_ascii_digit();
        let end =
            rest.bytes().position(|byte| byte.is_ascii_digit() != digits).unwrap_or(rest.len());
        let (run, tail) = rest.split_at(end);
        rest = tail;
        Some((digits, run))
    })
}

/// Orders indexes by width and then value, as ClusterShell does: `gpu2`, `gpu01`, `gpu10`.
pub fn natural(left: &str, right: &str) -> Ordering {
    let pairs = || left.bytes().zip(right.bytes());
    // Names of one pattern and width, which is most of a fleet, need no splitting.
    if left.len() == right.len()
        && pairs().all(|(a, b)| a == b || (a.is_ascii_digit() && b.is_ascii_digit()))
    {
        return left.cmp(right);
    }
    let key = |(digits, run): (bool, &'_ str)| (!digits, if digits { run.len() } else { 0 });
    runs(left).map(|run| (key(run), run.1)).cmp(runs(right).map(|run| (key(run), run.1)))
}

/// A box of names: for each index of a pattern, the values it takes.
type Block<'a> = Vec<Vec<&'a str>>;

/// What stands before and after a name's last index, and that index.
fn last_index(name: &str) -> Option<((&str, &str), &str)> {
    let (head, after) = name.split_at(name.rfind(|c: char| c.is_ascii_digit())? + 1);
    let (before, index) = head.split_at(head.trim_end_matches(|c: char| c.is_ascii_digit()).len());
    Some(((before, after), index))
}

fn fold(names: &[Arc<str>]) -> String {
    let mut patterns = BTreeMap::<String, Vec<Block>>::new();
    let is_sibling = |left: &Arc<str>, right: &Arc<str>| matches!((last_index(left), last_index(right)), (Some(left), Some(right)) if left.0 == right.0);
    // Neighbours that differ in their last index alone start as one block.
    for siblings in names.chunk_by(is_sibling) {
        let pattern =
            runs(&siblings[0]).map(|(digits, run)| if digits { "\0" } else { run }).collect();
        let mut block: Block =
            runs(&siblings[0]).filter(|run| run.0).map(|run| vec![run.1]).collect();
        if let Some(last) = block.last_mut() {
            last.extend(siblings[1..].iter().filter_map(|name| Some(last_index(name)?.1)));
        }
        patterns.entry(pattern).or_default().push(block);
    }
    let mut terms = Vec::new();
    for (pattern, mut blocks) in patterns {
        for axis in (0..pattern.matches('\0').count()).rev() {
            blocks = merge_along(blocks, axis);
        }
        for block in blocks {
            let indexes = block.iter().map(|values| ranges(values)).chain([String::new()]);
            terms.push(
                pattern
                    .split('\0')
                    .zip(indexes)
                    .map(|(text, index)| format!("{text}{index}"))
                    .collect::<String>(),
            );
        }
    }
    terms.join(",")
}

/// Joins the blocks that differ on `axis` alone.
fn merge_along(blocks: Vec<Block>, axis: usize) -> Vec<Block> {
    let split = blocks.into_iter().map(|mut block| {
        let values = std::mem::take(&mut block[axis]);
        (block, values)
    });
    let groups = crate::base::group_by(split).into_iter().map(|(mut block, values)| {
        block[axis] = values.concat();
        block[axis].sort_by_key(|value| (value.len(), *value));
        block
    });
    groups.collect()
}

fn ranges(values: &[&str]) -> String {
    if let [only] = values {
        return (*only).to_owned();
    }
    let mut spans: Vec<(&str, &str)> = Vec::new();
    for value in values {
        match spans.last_mut() {
            Some((first, last)) if follows(first, last, value) => *last = value,
            _ => spans.push((value, value)),
        }
    }
    let spans = spans.iter().map(|(first, last)| {
        if first == last { (*first).to_owned() } else { format!("{first}-{last}") }
    });
    format!("[{}]", spans.collect::<Vec<_>>().join(","))
}

pub(super) fn is_padded(index: &str) -> bool {
    index.len() > 1 && index.starts_with('0')
}

fn follows(first: &str, last: &str, next: &str) -> bool {
    let same_style = if is_padded(first) { next.len() == first.len() } else { !is_padded(next) };
    same_style
        && matches!((last.parse::<u64>(), next.parse::<u64>()), (Ok(last), Ok(next)) if last.checked_add(1) == Some(next))
}
