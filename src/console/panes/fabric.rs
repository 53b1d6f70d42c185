//! The Fabric Summary, and zoomed, the switches and cables under it.

use std::collections::BTreeSet;

use ratatui::layout::Size;

use super::pane::{Hint, Pane, Reaction, Side};
use super::parts::no_sharp;
use crate::base::text::count;
use crate::checks::cables::Fault;
use crate::console::actions::Action;
use crate::console::context::Context;
use crate::console::place::Place;
use crate::console::sheet::{Row, Sheet, Target, age, led, mark, padded, plain, span, wrapped};
use crate::events::{Cabled, NO_MASTER, Summary, Switch};
use crate::model::Status;

const TITLE: &str = "Fabric Summary";
/// More are in the CSV.
const LINKS_SHOWN: usize = 200;

fn empty(context: &Context, width: usize) -> Option<Sheet<'_>> {
    let waiting = format!(
        "No sweep yet: it needs a host with an InfiniBand link. {} tries now.",
        context.key(Action::Sweep)
    );
    context.state.subnets.is_empty().then(|| {
        Sheet::empty(TITLE, no_sharp(context).unwrap_or(&waiting), &context.look.theme, width)
    })
}

fn swept(context: &Context) -> String {
    context.state.swept.map(|at| age(context.now, at)).unwrap_or_default()
}

/// With `all` false, only what fits a small box.
fn summary(context: &Context, subnet: &Summary, width: usize, all: bool) -> Vec<Row> {
    let theme = &context.look.theme;
    let counts = subnet.counts;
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
            .is_some_and(|engine| !crate::checks::sm::routing::is_supported(engine)),
    ));
    rows
}

fn faults(context: &Context, subnet: &Summary, width: usize) -> Vec<Row> {
    let theme = &context.look.theme;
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
    let strays = context.state.miscabled().into_iter().take(LINKS_SHOWN);
    let strays = strays.map(|(cable, finding)| {
        (finding.status, format!("{} ↔ {}: {}", cable.ends[0], cable.ends[1], finding.summary))
    });
    links
        .chain(strays)
        .chain(stages)
        .flat_map(|(status, text)| {
            led(vec![mark(Some(status), theme)], &text, width, Default::default())
        })
        .collect()
}

fn small(context: &Context, width: usize, height: usize) -> Sheet<'_> {
    empty(context, width).unwrap_or_else(|| {
        let subnets = &context.state.subnets;
        let theme = &context.look.theme;
        let mut rows = summary(context, &subnets[0], width, height > 10);
        let faults = faults(context, &subnets[0], width);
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
        Sheet { note: swept(context), ..Sheet::new(TITLE, rows) }
    })
}

enum Item<'a> {
    Text(Row),
    Switch(&'a Switch, bool),
    Cabled(&'a Cabled, bool),
}

fn switch_row(context: &Context, switch: &Switch, is_open: bool) -> Row {
    let theme = &context.look.theme;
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

fn sheet<'a>(
    context: &'a Context,
    unfolded: &BTreeSet<String>,
    search: &str,
    width: usize,
) -> Sheet<'a> {
    if let Some(empty) = empty(context, width) {
        return empty;
    }
    let state = &context.state;
    let theme = &context.look.theme;
    let search = search.to_lowercase();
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
                summary(context, subnet, width, true)
                    .into_iter()
                    .chain(faults(context, subnet, width)),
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
            let is_open = unfolded.contains(&switch.guid);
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
    let note =
        if context.is_replay { swept(context) } else { format!("{} · {timer}", swept(context)) };
    let sheet = Sheet::lazy(TITLE, items.len(), move |index| match &items[index] {
        Item::Text(row) => row.clone(),
        Item::Switch(switch, is_open) => switch_row(context, switch, *is_open),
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

#[derive(Default)]
pub struct FabricPane {
    /// By GUID.
    unfolded: BTreeSet<String>,
}

impl Pane for FabricPane {
    fn sheet<'a>(&'a self, context: &'a Context, place: &Place, width: usize) -> Sheet<'a> {
        sheet(context, &self.unfolded, &place.search, width)
    }

    fn hints(&self, _: &Context, _: &Place) -> Vec<Hint> {
        vec![
            (Action::Open, "unfold"),
            (Action::Filter, "find"),
            (Action::Sweep, "sweep"),
            (Action::Export, "CSV"),
            (Action::Freeze, "freeze"),
            (Action::SweepEvery, "timer"),
        ]
    }

    fn small<'a>(&'a self, context: &'a Context, size: Size) -> Sheet<'a> {
        small(context, size.width.into(), size.height.into())
    }

    fn side(&self, _: &Context, _: &Place) -> Side {
        Side::Pane(Action::Trees)
    }

    fn is_searchable(&self) -> bool {
        true
    }

    fn act(&mut self, action: Action, _: &Context, _: &mut Place, target: &Target) -> Reaction {
        let (Action::Open, Target::Switch(guid)) = (action, target) else { return Reaction::Usual };
        if !self.unfolded.remove(guid) {
            self.unfolded.insert(guid.clone());
        }
        Reaction::Handled
    }
}
