//! NCCL's debug log, read a block at a time so that its size does not matter.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use crate::assets;
use crate::assets::Signature;
use crate::base::{re, text};
use crate::facts::{Context, Fact, Sections, capture, probe};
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
    regex::bytes::Regex::new(
        &MARKS.iter().map(|mark| regex::escape(mark)).collect::<Vec<_>>().join("|"),
    )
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
    /// How many ranks the job says it has.
    pub declared_ranks: usize,
    /// By the signature's position, so the root cause comes first. Warnings with no signature come
    /// last.
    pub problems: BTreeMap<usize, Sighting>,
    chose_collnet: bool,
    chose_nvls: bool,
    chose_any: bool,
    /// Of a log that was read on a host.
    pub file: Option<LogFile>,
    after_last_error: bool,
}

impl NcclLog {
    pub fn request(context: Context) -> Option<Request> {
        let pattern = Some(&context.settings.nccl_log)
            .filter(|pattern| !pattern.is_empty() && context.role == Role::Compute)?;
        // Each host's lines are kept once, and each kind of warning three times, so that no size of
        // job hides its end.
        let script = r#"
            log=; for f in $pattern; do [ ! -e "$f" ] || { [ -n "$log" ] && [ ! "$f" -nt "$log" ]; } || log=$f; done
            prove_filters; echo "file=$log"
            folder=${pattern%%[*?[]*}; folder=${folder%/*}
            while [ ! -e "$folder" ] && [ "$folder" != "${folder%/*}" ]; do folder=${folder%/*}; done
            [ -n "$log" ] || [ ! -d "$folder" ] || { [ -r "$folder" ] && [ -x "$folder" ]; } || broken "$folder is closed to this login"
            [ -n "$log" ] || { echo '@@ end'; exit; }
            written=$(stat -Lc %Y -- "$log") || exit; echo "days=$((($(date +%s) - written) / 86400))"
            for at in $(stat -Lc %Z /usr/local/gib/lib64/libnccl-net.so /var/lib/gib/lib64/libnccl-net.so 2>/dev/null); do [ "$at" -le "$written" ] || echo predates=yes; done
            echo '@@ log'
            { t 20 grep -aE 'NCCL (WARN|version)|Using network|Initializing gIB|cudaDriverVersion' -- "$log"; [ $? -le 1 ] || broken 'grep did not get to its end'; } | awk '
            { key = $0; most = 1 }
            /NCCL WARN/ { sub(/.*NCCL WARN/, "", key); gsub(/[0-9a-f]*[0-9][0-9a-f]*/, "", key); most = 3 }
            !/NCCL WARN/ { sub(/:[0-9]+:[0-9]+ \[-?[0-9]+\]/, "", key); sub(/^ *[0-9]+: /, "", key); sub(/^\[[^]]*\]/, "", key) }
            seen[key]++ < most { print substr($0, 1, 500) }' || exit
            echo '@@ end'"#;
        Some(probe(Self::ID, &format!("pattern={}{script}", text::quote(pattern))))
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
    pub fn read(text: &str) -> Self {
        let mut log = Self::default();
        log.feed(text.as_bytes());
        log
    }

    /// Takes whole lines.
    pub fn feed(&mut self, block: &[u8]) {
        self.note_algorithms(block);
        let mut from = 0;
        while from < block.len() {
            let Some(at) = (if self.after_last_error {
                Some(from)
            } else {
                FINDER.find_at(block, from).map(|found| found.start())
            }) else {
                return;
            };
            let start = memchr::memrchr(b'\n', &block[..at])
                .map_or(0, |newline| newline + 1)
                .max(at.saturating_sub(1024));
            let end = memchr::memchr(b'\n', &block[at..]).map_or(block.len(), |length| at + length);
            self.line(
                text::strip_escapes(&String::from_utf8_lossy(&block[start..end.min(at + 2048)]))
                    .trim(),
            );
            from = end + 1;
        }
    }

    /// From 2.20 to 2.23 the algorithm is a number: 2 and 3 are CollNet, and 4 is NVLS.
    fn note_algorithms(&mut self, block: &[u8]) {
        const MARK: &[u8] = b"-> Algo ";
        for at in memchr::memmem::find_iter(block, MARK) {
            let is_named = |name: &&str| block[at + MARK.len()..].starts_with(name.as_bytes());
            self.chose_any = true;
            self.chose_collnet |= ["COLLNET", "2 ", "3 "].iter().any(is_named);
            self.chose_nvls |= ["NVLS ", "4 "].iter().any(is_named);
        }
    }

    fn line(&mut self, line: &str) {
        let is_warning =
            std::mem::replace(&mut self.after_last_error, line.ends_with("Last error:"))
                || line.contains("NCCL WARN");

        // Launchers put prefixes of their own in front, so the line is read from "NCCL" leftwards.
        let source =
            re!(r"([A-Za-z0-9][A-Za-z0-9._-]*):([0-9]+):[0-9]+ \[-?[0-9]+\] ").captures(line);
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
            let rank = self
                .ranks
                .entry((source[1].to_owned(), source[2].parse().unwrap_or(0)))
                .or_default();
            if let Some((_, network)) = line
                .split_once("Using network ")
                .filter(|_| rank.network.as_deref() != Some("Socket"))
            {
                rank.network = Some(network.trim().into());
            }
            rank.has_sharp_job |= line.contains(" initialized on ");
        }
        let declared = capture(re!(r"nranks (\d+)"), line).and_then(|count| count.parse().ok());
        self.declared_ranks = self.declared_ranks.max(declared.unwrap_or(0));

        if is_warning || !line.contains("NCCL INFO") {
            let position = assets::get()
                .signatures("nccl")
                .position(|signature| signature.pattern.is_match(line));
            if let Some(position) =
                position.or((is_warning && !line.is_empty()).then_some(usize::MAX))
            {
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
        self.problems
            .iter()
            .map(|(position, sighting)| (assets::get().signatures("nccl").nth(*position), sighting))
    }

    /// Each host's network. Sockets on any of its ranks are what counts.
    pub fn networks(&self) -> BTreeMap<&str, &str> {
        let mut networks = BTreeMap::new();
        for ((host, _), rank) in &self.ranks {
            if let Some(network) =
                rank.network.as_deref().filter(|_| networks.get(host.as_str()) != Some(&"Socket"))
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
        let fell_back = self.problems().any(|(signature, _)| {
            signature.is_some_and(|signature| {
                ["tree_locked", "sharp_fallback"].contains(&signature.cause.as_str())
            })
        });
        let without_collnet = self
            .ranks
            .values()
            .any(|rank| matches!(rank.network.as_deref(), Some("Socket" | "IB" | "gIB")));
        if fell_back || without_collnet {
            return Some(false);
        }
        // Across hosts NVLS is NVLink SHARP and switch SHARP together. Inside a host or a rack it
        // has no job.
        let chose_sharp = self.chose_collnet || (self.chose_nvls && self.hosts_in_sharp_job() > 0);
        (chose_sharp || self.chose_any).then_some(chose_sharp)
    }
}
