//! The fabric as lists: the cables that are amiss, and the switches and ports that a search finds.

use ratatui::layout::Size;

use super::fabric_summary::unswept;
use super::parts::{age_since, empty, whereabouts};
use crate::console::context::Context;
use crate::console::ink::{glyph, plain, span};
use crate::console::place::{Page, Place};
use crate::console::sheet::Sheet;
use crate::console::table::Record;
use crate::events::{Cabled, Socket, Switch};
use crate::model::{Guid, Status, Subject};

/// By name, by LID, or by six or more digits of a GUID.
fn is_sought(search: &str, name: &str, guid: Guid, lid: u32) -> bool {
    let digits = search.trim_start_matches("0x").trim_start_matches('0');
    match search.parse::<u32>() {
        Ok(number) if number == lid => true,
        _ if digits.len() > 5 && guid.to_string().contains(digits) => true,
        Ok(_) => false,
        Err(_) => name.to_lowercase().contains(search),
    }
}

fn record(context: &Context, switch: &Switch, port: Option<&Cabled>) -> Record {
    let theme = &context.look.theme;
    let fabric = context.digest().fabric();
    let symbol =
        |status: Option<Status>| status.map_or(span("·", theme.pass), |_| glyph(status, theme));
    let address = |guid: Guid, lid: u32| span(format!("{guid}  LID {lid}"), theme.dim);
    if let Some(cabled) = port {
        let socket = Socket(switch.guid, cabled.port);
        let cells = vec![
            symbol(fabric.status_on(socket)),
            plain(&cabled.name),
            plain(format!("{} port {}", switch.name, cabled.port)),
            plain(&cabled.speed),
            address(cabled.guid, cabled.lid),
        ];
        return (cells, Page::Cable(socket).into());
    }
    let node = if switch.aggregation_node { "aggregates" } else { "does not aggregate" };
    let hardware =
        [switch.generation.clone(), switch.firmware.clone(), whereabouts(context, &switch.name)];
    let cells = vec![
        symbol(fabric.status(switch.guid)),
        plain(&switch.name),
        plain(super::parts::dotted(hardware)),
        span(node, if switch.aggregation_node { theme.dim } else { theme.fail }),
        address(switch.guid, switch.lid),
    ];
    (cells, Page::Switch(switch.guid).into())
}

pub fn panel<'a>(context: &'a Context, place: &Place, size: Size) -> Sheet<'a> {
    const TITLE: &str = "Switches";
    let width = size.width.into();
    if let Some(empty) = unswept(context, TITLE, width) {
        return empty;
    }
    let search = place.search.to_lowercase();
    let mut found = Vec::new();
    for switch in context.state.wiring.iter().flatten() {
        if search.is_empty() || is_sought(&search, &switch.name, switch.guid, switch.lid) {
            found.push((switch, None));
        }
        let adapters = switch.below.iter().filter(|_| !search.is_empty() && switch.level == 0);
        let adapters =
            adapters.filter(|cabled| is_sought(&search, &cabled.name, cabled.guid, cabled.lid));
        found.extend(adapters.map(|cabled| (switch, Some(cabled))));
    }
    if found.is_empty() {
        return empty(context, TITLE, &format!("No switch or adapter is `{search}`."), width);
    }
    let len = found.len();
    let each = move |index: usize| record(context, found[index].0, found[index].1);
    context.table(&["", "", "", "", ""], width).lazy(TITLE, len, each).noted(&place.search)
}

/// The to-do list's rows that are about cables and switches.
pub fn faults<'a>(context: &'a Context, _: &Place, size: Size) -> Sheet<'a> {
    const TITLE: &str = "Cables and switches to see to";
    let theme = &context.look.theme;
    let width = size.width.into();
    let items = context.digest().todo().iter();
    let own = items.filter(|item| {
        matches!(item.page, Page::Culprit(Subject::Cable(_) | Subject::Switch { .. }))
    });
    let records: Vec<_> = own
        .take(size.height.into())
        .map(|item| {
            let since = item.since.map(|since| age_since(context, since)).unwrap_or_default();
            let cells = vec![
                glyph(Some(item.status), theme),
                span(&item.place, theme.accent),
                plain(&item.what),
                span(since, theme.dim),
            ];
            (cells, item.page.clone().into())
        })
        .collect();
    if records.is_empty() {
        return empty(context, TITLE, "No check has found a fault in a cable or a switch.", width);
    }
    context.table(&["", "where", "what", "since"], width).sheet(TITLE, records)
}
