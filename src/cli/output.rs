//! Standard output and standard error. Nothing a host printed reaches a terminal as anything but
//! text.

use std::io::{ErrorKind, Write};
use std::sync::atomic::{AtomicUsize, Ordering};

use anstream::{AutoStream, ColorChoice};
use serde_json::{Value, json};

use super::exit::{Exit, Stop};
use crate::base::{re, text};
use crate::model::Status;
use crate::report;

const COLOURS: [(Status, u8); 4] =
    [(Status::Pass, 32), (Status::Warn, 33), (Status::Fail, 31), (Status::Unknown, 35)];

/// How many lines of progress stand at the foot of the terminal.
static DRAWN: AtomicUsize = AtomicUsize::new(0);

pub fn erase_progress() {
    if let lines @ 1.. = DRAWN.swap(0, Ordering::Relaxed) {
        let _ = write!(std::io::stderr(), "\x1b[{lines}F\x1b[J");
    }
}

/// Lines that whatever is printed next replaces.
pub fn draw_progress(lines: &[String]) {
    erase_progress();
    let text: String = lines.iter().map(|line| format!("{line}\n")).collect();
    let _ = std::io::stderr().write_all(text.as_bytes());
    DRAWN.store(lines.len(), Ordering::Relaxed);
}

/// A closed pipe is not an error; any other failure to write is.
pub fn raw(text: &str) -> Result<(), Stop> {
    erase_progress();
    let mut stdout = std::io::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(Stop(Exit::Failed, format!("cannot write the output: {}", text::io_reason(&error))))
        }
        _ => Ok(()),
    }
}

/// Colours the glyph that a line begins with.
fn coloured(line: &str) -> String {
    let first = line.trim_start().split(' ').next();
    let Some((status, code)) = COLOURS.iter().find(|(status, _)| first == Some(status.glyph()))
    else {
        return line.into();
    };
    line.replacen(status.glyph(), &format!("\x1b[1;{code}m{}\x1b[0m", status.glyph()), 1)
}

pub fn lines<T: AsRef<str>>(lines: impl IntoIterator<Item = T>) -> Result<(), Stop> {
    let has_colour = AutoStream::choice(&std::io::stdout()) != ColorChoice::Never;
    let mut all = String::new();
    for line in lines {
        let line = text::printable(line.as_ref());
        all += &if has_colour { coloured(&line).into() } else { line };
        all.push('\n');
    }
    raw(&all)
}

pub fn json(fields: Value) -> Result<(), Stop> {
    raw(&json_text(fields))
}

pub fn json_text(fields: Value) -> String {
    let text = format!("{:#}\n", report::json::with(json!({ "schema": 1 }), fields));
    // JSON escapes the first block of control characters only.
    let unescaped = re!(r"[\x7f-\u{9f}\u{202a}-\u{202e}\u{2066}-\u{2069}]");
    let escaped = unescaped.replace_all(&text, |found: &regex::Captures| {
        format!("\\u{:04x}", found[0].chars().next().map_or(0, u32::from))
    });
    escaped.into_owned()
}

/// Writes a file that only its owner may read, and says so.
pub fn new_file(path: &std::path::Path, content: &str) -> Result<(), String> {
    let written =
        crate::journal::private_file(path).and_then(|mut file| file.write_all(content.as_bytes()));
    written
        .map_err(|error| format!("cannot write {}: {}", path.display(), text::io_reason(&error)))?;
    say(&format!("wrote {}", path.display()));
    Ok(())
}

/// For a file that [`new_file`] is to write when the work is done.
pub fn check_new_file(path: &std::path::Path) -> Result<(), String> {
    let name = path.display();
    if path.exists() {
        return Err(format!("{name} already exists; name another file"));
    }
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
    let trial = tempfile::tempfile_in(folder.unwrap_or(".".as_ref()));
    trial.map(drop).map_err(|error| format!("cannot write {name}: {}", text::io_reason(&error)))
}

/// A message on standard error.
pub fn say(message: &str) {
    erase_progress();
    let _ = writeln!(std::io::stderr(), "{}", text::printable(message));
}
