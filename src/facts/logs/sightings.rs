//! The signatures that a log's lines have matched: who printed each, and a few of the lines.

use std::collections::{BTreeMap, BTreeSet};

use crate::assets::{self, Signature};
use crate::base::{re, text};
use crate::facts::capture;
use crate::model::{Status, Verdict};

const LINES_KEPT: usize = 3;
/// Of hosts, and of peers. A log of nonsense must not fill the memory.
pub const MOST_NAMES: usize = 100_000;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sighting {
    pub hosts: BTreeSet<String>,
    pub lines: Vec<String>,
    /// The other ends that the lines name, and how often.
    pub peers: BTreeMap<String, usize>,
}

/// By the signature's rank.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sightings(BTreeMap<usize, Sighting>);

fn peer_in(line: &str) -> Option<&str> {
    capture(re!(r"(?:[Cc]onnect to|peer|recv from|send to) ([^\s<]+)<\d+>"), line)
        .or_else(|| capture(re!(r"remote ?(?:GID|Gids?) ?(?:::ffff:)?([0-9a-f.:]{7,})"), line))
}

pub fn verdict(signature: &'static Signature) -> Verdict {
    let status = if signature.warning { Status::Warn } else { Status::Fail };
    Verdict::new(status, &signature.cause, &signature.summary).advise(&signature.fix)
}

impl Sighting {
    pub fn add(&mut self, line: &str, host: Option<&str>) {
        self.hosts.extend(host.filter(|_| self.hosts.len() < MOST_NAMES).map(str::to_owned));
        if let Some(peer) = peer_in(line).filter(|_| self.peers.len() < MOST_NAMES) {
            *self.peers.entry(peer.into()).or_default() += 1;
        }
        if self.lines.len() < LINES_KEPT {
            let line = text::shorten(line.trim(), 400);
            self.lines.extend(Some(line).filter(|line| !self.lines.contains(line)));
        }
    }
}

impl Sightings {
    pub fn of(kinds: &[&str], text: &str) -> Self {
        let mut sightings = Self::default();
        text.lines().for_each(|line| _ = sightings.add(kinds, line, None));
        sightings
    }

    /// Returns the signature that knows the line, even a harmless one.
    pub fn add(
        &mut self,
        kinds: &[&str],
        line: &str,
        host: Option<&str>,
    ) -> Option<&'static Signature> {
        let (rank, signature) = assets::get().recognise(kinds, line)?;
        if !signature.harmless {
            self.0.entry(rank).or_default().add(line, host);
        }
        Some(signature)
    }

    /// Causes before their symptoms.
    pub fn iter(&self) -> impl Iterator<Item = (&'static Signature, &Sighting)> {
        self.0.iter().map(|(rank, sighting)| (assets::get().ranked(*rank), sighting))
    }

    pub fn each_mut(&mut self) -> impl Iterator<Item = &mut Sighting> {
        self.0.values_mut()
    }

    pub fn has(&self, cause: &str) -> bool {
        self.iter().any(|(signature, _)| signature.cause == cause)
    }

    /// The first failure, or with none the first warning.
    pub fn root(&self) -> Option<(&'static Signature, &Sighting)> {
        self.iter().min_by_key(|(signature, _)| signature.warning)
    }

    pub fn verdict(&self) -> Option<Verdict> {
        self.root().map(|(signature, sighting)| verdict(signature).details(sighting.lines.clone()))
    }
}
