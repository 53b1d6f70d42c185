//! A capture as text, which both sharpdeck and a shell script can write, and a person can read
//! before sending it. `docs/captures.md` describes it.

use std::fmt::Write as _;
use std::io::Write as _;
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::content::{Capture, Host, Question, Site};
use crate::base::{re, text};
use crate::events::Output;
use crate::inventory::{self, NodeSet};
use crate::remote::{Outcome, Peer, Reply};

pub const FORMAT: u32 = 1;
pub const TITLE: &str = "sharpdeck capture";
const END: &str = "= end";

pub fn is_one(text: &str) -> bool {
    re!(r"(?m)^sharpdeck capture \d+$").is_match(text)
}

fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("it has string keys")
}

fn parsed<T: DeserializeOwned>(text: &str) -> Result<T, String> {
    serde_json::from_str(text).map_err(|error| error.to_string())
}

fn write_answer(text: &mut String, (operation, arguments): &Question, output: &Output) {
    *text += format!("= read {operation} {arguments}").trim_end();
    for (mark, stream) in [('|', &output.stdout), ('!', &output.stderr)] {
        for line in text::decode(stream.as_bytes()).lines() {
            let _ = write!(text, "\n{mark}{line}");
        }
    }
    let _ = match output.exit.filter(|_| !output.truncated) {
        Some(status) => writeln!(text, "\n= exit {status}"),
        None => {
            let bare = Output { stdout: String::new(), stderr: String::new(), ..output.clone() };
            writeln!(text, "\n= ended {}", json(&bare))
        }
    };
}

/// Where the reading of a capture stands.
#[derive(Default)]
struct Reader {
    capture: Capture,
    is_open: bool,
    host: Option<String>,
    answer: Option<(Question, Reply)>,
}

impl Reader {
    fn begin_host(&mut self, rest: &str) -> Result<(), String> {
        let (name, link) = rest.split_once(' ').unwrap_or((rest, ""));
        if inventory::parse(name)? != NodeSet::one(name) {
            return Err(format!("`{name}` is not one host's name"));
        }
        let by_script =
            Peer { address: name.into(), transport: "script".into(), ..Peer::default() };
        let link = if link.is_empty() { Ok(by_script) } else { parsed(link)? };
        let host = Host { link, answers: Default::default() };
        if self.capture.hosts.insert(name.into(), host).is_some() {
            return Err(format!("{name} is in it twice"));
        }
        self.host = Some(name.into());
        Ok(())
    }

    fn end_answer(&mut self, ending: Output) -> Result<(), String> {
        let (question, printed) = self.answer.take().ok_or("no read is open")?;
        let host = self.host.as_ref().and_then(|name| self.capture.hosts.get_mut(name));
        let output = Output { stdout: printed.stdout, stderr: printed.stderr, ..ending };
        host.ok_or("no host is named")?.answers.insert(question, output);
        Ok(())
    }

    fn statement(&mut self, word: &str, rest: &str) -> Result<(), String> {
        if self.answer.is_some() && !["exit", "ended"].contains(&word) {
            return Err("the read before it has no end".into());
        }
        match word {
            "site" => self.capture.site = parsed::<Site>(rest)?,
            "fabric" => self.capture.memory.fabrics.push(rest.into()),
            "host" => self.begin_host(rest)?,
            "counters" => {
                let host = self.host.clone().ok_or("no host is named")?;
                self.capture.memory.hosts.insert(host, rest.into());
            }
            "read" => {
                let (operation, arguments) = rest.split_once(' ').unwrap_or((rest, ""));
                self.answer =
                    Some(((operation.into(), arguments.into()), Reply::of(Outcome::Lost)));
            }
            "exit" => {
                let status = rest.trim().parse().map_err(|_| "the status is no number")?;
                self.end_answer(Output::new(&Reply::of(Outcome::Exited(status))))?;
            }
            "ended" => self.end_answer(parsed(rest)?)?,
            "end" => self.is_open = false,
            _ => return Err(format!("`{word}` is unknown")),
        }
        Ok(())
    }

    /// Outside a capture there may be anything, such as the mail that it came in.
    fn line(&mut self, line: &str) -> Result<(), String> {
        let mut characters = line.chars();
        match (characters.next(), &mut self.answer) {
            (None, _) => {}
            _ if !self.is_open => self.is_open = is_one(line),
            (Some('|'), Some((_, printed))) => printed.stdout.extend([characters.as_str(), "\n"]),
            (Some('!'), Some((_, printed))) => printed.stderr.extend([characters.as_str(), "\n"]),
            _ => {
                let statement =
                    line.strip_prefix("= ").ok_or("it has no mark; did a mailer wrap it?")?;
                let (word, rest) = statement.split_once(' ').unwrap_or((statement, ""));
                self.statement(word, rest)?;
            }
        }
        Ok(())
    }
}

impl Capture {
    pub fn open(path: &Path) -> Result<Self, String> {
        let bytes = crate::dump::unpack(path)?;
        Self::read(&text::decode(&bytes)).map_err(|why| format!("{} {why}", path.display()))
    }

    /// The outputs of the script on several hosts may follow one another.
    pub fn read(text: &str) -> Result<Self, String> {
        let formats = re!(r"(?m)^sharpdeck capture (\d+)$").captures_iter(text);
        let formats: Vec<u32> = formats.map(|found| found[1].parse().unwrap_or(u32::MAX)).collect();
        let newest = *formats.iter().max().ok_or("is not a capture")?;
        if newest > FORMAT {
            return Err(format!(
                "is newer than this sharpdeck: it has the format {newest}, and this reads up to {FORMAT}"
            ));
        }
        if text.lines().filter(|line| *line == END).count() < formats.len() {
            return Err(format!("is cut off: it lacks the line `{END}`"));
        }
        let mut reader = Reader::default();
        for (number, line) in (1..).zip(text.lines()) {
            reader.line(line).map_err(|why| format!("is damaged at line {number}: {why}"))?;
        }
        Ok(reader.capture)
    }

    fn text(&self) -> String {
        let mut text = format!("{TITLE} {FORMAT}\n= site {}\n", json(&self.site));
        text.extend(self.memory.fabrics.iter().map(|fabric| format!("= fabric {fabric}\n")));
        for (name, host) in &self.hosts {
            let _ = writeln!(text, "= host {name} {}", json(&host.link));
            text.extend(
                self.memory.hosts.get(name).map(|counters| format!("= counters {counters}\n")),
            );
            host.answers
                .iter()
                .for_each(|(question, output)| write_answer(&mut text, question, output));
        }
        text + END + "\n"
    }

    pub fn write(&self, file: impl std::io::Write) -> std::io::Result<()> {
        let mut packer = flate2::write::GzEncoder::new(file, flate2::Compression::default());
        packer.write_all(self.text().as_bytes())?;
        packer.finish()?.flush()
    }
}
