//! A small file for each change or load in flight, by which the next start finds the hosts that a
//! crash left in doubt.

use std::collections::BTreeMap;
use std::fs::{File, OpenOptions};
use std::io::{Read, Write};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::base::hash;
use crate::inventory::NodeSet;
use crate::remote::Peer;

#[derive(Clone, Serialize, Deserialize)]
pub struct Doubt {
    pub change: String,
    pub title: String,
    pub record: String,
    pub hosts: NodeSet,
    /// Each of them as it was reached. Another cluster may have hosts of the same names.
    #[serde(default)]
    pub peers: BTreeMap<Arc<str>, Peer>,
    /// The hosts of a rollout whose turn has not come.
    #[serde(default)]
    pub unsent: NodeSet,
}

/// The file is locked for as long as a session is looking after it.
pub struct Pending {
    pub path: PathBuf,
    file: File,
    pub doubt: Doubt,
}

impl Pending {
    pub fn create(folder: &Path, doubt: Doubt) -> std::io::Result<Self> {
        super::private_folder(folder)?;
        let path = folder.join(format!("{}-{}.json", doubt.change, &hash::nonce()[..4]));
        let mut file = OpenOptions::new().write(true).create_new(true).mode(0o600).open(&path)?;
        let _ = file.try_lock();
        file.write_all(&serde_json::to_vec(&doubt)?)?;
        Ok(Self { path, file, doubt })
    }

    /// Those whose session is gone.
    pub fn orphans(folder: &Path) -> Vec<Self> {
        let adopt = |path: PathBuf| {
            let mut file = OpenOptions::new().read(true).write(true).open(&path).ok()?;
            let mut text = String::new();
            file.try_lock().ok().and(file.read_to_string(&mut text).ok())?;
            let doubt = serde_json::Deserializer::from_str(&text).into_iter().next()?.ok()?;
            Some(Self { path, file, doubt })
        };
        folder
            .read_dir()
            .into_iter()
            .flatten()
            .flatten()
            .filter_map(|entry| adopt(entry.path()))
            .collect()
    }

    /// Removes the other notes of its change, so it must list what is in doubt by now. The process
    /// that handed the change over may still hold its own, and would leave it behind.
    pub fn supersede(&self) {
        let prefix = format!("{}-", self.doubt.change);
        let entries = self.path.parent().into_iter().flat_map(Path::read_dir).flatten().flatten();
        for entry in entries.filter(|entry| entry.path() != self.path) {
            if entry.file_name().to_string_lossy().starts_with(&prefix) {
                let _ = std::fs::remove_file(entry.path());
            }
        }
    }

    /// For where a note that cannot be written is no reason to stop.
    pub fn update(note: &mut Option<Self>, hosts: NodeSet) {
        if let Some(note) = note {
            let _ = note.set(hosts);
        }
    }

    pub fn update_unsent(&mut self, hosts: NodeSet) {
        self.doubt.unsent = hosts;
        let _ = self.set(self.doubt.hosts.clone());
    }

    /// One write, so that a kill leaves the old list or the new. What trails a shorter one is
    /// ignored.
    pub fn set(&mut self, hosts: NodeSet) -> std::io::Result<()> {
        self.doubt.peers.retain(|host, _| hosts.contains(host));
        self.doubt.hosts = hosts;
        self.file.write_all_at(&serde_json::to_vec(&self.doubt)?, 0)
    }
}

impl Drop for Pending {
    fn drop(&mut self) {
        if self.doubt.hosts.is_empty() && self.doubt.unsent.is_empty() {
            let _ = std::fs::remove_file(&self.path);
        }
    }
}

#[derive(Clone, Copy)]
pub enum InFlight {
    Change,
    Load,
}

impl InFlight {
    pub fn folder(self, pending: &Path) -> PathBuf {
        match self {
            Self::Change => pending.into(),
            Self::Load => pending.join("loads"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_note_that_is_still_held_is_superseded() {
        let folder = tempfile::tempdir().unwrap();
        let note = |change: &str, title: &str| {
            let doubt = Doubt {
                change: change.into(),
                title: title.into(),
                record: String::new(),
                hosts: NodeSet::one("gpu01"),
                peers: BTreeMap::new(),
                unsent: NodeSet::default(),
            };
            Pending::create(folder.path(), doubt).unwrap()
        };
        let notes = [note("s-1", "given up"), note("s-10", "another"), note("s-1", "taken")];
        notes[2].supersede();
        let titles = folder.path().read_dir().unwrap().map(|entry| {
            let text = std::fs::read_to_string(entry.unwrap().path()).unwrap();
            serde_json::from_str::<Doubt>(&text).unwrap().title
        });
        let mut titles: Vec<_> = titles.collect();
        titles.sort();
        assert_eq!(titles, ["another", "taken"]);
    }
}
