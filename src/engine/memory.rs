//! What is kept between runs: each fabric's wiring and counters, each host's counters, and when each
//! culprit was first seen. A demo and a saved topology have no folder, and keep nothing.

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeMap, HashMap, HashSet};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::recorder::Recorder;
use crate::base::{hash, text};
use crate::facts::fabric::history::{History, Remembered};
use crate::facts::fabric::topology::{Kind, Topology};
use crate::facts::rises::Rises;
use crate::journal;
use crate::model::{Culprit, Finding, Status, Subject};
use crate::state::standing::Standing;

const FORMAT: u32 = 1;
const FABRICS: &str = "fabrics";
const HOSTS: &str = "hosts";
const RUNS: &str = "runs";
const CULPRITS: &str = "culprits.json";
/// A host's counters, and a culprit, are forgotten when no run has seen them for this long.
const UNSEEN: Duration = Duration::from_secs(30 * 24 * 3600);
/// How exactly the time when a culprit was last seen is kept.
const HOUR: i64 = 3600;

#[derive(Serialize, Deserialize)]
struct Stored<T> {
    format: u32,
    #[serde(flatten)]
    content: T,
}

/// In seconds since 1970.
#[derive(Clone, Serialize, Deserialize)]
struct Seen {
    first: i64,
    last: i64,
    /// The check that faulted it, and the host on which that must pass for it to be mended.
    check: String,
    host: Option<Arc<str>>,
}

impl Seen {
    fn is_mended(&self, findings: &[Finding]) -> bool {
        let mut passes = findings.iter().filter(|finding| finding.status == Status::Pass);
        passes.any(|pass| {
            pass.check == self.check
                && self.host.as_ref().is_none_or(|host| pass.hosts.contains(host))
        })
    }
}

#[derive(Default, Serialize, Deserialize)]
struct Culprits {
    seen: BTreeMap<String, Seen>,
}

/// What a session has recalled, as it was stored. A capture carries it along.
#[derive(Clone, Default)]
pub struct Carried {
    pub fabrics: Vec<String>,
    pub hosts: BTreeMap<String, String>,
}

pub enum Store {
    Nothing,
    Folder(PathBuf),
    /// It is only read.
    Capture(Carried),
}

pub struct Memory {
    folder: Option<PathBuf>,
    /// From a capture; or else as far as it has been recalled, once that is asked for.
    carried: RefCell<Option<Carried>>,
    recorder: Rc<Recorder>,
    /// Each fabric's file, by a switch's GUID.
    fabrics: RefCell<BTreeMap<u64, PathBuf>>,
    culprits: OnceCell<RefCell<Culprits>>,
    is_pruned: OnceCell<()>,
    has_complained: OnceCell<()>,
}

fn files_in(folder: PathBuf) -> impl Iterator<Item = PathBuf> {
    let paths = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    paths.filter(|path| path.extension().is_some_and(|extension| extension == "json"))
}

fn replace(path: &Path, bytes: &[u8]) -> std::io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    journal::private_folder(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(bytes)?;
    file.persist(path)?;
    Ok(())
}

fn packed(content: impl Serialize) -> String {
    serde_json::to_string(&Stored { format: FORMAT, content }).expect("it has string keys")
}

fn unpacked<T: DeserializeOwned>(text: &str) -> Option<T> {
    let stored = serde_json::from_str::<Stored<T>>(text).ok()?;
    (stored.format == FORMAT).then_some(stored.content)
}

fn key_of(subject: &Subject) -> String {
    hash::short(serde_json::to_string(subject).unwrap_or_default())
}

impl Store {
    pub fn of_this_user() -> Result<Self, String> {
        Ok(Self::Folder(crate::settings::state_folder()?.join("memory")))
    }
}

impl Memory {
    pub fn new(store: Store, recorder: Rc<Recorder>) -> Self {
        let (folder, carried) = match store {
            Store::Nothing => (None, None),
            Store::Folder(folder) => (Some(folder), None),
            Store::Capture(carried) => (None, Some(carried)),
        };
        Self {
            folder,
            carried: RefCell::new(carried),
            recorder,
            fabrics: RefCell::default(),
            culprits: OnceCell::new(),
            is_pruned: OnceCell::new(),
            has_complained: OnceCell::new(),
        }
    }

    pub fn begin_carrying(&self) {
        self.carried.borrow_mut().get_or_insert_default();
    }

    pub fn carried(&self) -> Carried {
        self.carried.borrow().clone().unwrap_or_default()
    }

    fn carry(&self, add: impl FnOnce(&mut Carried)) {
        self.carried.borrow_mut().as_mut().map(add);
    }

    fn carried_fabric(&self, topology: &Topology) -> Option<History> {
        let carried = self.carried.borrow();
        let mut fabrics =
            carried.as_ref()?.fabrics.iter().filter_map(|text| unpacked::<Remembered>(text));
        fabrics.find(|remembered| remembered.is_of(topology)).map(History::recalled)
    }

    fn path(&self, name: &str) -> Option<PathBuf> {
        Some(self.folder.as_ref()?.join(name))
    }

    /// A file that is damaged, or of a later format, is put aside and not written over.
    fn load<T: DeserializeOwned>(&self, path: &Path) -> Option<T> {
        let stored = serde_json::from_slice::<Stored<T>>(&std::fs::read(path).ok()?);
        let why = match stored {
            Ok(Stored { format: FORMAT, content }) => return Some(content),
            Ok(Stored { format, .. }) => format!("it has the format {format}"),
            Err(error) => error.to_string(),
        };
        let aside = path.with_extension("unread");
        let _ = std::fs::rename(path, &aside);
        self.recorder.notice(format!(
            "what an earlier run saw cannot be read, and is now {}: {why}",
            aside.display()
        ));
        None
    }

    fn save(&self, path: &Path, content: impl Serialize) {
        if let Err(error) = replace(path, packed(content).as_bytes())
            && self.has_complained.set(()).is_ok()
        {
            let why = text::io_reason(&error);
            self.recorder.notice(format!(
                "the next run will not know what this one saw: cannot write {}: {why}",
                path.display()
            ));
        }
    }

    /// That of the fabric which had any of these switches.
    pub fn recall_fabric(&self, topology: &Topology) -> History {
        let Some(folder) = self.path(FABRICS) else {
            return self.carried_fabric(topology).unwrap_or_default();
        };
        let Some(switch) = topology.of_kind(Kind::Switch).next() else { return History::default() };
        let mut stored = files_in(folder.clone())
            .filter_map(|path| Some((self.load::<Remembered>(&path)?, path)));
        let (history, path) = match stored.find(|(remembered, _)| remembered.is_of(topology)) {
            Some((remembered, path)) => {
                self.carry(|carried| carried.fabrics.push(packed(&remembered)));
                (History::recalled(remembered), path)
            }
            None => (History::default(), folder.join(format!("{:016x}.json", switch.guid))),
        };
        let switches = topology.of_kind(Kind::Switch);
        self.fabrics.borrow_mut().extend(switches.map(|switch| (switch.guid, path.clone())));
        history
    }

    pub fn keep_fabric(&self, history: &History) {
        let fabrics = self.fabrics.borrow();
        if let Some(path) = history.cables().find_map(|cable| fabrics.get(&cable.ends[0].guid.0)) {
            self.save(path, history.to_remember());
        }
    }

    /// Clusters share host names, but not boots.
    fn host_file(&self, host: &str, boot: &str) -> Option<PathBuf> {
        Some(self.path(HOSTS)?.join(format!("{}.json", hash::sha256(format!("{host} {boot}")))))
    }

    pub fn recall_host(&self, host: &str, boot: &str) -> Rises {
        self.is_pruned.get_or_init(|| self.prune_hosts());
        let recalled = match self.host_file(host, boot) {
            Some(path) => self.load::<Rises>(&path).inspect(|rises| {
                self.carry(|carried| _ = carried.hosts.insert(host.into(), packed(rises)));
            }),
            None => self
                .carried
                .borrow()
                .as_ref()
                .and_then(|carried| unpacked(carried.hosts.get(host)?)),
        };
        recalled.unwrap_or(Rises { boot: boot.into(), ..Rises::default() })
    }

    pub fn keep_host(&self, host: &str, rises: &Rises) {
        self.host_file(host, &rises.boot).into_iter().for_each(|path| self.save(&path, rises));
    }

    fn prune_hosts(&self) {
        let age = |path: &PathBuf| path.metadata().ok()?.modified().ok()?.elapsed().ok();
        let old =
            self.path(HOSTS).into_iter().flat_map(files_in).filter(|path| age(path) > Some(UNSEEN));
        old.for_each(|path| _ = std::fs::remove_file(path));
    }

    fn run_file(&self, fleet: &str) -> Option<PathBuf> {
        Some(self.path(RUNS)?.join(format!("{}.json", hash::short(fleet))))
    }

    /// How things stood at the last `verify --changes` on what `fleet` names.
    pub fn recall_run(&self, fleet: &str) -> Standing {
        self.run_file(fleet).and_then(|path| self.load(&path)).unwrap_or_default()
    }

    pub fn keep_run(&self, fleet: &str, standing: &Standing) -> Result<(), String> {
        let Some(path) = self.run_file(fleet) else { return Ok(()) };
        replace(&path, packed(standing).as_bytes()).map_err(|error| {
            format!("cannot write {}: {}", path.display(), text::io_reason(&error))
        })
    }

    fn culprits(&self) -> &RefCell<Culprits> {
        let stored = || self.path(CULPRITS).and_then(|path| self.load(&path));
        self.culprits.get_or_init(|| RefCell::new(stored().unwrap_or_default()))
    }

    /// For each culprit, when the first of its subjects became one. A subject whose check has
    /// passed since begins anew.
    pub fn first_seen(&self, blamed: &[Culprit], findings: &[Finding], now: i64) -> Vec<i64> {
        let mut culprits = self.culprits().borrow_mut();
        let checks: HashMap<_, _> = findings.iter().map(|each| (&each.id, &each.check)).collect();
        let mut standing = HashSet::new();
        let mut has_changed = false;
        let mut first_of = |subject: &Subject, check: &str| {
            let key = key_of(subject);
            standing.insert(key.clone());
            // A cable is checked with its subnet, and not with the host at its end.
            let host = subject.host().filter(|_| !matches!(subject, Subject::Cable(_))).cloned();
            let new = Seen { first: now, last: 0, check: check.into(), host };
            let seen = culprits.seen.entry(key).or_insert(new);
            if now - seen.last > HOUR {
                seen.last = now;
                has_changed = true;
            }
            seen.first
        };
        let mut times = Vec::new();
        for culprit in blamed {
            let check = checks[&culprit.symptoms[0]];
            let firsts = culprit.subjects().into_iter().map(|subject| first_of(&subject, check));
            times.push(firsts.min().unwrap_or(now));
        }
        let before = culprits.seen.len();
        culprits.seen.retain(|key, seen| standing.contains(key) || !seen.is_mended(findings));
        if has_changed || culprits.seen.len() < before {
            culprits.seen.retain(|_, seen| now.abs_diff(seen.last) < UNSEEN.as_secs());
            self.path(CULPRITS).into_iter().for_each(|path| self.save(&path, &*culprits));
        }
        times
    }

    /// If one of these fails again, that is a new fault.
    pub fn forget_culprits<'a>(&self, mended: impl Iterator<Item = &'a Subject>) {
        let mut culprits = self.culprits().borrow_mut();
        if mended.filter(|subject| culprits.seen.remove(&key_of(subject)).is_some()).count() > 0 {
            self.path(CULPRITS).into_iter().for_each(|path| self.save(&path, &*culprits));
        }
    }
}
