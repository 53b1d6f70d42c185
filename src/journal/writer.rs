//! Appending to a record, and sealing it.

use std::fs::{DirBuilder, File, OpenOptions};
use std::io::{BufWriter, Write};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};

use rustix::fs::OpenOptionsExt;

use super::chain::{NO_HASH, link, seal};
use super::reader::Lines;
use super::signature;
use super::signature::SignatureError;
use crate::base::{hash, text};

const BUFFER: usize = 1 << 16;

pub fn private_folder(path: &Path) -> std::io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// It never overwrites.
pub fn private_file(path: &Path) -> std::io::Result<File> {
    OpenOptions::new().write(true).create_new(true).mode(0o600).open(path)
}

pub struct Writer {
    pub path: PathBuf,
    /// After the first failure nothing more is written: a gap would look like tampering.
    file: Result<BufWriter<File>, WriteError>,
    lines: u64,
    previous: String,
}

impl Writer {
    /// Never overwrites. A file that cannot be created gives a writer that has already failed.
    pub fn create(path: PathBuf) -> Self {
        let file = open(&path).map(|file| BufWriter::with_capacity(BUFFER, file));
        let file = file.map_err(|error| WriteError::new(&path, &error));
        Self { path, file, lines: 0, previous: NO_HASH.into() }
    }

    /// Appends to a record that another process began. A line that it left torn is no part of the
    /// chain, and is cut off.
    pub(super) fn go_on(path: PathBuf, file: File) -> Result<Self, String> {
        let mut reading = Lines::open(&path)?;
        let (mut lines, mut previous, mut length) = (0, NO_HASH.to_owned(), 0);
        while reading.advance()? && !reading.is_torn() {
            lines += 1;
            previous = hash::sha256(reading.line());
            length = reading.offset;
        }
        file.set_len(length).map_err(|error| WriteError::new(&path, &error).to_string())?;
        Ok(Self { path, file: Ok(BufWriter::with_capacity(BUFFER, file)), lines, previous })
    }

    /// Lets go of the file, unsealed. Nothing more is written.
    pub fn release(&mut self) {
        let _ = self.sync();
        self.attempt(|_| Err(std::io::Error::other("another process has taken it over")));
    }

    pub fn error(&self) -> Option<&WriteError> {
        self.file.as_ref().err()
    }

    fn attempt(&mut self, write: impl FnOnce(&mut BufWriter<File>) -> std::io::Result<()>) {
        if let Some(error) = self.file.as_mut().ok().and_then(|file| write(file).err()) {
            let reason = WriteError::new(&self.path, &error);
            drop(std::mem::replace(&mut self.file, Err(reason)).map(BufWriter::into_parts));
        }
    }

    fn line(&self, at: u64, event: &str) -> String {
        format!("{}\"t\":{at},{}", link(self.lines + 1, &self.previous), &event[1..])
    }

    fn write(&mut self, mut line: String) {
        self.lines += 1;
        self.previous = hash::sha256(&line);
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
    pub fn sync(&mut self) -> Result<(), WriteError> {
        self.attempt(|file| file.flush().and_then(|()| file.get_ref().sync_data()));
        self.error().map_or(Ok(()), |error| Err(error.clone()))
    }

    /// Returns the last hash, and why the record is not signed if it should have been.
    pub fn close(
        &mut self,
        at: u64,
        changes: usize,
        key: Option<&Path>,
    ) -> Result<(String, Option<SignatureError>), WriteError> {
        let closing = |signed: bool| {
            self.line(at, &format!(r#"{{"type":"closed","signed":{signed},"changes":{changes}}}"#))
        };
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

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("cannot write the record {}: {reason}", .path.display())]
pub struct WriteError {
    path: PathBuf,
    reason: String,
    pub kind: std::io::ErrorKind,
}

impl WriteError {
    pub fn new(path: &Path, error: &std::io::Error) -> Self {
        Self { path: path.into(), reason: text::io_reason(error), kind: error.kind() }
    }
}

fn open(path: &Path) -> std::io::Result<File> {
    if path.metadata().is_ok_and(|found| found.is_file() && found.len() > 0) {
        return Err(std::io::Error::other("it already exists"));
    }
    let file = OpenOptions::new().append(true).create(true).mode(0o600).open(path)?;
    if !file.metadata()?.is_file() {
        return Ok(file);
    }
    file.set_permissions(PermissionsExt::from_mode(0o600))?;
    // A file system without locks is no reason to keep no record.
    if let Err(std::fs::TryLockError::WouldBlock) = file.try_lock() {
        return Err(std::io::Error::other("another session is writing it"));
    }
    Ok(file)
}
