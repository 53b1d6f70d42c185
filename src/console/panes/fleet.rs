//! The Fleet pane: a map with a cell for each host, a host-by-rail grid, a table of versions, and
//! all the findings.

use std::ops::Range;

use ratatui::layout::Size;
use ratatui::style::{Modifier, Style};
use ratatui::text::{Line, Span};

use super::pane::{Hint, Move, Pane, Reaction, Side};
use super::parts::{finding_row, name_width};
use crate::base::{majority, text, worded};
use crate::checks::ATTRIBUTES;
use crate::console::actions::Action;
use crate::console::context::Context;
use crate::console::filter::SORTS;
use crate::console::place::{Page, Place};
use crate::console::sheet::{Row, Sheet, Target, age, mark, padded, plain, span};
use crate::facts::ports::rate_text;
use crate::model::{RUNGS, Status};
use crate::state::HostState;

worded! { pub enum FleetView { Map = "map", Rails = "rails", Versions = "versions", Findings = "findings" } }

fn view(place: &Place) -> FleetView {
    FleetView::ALL[place.view % FleetView::ALL.len()]
}

/// Norms and column widths come from this many hosts, spread over the fleet.
const SAMPLE: usize = 128;

/// Cells in a row of the map: a power of two, so that racks line up.
fn columns(context: &Context, width: usize) -> usize {
    (1 << (width.saturating_sub(name_width(context)) / 2).max(1).ilog2())
        .min(if context.shown_count() > 1024 { 128 } else { 32 })
}

/// The places in each row of the map. Management hosts and switches share no row with the others.
fn map_rows(context: &Context, width: usize) -> Vec<Range<usize>> {
    let columns = columns(context, width);
    let is_fabric = |place| {
        context
            .shown_at(place)
            .is_some_and(|index| context.state.hosts[index].profile.role.is_fabric())
    };
    let mut rows = Vec::<Range<usize>>::new();
    for place in 0..context.shown_count() {
        match rows
            .last_mut()
            .filter(|row| row.len() < columns && is_fabric(row.start) == is_fabric(place))
        {
            Some(row) => row.end += 1,
            None => rows.push(place..place + 1),
        }
    }
    rows
}

/// The place nearest to a row and a column.
fn nearest(rows: &[Range<usize>], row: usize, column: usize) -> usize {
    rows.get(row).or(rows.last()).map_or(0, |row| row.start + column.min(row.len() - 1))
}

/// How long ago a host was read.
pub fn read_age(context: &Context, name: &str) -> String {
    context
        .state
        .read_at(name)
        .map_or("never read".into(), |at| format!("read in full {}", age(context.now, at)))
}

fn cell(context: &Context, status: Option<Status>) -> Span<'static> {
    Span::styled(
        status.map_or("·", |status| if status == Status::Pass { "●" } else { status.glyph() }),
        context.look.theme.status(status),
    )
}

/// The counts add up to the fleet. Words are left out where they do not fit.
fn tally(context: &Context, width: usize) -> Line<'static> {
    let counts = context.state.tally.iter().filter(|(_, count)| **count > 0);
    let line = |with_words: bool| -> Line {
        let part = |(status, count): (&Option<Status>, &usize)| {
            [
                cell(context, *status),
                plain(if with_words {
                    format!(" {count} {}  ", status.map_or("waiting", Status::word))
                } else {
                    format!(" {count} ")
                }),
            ]
        };
        counts.clone().flat_map(part).collect()
    };
    Some(line(true)).filter(|line| line.width() <= width + 2).unwrap_or_else(|| line(false))
}

pub fn ladder(context: &Context, host: &HostState) -> [Span<'static>; 3] {
    let theme = &context.look.theme;
    let rung = usize::from(host.profile.rung).min(RUNGS.len());
    let name = rung.checked_sub(1).map_or("", |rung| RUNGS[rung]);
    [
        span("█".repeat(rung), theme.pass),
        span("░".repeat(RUNGS.len() - rung), theme.border),
        span(format!(" {name:<16}"), theme.dim),
    ]
}

fn sample(context: &Context) -> impl Iterator<Item = &HostState> + Clone {
    context.state.hosts.iter().step_by(context.state.hosts.len() / SAMPLE + 1).map(|host| &**host)
}

/// A row for each host that the filter shows, led by its status in what the pane is about.
pub fn by_host<'a>(
    context: &'a Context,
    title: &str,
    titles: String,
    page: fn(usize) -> Page,
    status: impl Fn(&HostState) -> Option<Status> + 'a,
    cells: impl Fn(&HostState) -> Vec<Span<'static>> + 'a,
) -> Sheet<'a> {
    let width = name_width(context);
    let row = move |place| {
        context
            .shown_at(place)
            .map(|index| {
                let host = &context.state.hosts[index];
                let theme = &context.look.theme;
                let marked =
                    span(if context.marks.contains(&index) { "◆" } else { " " }, theme.warn);
                let lead =
                    [mark(status(host), theme), marked, plain(padded(context.name(index), width))];
                Row::new(lead.into_iter().chain(cells(host))).to(page(index))
            })
            .unwrap_or_default()
    };
    Sheet {
        head: vec![
            span(format!("   {}{titles}", padded("host", width)), context.look.theme.dim).into(),
        ],
        ..Sheet::lazy(title, context.shown_count(), row)
    }
}

/// The rails that most hosts have, as column titles.
pub fn rail_names(context: &Context) -> Vec<&str> {
    let mut names: Vec<_> = sample(context)
        .flat_map(|host| &host.profile.rails)
        .map(|rail| rail.name.as_str())
        .collect();
    names.sort_by(|left, right| crate::inventory::natural(left, right));
    names.dedup();
    names
}

/// The title of each rail's column, and how wide the columns are.
pub fn rail_titles(context: &Context, names: &[&str], width: usize) -> (String, usize) {
    let each = (width.saturating_sub(name_width(context) + 3) / names.len().max(1)).clamp(3, 9);
    let title = |name: &&str| {
        padded(
            if each > 6 {
                name.trim_end_matches(":1")
            } else {
                name.trim_end_matches(":1").rsplit('_').next().unwrap_or_default()
            },
            each,
        )
    };
    (names.iter().map(title).collect(), each)
}

fn rails(context: &Context, width: usize) -> Sheet<'_> {
    let theme = &context.look.theme;
    let names = rail_names(context);
    let (titles, each) = rail_titles(context, &names, width);
    let usual =
        majority(sample(context).flat_map(|host| &host.profile.rails).map(|rail| rail.rate));
    by_host(
        context,
        "Fleet",
        titles,
        |index| Page::Host(index, None),
        |host| host.profile.status,
        move |host| {
            let cell = |name: &&str| match host.profile.rails.iter().find(|rail| rail.name == *name)
            {
                None => span(padded("·", each), theme.dim),
                Some(rail) if !rail.active => span(padded("✗ down", each), theme.fail),
                Some(rail) if Some(rail.rate) < usual => {
                    span(padded(&format!("▲ {}", rate_text(rail.rate)), each), theme.warn)
                }
                Some(rail) => {
                    span(padded(&format!("● {}", rate_text(rail.rate)), each), theme.pass)
                }
            };
            names.iter().map(cell).collect()
        },
    )
}

fn versions(context: &Context, width: usize) -> Sheet<'_> {
    let theme = &context.look.theme;
    let mut room = width.saturating_sub(name_width(context) + 3);
    let column = |name: &'static str| {
        let values = sample(context).filter_map(|host| host.profile.attributes.get(name));
        Some((name, values.clone().map(String::len).max()?.max(name.len()) + 2, majority(values)?))
    };
    let has_ladder = room > 110;
    room -= if has_ladder { 23 } else { 0 };
    let first = ["nccl", "gib", "sharp", "driver", "ofed"];
    let columns = first
        .into_iter()
        .chain(ATTRIBUTES.iter().copied().filter(|name| !first.contains(name)))
        .filter_map(column);
    let columns: Vec<_> = columns
        .filter(|(_, needed, _)| room.checked_sub(*needed).map(|left| room = left).is_some())
        .collect();
    let titles = columns
        .iter()
        .map(|(name, width, _)| padded(name, *width))
        .chain(has_ladder.then(|| "proven".into()))
        .collect();
    by_host(
        context,
        "Fleet",
        titles,
        |index| Page::Host(index, None),
        |host| host.profile.status,
        move |host| {
            let cell = |(name, width, usual): &(&str, usize, &String)| match host
                .profile
                .attributes
                .get(*name)
            {
                Some(value) if value == *usual => plain(padded(value, *width)),
                Some(value) => span(padded(&format!("{value}*"), *width), theme.warn),
                None => span(padded("·", *width), theme.dim),
            };
            columns
                .iter()
                .map(cell)
                .chain(ladder(context, host).into_iter().filter(|_| has_ladder))
                .collect()
        },
    )
}

fn map(context: &Context, cursor: usize, width: usize) -> Sheet<'_> {
    let theme = &context.look.theme;
    let cursor = cursor.min(context.shown_count() - 1);
    let rows = map_rows(context, width);
    let row_count = rows.len();
    let cursor_row = rows.iter().position(|row| row.contains(&cursor)).unwrap_or(0);
    let row = move |row: usize| {
        let hosts = rows[row].clone().filter_map(|place| Some((place, context.shown_at(place)?)));
        let label = hosts
            .clone()
            .take(1)
            .map(|(_, index)| span(padded(context.name(index), name_width(context)), theme.dim));
        let cells = hosts.flat_map(|(place, index)| {
            let selected = if place == cursor {
                Style::new().add_modifier(Modifier::REVERSED)
            } else {
                Style::new()
            };
            [
                cell(context, context.state.hosts[index].profile.status).patch_style(selected),
                span(if context.marks.contains(&index) { "◆" } else { " " }, theme.warn),
            ]
        });
        Row::new(label.chain(cells))
    };
    let mut foot = Vec::new();
    if let Some(index) = context.shown_at(cursor) {
        let name = context.name(index);
        let host = &context.state.hosts[index];
        let read = read_age(context, name);
        foot.push(
            [span(format!("{name}  "), theme.accent), plain(format!("{}  ", host.profile.role))]
                .into_iter()
                .chain(ladder(context, host))
                .chain([span(read, theme.dim)])
                .collect(),
        );
        let findings = context
            .state
            .findings
            .iter()
            .filter(|finding| finding.needs_attention() && finding.hosts.contains(name));
        foot.extend(findings.take(4).map(|finding| finding_row(context, finding, false).line));
        foot.resize(5, Line::default());
    }
    Sheet {
        foot,
        focus: Some(cursor_row..cursor_row + 1),
        has_cursor: false,
        ..Sheet::lazy("Fleet", row_count, row)
    }
}

fn findings(context: &Context, width: usize) -> Sheet<'_> {
    let chart = crate::report::text::bandwidth(&context.state, width.saturating_sub(20).min(60))
        .into_iter()
        .map(|line| Row::new([span(line, context.look.theme.accent)]));
    let findings = &context.state.findings;
    Sheet::lazy("Fleet", findings.len(), move |index| finding_row(context, &findings[index], true))
        .after(chart.collect())
}

/// Where the hosts outnumber the cells, each cell shows the worst of several.
fn small(context: &Context, width: usize, height: usize) -> Sheet<'_> {
    if context.shown_count() == 0 {
        return Sheet::empty(
            "Fleet",
            "The filter shows no host. Esc clears it.",
            &context.look.theme,
            width,
        );
    }
    let count = context.shown_count();
    let lines = height.saturating_sub(1).max(1);
    let label = if width >= name_width(context) + 32 { name_width(context) } else { 0 };
    let is_spaced = width >= label + 64 && count <= 32 * lines || width >= label + 2 * count;
    let columns = if is_spaced { 32 } else { (width - label).max(1) };
    let columns = Some(1 << columns.ilog2())
        .filter(|round| round * lines >= count && (label > 0 || *round == columns))
        .unwrap_or(columns);
    let per_cell = count.div_ceil(columns * lines).max(1);
    let row = move |row: usize| {
        let worst = |first: usize| {
            (first..first + per_cell)
                .filter_map(|place| context.shown_at(place))
                .map(|index| context.state.statuses[index])
                .max_by_key(|status| {
                    status
                        .filter(|status| *status > Status::Pass)
                        .map_or(u8::from(status.is_none()), |status| status as u8)
                })
        };
        let first = context
            .shown_at(row * columns * per_cell)
            .filter(|_| label > 0)
            .map(|index| span(padded(context.name(index), label), context.look.theme.dim));
        let cells = (row * columns..(row + 1) * columns).filter_map(|each| worst(each * per_cell));
        Row::new(first.into_iter().chain(
            cells.flat_map(|status| {
                [cell(context, status), plain(if is_spaced { " " } else { "" })]
            }),
        ))
    };
    let note = if per_cell > 1 {
        format!("{} a cell", text::count(per_cell, "host"))
    } else {
        String::new()
    };
    Sheet {
        note,
        foot: vec![tally(context, width)],
        ..Sheet::lazy("Fleet", count.div_ceil(columns * per_cell), row)
    }
}

/// Where the map's cursor lands after a move.
fn moved(context: &Context, cursor: usize, width: usize, step: Move) -> usize {
    let rows = map_rows(context, width);
    let (down, right) = match step {
        Move::To { row, x } => {
            return nearest(&rows, row, x.saturating_sub(name_width(context)) / 2);
        }
        Move::By { rows, cells } => (rows, cells),
    };
    let last = context.shown_count().saturating_sub(1);
    let cursor = cursor.saturating_add_signed(right).min(last);
    let Some(row) = rows.iter().position(|row| row.contains(&cursor)) else { return 0 };
    match row.checked_add_signed(down) {
        None => 0,
        Some(target) if target >= rows.len() => last,
        Some(target) => nearest(&rows, target, cursor - rows[row].start),
    }
}

fn body<'a>(context: &'a Context, place: &Place, width: usize) -> Sheet<'a> {
    if context.shown_count() == 0 {
        let why = format!("The filter shows no host. {} changes it.", context.key(Action::Filter));
        return Sheet::empty("Fleet", &why, &context.look.theme, width);
    }
    match view(place) {
        FleetView::Map => map(context, place.cursor, width),
        FleetView::Rails => rails(context, width),
        FleetView::Versions => versions(context, width),
        FleetView::Findings => findings(context, width),
    }
}

fn note(context: &Context, place: &Place) -> String {
    let views = FleetView::ALL
        .iter()
        .map(|each| if *each == view(place) { format!("[{each}]") } else { each.to_string() });
    let order =
        if context.sort > 0 { format!(" · by {}", SORTS[context.sort]) } else { String::new() };
    views.collect::<Vec<_>>().join(" ") + &order
}

#[derive(Default)]
pub struct FleetPane;

impl Pane for FleetPane {
    fn sheet<'a>(&'a self, context: &'a Context, place: &Place, width: usize) -> Sheet<'a> {
        let mut sheet = body(context, place, width);
        sheet.head.splice(0..0, [tally(context, width), Line::default()]);
        Sheet { note: note(context, place), ..sheet }
    }

    fn hints(&self, _: &Context, _: &Place) -> Vec<Hint> {
        vec![
            (Action::Open, "open"),
            (Action::View, "view"),
            (Action::Filter, "filter"),
            (Action::Mark, "mark"),
            (Action::Sort, "sort"),
            (Action::Recheck, "re-check"),
            (Action::Bench, "bench"),
            (Action::Copy, "copy"),
            (Action::Export, "CSV"),
        ]
    }

    fn small<'a>(&'a self, context: &'a Context, size: Size) -> Sheet<'a> {
        small(context, size.width.into(), size.height.into())
    }

    fn side(&self, _: &Context, place: &Place) -> Side {
        match view(place) {
            FleetView::Map | FleetView::Rails => Side::Details,
            FleetView::Versions | FleetView::Findings => Side::Nothing,
        }
    }

    fn selection(&self, context: &Context, place: &Place) -> Option<Target> {
        let host = context.shown_at(place.cursor).map(|index| Page::Host(index, None));
        (view(place) == FleetView::Map).then(|| host.map_or(Target::None, Target::Page))
    }

    fn travel(
        &mut self,
        context: &Context,
        place: &mut Place,
        width: usize,
        step: Move,
    ) -> Reaction {
        if view(place) != FleetView::Map {
            return Reaction::Usual;
        }
        place.cursor = moved(context, place.cursor, width, step);
        Reaction::Handled
    }

    /// The views that have a row or a cell for each host keep the cursor on its host.
    fn act(&mut self, action: Action, _: &Context, place: &mut Place, _: &Target) -> Reaction {
        if action != Action::View || !matches!(view(place), FleetView::Map | FleetView::Rails) {
            return Reaction::Usual;
        }
        place.view += 1;
        place.scroll = 0;
        Reaction::Handled
    }
}
