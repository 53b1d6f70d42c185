//! `audit show`: a record's events in words, narrowed by host, kind and time.

use jiff::civil::{DateTime, Time};
use jiff::tz::TimeZone;
use serde_json::{Value, json};

use super::args::{Common, Search};
use super::exit::{Exit, Stop};
use super::output;
use super::records::vet;
use crate::base::{clock, text};
use crate::events::{Event, Header};
use crate::inventory::NodeSet;
use crate::journal::Reader;
use crate::report::history;
use crate::state::entry::{Entry, Kind};
use crate::state::{State, timeline};
use crate::{inventory, journal, report};

/// Milliseconds into a session. A time of day is the one that is at most twelve hours before the
/// session began, or else the next.
fn moment(text: &str, header: &Header) -> Result<i128, String> {
    if let Some(seconds) = clock::parse_span(text) {
        let now = jiff::Timestamp::now().duration_since(header.origin()).as_millis();
        return Ok(now - i128::from(seconds) * 1000);
    }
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
    let time = time.map_err(|_| {
        format!("`{text}` is not a time such as 14:05, 2026-05-01T14:05:00Z or 10m")
    })?;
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
        let is_chatter = matches!(entry.kind, Kind::Fact | Kind::Plan)
            || (entry.kind == Kind::Test && entry.status == Some(crate::model::Status::Pass));
        entry.is_notable || (self.hosts.is_some() && !is_chatter)
    }

    fn admits(&self, entry: &Entry) -> bool {
        let concerns =
            self.hosts.is_none_or(|hosts| entry.hosts.iter().any(|host| hosts.contains(host)));
        concerns && self.span.contains(&entry.at.into()) && self.admits_kind(entry)
    }
}

/// What is told of changes without `--verbose`: a line for each set of hosts, once it has ended.
fn brief_change(state: &State, event: &Event, hosts: &NodeSet) -> Vec<Entry> {
    let is_over = |change: &&std::sync::Arc<crate::state::Change>| match event {
        Event::Rechecked { change: id, .. } => change.id == *id,
        Event::Closed { .. } => change.unmended.is_none(),
        _ => false,
    };
    let deeds = state
        .changes
        .iter()
        .filter(is_over)
        .flat_map(|change| history::of_change(&state.header, change, hosts));
    let entries = deeds.map(|deed| {
        let ticket: String = deed.ticket.iter().map(|ticket| format!(" under {ticket}")).collect();
        let moves = if deed.moves.is_empty() {
            String::new()
        } else {
            format!(" ({})", text::some_of(&deed.moves, 3))
        };
        let text = format!("{}: {}{moves}, by {}{ticket}", deed.title, deed.result, deed.user);
        Entry {
            at: state.now,
            kind: Kind::Change,
            status: Some(deed.status),
            hosts: deed.hosts,
            text,
            details: Vec::new(),
            change: None,
            is_notable: true,
            is_announced: false,
        }
    });
    entries.collect()
}

fn entry_lines(header: &Header, entry: &Entry, has_details: bool) -> Vec<String> {
    let hosts = text::shorten(entry.hosts.folded(), 80);
    let head =
        format!("{} {:<10} {}  {hosts}", header.time(entry.at, "%F %T"), entry.kind, entry.text);
    // Only an entry's first line begins at the margin, so that no text can pass for another entry.
    let all = [head.trim_end()]
        .into_iter()
        .chain(entry.details.iter().map(String::as_str).filter(|_| has_details));
    vec![text::printable(&all.collect::<Vec<_>>().join("\n")).replace('\n', "\n    ")]
}

pub fn show(common: &Common, search: &Search) -> Result<Exit, Stop> {
    let hosts = search
        .host
        .as_ref()
        .or(common.include.first())
        .map(|hosts| inventory::parse(hosts))
        .transpose()?;
    let is_brief = !search.verbose && !common.json;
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
            let routine = timeline::routine(&state, at, &event);
            entries.extend(routine.filter(|entry| !is_brief || entry.kind != Kind::Change));
            if is_brief && let Some(hosts) = &hosts {
                // The line for the change says all this, but for what its check made of it.
                entries.retain(|entry| {
                    entry.kind != Kind::Change
                        || entry.text.contains("its check")
                        || matches!(event, Event::Recovered { .. })
                });
                entries.splice(0..0, brief_change(&state, &event, hosts));
            }
            state.apply(at, event);
            for entry in entries.iter().filter(|entry| sieve.admits(entry)) {
                if common.json {
                    let place =
                        json!({ "time": header.time(at, "%FT%T%.3fZ"), "line": reader.position });
                    all.push(report::json::with(place, json!(entry)));
                } else {
                    output::lines(entry_lines(
                        &header,
                        entry,
                        !is_brief || entry.kind != Kind::Change,
                    ))?;
                }
            }
        }
    }
    common.print(json!({ "entries": all }), Vec::new())?;
    Ok(exit)
}
