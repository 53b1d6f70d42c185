//! The subcommands that read records.

use std::path::{Path, PathBuf};

use serde_json::json;

use super::args::{Audit, Common, Export};
use super::output::{self, Exit, Stop, say};
use crate::base::text;
use crate::checks::Status;
use crate::events::{Event, Header};
use crate::journal::{self, Reader, Verdict, Verification};
use crate::state::{State, timeline};
use crate::{console, inventory, report};

fn status(verdict: Verdict) -> Status {
    match verdict {
        Verdict::Intact => Status::Pass,
        Verdict::Unfinished => Status::Unknown,
        Verdict::Broken => Status::Fail,
    }
}

fn describe(path: &Path, verification: &Verification) -> String {
    let detail = match (verification.line, &verification.last_hash) {
        (Some(line), _) => format!(" at line {line}: {}", verification.detail),
        (_, Some(hash)) => format!(
            ", {} lines, last hash {hash}{}",
            verification.lines,
            verification
                .signer
                .as_ref()
                .map_or(String::new(), |signer| format!(", signed by {signer}"))
        ),
        _ => format!(" after {} lines: {}", verification.lines, verification.detail),
    };
    format!(
        "{} {}: {}{detail}",
        status(verification.verdict).glyph(),
        path.display(),
        verification.verdict
    )
}

/// Says so if a record that is about to be read is broken.
fn vet(path: &Path) -> Result<(Verification, Exit), Stop> {
    let verification = journal::verify(path, None)?;
    let exit = if verification.verdict == Verdict::Broken { Exit::Failed } else { Exit::Good };
    if verification.verdict != Verdict::Intact {
        say(&describe(path, &verification));
    }
    Ok((verification, exit))
}

fn list(common: &Common) -> Result<Exit, Stop> {
    let folder = common.settings()?.records_folder()?;
    let mut paths: Vec<_> = folder
        .read_dir()
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
        .filter(|path| path.extension().is_some_and(|extension| extension == "jsonl"))
        .collect();
    paths.sort();
    let read = |path: PathBuf| {
        let header = Reader::open(&path).and_then(|mut reader| reader.next()).ok().flatten();
        let header = if let Some((_, Event::Opened(header))) = header {
            (*header).clone()
        } else {
            Header::default()
        };
        (
            journal::verify(&path, None)
                .map_or("unreadable", |verification| verification.verdict.word()),
            header,
            path,
        )
    };
    let records: Vec<_> = paths.into_iter().map(read).collect();
    if common.json {
        let each = |(verdict, header, path): &(&str, Header, PathBuf)| json!({ "record": path, "verdict": verdict, "started": header.started, "user": header.user, "ticket": header.ticket, "demo": header.demo, "hosts": header.hosts, "command_line": header.command_line });
        output::json(json!({ "records": records.iter().map(each).collect::<Vec<_>>() }));
    } else {
        let each = |(verdict, header, path): &(&str, Header, PathBuf)| {
            format!(
                "{}  {verdict:<10} {}  {}  {}",
                path.display(),
                header.user,
                header.ticket.as_deref().unwrap_or("-"),
                text::shorten(&header.command_line, 60)
            )
        };
        output::lines(records.iter().map(each).chain(
            records.is_empty().then(|| format!("There are no records in {}.", folder.display())),
        ));
    }
    Ok(Exit::Good)
}

/// Milliseconds into a session. A time of day is on the day that the session began.
fn moment(text: &str, header: &Header) -> Result<i128, String> {
    let day = jiff::tz::TimeZone::UTC.to_datetime(header.origin()).date();
    let civil = text
        .parse::<jiff::civil::DateTime>()
        .or_else(|_| text.parse::<jiff::civil::Time>().map(|time| day.to_datetime(time)));
    let time = text
        .parse::<jiff::Timestamp>()
        .or_else(|_| civil.and_then(|civil| jiff::tz::TimeZone::UTC.to_timestamp(civil)));
    time.map(|time| time.duration_since(header.origin()).as_millis())
        .map_err(|_| format!("`{text}` is not a time such as 14:05 or 2026-05-01T14:05:00Z"))
}

fn show(
    common: &Common,
    records: &[PathBuf],
    host: Option<&str>,
    kinds: &[timeline::Kind],
    (since, until): (Option<&str>, Option<&str>),
) -> Result<Exit, Stop> {
    let hosts =
        host.or(common.include.first().map(String::as_str)).map(inventory::parse).transpose()?;
    let (mut exit, mut all) = (Exit::Good, Vec::new());
    for path in records {
        exit = if vet(path)?.1 == Exit::Failed { Exit::Failed } else { exit };
        let (mut reader, mut state, mut span) =
            (Reader::open(path)?, State::default(), i128::MIN..=i128::MAX);
        while let Some((at, event)) = reader.next()? {
            if let Event::Opened(header) = &event {
                if let Some(hosts) = hosts.as_ref().filter(|hosts| {
                    records.len() == 1 && hosts.intersection(&header.hosts).is_empty()
                }) {
                    return Err(format!(
                        "{hosts} is not in this record, whose hosts are {}",
                        header.hosts
                    )
                    .into());
                }
                span = since.map_or(Ok(i128::MIN), |time| moment(time, header))?
                    ..=until.map_or(Ok(i128::MAX), |time| moment(time, header))?;
            }
            let routine = timeline::routine(&state, at, &event).filter(|entry| {
                if kinds.is_empty() {
                    hosts.is_some()
                        && ![timeline::Kind::Fact, timeline::Kind::Plan].contains(&entry.kind)
                } else {
                    true
                }
            });
            let entries: Vec<_> =
                timeline::entries(&state, at, &event).into_iter().chain(routine).collect();
            state.apply(at, event);
            let concerns = |entry: &timeline::Entry| {
                hosts
                    .as_ref()
                    .is_none_or(|hosts| entry.hosts.iter().any(|host| hosts.contains(host)))
            };
            for entry in entries.into_iter().filter(|entry| {
                span.contains(&at.into())
                    && (kinds.is_empty() || kinds.contains(&entry.kind))
                    && concerns(entry)
            }) {
                if common.json {
                    all.push(report::json::with(
                        json!({ "time": state.header.time(at, "%FT%T%.3fZ"), "line": reader.position }),
                        json!(entry),
                    ));
                    continue;
                }
                let head = format!(
                    "{} {:<10} {}  {}",
                    state.header.time(at, "%F %T"),
                    entry.kind,
                    entry.text,
                    text::shorten(entry.hosts.folded(), 80)
                );
                output::lines(
                    [head.trim_end().to_owned()]
                        .into_iter()
                        .chain(entry.details.iter().map(|line| format!("    {line}"))),
                );
            }
        }
    }
    if common.json {
        output::json(json!({ "entries": all }));
    }
    Ok(exit)
}

fn verify(common: &Common, records: &[PathBuf], signers: Option<&Path>) -> Result<Exit, Stop> {
    signers.map(text::read_file).transpose()?;
    let results = records
        .iter()
        .map(|path| Ok((path, journal::verify(path, signers)?)))
        .collect::<Result<Vec<_>, String>>()?;
    let (_, worst) = results
        .iter()
        .max_by_key(|(_, verification)| verification.verdict)
        .ok_or("no record was named")?;
    if common.json {
        let each: Vec<_> = results
            .iter()
            .map(|(path, verification)| {
                report::json::with(json!({ "record": path }), json!(verification))
            })
            .collect();
        output::json(report::json::with(json!(worst), json!({ "records": each })));
    } else {
        output::lines(results.iter().map(|(path, verification)| describe(path, verification)));
    }
    Ok(status(worst.verdict).into())
}

fn diff(common: &Common, old: &Path, new: &Path) -> Result<Exit, Stop> {
    let is_broken = [vet(old)?.1, vet(new)?.1].contains(&Exit::Failed);
    let differences = report::diff::between(&journal::load(old)?, &journal::load(new)?);
    if common.json {
        output::json(json!({ "differences": differences }));
    } else {
        let line = |each: &report::diff::Difference| match each.hosts.is_empty() {
            true => format!("{}: {}", each.what, each.after.as_deref().unwrap_or_default()),
            false => format!(
                "{}  {}: {} → {}",
                each.hosts,
                each.what,
                each.before.as_deref().unwrap_or("none"),
                each.after.as_deref().unwrap_or("none")
            ),
        };
        output::lines(
            differences
                .iter()
                .map(line)
                .chain(differences.is_empty().then(|| "Nothing differs.".into())),
        );
    }
    Ok(if is_broken { Exit::Failed } else { Exit::Good })
}

fn export(common: &Common, path: &Path, format: Export) -> Result<Exit, Stop> {
    let (verification, exit) = vet(path)?;
    match format {
        Export::Csv => output::raw(&report::csv::checks(&journal::load(path)?)),
        Export::Cast => console::cast::export(
            journal::Index::open(path)?,
            console::Look::load(&common.settings()?)?,
            output::raw,
        )?,
        Export::Html => {
            let (mut reader, mut state, mut commands) =
                (Reader::open(path)?, State::default(), Vec::new());
            while let Some((at, event)) = reader.next()? {
                commands.extend(
                    state.runs.back().filter(|_| matches!(event, Event::Command { .. })).cloned(),
                );
                state.apply(at, event);
            }
            commands.extend(state.runs.back().cloned());
            output::raw(&(report::html::handover(&state, &verification, &commands) + "\n"));
        }
    }
    Ok(exit)
}

pub fn run(common: &Common, audit: &Audit) -> Result<Exit, Stop> {
    match audit {
        Audit::List => list(common),
        Audit::Show { records, host, kind, since, until } => {
            show(common, records, host.as_deref(), kind, (since.as_deref(), until.as_deref()))
        }
        Audit::Verify { records, signers } => verify(common, records, signers.as_deref()),
        Audit::Diff { old, new } => diff(common, old, new),
        Audit::Export { session, format } => export(common, session, *format),
    }
}
