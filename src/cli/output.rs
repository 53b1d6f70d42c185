//! Standard output and the exit status. Nothing a host printed reaches a terminal as anything but text.

use std::io::{IsTerminal, Write};

use serde_json::{Value, json};

use crate::base::text;
use crate::checks::Status;
use crate::inventory::NodeSet;
use crate::plans::{Ending, Outcome};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Exit {
    Good = 0,
    Failed = 1,
    Usage = 2,
    Unknown = 3,
    Refused = 4,
    Interrupted = 130,
}

/// Ends a command early, with a message.
pub struct Stop(pub Exit, pub String);

impl From<String> for Stop {
    fn from(message: String) -> Self {
        Self(Exit::Usage, message)
    }
}

impl From<&str> for Stop {
    fn from(message: &str) -> Self {
        message.to_owned().into()
    }
}

pub fn refused(message: String) -> Stop {
    Stop(Exit::Refused, message)
}

impl From<Status> for Exit {
    fn from(status: Status) -> Self {
        match status {
            Status::Fail => Self::Failed,
            Status::Unknown => Self::Unknown,
            _ => Self::Good,
        }
    }
}

impl Exit {
    /// The worse of the two: a failure outranks what is unknown.
    pub fn or(self, other: impl Into<Self>) -> Self {
        let other = other.into();
        if self == Self::Failed || other == Self::Good { self } else { other }
    }
}

/// A host that a recipe is not for is no concern; one that was busy, or that a rollout never reached, is.
pub fn status_of(endings: &[(NodeSet, Ending)]) -> Status {
    let status = |(_, ending): &(NodeSet, Ending)| match (ending.outcome, ending.cause.as_deref()) {
        (Outcome::Skipped, Some("busy" | "stopped" | "not_started" | "irreversible")) => {
            Status::Unknown
        }
        (outcome, _) => outcome.status(),
    };
    endings.iter().map(status).max().unwrap_or(Status::Pass)
}

fn has_colour(is_terminal: bool) -> bool {
    let set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
    !set("NO_COLOR")
        && (set("CLICOLOR_FORCE")
            || (is_terminal && std::env::var("TERM").is_ok_and(|term| term != "dumb")))
}

/// A closed pipe is not an error; any other failure to write is.
pub fn raw(text: &str) {
    let mut stdout = std::io::stdout().lock();
    if let Some(error) = stdout
        .write_all(text.as_bytes())
        .and_then(|()| stdout.flush())
        .err()
        .filter(|error| error.kind() != std::io::ErrorKind::BrokenPipe)
    {
        say(&format!("cannot write the output: {}", text::io_reason(&error)));
        std::process::exit(Exit::Failed as i32);
    }
}

pub fn lines<T: AsRef<str>>(lines: impl IntoIterator<Item = T>) {
    let (is_coloured, mut all) = (has_colour(std::io::stdout().is_terminal()), String::new());
    for line in lines {
        let line = text::printable(line.as_ref());
        let colours =
            [(Status::Pass, 32), (Status::Warn, 33), (Status::Fail, 31), (Status::Unknown, 35)];
        match colours.iter().find(|(status, _)| {
            is_coloured && line.trim_start().starts_with(&format!("{} ", status.glyph()))
        }) {
            Some((status, code)) => {
                all += &line.replacen(
                    status.glyph(),
                    &format!("\x1b[1;{code}m{}\x1b[0m", status.glyph()),
                    1,
                )
            }
            None => all += &line,
        }
        all.push('\n');
    }
    super::progress::erase();
    raw(&all);
}

pub fn json(fields: Value) {
    let text =
        serde_json::to_string_pretty(&crate::report::json::with(json!({ "schema": 1 }), fields))
            .expect("a value can be written");
    // JSON escapes the first block of control characters only.
    let escaped = crate::base::re!(r"[\x7f-\u{9f}\u{202a}-\u{202e}\u{2066}-\u{2069}]").replace_all(
        &text,
        |found: &regex::Captures| {
            format!("\\u{:04x}", found[0].chars().next().map_or(0, u32::from))
        },
    );
    super::progress::erase();
    raw(&(escaped.into_owned() + "\n"));
}

/// A message on standard error.
pub fn say(message: &str) {
    super::progress::erase();
    let _ = writeln!(std::io::stderr(), "{}", text::printable(message));
}
