//! Explains saved output with the live checks' parsers: reading it, and telling hosts apart in it.

mod diagnostics;
mod fabric;
mod gpus;
mod kinds;
mod links;
mod managers;
mod nccl;
mod reading;
mod sharp;
mod software;

use std::collections::BTreeMap;
use std::io::Read;
use std::path::Path;

pub use kinds::Kind;

use crate::base::{group_by, hash, re, text};
use crate::facts::logs::nccl::NcclLog;
use crate::inventory::NodeSet;
use crate::model::verdict::{fail, pass, unknown};
use crate::model::{Finding, Status};

const BLOCK: u64 = 8 << 20;
/// Only NCCL's log is streamed; any other kind is read whole.
const WHOLE_LIMIT: u64 = 256 << 20;
/// A file under this size whose start does not tell its kind is searched to its end. A larger one
/// is taken for a job's log.
const SEARCHED_WHOLE: u64 = 64 << 20;

pub struct Explanation {
    pub file: String,
    pub kind: Kind,
    pub status: Status,
    pub facts: serde_json::Value,
    pub findings: Vec<Finding>,
}

impl Explanation {
    fn new(kind: Kind, (facts, mut findings): (serde_json::Value, Vec<Finding>)) -> Self {
        if findings.is_empty() {
            let words = format!("it looks like {kind}, but nothing in it could be judged");
            findings.push(Finding::new("host.text", NodeSet::default(), unknown(words)));
        }
        let status = findings.iter().map(|finding| finding.status).max().unwrap_or(Status::Unknown);
        Self { file: String::new(), kind, status, facts, findings }
    }

    /// Adds a finding on whether every host in an NCCL log uses one network.
    pub fn expect_network(&mut self, wanted: &str) {
        let networks = self.facts["networks"].as_object().cloned().unwrap_or_default();
        let others = networks.iter().filter(|(_, network)| {
            !network.as_str().is_some_and(|name| name.eq_ignore_ascii_case(wanted))
        });
        let others: NodeSet = others.map(|(host, _)| host.as_str()).collect();
        let verdict = match (networks.len(), others.len()) {
            (0, _) => unknown("the text does not say which network was used"),
            (_, 0) => pass(format!("every host uses {wanted}")),
            _ => fail("other_network", format!("not every host uses {wanted}")),
        };
        self.status = self.status.max(verdict.status);
        self.findings.insert(0, Finding::new("nccl.network", others, verdict));
    }

    fn unrecognised() -> Self {
        let kinds: Vec<_> = Kind::ALL
            .iter()
            .filter(|kind| **kind != Kind::Unknown)
            .map(|kind| kind.word())
            .collect();
        let verdict = unknown("this text is not recognised")
            .advise(format!("The kinds that are: {}.", kinds.join(", ")));
        Self::new(
            Kind::Unknown,
            (serde_json::json!({}), vec![Finding::new("host.text", NodeSet::default(), verdict)]),
        )
    }
}

/// Splits what `clush`, `pdsh` or `srun -l` gathered into each host's own text.
fn by_host(text: &str) -> Vec<(NodeSet, String)> {
    let set = |name: &str| {
        crate::inventory::parse(name)
            .ok()
            .filter(|_| name.parse::<u32>().is_err())
            .unwrap_or_default()
    };
    let heading = re!(r"(?m)^-{15}\n(\S+)(?: \(\d+\))?\n-{15}\n");
    if heading.is_match(text) {
        return heading
            .captures_iter(text)
            .zip(heading.split(text).skip(1))
            .map(|(title, body)| (set(&title[1]), body.to_owned()))
            .collect();
    }
    let lines = || text.lines().filter(|line| !line.trim().is_empty());
    let prefix = re!(r"^\s*(\d+|\w[\w.-]+):(?: (.*))?$");
    if lines().filter(|line| prefix.is_match(line)).count() * 10 < lines().count() * 9 {
        return Vec::new();
    }
    let mut hosts = BTreeMap::<&str, (usize, String)>::new();
    for parts in lines().filter_map(|line| prefix.captures(line)) {
        let part = |index| parts.get(index).map_or("", |part| part.as_str());
        let rank = hosts.len();
        let (_, own) = hosts.entry(part(1)).or_insert((rank, String::new()));
        own.extend([part(2), "\n"]);
    }
    let mut hosts = Vec::from_iter(hosts);
    hosts.sort_by_key(|(_, (rank, _))| *rank);
    hosts.into_iter().map(|(host, (_, own))| (set(host), own)).collect()
}

/// A host that `pdsh` or `clush` could not run the command on has no text to judge, and does not
/// pass.
pub fn text(raw: &str) -> Explanation {
    let text = text::strip_escapes(raw);
    let complaint = re!(r"(?m)^(?:pdsh@\S+|clush): ([^\s:]+)(?: \(\d+\))?: (.*)\n?");
    let mut explanation = of_tools(&complaint.replace_all(&text, ""));
    for parts in complaint.captures_iter(&text) {
        let hosts = crate::inventory::parse(&parts[1]).unwrap_or_default();
        explanation.findings.push(Finding::new(
            "ssh.reach",
            hosts,
            unknown(text::shorten(&parts[2], 200)),
        ));
        explanation.status = explanation.status.max(Status::Unknown);
    }
    explanation
}

fn of_tools(text: &str) -> Explanation {
    let text = re!(r"(?m)^\[\d+(?:,\d+)?\]<std(?:out|err)>: ?").replace_all(text, "");
    let whole = Kind::of(&text);
    let parts = by_host(&text);
    let kind = parts
        .iter()
        .map(|(_, part)| Kind::of(part))
        .find(|kind| *kind != Kind::Unknown)
        .filter(|_| whole != Kind::NcclLog);
    let Some(kind) = kind else {
        return if whole == Kind::Unknown {
            Explanation::unrecognised()
        } else {
            Explanation::new(whole, whole.read(&text))
        };
    };
    if kind == Kind::NcclTests {
        return Explanation::new(
            kind,
            kind.read(&parts.into_iter().map(|(_, part)| part).collect::<String>()),
        );
    }
    let parts: Vec<_> = parts
        .into_iter()
        .map(|(hosts, part)| (hosts, Explanation::new(kind, kind.read(&part))))
        .collect();
    let facts = parts
        .iter()
        .max_by_key(|(_, part)| part.status)
        .map(|(_, part)| part.facts.clone())
        .unwrap_or_default();
    let findings = group_by(parts.iter().flat_map(|(hosts, part)| {
        part.findings.iter().map(move |finding| ((&finding.id, &finding.details), (hosts, finding)))
    }));
    let merged = findings.into_iter().map(|(likeness, each)| Finding {
        id: hash::short(format!("{likeness:?}")),
        hosts: each
            .iter()
            .flat_map(|(hosts, finding)| hosts.iter().chain(finding.hosts.iter()))
            .collect(),
        ..each[0].1.clone()
    });
    Explanation::new(kind, (facts, merged.collect()))
}

/// The lines of a block that may belong to a table of nccl-tests.
fn keep_table(block: &[u8], table: &mut String) {
    const MOST: usize = 16 << 20;
    if table.len() > MOST || memchr::memmem::find(block, b"busbw").is_none() && table.is_empty() {
        return;
    }
    let lines = block
        .split(|byte| *byte == b'\n')
        .filter(|line| memchr::memmem::find(line, b"NCCL INFO").is_none());
    for line in lines {
        *table += &String::from_utf8_lossy(line);
        table.push('\n');
    }
}

fn stream(mut block: Vec<u8>, mut rest: impl Read) -> std::io::Result<Explanation> {
    let mut log = NcclLog::default();
    let mut table = String::new();
    loop {
        let whole = memchr::memrchr(b'\n', &block)
            .map_or(if block.len() as u64 > BLOCK { block.len() } else { 0 }, |newline| {
                newline + 1
            });
        log.feed(&block[..whole]);
        keep_table(&block[..whole], &mut table);
        block.drain(..whole);
        if (&mut rest).take(BLOCK / 16).read_to_end(&mut block)? == 0 {
            log.feed(&block);
            keep_table(&block, &mut table);
            return Ok(if log.is_empty() {
                Explanation::unrecognised()
            } else {
                Explanation::new(Kind::NcclLog, nccl::log_with_table(&log, &table))
            });
        }
    }
}

fn file(path: &Path) -> std::io::Result<Explanation> {
    let mut source = text::open(path)?;
    let mut bytes = Vec::new();
    if (&mut source).take(BLOCK).read_to_end(&mut bytes)? as u64 == BLOCK {
        let start = text::decode(&bytes[..1 << 20]);
        let is_wide = encoding_rs::Encoding::for_bom(&bytes)
            .is_some_and(|(encoding, _)| encoding != encoding_rs::UTF_8);
        let is_small =
            path.metadata().is_ok_and(|file| file.is_file() && file.len() < SEARCHED_WHOLE);
        let is_streamed = match Kind::of(&start) {
            Kind::NcclLog => true,
            Kind::Unknown => !is_small,
            _ => false,
        };
        if is_streamed && !is_wide {
            return stream(bytes, source);
        }
        if source.take(WHOLE_LIMIT).read_to_end(&mut bytes)? as u64 == WHOLE_LIMIT {
            return Err(std::io::Error::other(format!(
                "it is over the limit of {} MiB for anything but an NCCL log",
                WHOLE_LIMIT >> 20
            )));
        }
    }
    Ok(text(&text::decode(&bytes)))
}

/// An ibdiagnet output folder.
fn folder(path: &Path) -> std::io::Result<Explanation> {
    let read = |extension: &str| {
        std::fs::read(path.join(format!("ibdiagnet2.{extension}")))
            .map(|bytes| text::decode(&bytes).into_owned())
    };
    let report =
        read("log").map_err(|_| std::io::Error::other("it is a folder with no ibdiagnet2.log"))?;
    Ok(Explanation::new(
        Kind::Ibdiagnet,
        fabric::ibdiagnet(&report, read("sharp").ok().as_deref(), read("db_csv").ok().as_deref()),
    ))
}

pub fn path(path: &Path) -> Result<Explanation, String> {
    let explanation = if path.is_dir() { folder(path) } else { file(path) }
        .map_err(|error| format!("cannot read {}: {}", path.display(), text::io_reason(&error)))?;
    let mut findings = explanation.findings;
    findings.sort_by_key(|finding| std::cmp::Reverse(finding.status));
    for line in findings.iter_mut().flat_map(|finding| &mut finding.details) {
        *line = crate::events::mask::text(line, &[]).into_owned();
    }
    Ok(Explanation { file: path.display().to_string(), findings, ..explanation })
}
