//! The subcommands that read records.

use std::path::{Path, PathBuf};

use jiff::civil::{DateTime, Time};
use jiff::tz::TimeZone;
use serde_json::{Value, json};

use super::args::{Audit, Common, Export, Search};
use super::exit::{Exit, Stop};
use super::{output, shelf};
use crate::base::text;
use crate::events::{Event, Header};
use crate::inventory::NodeSet;
use crate::journal::{Reader, Verdict, Verification};
use crate::model::Status;
use crate::state::entry::{Entry, Kind};
use crate::state::{State, timeline};
use crate::{console, inventory, journal, report};

fn status(verdict: Verdict) -> Status {
    match verdict {
        Verdict::Intact => Status::Pass,
        Verdict::Unfinished => Status::Unknown,
        Verdict::Broken => Status::Fail,
    }
}

fn describe(path: &Path, verification: &Verification) -> String {
    let Verification { verdict, lines, detail, .. } = verification;
    let signed = verification
        .signer
        .as_ref()
        .map_or(", not signed".into(), |signer| format!(", signed by {signer}"));
    let rest = match (verification.line, &verification.last_hash) {
        (Some(line), _) => format!(" at line {line}: {detail}"),
        (_, Some(hash)) => format!(", {lines} lines, last hash {hash}{signed}"),
        _ => format!(" after {lines} lines: {detail}"),
    };
    format!("{} {}: {verdict}{rest}", status(*verdict).glyph(), path.display())
}

/// Says so if a record that is about to be read is broken.
fn vet(path: &Path) -> Result<(Verification, Exit), Stop> {
    let verification = journal::verify(path, None)?;
    let exit = if verification.verdict == Verdict::Broken { Exit::Failed } else { Exit::Good };
    if verification.verdict != Verdict::Intact {
        output::say(&describe(path, &verification));
    }
    Ok((verification, exit))
}

/// Milliseconds into a session. A time of day is the one that is at most twelve hours before the
/// session began, or else the next.
fn moment(text: &str, header: &Header) -> Result<i128, String> {
    let earliest = TimeZone::UTC
        .to_datetime(header.origin())
        .saturating_sub(jiff::SignedDuration::from_hours(12));
    let civil = text.parse::<DateTime>().or_else(|_| {
        let time = text.parse::<Time>()?;
        let day =
            if time < earliest.time() { earliest.date().tomorrow()? } else { earliest.date() };
        Ok::<_, jiff::Error>(day.to_datetime(time))
    });
    let time = text.parse::<jiff::Timestamp>().or_else(|_| TimeZone::UTC.to_timestamp(civil?));
    let time =
        time.map_err(|_| format!("`{text}` is not a time such as 14:05 or 2026-05-01T14:05:00Z"))?;
    Ok(time.duration_since(header.origin()).as_millis())
}

/// Which entries of one record are shown.
struct Sieve<'a> {
    hosts: Option<&'a NodeSet>,
    kinds: &'a [Kind],
    span: std::ops::RangeInclusive<i128>,
}

impl<'a> Sieve<'a> {
    fn new(
        search: &'a Search,
        hosts: Option<&'a NodeSet>,
        header: &Header,
    ) -> Result<Self, String> {
        if let Some(hosts) = hosts
            && search.records.len() == 1
            && hosts.intersection(&header.hosts).is_empty()
            && !header.hosts.is_empty()
        {
            return Err(format!("{hosts} is not in this record, whose hosts are {}", header.hosts));
        }
        let since = search.since.as_ref().map_or(Ok(i128::MIN), |time| moment(time, header))?;
        let until = search.until.as_ref().map_or(Ok(i128::MAX), |time| moment(time, header))?;
        if until < since {
            return Err(
                "--until is before --since; give whole times, such as 2026-05-01T14:05:00Z".into(),
            );
        }
        Ok(Self { hosts, kinds: &search.kind, span: since..=until })
    }

    /// A routine entry must be asked for, by its kind or its host.
    fn admits_kind(&self, entry: &Entry) -> bool {
        if !self.kinds.is_empty() {
            return self.kinds.contains(&entry.kind);
        }
        entry.is_notable || (self.hosts.is_some() && !matches!(entry.kind, Kind::Fact | Kind::Plan))
    }

    fn admits(&self, entry: &Entry) -> bool {
        let concerns =
            self.hosts.is_none_or(|hosts| entry.hosts.iter().any(|host| hosts.contains(host)));
        concerns && self.span.contains(&entry.at.into()) && self.admits_kind(entry)
    }
}

fn entry_lines(header: &Header, entry: &Entry) -> Vec<String> {
    let hosts = text::shorten(entry.hosts.folded(), 80);
    let head =
        format!("{} {:<10} {}  {hosts}", header.time(entry.at, "%F %T"), entry.kind, entry.text);
    // Only an entry's first line begins at the margin, so that no text can pass for another entry.
    let all = [head.trim_end()].into_iter().chain(entry.details.iter().map(String::as_str));
    vec![text::printable(&all.collect::<Vec<_>>().join("\n")).replace('\n', "\n    ")]
}

fn show(common: &Common, search: &Search) -> Result<Exit, Stop> {
    let hosts = search
        .host
        .as_ref()
        .or(common.include.first())
        .map(|hosts| inventory::parse(hosts))
        .transpose()?;
    let mut exit = Exit::Good;
    let mut all = Vec::<Value>::new();
    for path in &search.records {
        exit = exit.or(vet(path)?.1);
        let header = journal::header(path).unwrap_or_default();
        let sieve = Sieve::new(search, hosts.as_ref(), &header)?;
        let mut reader = Reader::open(path)?;
        let mut state = State::default();
        while let Some((at, event)) = reader.next()? {
            let mut entries = timeline::entries(&state, at, &event);
            entries.extend(timeline::routine(&state, at, &event));
            state.apply(at, event);
            for entry in entries.iter().filter(|entry| sieve.admits(entry)) {
                if common.json {
                    let place =
                        json!({ "time": header.time(at, "%FT%T%.3fZ"), "line": reader.position });
                    all.push(report::json::with(place, json!(entry)));
                } else {
                    output::lines(entry_lines(&header, entry))?;
                }
            }
        }
    }
    common.print(json!({ "entries": all }), Vec::new())?;
    Ok(exit)
}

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

fn diff(common: &Common, old: &Path, new: &Path) -> Result<Exit, Stop> {
    let exit = vet(old)?.1.or(vet(new)?.1);
    let differences = report::diff::between(&journal::load(old)?, &journal::load(new)?);
    let mut lines: Vec<_> = differences.iter().map(ToString::to_string).collect();
    if lines.is_empty() {
        lines.push("Nothing differs.".into());
    }
    common.print(json!({ "differences": differences }), lines)?;
    Ok(exit)
}

fn handover(path: &Path, verification: &Verification) -> Result<String, String> {
    let mut reader = Reader::open(path)?;
    let mut state = State::default();
    let mut runs = Vec::new();
    while let Some((at, event)) = reader.next()? {
        if matches!(event, Event::Command { .. }) {
            runs.extend(state.runs.back().cloned());
        }
        state.apply(at, event);
    }
    runs.extend(state.runs.back().cloned());
    Ok(report::html::handover(&state, verification, &runs) + "\n")
}

fn export(common: &Common, path: &Path, format: Export) -> Result<Exit, Stop> {
    let (verification, exit) = vet(path)?;
    match format {
        Export::Csv => output::raw(&report::csv::checks(&journal::load(path)?))?,
        Export::WorkOrder => output::raw(&report::work_order::page(&journal::load(path)?))?,
        Export::WorkOrderCsv => output::raw(&report::work_order::csv(&journal::load(path)?))?,
        Export::Cast => console::cast::export(
            journal::Index::open(path)?,
            console::Look::load(&common.settings()?)?,
            output::raw,
        )?,
        Export::Html => output::raw(&handover(path, &verification)?)?,
    }
    Ok(exit)
}

pub fn run(common: &Common, audit: &Audit) -> Result<Exit, Stop> {
    match audit {
        Audit::List { verify } => shelf::list(common, *verify),
        Audit::Prune { older_than } => shelf::prune(common, *older_than),
        Audit::Show(search) => show(common, search),
        Audit::Verify { records, signers } => verify(common, records, signers.as_deref()),
        Audit::Diff { old, new } => diff(common, old, new),
        Audit::Export { session, format } => export(common, session, *format),
    }
}
