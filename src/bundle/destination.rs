//! The bundle's folder. It changes only when all that was asked for has been gathered beside it.

use std::path::{Path, PathBuf};

use crate::base::{hash, text};
use crate::stock::Stock;
use crate::stock::manifest::{self, Manifest};

pub struct Destination {
    folder: PathBuf,
    staging: tempfile::TempDir,
}

fn cannot_write(path: &Path) -> impl Fn(std::io::Error) -> String {
    move |error| format!("cannot write {}: {}", path.display(), text::io_reason(&error))
}

/// It must be new, empty, or a bundle that is whole.
pub fn check(folder: &Path) -> Result<(), String> {
    if folder.join(manifest::NAME).exists() {
        return Stock::open(folder).map(drop);
    }
    if folder.exists() && !folder.read_dir().is_ok_and(|mut entries| entries.next().is_none()) {
        return Err(format!(
            "{} is neither empty nor a bundle; name another folder",
            folder.display()
        ));
    }
    Ok(())
}

impl Destination {
    pub fn new(folder: &Path) -> Result<Self, String> {
        let folder = std::path::absolute(folder).map_err(cannot_write(folder))?;
        // A stick's root is on another file system than the folder above it.
        let near = folder.ancestors().find(|path| path.exists()).unwrap_or(&folder);
        let staging = tempfile::tempdir_in(near).map_err(cannot_write(near))?;
        Ok(Self { folder, staging })
    }

    pub fn staging(&self) -> &Path {
        self.staging.path()
    }

    pub fn keep(self) -> Result<Manifest, String> {
        let earlier =
            self.folder.join(manifest::NAME).exists().then(|| Manifest::read(&self.folder));
        let mut manifest = earlier.transpose()?.flatten().unwrap_or_default();
        for entry in walkdir::WalkDir::new(self.staging()).min_depth(1) {
            let entry = entry.map_err(|error| error.to_string())?;
            let name = entry.path().strip_prefix(self.staging()).unwrap_or(entry.path());
            // A stick's file system may have no colon.
            let name = name.to_string_lossy().replace(':', "_");
            let target = self.folder.join(&name);
            if entry.file_type().is_dir() {
                std::fs::create_dir_all(&target).map_err(cannot_write(&target))?;
                manifest.systems.extend((entry.depth() == 1).then_some(name));
            } else if entry.depth() > 1 {
                let sum = hash::sha256_file(entry.path()).map_err(cannot_write(&target))?;
                std::fs::rename(entry.path(), &target).map_err(cannot_write(&target))?;
                manifest.files.insert(name, sum);
            }
        }
        let path = self.folder.join(manifest::NAME);
        std::fs::write(&path, manifest.text()).map_err(cannot_write(&path))?;
        manifest.sha256 = hash::sha256(manifest.text());
        Ok(manifest)
    }
}
