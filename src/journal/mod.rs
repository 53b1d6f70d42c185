//! Records: appending events to one, verifying it, and reading it back. `docs/records.md` gives the format.

pub mod pending;
mod reader;
mod signature;
#[cfg(test)]
mod tests;
mod verify;

use std::fs::{DirBuilder, File, OpenOptions};
use std::io::{BufWriter, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

pub use reader::{Index, Reader, load};
pub use signature::check_key;
pub use verify::{Verdict, Verification, verify};

use crate::base::{hash, text};

/// What the first line names as the line before it.
const NO_HASH: &str = "0000000000000000000000000000000000000000000000000000000000000000";

/// The start of every line, which is all that the chain needs.
fn link(seq: u64, previous: &str) -> String {
    format!("{{\"seq\":{seq},\"prev\":\"{previous}\",")
}

/// The last line. It holds nothing that is not determined by the rest, so no edit of it goes unseen.
fn seal(seq: u64, previous: &str, signature: Option<&str>) -> String {
    let signature = signature.map_or(String::new(), |signature| {
        format!(",\"signature\":{}", serde_json::Value::from(signature))
    });
    format!("{}\"type\":\"seal\"{signature}}}", link(seq, previous))
}

pub fn private_folder(path: &Path) -> std::io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

pub struct Writer {
    pub path: PathBuf,
    /// After the first failure nothing more is written: a gap would look like tampering.
    file: Result<BufWriter<File>, String>,
    lines: u64,
    previous: String,
}

impl Writer {
    /// Never overwrites. A file that cannot be created gives a writer that has already failed.
    pub fn create(path: PathBuf) -> Self {
        let open = || {
            if path.metadata().is_ok_and(|found| found.is_file() && found.len() > 0) {
                return Err(std::io::Error::other("it already exists"));
            }
            let file = OpenOptions::new().append(true).create(true).mode(0o600).open(&path)?;
            if file.metadata()?.is_file() {
                file.set_permissions(PermissionsExt::from_mode(0o600))?;
                file.try_lock().or_else(|error| {
                    if matches!(error, std::fs::TryLockError::WouldBlock) {
                        Err(std::io::Error::other("another session is writing it"))
                    } else {
                        Ok(())
                    }
                })?;
            }
            Ok(BufWriter::with_capacity(1 << 16, file))
        };
        let file = open().map_err(|error| {
            format!("cannot write the record {}: {}", path.display(), text::io_reason(&error))
        });
        Self { path, file, lines: 0, previous: NO_HASH.into() }
    }

    pub fn error(&self) -> Option<&str> {
        self.file.as_ref().err().map(String::as_str)
    }

    fn attempt(&mut self, write: impl FnOnce(&mut BufWriter<File>) -> std::io::Result<()>) {
        if let Some(error) = self.file.as_mut().ok().and_then(|file| write(file).err()) {
            let reason = format!(
                "cannot write the record {}: {}",
                self.path.display(),
                text::io_reason(&error)
            );
            drop(std::mem::replace(&mut self.file, Err(reason)).map(BufWriter::into_parts));
        }
    }

    fn line(&self, at: u64, event: &str) -> String {
        format!("{}\"t\":{at},{}", link(self.lines + 1, &self.previous), &event[1..])
    }

    fn write(&mut self, mut line: String) {
        (self.lines, self.previous) = (self.lines + 1, hash::sha256(&line));
        line.push('\n');
        self.attempt(|file| file.write_all(line.as_bytes()));
    }

    /// `event` is a JSON object.
    pub fn append(&mut self, at: u64, event: &str) {
        self.write(self.line(at, event));
    }

    pub fn flush(&mut self) {
        self.attempt(BufWriter::flush);
    }

    /// Returns only when all that was appended is on disk.
    pub fn sync(&mut self) -> Result<(), String> {
        self.attempt(|file| file.flush().and_then(|()| file.get_ref().sync_data()));
        self.error().map_or(Ok(()), |error| Err(error.into()))
    }

    /// Returns the last hash, and why the record is not signed if it should have been.
    pub fn close(
        &mut self,
        at: u64,
        key: Option<&Path>,
    ) -> Result<(String, Option<String>), String> {
        let closing =
            |signed: bool| self.line(at, &format!("{{\"type\":\"closed\",\"signed\":{signed}}}"));
        let signature = key
            .filter(|_| self.file.is_ok())
            .map(|key| signature::sign(key, &hash::sha256(closing(true))))
            .transpose();
        self.write(closing(matches!(signature, Ok(Some(_)))));
        let last = self.previous.clone();
        self.write(seal(self.lines + 1, &last, signature.as_ref().ok().and_then(Option::as_deref)));
        self.sync().map(|()| (last, signature.err()))
    }
}
