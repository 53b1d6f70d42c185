//! A saved `ibnetdiscover` dump behind the `remote` interface. It stands for the host that it was
//! made on, and can answer only about the wiring.

use std::io::Read;
use std::path::Path;

use futures_util::future::LocalBoxFuture;

use crate::base::{packed, re, text};
use crate::facts::fabric::topology::{self, Kind, Topology};
use crate::facts::fabric::{diagnosis, discovery};
use crate::facts::ports::Ports;
use crate::facts::{Fact, capture};
use crate::inventory::{Inventory, Role};
use crate::remote::{Failure, Outcome, Peer, Remote, Reply, Request, Watch};

/// Unpacked. A topology of 100,000 ports is about 50 MB.
const LIMIT: u64 = 256 << 20;

pub struct Dump {
    file: String,
    text: String,
    pub topology: Topology,
    /// The GUID of the port that it was made from.
    pub origin: u64,
}

fn inflate(path: &Path) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    packed::open(path)?.take(LIMIT + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// A file's bytes, whether or not it is compressed.
pub fn unpack(path: &Path) -> Result<Vec<u8>, String> {
    let file = path.display();
    let bytes = inflate(path).map_err(|error| match error.kind() {
        std::io::ErrorKind::UnexpectedEof => {
            format!("{file} is cut off: it ends before its compressed data does")
        }
        _ => format!("cannot read {file}: {}", text::io_reason(&error)),
    })?;
    if bytes.len() as u64 > LIMIT {
        return Err(format!("{file} is larger than the limit of {} MiB", LIMIT >> 20));
    }
    Ok(bytes)
}

pub fn looks_like_one(bytes: &[u8]) -> bool {
    re!(r#"(?m)^\s*(Switch|Ca)\s+\d+ ""#).is_match(&text::decode(bytes))
}

/// The last line of a dump describes a cable, and ends in its speed. A cut there loses no node, so
/// nothing else shows it.
fn is_cut_in_last_line(text: &str) -> bool {
    let last = text.rsplit('\n').next().unwrap_or_default();
    re!(r"^\s*\[\d+\]").is_match(last) && !re!(r" \d+x[A-Z]DR").is_match(last)
}

impl Dump {
    pub fn open(path: &Path) -> Result<Self, String> {
        Self::read(path, &unpack(path)?)
    }

    pub fn read(path: &Path, bytes: &[u8]) -> Result<Self, String> {
        let file = path.display().to_string();
        let text = text::strip_escapes(&text::decode(bytes)).into_owned();
        let refuse = |why: String| {
            format!(
                "{file} is no whole ibnetdiscover dump, in {}: {why}",
                text::count(text.lines().count(), "line")
            )
        };
        let topology = discovery::read(&text).map_err(|flaw| refuse(flaw.to_string()))?;
        if is_cut_in_last_line(&text) {
            return Err(refuse(
                discovery::Flaw::Unreadable { line: text.lines().count() }.to_string(),
            ));
        }
        let Some((_, cable)) = topology
            .cables()
            .max_by_key(|(_, link)| topology.nodes[link.peer].kind == Kind::Adapter)
        else {
            return Err(refuse("it is cut off before its first cable".into()));
        };
        let stated = discovery::origin(&text).filter(|guid| topology.by_port(*guid).is_some());
        let origin = stated.unwrap_or(cable.peer_guid);
        Ok(Self { file, text, topology, origin })
    }

    /// One management host, named as the dump describes it.
    pub fn inventory(&self) -> Inventory {
        let described = self
            .topology
            .by_port(self.origin)
            .and_then(|node| capture(re!(r"^([A-Za-z][\w.-]*)"), &node.name));
        let host = described.unwrap_or("dump").to_owned();
        let name =
            Path::new(&self.file).file_name().map(|name| name.to_string_lossy().into_owned());
        Inventory { name, roles: vec![(Role::Management, host)], ..Inventory::default() }
    }

    fn answer(&self, request: &Request) -> Reply {
        let printed = |stdout: String| Reply { stdout, ..Reply::of(Outcome::Exited(0)) };
        match request.operation {
            Ports::ID => {
                let gid = format!("fe80:0:0:0:{:x}", self.origin);
                printed(format!("port=dump|1|||4: ACTIVE|5: LinkUp|0|InfiniBand|{gid}|\n@@ end\n"))
            }
            // A dump saved with `2>&1` holds the tool's complaints too.
            topology::ID => {
                let complaints = self.text.lines().filter(|line| line.contains("DR path"));
                Reply {
                    stderr: complaints.collect::<Vec<_>>().join("\n"),
                    ..printed(self.text.clone())
                }
            }
            diagnosis::ID => printed("@@ end\n".into()),
            _ => Reply::of(Outcome::NotRun("a saved topology holds only the wiring".into())),
        }
    }
}

impl Remote for Dump {
    fn connect<'a>(&'a self, _: &'a str) -> LocalBoxFuture<'a, Result<Peer, Failure>> {
        let peer = Peer { address: self.file.clone(), transport: "file".into(), ..Peer::default() };
        Box::pin(std::future::ready(Ok(peer)))
    }

    fn run<'a>(
        &'a self,
        _: &'a str,
        batch: &'a [Request],
        _: Watch<'a>,
    ) -> LocalBoxFuture<'a, Vec<Reply>> {
        Box::pin(std::future::ready(batch.iter().map(|request| self.answer(request)).collect()))
    }
}
