//! Finding and opening the record of an earlier session, to go on from it.

use std::path::{Path, PathBuf};

use clap::Parser;

use super::args::{Cli, Command, Common};
use super::exit::{Exit, Stop};
use super::output::say;
use crate::events::Header;
use crate::inventory::NodeSet;
use crate::journal::{self, Verdict};
use crate::state::State;

/// What `--resume` takes in place of a path.
pub const LAST: &str = "last";
/// How many records back a console looks for its last session, unasked.
pub const LOOKED_BACK: usize = 500;

pub fn arguments_of(header: &Header) -> Option<Cli> {
    let words = shlex::split(&header.command_line)?;
    Cli::try_parse_from(["sharpdeck".to_owned()].into_iter().chain(words)).ok()
}

/// Only a console makes notes and waivers. A nightly `verify` in between has none to pass on.
fn is_a_console(header: &Header) -> bool {
    arguments_of(header).is_some_and(|cli| matches!(cli.command, None | Some(Command::Demo { .. })))
}

/// The records of this kind of fleet that share hosts with it, the newest first.
fn alike(
    folder: &Path,
    is_demo: bool,
    hosts: Option<&NodeSet>,
    most: usize,
) -> impl Iterator<Item = (PathBuf, bool)> {
    journal::records_in(folder).into_iter().rev().take(most).filter_map(move |path| {
        let header = journal::header(&path).filter(|header| header.capture.is_none())?;
        let shares_hosts =
            hosts.is_none_or(|hosts| hosts.iter().any(|name| header.hosts.contains(name)));
        (shares_hosts && header.demo.is_some() == is_demo).then(|| (path, is_a_console(&header)))
    })
}

pub fn last_console(
    folder: &Path,
    is_demo: bool,
    hosts: Option<&NodeSet>,
    most: usize,
) -> Option<PathBuf> {
    alike(folder, is_demo, hosts, most).find(|(_, is_console)| *is_console).map(|(path, _)| path)
}

/// The latest console's record, or with none, the latest of any kind.
pub fn last(common: &Common, hosts: Option<&NodeSet>) -> Result<PathBuf, String> {
    let folder = common.settings()?.records_folder()?;
    let is_demo = common.demo.is_some();
    last_console(&folder, is_demo, hosts, usize::MAX)
        .or_else(|| Some(alike(&folder, is_demo, hosts, usize::MAX).next()?.0))
        .ok_or(format!("--resume {LAST}: {} has no record of these hosts", folder.display()))
}

/// A record keeps only the hosts' names. Without the files that gave them their addresses and their
/// expected state, they may be other machines.
pub fn check_resume(common: &Common, earlier: &Header) -> Result<(), String> {
    let Some(Cli { common: then, .. }) = arguments_of(earlier) else { return Ok(()) };
    if common.demo.is_some()
        || !common.include.is_empty()
        || common.inventory.is_some()
        || common.local
    {
        return Ok(());
    }
    let needed = [
        then.inventory.map(|path| format!("-i {}", path.display())),
        then.ssh_config
            .filter(|_| common.ssh_config.is_none())
            .map(|path| format!("-F {}", path.display())),
        then.local.then(|| "--local".into()),
    ];
    match needed.into_iter().flatten().next() {
        Some(flag) => {
            Err(format!("--resume: that session found its hosts with {flag}; give that again"))
        }
        None => Ok(()),
    }
}

/// The session in a record that has not been altered, and the record's verdict.
pub fn unbroken(path: &Path) -> Result<(State, Verdict), Stop> {
    let verification = journal::verify(path, None)?;
    if verification.verdict == Verdict::Broken {
        let why = format!(
            "{} is broken at line {}: {}",
            path.display(),
            verification.lines,
            verification.detail
        );
        return Err(Stop(Exit::Refused, why));
    }
    Ok((journal::load_lightly(path)?, verification.verdict))
}

/// A record that may be acted on: whole, and of the same kind of fleet.
pub fn trusted_record(path: &Path, common: &Common) -> Result<State, Stop> {
    let (state, verdict) = unbroken(path)?;
    if verdict == Verdict::Unfinished {
        say(&format!(
            "warning: {} is unfinished, so it may lack the end of its session",
            path.display()
        ));
    }
    if state.header.demo.is_some() && common.demo.is_none() {
        return Err(Stop(Exit::Refused, format!("{} is of a simulated fleet", path.display())));
    }
    Ok(state)
}
