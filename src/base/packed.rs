//! Files that may be compressed, and folders and archives of them, read as streams within limits.

use std::cell::Cell;
use std::io::{Cursor, Error, Read, Result};
use std::path::Path;
use std::rc::Rc;

use super::text;

const MOST_UNPACKED: u64 = 16 << 30;
const MOST_MEMBERS: usize = 100_000;
/// No real log shrinks this much. The first part of a stream is not held to it.
const MOST_RATIO: u64 = 500;
const UNQUESTIONED: u64 = 128 << 20;
const TAR_MAGIC_AT: usize = 257;

type Stream<'a> = Box<dyn Read + 'a>;

/// Is given each file's name and content.
pub type Visit<'v> = &'v mut dyn FnMut(&str, Stream) -> Result<()>;

struct Counted<R>(R, Rc<Cell<u64>>);

impl<R: Read> Read for Counted<R> {
    fn read(&mut self, buffer: &mut [u8]) -> Result<usize> {
        let length = self.0.read(buffer)?;
        self.1.update(|count| count + length as u64);
        Ok(length)
    }
}

struct Limited<R> {
    unpacked: Counted<R>,
    packed: Rc<Cell<u64>>,
}

fn check_size(unpacked: u64, packed: u64) -> Result<()> {
    if unpacked > MOST_UNPACKED {
        let limit = MOST_UNPACKED >> 30;
        return Err(Error::other(format!("it unpacks to more than the limit of {limit} GiB")));
    }
    if unpacked > UNQUESTIONED && unpacked / MOST_RATIO > packed {
        return Err(Error::other(format!(
            "it unpacks to more than the limit of {MOST_RATIO} times its size"
        )));
    }
    Ok(())
}

fn check_count(members: usize) -> Result<()> {
    if members > MOST_MEMBERS {
        return Err(Error::other(format!("it has more than the limit of {MOST_MEMBERS} files")));
    }
    Ok(())
}

impl<R: Read> Read for Limited<R> {
    fn read(&mut self, buffer: &mut [u8]) -> Result<usize> {
        check_size(self.unpacked.1.get(), self.packed.get())?;
        self.unpacked.read(buffer)
    }
}

/// A stream's first bytes, and the whole stream again.
fn peek(mut source: Stream) -> Result<(Vec<u8>, Stream)> {
    let mut head = Vec::new();
    source.by_ref().take(512).read_to_end(&mut head)?;
    Ok((head.clone(), Box::new(Cursor::new(head).chain(source))))
}

/// Undoes gzip, bzip2, xz or zstd, and passes anything else through.
fn unpacked(source: Stream) -> Result<Stream> {
    const SHORTEST_MAGIC: usize = 5;
    let (head, source) = peek(source)?;
    if head.len() < SHORTEST_MAGIC {
        return Ok(source);
    }
    let packed = Rc::new(Cell::new(0));
    let (stream, format) =
        niffler::get_reader(Box::new(Counted(source, packed.clone()))).map_err(Error::other)?;
    Ok(match format {
        niffler::Format::No => stream,
        _ => Box::new(Limited { unpacked: Counted(stream, Rc::default()), packed }),
    })
}

pub fn open(path: &Path) -> Result<Stream<'static>> {
    unpacked(text::open(path)?)
}

fn within(name: &str, source: Stream, visit: Visit) -> Result<()> {
    let visited = unpacked(source).and_then(|stream| visit(name, stream));
    visited
        .map_err(|error| Error::new(error.kind(), format!("{name}: {}", text::io_reason(&error))))
}

fn folder(path: &Path, visit: Visit) -> Result<()> {
    let entries = walkdir::WalkDir::new(path).sort_by_file_name().into_iter();
    let entries: Vec<_> = entries.take(MOST_MEMBERS + 1).collect::<std::result::Result<_, _>>()?;
    check_count(entries.len())?;
    for file in entries.iter().map(|entry| entry.path()).filter(|file| file.is_file()) {
        let name = file.strip_prefix(path).unwrap_or(file).to_string_lossy();
        within(&name, Box::new(std::fs::File::open(file)?), visit)?;
    }
    Ok(())
}

fn tar(source: Stream, visit: Visit) -> Result<()> {
    let mut total = 0u64;
    for (count, entry) in tar::Archive::new(source).entries()?.enumerate() {
        let entry = entry?;
        total = total.saturating_add(entry.size());
        check_count(count).and(check_size(total, total))?;
        if entry.header().entry_type().is_file() {
            let name = entry.path()?.to_string_lossy().into_owned();
            within(&name, Box::new(entry), visit)?;
        }
    }
    Ok(())
}

fn zip(path: &Path, visit: Visit) -> Result<()> {
    if path == Path::new("-") {
        return Err(Error::other("a zip archive cannot come through a pipe; give its name"));
    }
    let file = std::fs::File::open(path)?;
    let packed = file.metadata()?.len();
    let mut archive = zip::ZipArchive::new(file)?;
    check_count(archive.len())?;
    let declared = archive.decompressed_size().and_then(|size| size.try_into().ok());
    check_size(declared.unwrap_or(0), packed)?;
    let total = Rc::new(Cell::new(0));
    for index in 0..archive.len() {
        let member = archive.by_index(index)?;
        let name = member.mangled_name()?.to_string_lossy().into_owned();
        let unpacked = Counted(member, total.clone());
        within(&name, Box::new(Limited { unpacked, packed: Rc::new(packed.into()) }), visit)?;
    }
    Ok(())
}

/// A file that stands alone is visited with an empty name. Nothing is written to disk.
pub fn each_file(path: &Path, visit: Visit) -> Result<()> {
    if path.is_dir() {
        return folder(path, visit);
    }
    let (head, source) = peek(open(path)?)?;
    if head.starts_with(b"PK\x03\x04") {
        zip(path, visit)
    } else if head.get(TAR_MAGIC_AT..).is_some_and(|rest| rest.starts_with(b"ustar")) {
        tar(source, visit)
    } else {
        visit("", source)
    }
}
