//! One file on this machine, and what a package says of itself.

use std::path::PathBuf;

use super::{deb, repodata};
use crate::base::{hash, re, text};
use crate::facts::system::{Manager, System};

#[derive(Clone, Debug)]
pub struct LocalFile {
    pub path: PathBuf,
    /// On a host.
    pub name: String,
    pub size: u64,
    pub sha256: String,
}

#[derive(Debug)]
pub struct Package {
    pub file: LocalFile,
    pub name: String,
    /// As its package manager prints it.
    pub version: String,
    arch: String,
    manager: Manager,
    /// Its part of a repository's index.
    pub(super) entry: String,
}

impl LocalFile {
    pub fn read(path: PathBuf, name: String) -> Result<Self, String> {
        let fail = |error| format!("cannot read {}: {}", path.display(), text::io_reason(&error));
        let size = path.metadata().map_err(fail)?.len();
        let sha256 = hash::sha256_file(&path).map_err(fail)?;
        Ok(Self { path, name, size, sha256 })
    }
}

impl Package {
    /// None for a source package. It goes to a host under its usual name, whatever it has here.
    pub(super) fn read(mut file: LocalFile) -> Result<Option<Self>, String> {
        let manager = if file.name.ends_with(".deb") { Manager::Apt } else { Manager::Dnf };
        let (read, kind) = match manager {
            Manager::Apt => (deb::read(&file.path, file.size).map(Some), "deb"),
            Manager::Dnf => (repodata::read(&file.path, &file.sha256), "rpm"),
        };
        let read =
            read.map_err(|why| format!("{} is no whole .{kind}: {why}", file.path.display()))?;
        let Some(([name, version, arch], entry)) = read else { return Ok(None) };
        let usual = format!("{name}_{version}_{arch}.{kind}");
        file.name = re!(r"^\W|[^\w.+~-]").replace_all(&usual, "_").into_owned();
        Ok(Some(Self { file, name, version, arch, manager, entry }))
    }

    pub(super) fn suits(&self, system: &System, manager: Manager) -> bool {
        let fitting = ["all", "noarch", &system.arch, system.debian_arch()];
        self.manager == manager && fitting.contains(&self.arch.as_str())
    }
}
