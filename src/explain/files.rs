//! A file, a folder or an archive. All that is a job's output in it is read as one job, and as a
//! stream.

use std::collections::BTreeMap;
use std::io::{Error, Read, Result};
use std::path::Path;

use super::explanation::Explanation;
use super::kinds::Kind;
use super::{fabric, nccl, whole};
use crate::base::{packed, re, text};
use crate::facts::capture;
use crate::facts::logs::nccl::NcclLog;

/// A file under this size is read whole.
const SMALL: u64 = 8 << 20;
const BLOCK: u64 = 256 << 10;
const LONGEST_LINE: usize = 16 << 20;
/// Of a larger file, only a job's output can be read.
const WHOLE_LIMIT: u64 = 256 << 20;
/// Of the lines that other programs have printed into a job's output.
const OTHERS_KEPT: usize = 8 << 20;
/// How much of a large file's start tells its kind.
const START: usize = 256 << 10;

#[derive(Default)]
struct Job {
    log: NcclLog,
    others: String,
    has_table: bool,
}

#[derive(Default)]
struct Contents {
    job: Job,
    parts: Vec<Explanation>,
    /// The files of an ibdiagnet folder, by extension.
    ibdiagnet: BTreeMap<String, String>,
}

fn is_wide(bytes: &[u8]) -> bool {
    encoding_rs::Encoding::for_bom(bytes).is_some_and(|(found, _)| found != encoding_rs::UTF_8)
}

/// A log that several hosts wrote over NFS may have holes of zeros.
fn is_binary(bytes: &[u8]) -> bool {
    let start = &bytes[..bytes.len().min(START)];
    let controls = start.iter().filter(|byte| matches!(byte, 1..=6 | 14..=26 | 28..=31)).count();
    let is_all_holes = !bytes.is_empty() && bytes.iter().all(|byte| *byte == 0);
    !is_wide(bytes) && (controls * 100 > start.len() || is_all_holes)
}

impl Job {
    fn feed(&mut self, block: &[u8]) {
        let mut marked = String::new();
        self.log.feed(block, &mut |line| marked.extend([line, "\n"]));
        self.has_table |= marked.contains("busbw");
        if self.others.len() > OTHERS_KEPT {
            return;
        }
        // The rows of a table have no mark.
        if self.has_table {
            let lines = String::from_utf8_lossy(block);
            let is_own = |line: &&str| !line.contains("NCCL INFO") || line.starts_with(' ');
            marked = lines.split_inclusive('\n').filter(is_own).collect();
        }
        self.others += &marked;
    }

    fn stream(&mut self, mut block: Vec<u8>, mut rest: impl Read) -> Result<()> {
        let mut searched = 0;
        loop {
            if let Some(end) = memchr::memrchr2(b'\n', b'\r', &block[searched..]) {
                self.feed(&block[..=searched + end]);
                block.drain(..=searched + end);
            }
            searched = block.len();
            if searched > LONGEST_LINE {
                let limit = LONGEST_LINE >> 20;
                return Err(Error::other(format!("it has a line over the limit of {limit} MiB")));
            }
            if rest.by_ref().take(BLOCK).read_to_end(&mut block)? == 0 {
                self.feed(&block);
                return Ok(());
            }
        }
    }

    /// With nothing of NCCL's in it, the marked lines may still be another tool's.
    fn explanation(mut self) -> Option<Explanation> {
        self.log.unsplice();
        if self.log.ranks.is_empty() && Kind::of(&self.others) != Kind::NcclLog {
            return Some(whole::text(&self.others)).filter(|each| each.kind != Kind::Unknown);
        }
        let first = Explanation::new(Kind::NcclLog, nccl::log_with_table(&self.log, &self.others));
        Some(whole::with_others(first, &self.others, &[]))
    }
}

fn read_rest(mut bytes: Vec<u8>, rest: impl Read) -> Result<String> {
    if rest.take(WHOLE_LIMIT).read_to_end(&mut bytes)? as u64 == WHOLE_LIMIT {
        let limit = WHOLE_LIMIT >> 20;
        return Err(Error::other(format!(
            "it is over the limit of {limit} MiB for anything but a job's output"
        )));
    }
    Ok(text::decode(&bytes).into_owned())
}

impl Contents {
    fn add(&mut self, name: &str, mut source: impl Read) -> Result<()> {
        let is_alone = name.is_empty();
        if let Some(extension) = capture(re!(r"(?:^|/)ibdiagnet2\.(\w+)$"), name) {
            if ["log", "sharp", "db_csv"].contains(&extension) {
                self.ibdiagnet.insert(extension.into(), read_rest(Vec::new(), source)?);
            }
            return Ok(());
        }
        let mut bytes = Vec::new();
        let is_small = (source.by_ref().take(SMALL).read_to_end(&mut bytes)? as u64) < SMALL;
        if is_binary(&bytes) || bytes.is_empty() {
            let why = if bytes.is_empty() { "it is empty" } else { "this is not text" };
            self.parts.extend(is_alone.then(|| Explanation::of_no_kind(why)));
            return Ok(());
        }
        if bytes.starts_with(b"sharpdeck capture ") {
            return Err(Error::other("it is a capture; use `sharpdeck triage --capture FILE`"));
        }
        let start = if is_small { &bytes[..] } else { &bytes[..START] };
        let is_of_a_job = matches!(Kind::of(&text::decode(start)), Kind::NcclLog | Kind::Unknown);
        if is_of_a_job && !(is_alone && is_small) && !is_wide(&bytes) {
            return self.job.stream(bytes, source);
        }
        let mut part = whole::text(&read_rest(bytes, source)?);
        let faults =
            part.findings.iter_mut().filter(|finding| finding.needs_attention() && !is_alone);
        faults.for_each(|finding| finding.details.insert(0, format!("in {name}")));
        self.parts.push(part);
        Ok(())
    }

    fn explanation(mut self) -> Explanation {
        let file = |extension: &str| self.ibdiagnet.get(extension).map(String::as_str);
        let report = file("log").map(|log| fabric::ibdiagnet(log, file("sharp"), file("db_csv")));
        self.parts.extend(report.map(|reading| Explanation::new(Kind::Ibdiagnet, reading)));
        self.parts.splice(..0, self.job.explanation());
        Explanation::together(self.parts)
    }
}

pub fn path(path: &Path) -> std::result::Result<Explanation, String> {
    let mut contents = Contents::default();
    packed::each_file(path, &mut |name, source| contents.add(name, source))
        .map_err(|error| format!("cannot read {}: {}", path.display(), text::io_reason(&error)))?;
    let mut whole = Explanation { file: path.display().to_string(), ..contents.explanation() };
    whole.findings.sort_by_key(|finding| std::cmp::Reverse(finding.status));
    for line in whole.findings.iter_mut().flat_map(|finding| &mut finding.details) {
        *line = crate::events::mask::text(line, &[]).into_owned();
    }
    Ok(whole)
}
