//! CSV for spreadsheets, in which no cell can be taken for a formula.

use crate::base::text;
use crate::inventory::NodeSet;
use crate::model::{Finding, Subject};
use crate::state::State;

fn inert(cell: String) -> String {
    let cell = text::printable(&cell).into_owned();
    if cell.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{cell}") } else { cell }
}

pub(super) fn table<const N: usize>(
    titles: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    let mut writer = csv::Writer::from_writer(Vec::new());
    for row in [titles.map(str::to_owned)].into_iter().chain(rows) {
        writer.write_record(row.map(inert)).expect("text is written to memory");
    }
    String::from_utf8_lossy(&writer.into_inner().expect("text is written to memory")).into_owned()
}

fn check_row(
    state: &State,
    read_times: &[Option<u64>],
    subject: &Subject,
    finding: &Finding,
) -> [String; 11] {
    let header = &state.header;
    let name = subject.host().map_or("", |host| host);
    let host = state.host(name);
    let latest = host.and_then(|host| host.evidence.values().map(|evidence| evidence.at).max());
    let read = state.position(name).map_or(state.swept, |index| read_times[index].max(latest));
    [
        name.into(),
        finding.check.clone(),
        finding.status.to_string(),
        finding.summary.clone(),
        finding.waived.clone().unwrap_or_default(),
        read.map(|at| header.time(at, "%FT%TZ")).unwrap_or_default(),
        header.ticket.clone().unwrap_or_default(),
        if header.demo.is_some() {
            format!("DEMO {}", header.session)
        } else {
            header.session.clone()
        },
        host.and_then(|host| host.owner.as_deref()).unwrap_or_default().into(),
        state.notes_on(name).map(|note| note.text.as_str()).collect::<Vec<_>>().join("; "),
        format!("{} {subject}", subject.kind()),
    ]
}

/// A row for each subject and check. Switches, and the cables between them, have no host and come
/// first, unless only some hosts are wanted.
pub fn checks(state: &State, only: Option<&NodeSet>) -> String {
    let mut rows = Vec::new();
    for finding in state.findings.iter() {
        rows.extend(finding.subjects().into_iter().map(|subject| (subject, finding)));
    }
    if let Some(only) = only {
        rows.retain(|(subject, _)| subject.host().is_some_and(|host| only.contains(host)));
    }
    rows.sort_by_cached_key(|(subject, finding)| {
        (subject.host().and_then(|host| state.position(host)), &finding.check)
    });
    let titles = [
        "host", "check", "status", "summary", "waiver", "read", "ticket", "session", "owner",
        "notes", "subject",
    ];
    let read_times = state.read_times();
    table(
        titles,
        rows.iter().map(|(subject, finding)| check_row(state, &read_times, subject, finding)),
    )
}

/// What the cabling crew should look at.
pub fn cables(state: &State) -> String {
    let mut rows = Vec::new();
    for link in state.subnets.iter().flat_map(|subnet| &subnet.bad_links) {
        rows.push([
            link.from.clone(),
            link.to.clone(),
            link.fault.to_string(),
            link.detail.clone(),
        ]);
    }
    for switch in state.wiring.iter().flatten().filter(|switch| !switch.aggregation_node) {
        let detail = format!(
            "GUID {}, firmware {}",
            switch.guid,
            switch.firmware.as_deref().unwrap_or("unknown")
        );
        rows.push([switch.name.clone(), String::new(), "no aggregation node".into(), detail]);
    }
    for (cable, finding) in state.miscabled() {
        let [from, to] = cable.ends.each_ref().map(ToString::to_string);
        rows.push([from, to, finding.code.clone(), finding.summary.clone()]);
    }
    table(["from", "to", "fault", "detail"], rows)
}
