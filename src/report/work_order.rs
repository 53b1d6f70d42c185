//! The sheet that a technician carries: a row for each culprit, in the order of the racks.

use std::cmp::{Ordering, Reverse};
use std::path::Path;

use maud::html;

use super::blame::{self, Blame};
use super::{csv, markup};
use crate::base::text;
use crate::inventory::{Place, natural};
use crate::model::{End, Finding, Label, Status, Subject};
use crate::state::State;

const DETAILS_SHOWN: usize = 4;

/// Where to go. A cable has two.
#[derive(Default)]
struct Spot {
    place: Place,
    name: String,
    port: String,
}

struct Row {
    kind: &'static str,
    status: Status,
    spots: [Spot; 2],
    serials: String,
    evidence: Vec<String>,
    first_seen: String,
    action: String,
    retest: String,
}

impl Spot {
    fn new(state: &State, name: &str, port: String) -> Self {
        Self { place: state.places.of(name).cloned().unwrap_or_default(), name: name.into(), port }
    }

    fn of_end(state: &State, end: &End, label: &str) -> Self {
        let port = match label {
            "" if !end.is_switch && end.port <= 1 => String::new(),
            "" => format!("port {}", end.port),
            label => format!("{label} (port {})", end.port),
        };
        Self::new(state, &end.node, port)
    }

    fn unit(&self) -> String {
        self.place.unit.map(|unit| unit.to_string()).unwrap_or_default()
    }

    /// Rack by rack, each from the top down. What has no known rack comes last.
    fn before(&self, other: &Self) -> Ordering {
        let [own, others] = [&self.place, &other.place];
        own.rack
            .is_empty()
            .cmp(&others.rack.is_empty())
            .then_with(|| natural(&own.rack, &others.rack))
            .then(Reverse(own.unit).cmp(&Reverse(others.unit)))
            .then_with(|| natural(&self.name, &other.name))
            .then_with(|| natural(&self.port, &other.port))
    }
}

fn spots(state: &State, subject: &Subject, label: &Label) -> [Spot; 2] {
    let spot = match subject {
        Subject::Cable(cable) => {
            let mut both =
                [0, 1].map(|side| Spot::of_end(state, &cable.ends[side], &label.ports[side]));
            both.sort_by(Spot::before);
            return both;
        }
        Subject::Gpu { host, index } => Spot::new(state, host, format!("GPU {index}")),
        Subject::Rail { host, port } => Spot::new(state, host, port.to_string()),
        whole => Spot::new(state, &whole.to_string(), String::new()),
    };
    [spot, Spot::default()]
}

/// A finding about several subjects has the details of all, so only those that name this one count.
fn evidence(subject: &Subject, symptom: &Finding) -> Vec<String> {
    let is_alone = symptom.parts.len() <= 1 && symptom.hosts.len() <= 1;
    let own = match subject {
        Subject::Rail { .. } => format!("{subject}:"),
        Subject::Cable(cable) => format!("{}:", cable.ends[1]),
        _ => format!("{subject}: "),
    };
    let searched = if symptom.details.len() > 1000 { &[] } else { &symptom.details[..] };
    let details = searched.iter().filter(|detail| is_alone || detail.starts_with(&own));
    [format!("{}: {}", symptom.check, symptom.summary)]
        .into_iter()
        .chain(details.take(DETAILS_SHOWN).cloned())
        .collect()
}

fn rows(state: &State) -> Vec<Row> {
    let mut rows = Vec::new();
    let mut blames = blame::among(&state.culprits, state.findings.iter().map(|finding| &**finding));
    // What has a fix needs no visit.
    blames.retain(|blame| blame.culprit.fix.is_none());
    for Blame { culprit, symptoms } in blames {
        let time =
            culprit.first_seen.and_then(|seconds| jiff::Timestamp::from_second(seconds).ok());
        for (index, subject) in culprit.subjects().iter().enumerate() {
            let label = culprit.labels.get(index).cloned().unwrap_or_default();
            let name = match subject {
                Subject::Cable(cable) => cable.ends[0].to_string(),
                Subject::Subnet { .. } | Subject::Fleet => String::new(),
                part => part.to_string(),
            };
            rows.push(Row {
                kind: subject.kind(),
                status: culprit.status,
                spots: spots(state, subject, &label),
                serials: label.serials,
                evidence: symptoms.iter().flat_map(|symptom| evidence(subject, symptom)).collect(),
                first_seen: time
                    .map(|time| time.strftime("%F %R UTC").to_string())
                    .unwrap_or_default(),
                action: blame::action(culprit),
                retest: if name.is_empty() {
                    "sharpdeck verify".into()
                } else {
                    format!("sharpdeck retest {}", text::quote(&name))
                },
            });
        }
    }
    rows.sort_by(|left, right| left.spots[0].before(&right.spots[0]));
    rows
}

pub fn csv(state: &State) -> String {
    let titles = [
        "rack",
        "unit",
        "name",
        "port",
        "far rack",
        "far unit",
        "far name",
        "far port",
        "kind",
        "status",
        "serials",
        "evidence",
        "first seen",
        "action",
        "retest",
    ];
    let cells = rows(state).into_iter().map(|row| {
        let [near, far] = row.spots;
        [
            near.place.rack.clone(),
            near.unit(),
            near.name,
            near.port,
            far.place.rack.clone(),
            far.unit(),
            far.name,
            far.port,
            row.kind.into(),
            row.status.to_string(),
            row.serials,
            row.evidence.join("; "),
            row.first_seen,
            row.action,
            row.retest,
        ]
    });
    csv::table(titles, cells)
}

pub fn page(state: &State) -> String {
    let header = &state.header;
    let rows = rows(state);
    let title = format!("Work order: {}", header.fleet.as_deref().unwrap_or(header.hosts.folded()));
    let unread = state.findings.iter().filter(|finding| finding.status == Status::Unknown).count();
    let body = html! {
        h1 { (text::shorten(&title, 80)) }
        @if header.demo.is_some() { p.banner { "DEMO: this fleet was simulated." } }
        p {
            (text::count(rows.len(), "part")) " to see to, as of " (header.time(state.now, "%F %R UTC")) ". Session " (header.session)
            @if let Some(ticket) = &header.ticket { ", ticket " (ticket) } "."
            @if unread > 0 { " There may be more: " (text::count(unread, "finding")) " could not be decided." }
        }
        table {
            thead { tr { @for title in ["Done", "Go to", "Other end", "What is wrong", "What to do"] { th { (title) } } } }
            @for row in &rows {
                tr {
                    td.tick { "☐" }
                    @for spot in &row.spots {
                        td {
                            @if !spot.place.rack.is_empty() { b { (spot.place.rack) @if let Some(unit) = spot.place.unit { " U" (unit) } } br; }
                            (spot.name) br; (spot.port)
                        }
                    }
                    td {
                        b { (row.status.glyph()) " " (row.kind) } " " (row.serials)
                        @for line in &row.evidence { br; (line) }
                        @if !row.first_seen.is_empty() { br; small { "First seen " (row.first_seen) } }
                    }
                    td { (row.action) br; code { (row.retest) } }
                }
                "\n"
            }
        }
    };
    markup::document(&title, &[include_str!("work_order.css")], body)
}

/// A page, unless the file's name asks for CSV.
pub fn for_file(state: &State, path: &Path) -> String {
    let is_csv = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("csv"));
    if is_csv { csv(state) } else { page(state) }
}
