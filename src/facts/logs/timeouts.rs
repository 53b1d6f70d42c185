//! Which ranks PyTorch's watchdog saw time out.

use std::collections::BTreeSet;

use crate::base::re;
use crate::facts::capture;

/// A larger number is taken for damage.
pub const MOST_RANKS: usize = 1 << 20;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Timeouts {
    /// By the `[rank3]:` before the line, which counts in the whole job.
    in_job: BTreeSet<usize>,
    /// By the watchdog's own `[Rank 3]`, which counts in the group that timed out.
    in_group: BTreeSet<usize>,
    is_of_a_subgroup: bool,
    pub highest_rank: usize,
}

pub fn rank_by(pattern: &regex::Regex, line: &str) -> Option<usize> {
    capture(pattern, line)?.parse().ok().filter(|rank| *rank < MOST_RANKS)
}

impl Timeouts {
    pub fn add(&mut self, line: &str) {
        let in_job = rank_by(re!(r"\[rank(\d+)\]:"), line);
        let named = in_job.or_else(|| rank_by(re!(r"Rank (\d+)\]"), line));
        self.highest_rank = self.highest_rank.max(named.unwrap_or(0));
        let Some(in_group) = rank_by(re!(r"Rank (\d+)\] Watchdog caught"), line) else { return };
        self.in_group.insert(in_group);
        self.in_job.extend(in_job);
        self.is_of_a_subgroup |= in_job.is_some_and(|rank| rank != in_group);
    }

    pub fn ranks(&self) -> &BTreeSet<usize> {
        if self.is_of_a_subgroup { &self.in_job } else { &self.in_group }
    }
}
