//! `bundle.json`: which systems a bundle is for, and the SHA-256 of each of its files.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::package::LocalFile;
use crate::base::{hash, re, text};
use crate::facts::system::{Manager, System};

pub const NAME: &str = "bundle.json";
/// In each system's folder: the repositories' keys and signed indexes.
pub const SIGNATURES: &str = "repository-signatures";
const FORMAT: u32 = 1;

/// This is a stored format: a new field must be optional.
#[derive(Debug, Serialize, Deserialize)]
pub struct Manifest {
    format: u32,
    /// Each has a folder of this name.
    pub systems: BTreeSet<String>,
    /// By their paths in the bundle.
    pub files: BTreeMap<String, String>,
    /// Of the manifest itself, as it was read.
    #[serde(skip)]
    pub sha256: String,
}

impl Default for Manifest {
    fn default() -> Self {
        Self {
            format: FORMAT,
            systems: BTreeSet::new(),
            files: BTreeMap::new(),
            sha256: String::new(),
        }
    }
}

/// Enterprise Linux's minor releases share their repositories.
pub fn folder_for(system: &System) -> String {
    let release = match system.manager() {
        Ok(Manager::Dnf) => system.enterprise.as_ref().unwrap_or(&system.release),
        _ => &system.release,
    };
    re!(r"^\W|[^\w.-]")
        .replace_all(&format!("{}-{release}-{}", system.id, system.arch), "_")
        .into_owned()
}

impl Manifest {
    /// None if it is no bundle.
    pub fn read(bundle: &Path) -> Result<Option<Self>, String> {
        let path = bundle.join(NAME);
        if !path.exists() {
            let is_a_part = |entry: std::fs::DirEntry| entry.path().join(SIGNATURES).is_dir();
            if bundle.read_dir().into_iter().flatten().flatten().any(is_a_part) {
                return Err(format!("the bundle {} has lost its {NAME}", bundle.display()));
            }
            return Ok(None);
        }
        let bytes = text::read_bytes(&path)?;
        let manifest: Self = serde_json::from_str(&text::decode(&bytes)).map_err(|error| {
            format!("{}:{}: it is damaged: {error}", path.display(), error.line())
        })?;
        if manifest.format > FORMAT {
            return Err(format!("{} is in a later format; use a newer sharpdeck", path.display()));
        }
        Ok(Some(Self { sha256: hash::sha256(bytes), ..manifest }))
    }

    pub fn text(&self) -> String {
        serde_json::to_string_pretty(self).expect("it has string keys") + "\n"
    }

    /// `installable` are the packages and tarballs that were found in the bundle.
    pub(super) fn check<'a>(
        &self,
        bundle: &Path,
        installable: impl Iterator<Item = &'a LocalFile>,
    ) -> Result<(), String> {
        let refuse = |path: &Path, what: &str| {
            Err(format!("{} {what}; gather the bundle again", path.display()))
        };
        let mut found: BTreeMap<_, _> =
            installable.map(|file| (file.path.clone(), file.sha256.clone())).collect();
        for (name, listed) in &self.files {
            let path = bundle.join(name);
            match found.remove(&path).or_else(|| hash::sha256_file(&path).ok()) {
                None => return refuse(&path, "is missing"),
                Some(actual) if actual != *listed => return refuse(&path, "has been altered"),
                Some(_) => {}
            }
        }
        found.keys().next().map_or(Ok(()), |path| refuse(path, "is no part of the bundle"))
    }
}
