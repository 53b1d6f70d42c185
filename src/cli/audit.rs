//! The subcommands that read records.

use std::path::{Path, PathBuf};

use serde_json::json;

use super::accept::{Form, certificate};
use super::args::{Audit, Common, Export};
use super::exit::{Exit, Stop};
use super::records::{describe, status, vet};
use super::{history, output, records, search, shelf};
use crate::base::text;
use crate::inventory::NodeSet;
use crate::report::history::Deed;
use crate::state::State;
use crate::{console, inventory, journal, report};

fn verify(common: &Common, records: &[PathBuf], signers: Option<&Path>) -> Result<Exit, Stop> {
    signers.map(text::read_file).transpose()?;
    let results =
        records.iter().map(|path| journal::verify(path, signers)).collect::<Result<Vec<_>, _>>()?;
    let worst = results
        .iter()
        .max_by_key(|verification| verification.verdict)
        .ok_or("no record was named")?;
    let pairs = records.iter().zip(&results);
    let each: Vec<_> = pairs
        .clone()
        .map(|(path, verification)| {
            report::json::with(json!({ "record": path }), json!(verification))
        })
        .collect();
    let lines = pairs.map(|(path, verification)| describe(path, verification));
    common.print(report::json::with(json!(worst), json!({ "records": each })), lines.collect())?;
    Ok(status(worst.verdict).into())
}

fn origin(state: &State) -> String {
    let header = &state.header;
    format!(
        "{} (session {}, by {})",
        header.time(state.now, "%F %T"),
        header.session,
        header.operator()
    )
}

fn diff(common: &Common, old: &Path, new: &Path) -> Result<Exit, Stop> {
    let exit = vet(old)?.1.or(vet(new)?.1);
    let (before, after) = (journal::load_lightly(old)?, journal::load_lightly(new)?);
    let differences = report::diff::between(&before, &after);
    let deeds = if old == new { Vec::new() } else { history::deeds_in(new, after.names())? };
    let mut lines = vec![format!("From {}", origin(&before)), format!("to   {}", origin(&after))];
    lines.extend(differences.iter().map(ToString::to_string));
    if differences.is_empty() {
        lines.push("Nothing differs.".into());
    }
    if !deeds.is_empty() {
        lines.extend([String::new(), "Done in the second session:".into()]);
        lines.extend(deeds.iter().map(Deed::line));
    }
    common.print(json!({ "differences": differences, "done": deeds }), lines)?;
    Ok(exit)
}

/// The hosts that `-w` and `-x` leave of a record's. None if they are not given.
fn narrowing(common: &Common, path: &Path) -> Result<Option<NodeSet>, String> {
    if common.include.is_empty() && common.exclude.is_empty() {
        return Ok(None);
    }
    let all = journal::header(path).unwrap_or_default().hosts.clone();
    let named =
        |sets: &[String]| (!sets.is_empty()).then(|| inventory::parse(&sets.join(","))).transpose();
    let included = named(&common.include)?.map_or(all.clone(), |hosts| hosts.intersection(&all));
    let hosts = included.minus(&named(&common.exclude)?.unwrap_or_default());
    if hosts.is_empty() {
        return Err(format!("none of those hosts is in this record, whose hosts are {all}"));
    }
    Ok(Some(hosts))
}

fn export(common: &Common, path: &Path, format: Export) -> Result<Exit, Stop> {
    let (verification, exit) = vet(path)?;
    let only = narrowing(common, path)?;
    match format {
        Export::Csv => output::raw(&report::csv::checks(&journal::load(path)?, only.as_ref()))?,
        Export::ChangesCsv => {
            let hosts =
                only.unwrap_or_else(|| journal::header(path).unwrap_or_default().hosts.clone());
            output::raw(&report::history::csv(&history::deeds_in(path, &hosts)?))?
        }
        _ if only.is_some() => {
            return Err("-w and -x narrow only the formats csv and changes-csv".into());
        }
        Export::Certificate => output::raw(&certificate(path, &verification, Form::Page)?)?,
        Export::CertificateJson => output::raw(&certificate(path, &verification, Form::Json)?)?,
        Export::CertificateCsv => output::raw(&certificate(path, &verification, Form::Csv)?)?,
        Export::WorkOrder => output::raw(&report::work_order::page(&journal::load_lightly(path)?))?,
        Export::WorkOrderCsv => {
            output::raw(&report::work_order::csv(&journal::load_lightly(path)?))?
        }
        Export::Cast => console::cast::export(
            journal::Index::open(path)?,
            console::Look::load(&common.settings()?)?,
            output::raw,
        )?,
        Export::Html => {
            let (state, runs) = records::with_commands(path)?;
            output::raw(&(report::html::handover(&state, Some(&verification), &runs) + "\n"))?
        }
    }
    Ok(exit)
}

pub fn run(common: &Common, audit: &Audit) -> Result<Exit, Stop> {
    match audit {
        Audit::List { folder, verify } => shelf::list(common, folder.as_deref(), *verify),
        Audit::Prune { older_than } => shelf::prune(common, *older_than),
        Audit::History { host, records, csv } => history::run(common, host, records, *csv),
        Audit::Show(wanted) => search::show(common, wanted),
        Audit::Verify { records, signers } => verify(common, records, signers.as_deref()),
        Audit::Diff { old, new } => diff(common, old, new),
        Audit::Export { session, format } => export(common, session, *format),
    }
}
