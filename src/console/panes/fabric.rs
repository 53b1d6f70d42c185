//! The Fabric Summary, and zoomed, the switches and cables under it.

use crate::base::text::count;
use crate::checks::Status;
use crate::checks::cables::Fault;
use crate::console::actions::Action;
use crate::console::app::{App, Pane};
use crate::console::sheet::{Row, Sheet, Target, age, led, mark, padded, plain, span, wrapped};
use crate::events::{Cabled, NO_MASTER, Summary, Switch};

const TITLE: &str = "Fabric Summary";
/// More are in the CSV.
const LINKS_SHOWN: usize = 200;

fn empty(app: &App, width: usize) -> Option<Sheet<'_>> {
    let waiting = format!(
        "No sweep yet: it needs a host with an InfiniBand link. {} tries now.",
        app.look.keymap.hint(Action::Sweep)
    );
    app.state.subnets.is_empty().then(|| {
        Sheet::empty(TITLE, super::no_sharp(app).unwrap_or(&waiting), &app.look.theme, width)
    })
}

fn swept(app: &App) -> String {
    app.state.swept.map(|at| age(app.now, at)).unwrap_or_default()
}

/// With `all` false, only what fits a small box.
fn summary(app: &App, subnet: &Summary, width: usize, all: bool) -> Vec<Row> {
    let (theme, counts) = (&app.look.theme, subnet.counts);
    let pair = |title: &str, value: Option<String>, is_bad: bool| {
        let (value, style) = value.map_or(("?".into(), theme.unknown), |value| {
            if is_bad { (format!("✗ {value}"), theme.fail) } else { (value, theme.base) }
        });
        let room = width.min(34).saturating_sub(value.chars().count()).max(title.len() + 1);
        Row::new([
            span(format!("{title:<room$}"), theme.dim),
            span(value, ratatui::style::Style { bg: None, ..style }),
        ])
    };
    let mut rows: Vec<_> = subnet
        .error
        .iter()
        .flat_map(|error| {
            led(vec![mark(Some(Status::Unknown), theme)], error, width, theme.unknown)
        })
        .collect();
    let lacks_nodes = counts.aggregation_nodes < counts.switches;
    let numbers =
        subnet.rows().into_iter().filter(|(title, _)| all || !["Nodes", "Routers"].contains(title));
    rows.extend(numbers.map(|(title, number)| {
        pair(
            title,
            number.map(|number| number.to_string()),
            title == "Aggregation nodes" && lacks_nodes,
        )
    }));
    rows.push(pair(
        "Master SM",
        subnet.master.clone(),
        subnet.master.as_deref() == Some(NO_MASTER),
    ));
    rows.extend(all.then(|| pair("Standby SM", subnet.standby_names(), false)));
    rows.push(pair(
        "Routing",
        subnet.engine.clone(),
        subnet
            .engine
            .as_deref()
            .is_some_and(|engine| !crate::checks::routing::is_supported(engine)),
    ));
    rows
}

fn faults(app: &App, subnet: &Summary, width: usize) -> Vec<Row> {
    let theme = &app.look.theme;
    let stages = subnet.stages.iter().map(|stage| {
        (
            Status::Warn,
            format!(
                "{}: {}, {}",
                stage.name,
                count(stage.warnings as usize, "warning"),
                count(stage.errors as usize, "error")
            ),
        )
    });
    let links = subnet.bad_links.iter().take(LINKS_SHOWN).map(|link| {
        (if link.fault == Fault::Down { Status::Fail } else { Status::Warn }, link.to_string())
    });
    let strays = app
        .state
        .findings
        .iter()
        .filter(|finding| finding.check == "rail.cabling")
        .flat_map(|finding| &finding.details)
        .take(LINKS_SHOWN)
        .map(|line| (Status::Warn, line.clone()));
    links
        .chain(strays)
        .chain(stages)
        .flat_map(|(status, text)| {
            led(vec![mark(Some(status), theme)], &text, width, Default::default())
        })
        .collect()
}

pub fn small(app: &App, width: usize, height: usize) -> Sheet<'_> {
    empty(app, width).unwrap_or_else(|| {
        let (subnets, theme) = (&app.state.subnets, &app.look.theme);
        let (mut rows, faults) =
            (summary(app, &subnets[0], width, height > 10), faults(app, &subnets[0], width));
        let cables = crate::base::group_by(
            subnets.iter().flat_map(|subnet| &subnet.bad_links).map(|link| (&link.from, ())),
        )
        .len();
        rows.extend(subnets.get(1).map(|_| {
            Row::new([span(format!("and {}", count(subnets.len() - 1, "more subnet")), theme.dim)])
        }));
        if rows.len() + faults.len() <= height {
            rows.extend(faults)
        } else {
            rows.extend((cables > 0).then(|| {
                Row::new([mark(Some(Status::Warn), theme), plain(count(cables, "bad cable"))])
            }))
        }
        Sheet { note: swept(app), ..Sheet::new(TITLE, rows) }
    })
}

enum Item<'a> {
    Text(Row),
    Switch(&'a Switch, bool),
    Cabled(&'a Cabled, bool),
}

fn switch_row(app: &App, switch: &Switch, is_open: bool) -> Row {
    let theme = &app.look.theme;
    let node = if switch.aggregation_node {
        span("✓ AN    ", theme.pass)
    } else {
        span("✗ no AN ", theme.fail)
    };
    let hardware = padded(switch.generation.as_deref().unwrap_or("?"), 12)
        + &padded(switch.firmware.as_deref().unwrap_or("?"), 14);
    let spans = [
        span(if is_open { "▾ " } else { "▸ " }, theme.dim),
        plain(format!("{:<9} ", switch.name)),
        node,
        plain(hardware),
        span(format!("{}  LID {}", switch.guid, switch.lid), theme.dim),
    ];
    Row { target: Target::Switch(switch.guid.clone()), ..Row::new(spans) }
}

pub fn sheet(app: &App, width: usize) -> Sheet<'_> {
    if let Some(empty) = empty(app, width) {
        return empty;
    }
    let (state, theme, search) =
        (&app.state, &app.look.theme, app.places[Pane::Fabric as usize].search.to_lowercase());
    let digits = search.trim_start_matches("0x").trim_start_matches('0');
    let is_sought = |name: &str, guid: &str, lid: u32| {
        search.parse() == Ok(lid)
            || (digits.len() > 5 && guid.contains(digits))
            || (search.parse::<u32>().is_err() && name.to_lowercase().contains(&search))
    };
    let mut items = Vec::new();
    for (position, subnet) in state.subnets.iter().enumerate() {
        let mut rows = wrapped(
            &format!("Subnet {}, {}", position + 1, subnet.origin()),
            0,
            width,
            theme.accent,
        );
        if search.is_empty() {
            rows.extend(
                summary(app, subnet, width, true).into_iter().chain(faults(app, subnet, width)),
            );
            let (at, changes) = &*state.fabric_changes;
            let changes = changes.iter().take(8).filter(|_| position == 0).flat_map(|change| {
                led(vec![span(state.header.time(*at, "%T "), theme.dim)], change, width, theme.warn)
            });
            rows.extend(changes);
        }
        items.extend(rows.into_iter().map(Item::Text));
        let mut level = None;
        for switch in state.wiring.get(position).into_iter().flatten() {
            let is_open = app.unfolded.contains(&switch.guid);
            let below: Vec<_> = if search.is_empty() && !is_open {
                Vec::new()
            } else {
                switch
                    .below
                    .iter()
                    .filter(|cabled| {
                        is_open
                            || (switch.level == 0
                                && is_sought(&cabled.name, &cabled.guid, cabled.lid))
                    })
                    .collect()
            };
            if !search.is_empty()
                && below.is_empty()
                && !is_sought(&switch.name, &switch.guid, switch.lid)
            {
                continue;
            } else if level.replace(switch.level) != Some(switch.level) {
                items.push(Item::Text(Row::new([span(
                    ["Leaves", "Spines", "Cores"][switch.level.min(2) as usize],
                    theme.accent,
                )])));
            }
            items.push(Item::Switch(switch, !below.is_empty()));
            items.extend(
                below
                    .iter()
                    .enumerate()
                    .map(|(place, cabled)| Item::Cabled(cabled, place + 1 == below.len())),
            );
        }
    }
    let timer = if state.live.sweep_seconds == 0 {
        "timer off".into()
    } else {
        format!("every {}s", state.live.sweep_seconds)
    };
    let note = if app.player.is_some() { swept(app) } else { format!("{} · {timer}", swept(app)) };
    let sheet = Sheet::lazy(TITLE, items.len(), move |index| match &items[index] {
        Item::Text(row) => row.clone(),
        Item::Switch(switch, is_open) => switch_row(app, switch, *is_open),
        Item::Cabled(cabled, is_last) => Row::new([
            span(
                format!("  {} port {:<4}", if *is_last { '└' } else { '├' }, cabled.port),
                theme.dim,
            ),
            plain(padded(&cabled.name, 26) + &padded(&cabled.speed, 8)),
            span(format!("{}  LID {}", cabled.guid, cabled.lid), theme.dim),
        ]),
    });
    Sheet { note, ..sheet }
}
