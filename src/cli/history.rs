//! `audit history`: what was done to some hosts, over many records.

use std::path::{Path, PathBuf};

use serde_json::json;

use super::args::Common;
use super::exit::{Exit, Stop};
use super::{output, records};
use crate::base::text;
use crate::inventory::{self, NodeSet};
use crate::journal;
use crate::report::history::{self, Deed};

/// A record's changes and free-form commands on some hosts, in their order.
pub fn deeds_in(path: &Path, hosts: &NodeSet) -> Result<Vec<Deed>, String> {
    let (state, runs) = records::with_commands(path)?;
    let mut deeds = history::of_changes(&state, hosts);
    deeds.extend(runs.iter().flat_map(|run| history::of_command(&state.header, run, hosts)));
    deeds.sort_by(|left, right| left.time.cmp(&right.time));
    Ok(deeds)
}

fn paths(common: &Common, named: &[PathBuf]) -> Result<Vec<PathBuf>, String> {
    if named.is_empty() {
        return Ok(journal::records_in(&common.settings()?.records_folder()?));
    }
    if let Some(absent) = named.iter().find(|path| !path.exists()) {
        return Err(format!("{} does not exist", absent.display()));
    }
    let expand =
        |path: &PathBuf| if path.is_dir() { journal::records_in(path) } else { vec![path.clone()] };
    Ok(named.iter().flat_map(expand).collect())
}

pub fn run(common: &Common, hosts: &str, named: &[PathBuf], as_csv: bool) -> Result<Exit, Stop> {
    let hosts = inventory::parse(hosts)?;
    let mut exit = Exit::Good;
    let mut deeds = Vec::new();
    let mut searched = 0;
    for path in paths(common, named)? {
        let header = journal::header(&path);
        if header.is_some_and(|header| hosts.intersection(&header.hosts).is_empty()) {
            continue;
        }
        searched += 1;
        let read = records::vet(&path).and_then(|(_, exit)| Ok((exit, deeds_in(&path, &hosts)?)));
        match read {
            Ok((own_exit, own)) => {
                exit = exit.or(own_exit);
                deeds.extend(own);
            }
            Err(Stop(_, why)) => {
                output::say(&format!("{why}; this history may lack what it holds"));
                exit = exit.or(Exit::Unknown);
            }
        }
    }
    deeds.sort_by(|left, right| left.time.cmp(&right.time));
    if as_csv {
        output::raw(&history::csv(&deeds))?;
        return Ok(exit);
    }
    let mut lines: Vec<_> = deeds.iter().map(Deed::line).collect();
    if lines.is_empty() {
        lines.push(format!(
            "Nothing was done to {hosts} in the {} of it.",
            text::count(searched, "record")
        ));
    }
    let (changes, commands): (Vec<_>, Vec<_>) =
        deeds.iter().partition(|deed| deed.change.is_some());
    common.print(json!({ "changes": changes, "commands": commands }), lines)?;
    Ok(exit)
}
