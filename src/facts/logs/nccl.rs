//! NCCL's debug log, read a block at a time so that its size does not matter.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use crate::assets::{self, Signature};
use crate::base::{re, text};
use crate::facts::{Context, Fact, Facts, Sections, capture, probe};
use crate::inventory::Role;
use crate::remote::Request;

/// Only lines with one of these are looked at; nearly all of a large log has none.
const MARKS: &[&str] = &[
    "NCCL WARN",
    "Using network ",
    "NCCL version ",
    "Initializing gIB",
    "- Init ",
    "cudaDriverVersion",
    "Algo COLLNET",
    "SHARP rank ",
    "Sharp rank ",
    "Last error:",
    "Failed to lock SAT",
    "undefined symbol: nccl",
    "loading shared libraries",
    "(required by ",
];
const LINES_KEPT: usize = 3;

static FINDER: LazyLock<regex::bytes::Regex> = LazyLock::new(|| {
    regex::bytes::Regex::new(&MARKS.iter().map(|mark| regex::escape(mark)).collect::<Vec<_>>().join("|"))
        .expect("escaped literals are valid")
});

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Rank {
    pub network: Option<String>,
    pub has_sharp_job: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sighting {
    pub hosts: BTreeSet<String>,
    pub lines: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct NcclLog {
    /// By host and process id.
    pub ranks: BTreeMap<(String, u32), Rank>,
    /// Version to the hosts that named it.
    pub nccl_versions: BTreeMap<String, BTreeSet<String>>,
    pub gib_versions: BTreeMap<String, BTreeSet<String>>,
    /// How many ranks the job says it has.
    pub declared_ranks: usize,
    /// By the signature's position, so the root cause comes first. Warnings with no signature come last.
    pub problems: BTreeMap<usize, Sighting>,
    pub chose_collnet: bool,
    pub chose_other: bool,
    after_last_error: bool,
}

impl Fact for NcclLog {
    const ID: &'static str = "nccl.log";

    fn request(_: &Facts, context: Context) -> Option<Request> {
        let pattern =
            Some(&context.settings.nccl_log).filter(|pattern| !pattern.is_empty() && context.role == Role::Compute)?;
        let script = r#"
            log=$(ls -td -- $pattern 2>/dev/null | head -n 1); echo "file=$log"; echo '@@ log'
            [ -z "$log" ] || t 20 grep -aE 'NCCL (WARN|version)|Using network|Initializing gIB|cudaDriverVersion' "$log" | head -n 500
            echo '@@ end'"#;
        Some(probe(Self::ID, &format!("pattern={}{script}", text::quote(pattern))))
    }

    fn parse(output: &str, _: Context) -> Result<Self, String> {
        Ok(Self::read(Sections::complete(output)?.section("log").unwrap_or_default()))
    }
}

impl NcclLog {
    pub fn read(text: &str) -> Self {
        let mut log = Self::default();
        log.feed(text.as_bytes());
        log
    }

    /// Takes whole lines.
    pub fn feed(&mut self, block: &[u8]) {
        self.chose_other = self.chose_other || memchr::memmem::find(block, b"-> Algo ").is_some();
        let mut from = 0;
        while from < block.len() {
            let Some(at) = (if self.after_last_error {
                Some(from)
            } else {
                FINDER.find_at(block, from).map(|found| found.start())
            }) else {
                return;
            };
            let start =
                memchr::memrchr(b'\n', &block[..at]).map_or(0, |newline| newline + 1).max(at.saturating_sub(1024));
            let end = memchr::memchr(b'\n', &block[at..]).map_or(block.len(), |length| at + length);
            self.line(text::strip_escapes(&String::from_utf8_lossy(&block[start..end.min(at + 2048)])).trim());
            from = end + 1;
        }
    }

    fn line(&mut self, line: &str) {
        let is_warning =
            std::mem::replace(&mut self.after_last_error, line.ends_with("Last error:")) || line.contains("NCCL WARN");
        if !is_warning && self.chose_collnet && line.contains("Algo COLLNET") {
            return;
        }
        // Launchers put prefixes of their own in front, so the line is read from "NCCL" leftwards.
        let source = re!(r"([A-Za-z0-9][A-Za-z0-9._-]*):([0-9]+):[0-9]+ \[-?[0-9]+\] ").captures(line);
        let host = source.as_ref().map(|source| source[1].to_owned());
        for (versions, pattern) in [
            (&mut self.nccl_versions, re!(r"NCCL version (\d+\.\d+\.\d+)")),
            (&mut self.gib_versions, re!(r"Initializing gIB v(\d[\d.]*)")),
        ] {
            if let Some(version) = capture(pattern, line).filter(|_| !line.contains("NCCL WARN")) {
                versions.entry(version.into()).or_default().extend(host.clone());
            }
        }
        if let Some(source) = &source {
            let rank = self.ranks.entry((source[1].to_owned(), source[2].parse().unwrap_or(0))).or_default();
            if let Some((_, network)) =
                line.split_once("Using network ").filter(|_| rank.network.as_deref() != Some("Socket"))
            {
                rank.network = Some(network.trim().into());
            }
            rank.has_sharp_job |= line.contains(" initialized on ");
        }
        let declared = capture(re!(r"nranks (\d+)"), line).and_then(|count| count.parse().ok());
        self.declared_ranks = self.declared_ranks.max(declared.unwrap_or(0));
        self.chose_collnet |= line.contains("Algo COLLNET");
        if is_warning || !line.contains("NCCL INFO") {
            let position = assets::get().signatures("nccl").position(|signature| signature.pattern.is_match(line));
            if let Some(position) = position.or((is_warning && !line.is_empty()).then_some(usize::MAX)) {
                let sighting = self.problems.entry(position).or_default();
                sighting.hosts.extend(host);
                if sighting.lines.len() < LINES_KEPT {
                    sighting.lines.push(text::shorten(line, 400));
                }
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.ranks.is_empty() && self.nccl_versions.is_empty() && self.problems.is_empty()
    }

    /// Root cause first. A warning that no signature knows has none.
    pub fn problems(&self) -> impl Iterator<Item = (Option<&'static Signature>, &Sighting)> {
        self.problems.iter().map(|(position, sighting)| (assets::get().signatures("nccl").nth(*position), sighting))
    }

    /// Each host's network. Sockets on any of its ranks are what counts.
    pub fn networks(&self) -> BTreeMap<&str, &str> {
        let mut networks = BTreeMap::new();
        for ((host, _), rank) in &self.ranks {
            if let Some(network) = rank.network.as_deref().filter(|_| networks.get(host.as_str()) != Some(&"Socket")) {
                networks.insert(host.as_str(), network);
            }
        }
        networks
    }

    /// Whether every rank that spoke, and at least one did, says that it uses `network`.
    pub fn all_use(&self, network: &str) -> bool {
        !self.ranks.is_empty() && self.ranks.values().all(|rank| rank.network.as_deref() == Some(network))
    }

    /// True on proof; false where the log rules it out or shows only other algorithms.
    pub fn sharp_used(&self) -> Option<bool> {
        let fell_back = self.problems().any(|(signature, _)| {
            signature.is_some_and(|signature| ["tree_locked", "sharp_fallback"].contains(&signature.cause.as_str()))
        });
        let without_collnet =
            self.ranks.values().any(|rank| matches!(rank.network.as_deref(), Some("Socket" | "IB" | "gIB")));
        match () {
            () if fell_back || without_collnet => Some(false),
            () if self.chose_collnet => Some(true),
            () => self.chose_other.then_some(false),
        }
    }
}
