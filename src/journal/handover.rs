//! Passing a record from the process that writes it to another, with nothing but files. The taker
//! asks with a locked file beside the record, and the writer lets go of its own lock.

use std::fs::{File, OpenOptions, TryLockError};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::writer::Writer;
use crate::base::text;

const PATIENCE: Duration = Duration::from_secs(15);
const LOOK_AGAIN: Duration = Duration::from_millis(50);
const GROUP_MAY_WRITE: u32 = 0o020;

fn request_for(record: &Path) -> PathBuf {
    let whole = record.canonicalize().unwrap_or(record.into());
    whole.with_added_extension("take-over")
}

/// Whether some process has it locked.
pub fn is_held(path: &Path) -> bool {
    File::open(path)
        .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
}

/// By someone who is still waiting, and who could write the record.
pub fn is_asked_for(record: &Path) -> bool {
    let request = request_for(record);
    let (Ok(asked), Ok(own)) = (request.symlink_metadata(), record.metadata()) else {
        return false;
    };
    let is_of_its_group = own.mode() & GROUP_MAY_WRITE != 0 && asked.gid() == own.gid();
    let may_write = [0, own.uid()].contains(&asked.uid()) || is_of_its_group;
    asked.is_file() && may_write && is_held(&request)
}

/// Returns once the record's writer has let go, or at once if it is gone.
pub fn take(record: &Path) -> Result<Writer, String> {
    let cannot = |path: &Path, error: std::io::Error| {
        format!("cannot write {}: {}", path.display(), text::io_reason(&error))
    };
    let file =
        OpenOptions::new().append(true).open(record).map_err(|error| cannot(record, error))?;
    let path = request_for(record);
    if !is_held(&path) {
        let _ = std::fs::remove_file(&path);
    }
    let request = File::create_new(&path).map_err(|error| cannot(&path, error))?;
    let _ = request.set_permissions(PermissionsExt::from_mode(0o644)).and_then(|()| request.lock());
    let asked_at = Instant::now();
    let mut is_ours = file.try_lock().is_ok();
    while !is_ours && asked_at.elapsed() < PATIENCE {
        std::thread::sleep(LOOK_AGAIN);
        is_ours = file.try_lock().is_ok();
    }
    let _ = std::fs::remove_file(&path);
    if !is_ours {
        return Err(format!("the session that writes {} did not let go of it", record.display()));
    }
    Writer::go_on(record.into(), file)
}
