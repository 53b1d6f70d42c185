//! What a job's output says: NCCL's debug log, and the errors of those around it.

use std::collections::{BTreeMap, BTreeSet};

use super::job_digest::{self, Ranks};
use super::libsharp::Libsharp;
use super::sightings::{Sighting, Sightings};
use super::timeouts::Timeouts;
use crate::base::text;
use crate::facts::{Context, Fact, Sections, probe};
use crate::inventory::Role;
use crate::remote::Request;

/// NCCL's name for plain TCP, to which it falls back.
pub const SOCKETS: &str = "Socket";

/// One process.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Rank {
    pub network: Option<String>,
    pub has_sharp_job: bool,
    /// It has begun to set up a communicator, and has finished one.
    pub has_begun: bool,
    pub is_ready: bool,
    pub(super) lines: usize,
}

impl Rank {
    pub(super) fn absorb(&mut self, other: Self) {
        self.network = self.network.take().or(other.network);
        self.has_sharp_job |= other.has_sharp_job;
        self.has_begun |= other.has_begun;
        self.is_ready |= other.is_ready;
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct LogFile {
    pub path: String,
    pub days_old: usize,
    /// gIB was installed or replaced after it was last written.
    pub predates_gib: bool,
}

impl std::fmt::Display for LogFile {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "from {}, {} old", self.path, text::count(self.days_old, "day"))
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct NcclLog {
    /// By host and process id.
    pub ranks: BTreeMap<(String, u32), Rank>,
    /// Version to the hosts that named it.
    pub nccl_versions: BTreeMap<String, BTreeSet<String>>,
    pub gib_versions: BTreeMap<String, BTreeSet<String>>,
    /// How many ranks the job's largest communicator has, and the hosts of those that spoke.
    pub declared_ranks: usize,
    pub rank_hosts: BTreeMap<usize, String>,
    pub(super) is_on_one_node: bool,
    pub problems: Sightings,
    /// The warnings that no signature knows.
    pub strange: Sighting,
    pub libsharp: Libsharp,
    pub(super) timeouts: Timeouts,
    pub chose_loopback: bool,
    /// The value of `NCCL_SOCKET_IFNAME`.
    pub named_interface: Option<String>,
    /// It uses InfiniBand and RoCE ports together.
    pub lists_both_layers: bool,
    pub(super) names_its_network: bool,
    pub(super) chose_collnet: bool,
    pub(super) chose_nvls: bool,
    pub(super) chose_any: bool,
    /// Of a log that was read on a host.
    pub file: Option<LogFile>,
    pub(super) is_after_last_error: bool,
}

impl NcclLog {
    pub fn request(context: Context) -> Option<Request> {
        let pattern = Some(&context.settings.nccl_log)
            .filter(|pattern| !pattern.is_empty() && context.role == Role::Compute)?;
        let script = r#"
            log=; for f in $pattern; do [ ! -e "$f" ] || { [ -n "$log" ] && [ ! "$f" -nt "$log" ]; } || log=$f; done
            prove_filters; echo "file=$log"
            folder=${pattern%%[*?[]*}; folder=${folder%/*}
            while [ ! -e "$folder" ] && [ "$folder" != "${folder%/*}" ]; do folder=${folder%/*}; done
            [ -n "$log" ] || [ ! -d "$folder" ] || { [ -r "$folder" ] && [ -x "$folder" ]; } || broken "$folder is closed to this login"
            [ -n "$log" ] || { echo '@@ end'; exit; }
            written=$(stat -Lc %Y -- "$log") || exit; echo "days=$((($(date +%s) - written) / 86400))"
            for at in $(stat -Lc %Z /usr/local/gib/lib64/libnccl-net.so /var/lib/gib/lib64/libnccl-net.so 2>/dev/null); do [ "$at" -le "$written" ] || echo predates=yes; done
            echo '@@ log'; digest "$log" || exit
            echo '@@ end'"#;
        let digest = job_digest::function(Ranks::Count);
        let script = format!("{digest}pattern={}{script}", text::quote(pattern));
        Some(Request { cap: 16 << 20, ..probe(Self::ID, &script).within(110) })
    }
}

impl Fact for NcclLog {
    const ID: &'static str = "nccl.log";

    fn parse(output: &str, _: Context) -> Result<Self, String> {
        let sections = Sections::complete(output)
            .map_err(|why| format!("the job's log could not be read: {why}"))?;
        let file = sections.text("file").map(|path| LogFile {
            path,
            days_old: sections.value("days").and_then(|days| days.parse().ok()).unwrap_or(0),
            predates_gib: sections.value("predates").is_some(),
        });
        Ok(Self { file, ..Self::read(sections.section("log").unwrap_or_default()) })
    }
}

impl NcclLog {
    pub fn is_empty(&self) -> bool {
        self.ranks.is_empty()
            && self.nccl_versions.is_empty()
            && self.problems.root().is_none()
            && self.strange.lines.is_empty()
    }

    pub fn hosts(&self) -> BTreeSet<&str> {
        self.ranks.keys().map(|(host, _)| host.as_str()).collect()
    }

    /// Whether the log shows every rank of the job on one host.
    pub fn is_on_one_host(&self) -> bool {
        let shows_every_rank =
            (1..=self.rank_hosts.len().max(self.ranks.len())).contains(&self.declared_ranks);
        self.hosts().len() == 1 && (self.is_on_one_node || shows_every_rank)
    }

    pub fn timed_out_ranks(&self) -> &BTreeSet<usize> {
        self.timeouts.ranks()
    }

    /// Where any rank timed out, those that did not.
    pub fn silent_ranks(&self) -> Vec<usize> {
        let timed_out = self.timed_out_ranks();
        let count = self.declared_ranks.max(self.timeouts.highest_rank + 1);
        (0..count).filter(|rank| !timed_out.is_empty() && !timed_out.contains(rank)).collect()
    }

    /// Why SHARP did not start.
    pub fn sharp_cause(&self) -> Option<&'static str> {
        let is_locked_out = self.problems.has("tree_locked").then_some("tree_locked");
        let fell_back = self.problems.has("sharp_fallback").then_some("other");
        self.libsharp.cause().or(is_locked_out).or(fell_back)
    }

    /// Each host's network. Sockets on any of its ranks are what counts.
    pub fn networks(&self) -> BTreeMap<&str, &str> {
        let mut networks = BTreeMap::new();
        for ((host, _), rank) in &self.ranks {
            if let Some(network) =
                rank.network.as_deref().filter(|_| networks.get(host.as_str()) != Some(&SOCKETS))
            {
                networks.insert(host.as_str(), network);
            }
        }
        networks
    }

    /// Whether every rank that spoke, and at least one did, says that it uses `network`.
    pub fn all_use(&self, network: &str) -> bool {
        !self.ranks.is_empty()
            && self.ranks.values().all(|rank| rank.network.as_deref() == Some(network))
    }

    pub fn hosts_in_sharp_job(&self) -> usize {
        let joined = self.ranks.iter().filter(|(_, rank)| rank.has_sharp_job);
        joined.map(|((host, _), _)| host).collect::<BTreeSet<_>>().len()
    }

    /// True on proof; false where the log rules it out or shows only other algorithms.
    pub fn sharp_used(&self) -> Option<bool> {
        let fell_back = self.problems.has("tree_locked") || self.problems.has("sharp_fallback");
        let without_collnet = self
            .ranks
            .values()
            .any(|rank| matches!(rank.network.as_deref(), Some(SOCKETS | "IB" | "gIB")));
        if fell_back || without_collnet {
            return Some(false);
        }
        // Across hosts NVLS is NVLink SHARP and switch SHARP together. Inside a host or a rack it
        // has no job.
        let chose_sharp = self.chose_collnet || (self.chose_nvls && self.hosts_in_sharp_job() > 0);
        (chose_sharp || self.chose_any).then_some(chose_sharp)
    }
}
