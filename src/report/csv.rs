//! CSV for spreadsheets, in which no cell can be taken for a formula.

use crate::base::text;
use crate::state::State;

fn table<const N: usize>(titles: [&str; N], rows: impl Iterator<Item = [String; N]>) -> String {
    let inert = |cell: String| {
        let cell = text::printable(&cell).into_owned();
        if cell.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{cell}") } else { cell }
    };
    let mut writer = csv::Writer::from_writer(Vec::new());
    let written = writer
        .write_record(titles)
        .and_then(|()| rows.into_iter().try_for_each(|row| writer.write_record(row.map(inert))));
    written
        .ok()
        .and_then(|()| String::from_utf8(writer.into_inner().ok()?).ok())
        .expect("text is written to memory")
}

/// A row for each host and check.
pub fn checks(state: &State) -> String {
    let mut rows: Vec<_> = state
        .findings
        .iter()
        .flat_map(|finding| {
            finding.hosts.iter().map(move |host| (state.names().position(host), host, finding))
        })
        .collect();
    rows.sort_by_key(|(position, _, finding)| (*position, &finding.check));
    let header = &state.header;
    let row = |(_, host, finding): (_, &str, &std::sync::Arc<crate::checks::Finding>)| {
        let latest = state
            .host(host)
            .and_then(|host| host.evidence.values().map(|evidence| evidence.at).max());
        let read =
            state.read_at(host).max(latest).map(|at| header.time(at, "%FT%TZ")).unwrap_or_default();
        let session = if header.demo.is_some() {
            format!("DEMO {}", header.session)
        } else {
            header.session.clone()
        };
        [
            host.into(),
            finding.check.clone(),
            finding.status.to_string(),
            finding.summary.clone(),
            finding.waived.clone().unwrap_or_default(),
            read,
            header.ticket.clone().unwrap_or_default(),
            session,
            state.host(host).and_then(|host| host.owner.as_deref()).unwrap_or_default().into(),
            state.notes_on(host).collect::<Vec<_>>().join("; "),
        ]
    };
    table(
        [
            "host", "check", "status", "summary", "waiver", "read", "ticket", "session", "owner",
            "notes",
        ],
        rows.into_iter().map(row),
    )
}

/// What the cabling crew should look at.
pub fn cables(state: &State) -> String {
    let links = state.subnets.iter().flat_map(|subnet| &subnet.bad_links).map(|link| {
        [link.from.clone(), link.to.clone(), link.fault.to_string(), link.detail.clone()]
    });
    let lacking = state.wiring.iter().flatten().filter(|switch| !switch.aggregation_node);
    let lacking = lacking.map(|switch| {
        [
            switch.name.clone(),
            String::new(),
            "no aggregation node".into(),
            format!(
                "GUID {}, firmware {}",
                switch.guid,
                switch.firmware.as_deref().unwrap_or("unknown")
            ),
        ]
    });
    let strays = state
        .findings
        .iter()
        .filter(|finding| finding.check == "rail.cabling")
        .flat_map(|finding| &finding.details);
    let strays = strays.filter_map(|line| {
        line.split_once(" is on ").and_then(|(rail, rest)| Some((rail, rest.split_once(", ")?)))
    });
    table(
        ["from", "to", "fault", "detail"],
        links.chain(lacking).chain(
            strays.map(|(rail, (leaf, why))| {
                [leaf.into(), rail.into(), "miscabled".into(), why.into()]
            }),
        ),
    )
}
