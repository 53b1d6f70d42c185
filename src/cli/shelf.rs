//! The folder of records: listing it, and pruning it.

use std::collections::HashSet;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::json;

use super::args::Common;
use super::exit::{Exit, Stop};
use super::{ask, output, session};
use crate::base::text;
use crate::engine::{Refusal, Refused, undo};
use crate::journal::{self, records_in};

const DAY: Duration = Duration::from_secs(86_400);

/// `sealed` says only that it has its last line.
fn word_for(path: &Path, verifies: bool) -> &'static str {
    if verifies {
        return journal::verify(path, None).map_or("unreadable", |found| found.verdict.word());
    }
    match journal::tail(path).map(|tail| tail.has_seal) {
        Ok(true) => "sealed",
        Ok(false) => "unfinished",
        Err(_) => "unreadable",
    }
}

/// The columns that can be wide go last.
fn row([record, state, changes, user, ticket, hosts, command]: [&str; 7], width: usize) -> String {
    format!(
        "{record:<width$}  {state:<10} {changes:>7}  {user:<10} {ticket:<10} {hosts:<24} {command}"
    )
}

pub fn list(common: &Common, folder: Option<&Path>, verifies: bool) -> Result<Exit, Stop> {
    let folder = match folder {
        Some(named) if !named.is_dir() => {
            return Err(format!("{} is not a folder", named.display()).into());
        }
        Some(named) => named.into(),
        None => common.settings()?.records_folder()?,
    };
    let paths = records_in(&folder);
    let width = paths.iter().map(|path| path.as_os_str().len()).max().unwrap_or(0);
    let mut records = Vec::new();
    let mut lines = Vec::new();
    for path in paths {
        let header = journal::header(&path);
        let changes = journal::tail(&path).ok().and_then(|tail| tail.changes);
        let verdict =
            if header.is_some() || verifies { word_for(&path, verifies) } else { "unreadable" };
        let header = header.unwrap_or_default();
        records.push(json!({
            "record": path,
            "verdict": verdict,
            "started": header.started,
            "user": header.user,
            "ticket": header.ticket,
            "demo": header.demo,
            "hosts": header.hosts,
            "changes": changes,
            "command_line": header.command_line,
        }));
        let ticket = header.ticket.as_deref().unwrap_or("-");
        let command = text::shorten(&header.command_line, 60);
        let hosts = text::shorten(header.hosts.folded(), 24);
        let changes = changes.map_or("?".into(), |count| count.to_string());
        let path = path.to_string_lossy();
        lines.push(row(
            [&path, verdict, &changes, header.operator(), ticket, &hosts, &command],
            width,
        ));
    }
    let heading = match lines.is_empty() {
        true => format!("There are no records in {}.", folder.display()),
        false => row(["record", "state", "changes", "user", "ticket", "hosts", "command"], width),
    };
    lines.insert(0, heading);
    common.print(json!({ "records": records }), lines)?;
    Ok(Exit::Good)
}

/// No session is writing it, and none has for that long.
fn is_older(path: &Path, age: Duration) -> bool {
    let Ok(file) = File::open(path) else { return false };
    let rested = file
        .metadata()
        .and_then(|found| found.modified())
        .ok()
        .and_then(|time| time.elapsed().ok());
    rested.is_some_and(|rested| rested >= age) && file.try_lock().is_ok()
}

#[derive(Default)]
struct Sorting {
    dropped: Vec<PathBuf>,
    /// Each with the reason.
    kept: Vec<(PathBuf, &'static str)>,
}

fn sort(folder: &Path, age: Duration) -> Sorting {
    let mut sorting = Sorting::default();
    let mut undone = HashSet::new();
    let mut old = Vec::new();
    for path in records_in(folder) {
        match journal::load_lightly(&path) {
            Ok(session) => {
                undone.extend(undo::undone_in(&session).cloned());
                let real = undo::standing(&session).filter(|_| session.header.demo.is_none());
                let standing: Vec<_> = real.map(|change| change.id.clone()).collect();
                old.extend(is_older(&path, age).then_some((path, standing)));
            }
            Err(_) => sorting.kept.push((path, "it cannot be read")),
        }
    }
    for (path, standing) in old {
        if standing.iter().all(|change| undone.contains(change)) {
            sorting.dropped.push(path);
        } else {
            sorting.kept.push((path, "a change in it still stands"));
        }
    }
    sorting
}

fn consent(common: &Common) -> Result<(), Stop> {
    let refuse = |why| Stop::from(Refused { what: "delete records".into(), why });
    if common.read_only {
        return Err(refuse(Refusal::ReadOnly));
    }
    session::block_on(async { ask::consent(common, None).await.map(drop).map_err(refuse) })
}

pub fn prune(common: &Common, days: u32) -> Result<Exit, Stop> {
    let Sorting { dropped, kept } = sort(&common.settings()?.records_folder()?, DAY * days);
    dropped.iter().for_each(|path| output::say(&format!("delete {}", path.display())));
    kept.iter().for_each(|(path, why)| output::say(&format!("keep   {}: {why}", path.display())));
    if !common.dry_run && !dropped.is_empty() {
        consent(common)?;
        for path in &dropped {
            std::fs::remove_file(path).map_err(|error| {
                Stop(
                    Exit::Failed,
                    format!("cannot delete {}: {}", path.display(), text::io_reason(&error)),
                )
            })?;
        }
    }
    let kept: Vec<_> =
        kept.iter().map(|(path, why)| json!({ "record": path, "why": why })).collect();
    let verb = if common.dry_run { "Would delete" } else { "Deleted" };
    let summary = format!("{verb} {}.", text::count(dropped.len(), "record"));
    common.print(json!({ "pruned": dropped, "kept": kept }), vec![summary])?;
    Ok(Exit::Good)
}
