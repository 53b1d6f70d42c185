//! The files that `--from` names: a package, a tarball, a folder of them, or a bundle.

mod deb;
pub mod manifest;
mod package;
mod repodata;

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use manifest::Manifest;
pub use package::{LocalFile, Package};

use crate::base::{re, text};
use crate::facts::system::{Manager, System};

/// Past these, it is no folder of packages.
const DEEPEST: usize = 6;
const MOST_ENTRIES: usize = 100_000;

#[derive(Debug)]
pub struct Stock {
    pub path: PathBuf,
    packages: Vec<Package>,
    tarballs: Vec<LocalFile>,
    /// Of a bundle.
    pub manifest: Option<Manifest>,
}

/// What a stock has for one kind of host.
pub struct Shelf<'a> {
    manager: Manager,
    packages: Vec<&'a Package>,
    pub tarballs: Vec<&'a LocalFile>,
}

pub fn is_tarball(name: &str) -> bool {
    re!(r"\.(tbz|tgz|tar|tar\.\w+)$").is_match(name)
}

/// In the order of their names.
fn files_under(path: &Path) -> Result<Vec<PathBuf>, String> {
    let walk =
        walkdir::WalkDir::new(path).follow_links(true).max_depth(DEEPEST).sort_by_file_name();
    let mut files = Vec::new();
    for (count, entry) in walk.into_iter().enumerate() {
        if count == MOST_ENTRIES {
            return Err(format!("{} holds over {MOST_ENTRIES} files", path.display()));
        }
        match entry {
            Ok(entry) => files.extend(entry.file_type().is_file().then(|| entry.into_path())),
            // Such as a stick's lost+found.
            Err(error) if error.depth() > 0 => {}
            Err(error) => return Err(error.to_string()),
        }
    }
    Ok(files)
}

impl Stock {
    /// A bundle is refused unless it is whole.
    pub fn open(path: &Path) -> Result<Self, String> {
        let path = path.canonicalize().map_err(|error| {
            format!("cannot read {}: {}", path.display(), text::io_reason(&error))
        })?;
        let manifest = Manifest::read(&path)?;
        let mut stock = Self { path, packages: Vec::new(), tarballs: Vec::new(), manifest };
        for path in files_under(&stock.path)? {
            let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
            if re!(r"^\w.*\.(deb|rpm)$").is_match(&name) {
                stock.packages.extend(Package::read(LocalFile::read(path, name)?)?);
            } else if re!(r"^\w[\w.+~%:-]*$").is_match(&name) && is_tarball(&name) {
                stock.tarballs.push(LocalFile::read(path, name)?);
            }
        }
        match &stock.manifest {
            Some(manifest) => manifest.check(&stock.path, stock.files())?,
            None => stock.check_loose_files()?,
        }
        Ok(stock)
    }

    pub fn files(&self) -> impl Iterator<Item = &LocalFile> + Clone {
        self.packages.iter().map(|package| &package.file).chain(&self.tarballs)
    }

    /// Without a manifest nothing says which system a file is for, so each must be the only one of
    /// its kind.
    fn check_loose_files(&self) -> Result<(), String> {
        let mut seen = HashMap::<&str, &LocalFile>::new();
        for file in self.files() {
            let first = seen.entry(&file.name).or_insert(file);
            if first.sha256 != file.sha256 {
                return Err(format!(
                    "{} and {} differ, and claim to be the same; name the folder of one",
                    first.path.display(),
                    file.path.display()
                ));
            }
        }
        if seen.is_empty() {
            return Err(format!("{} holds no .deb, .rpm or tarball", self.path.display()));
        }
        Ok(())
    }

    /// Fails for a bundle that was made for other systems.
    pub fn shelf(&self, system: &System, manager: Manager) -> Result<Shelf<'_>, String> {
        let mut folder = self.path.clone();
        if let Some(Manifest { systems, .. }) = &self.manifest {
            let own = manifest::folder_for(system);
            if !systems.contains(&own) {
                let known = text::some_of(&Vec::from_iter(systems), 8);
                return Err(format!("the bundle is for {known}, and this host is {own}"));
            }
            folder.push(own);
        }
        let is_on_it = |file: &LocalFile| file.path.starts_with(&folder);
        let packages = self.packages.iter().filter(|package| package.suits(system, manager));
        let mut seen = BTreeSet::new();
        Ok(Shelf {
            manager,
            packages: packages
                .filter(|each| is_on_it(&each.file) && seen.insert(&each.file.name))
                .collect(),
            tarballs: self.tarballs.iter().filter(|file| is_on_it(file)).collect(),
        })
    }
}

impl<'a> Shelf<'a> {
    pub fn named(&self, name: &str) -> impl Iterator<Item = &'a Package> {
        self.packages.iter().copied().filter(move |package| package.name == name)
    }

    pub fn find(&self, name: &str, version: &str) -> Option<&'a Package> {
        let wanted = crate::base::version::without_epoch(version);
        self.named(name).find(|each| crate::base::version::without_epoch(&each.version) == wanted)
    }

    /// What its package manager would read in a repository of these.
    pub fn index(&self) -> String {
        let entries = self.packages.iter().map(|package| package.entry.as_str());
        match self.manager {
            Manager::Apt => entries.collect::<Vec<_>>().join("\n"),
            Manager::Dnf => repodata::primary(entries.collect()),
        }
    }
}
