//! Reading a record's events.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::base::{re, text};
use crate::events::{Event, FORMAT, Header};
use crate::facts::capture;
use crate::state::State;

const LINE_LIMIT: u64 = 256 << 20;

pub struct Lines {
    pub path: PathBuf,
    file: BufReader<File>,
    buffer: Vec<u8>,
    pub offset: u64,
    format: u32,
}

impl Lines {
    /// Refuses what is not a record, and a format from the future.
    pub fn open(path: &Path) -> Result<Self, String> {
        let fail = |error| format!("cannot read {}: {}", path.display(), text::io_reason(&error));
        let mut file = BufReader::with_capacity(1 << 16, File::open(path).map_err(fail)?);
        let start = String::from_utf8_lossy(file.fill_buf().map_err(fail)?).into_owned();
        let format = capture(re!(r#"^.{0,120}"type":\s*"opened",\s*"format":\s*(\d+)"#), &start)
            .and_then(|format| format.parse::<u32>().ok());
        let format = format.unwrap_or(FORMAT);
        if format > FORMAT {
            return Err(format!(
                "{} is in record format {format}; this version reads up to {FORMAT}. Use a \
                 newer sharpdeck.",
                path.display()
            ));
        }
        if !start.contains("\"seq\":") {
            return Err(format!("{} is not a sharpdeck record", path.display()));
        }
        Ok(Self { path: path.into(), file, buffer: Vec::new(), offset: 0, format })
    }

    pub fn advance(&mut self) -> Result<bool, String> {
        self.buffer.clear();
        let read = (&mut self.file).take(LINE_LIMIT).read_until(b'\n', &mut self.buffer);
        let length = read.map_err(|error| {
            format!("cannot read {}: {}", self.path.display(), text::io_reason(&error))
        })? as u64;
        self.offset += length;
        if length == LINE_LIMIT {
            Err(format!(
                "{} has a line over the limit of {} MiB",
                self.path.display(),
                LINE_LIMIT >> 20
            ))
        } else {
            Ok(length > 0)
        }
    }

    /// Without its ending, or the byte-order mark that an editor may have put first.
    pub fn line(&self) -> &[u8] {
        let line = self.buffer.strip_suffix(b"\n").unwrap_or(&self.buffer);
        let line = line
            .strip_prefix(b"\xef\xbb\xbf")
            .filter(|_| self.offset == self.buffer.len() as u64)
            .unwrap_or(line);
        line.strip_suffix(b"\r").unwrap_or(line)
    }

    /// So that a line that is still being written is read whole next time.
    fn step_back(&mut self) -> Result<(), String> {
        self.offset -= self.buffer.len() as u64;
        self.file
            .seek(SeekFrom::Start(self.offset))
            .map(drop)
            .map_err(|error| text::io_reason(&error))
    }

    pub fn is_torn(&self) -> bool {
        !self.buffer.ends_with(b"\n")
    }
}

pub struct Reader {
    pub(super) lines: Lines,
    /// How many lines have been read.
    pub position: u64,
}

impl Reader {
    /// To the byte at which so many lines have been read.
    pub(super) fn go_to(&mut self, offset: u64, position: u64) -> Result<(), String> {
        self.lines.file.seek(SeekFrom::Start(offset)).map_err(|error| text::io_reason(&error))?;
        self.lines.offset = offset;
        self.position = position;
        Ok(())
    }

    pub fn open(path: &Path) -> Result<Self, String> {
        Ok(Self { lines: Lines::open(path)?, position: 0 })
    }

    /// The next event and its time. A torn last line is the end, for now.
    pub fn next(&mut self) -> Result<Option<(u64, Event)>, String> {
        while self.lines.advance()? {
            self.position += 1;
            let line = self.lines.line();
            let digits = memchr::memmem::find(&line[..line.len().min(120)], b"\"t\":")
                .map(|at| line[at + 4..].iter().take_while(|byte| byte.is_ascii_digit()));
            let at = digits.map(|digits| {
                digits.fold(0u64, |at, digit| {
                    at.saturating_mul(10).saturating_add(u64::from(digit - b'0'))
                })
            });
            let event = match self.lines.format {
                FORMAT => serde_json::from_slice(line),
                _ => serde_json::from_slice(line)
                    .map(super::upgrade::upgrade)
                    .and_then(serde_json::from_value),
            };
            match (event, at) {
                (Ok(Event::Opened(_)), _) if self.position > 1 => {
                    return Err(format!(
                        "{}:{}: a second session begins here",
                        self.lines.path.display(),
                        self.position
                    ));
                }
                (Ok(event), Some(at)) => return Ok(Some((at, event))),
                (Err(_), _) if self.lines.is_torn() => {
                    self.position -= 1;
                    return self.lines.step_back().map(|()| None);
                }
                (Err(error), _) if !line.is_empty() => {
                    return Err(format!(
                        "{}:{}: not an event: {error}",
                        self.lines.path.display(),
                        self.position
                    ));
                }
                _ => {}
            }
        }
        Ok(None)
    }
}

pub fn header(path: &Path) -> Option<Arc<Header>> {
    match Reader::open(path).and_then(|mut reader| reader.next()) {
        Ok(Some((_, Event::Opened(header)))) => Some(header),
        _ => None,
    }
}

/// What a record's last lines say.
pub struct Tail {
    pub has_seal: bool,
    pub changes: Option<usize>,
}

pub fn tail(path: &Path) -> std::io::Result<Tail> {
    const LONGEST_SEAL: u64 = 8192;
    let mut file = File::open(path)?;
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(LONGEST_SEAL)))?;
    let mut end = Vec::new();
    file.read_to_end(&mut end)?;
    let end = String::from_utf8_lossy(&end);
    let changes = capture(re!(r#""type":"closed","signed":\w+,"changes":(\d+)"#), &end);
    Ok(Tail {
        has_seal: re!(r#"[0-9a-f]","type":"seal"(,"signature":"[^"]*")?\}\s*\z"#).is_match(&end),
        changes: changes.and_then(|count| count.parse().ok()),
    })
}

/// The records in a folder, the oldest first.
pub fn records_in(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> =
        folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "jsonl"));
    paths.sort();
    paths
}

/// As [`load`], but without the hosts' raw output, which is most of a state's size.
pub fn load_lightly(path: &Path) -> Result<State, String> {
    fold(path, |state, at, event| {
        if !matches!(event, Event::Fact { .. } | Event::Wiring { .. }) {
            state.apply(at, event);
        }
    })
}

fn fold(path: &Path, mut take: impl FnMut(&mut State, u64, Event)) -> Result<State, String> {
    let mut reader = Reader::open(path)?;
    let mut state = State::default();
    while let Some((at, event)) = reader.next()? {
        take(&mut state, at, event);
    }
    Ok(state)
}

/// The state in which the session's last acceptance was concluded, if one was.
pub fn load_as_accepted(path: &Path) -> Result<Option<State>, String> {
    let mut concluded = None;
    fold(path, |state, at, event| {
        let concludes = matches!(&event, Event::Acceptance(each) if each.conclusion.is_some());
        if !matches!(event, Event::Fact { .. }) {
            state.apply(at, event);
        }
        if concludes {
            concluded = Some(state.clone());
        }
    })?;
    Ok(concluded)
}

/// The state in which a session ended.
pub fn load(path: &Path) -> Result<State, String> {
    fold(path, State::apply)
}
