//! What libsharp and HCOLL print, in `sharp_hello` or in any job.

use std::collections::BTreeSet;

use super::sightings::{MOST_NAMES, Sightings};
use crate::base::re;
use crate::facts::capture;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Libsharp {
    pub hosts: BTreeSet<String>,
    /// The most members that one of its groups had.
    pub largest_group: usize,
    pub problems: Sightings,
    /// The hosts on which a streaming tree could not be locked.
    locked_out: BTreeSet<Option<String>>,
}

/// As in `[n1:0:77 - context.c:5]`, `[n1:0:77 unique id 9]` or `[n1][May 26 15:39:24 8][GENERAL]`.
fn host_in(line: &str) -> Option<&str> {
    capture(re!(r"\[([A-Za-z0-9][\w.-]*)(?::\d+)?:\d+ (?:- \w+\.c:\d+|unique id \d+)\]"), line)
        .or_else(|| capture(re!(r"\[([A-Za-z0-9][\w.-]*)\]\[[A-Z][a-z]{2} +\d+ [\d: ]+\]\["), line))
}

impl Libsharp {
    pub fn read(text: &str) -> Self {
        let mut said = Self::default();
        text.lines().for_each(|line| said.add(line));
        said
    }

    /// Of a job's output, in which other programs speak too.
    pub fn add_if_its_own(&mut self, line: &str) {
        if host_in(line).is_some() || line.contains("[LOG_CAT_SHARP]") {
            self.add(line);
        }
    }

    fn add(&mut self, line: &str) {
        let host = host_in(line);
        self.hosts.extend(host.filter(|_| self.hosts.len() < MOST_NAMES).map(str::to_owned));
        let members = capture(re!(r"group[ _]size:(\d+)"), line).and_then(|size| size.parse().ok());
        self.largest_group = self.largest_group.max(members.unwrap_or(0));
        // Each retry after a failed lock takes another tree, until none is left.
        if line.contains("No resource") && self.locked_out.contains(&host.map(str::to_owned)) {
            return;
        }
        let known = self.problems.add(&["hello"], line, host);
        if known.is_some_and(|signature| signature.cause == "tree_locked") {
            self.locked_out.insert(host.map(str::to_owned));
        }
    }

    pub fn cause(&self) -> Option<&'static str> {
        self.problems.root().map(|(signature, _)| signature.cause.as_str())
    }
}
