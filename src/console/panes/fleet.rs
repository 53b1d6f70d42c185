//! The Fleet pane: a map with a cell for each host, a host-by-rail grid, a table of versions, and all the findings.

use std::ops::Range;

use ratatui::style::{Modifier, Style};
use ratatui::text::{Line, Span};

use super::{finding_row, name_width};
use crate::base::{majority, text};
use crate::checks::survey::ATTRIBUTES;
use crate::checks::{RUNGS, Status};
use crate::console::actions::Action;
use crate::console::app::{App, Page, Pane};
use crate::console::filter::SORTS;
use crate::console::sheet::{Row, Sheet, age, mark, padded, plain, span};
use crate::facts::ports::rate_text;
use crate::state::HostState;

pub const VIEWS: [&str; 4] = ["map", "rails", "versions", "findings"];
pub const FINDINGS: usize = 3;
/// Norms and column widths come from this many hosts, spread over the fleet.
const SAMPLE: usize = 128;

fn view(app: &App) -> usize {
    app.places[Pane::Fleet as usize].view % VIEWS.len()
}

pub fn is_map(app: &App) -> bool {
    app.is_in(Pane::Fleet) && view(app) == 0
}

/// Whether the view leaves room beside it on a wide screen.
pub fn is_narrow(app: &App) -> bool {
    matches!(VIEWS[view(app)], "map" | "rails")
}

/// Cells in a row of the map: a power of two, so that racks line up.
fn columns(app: &App, width: usize) -> usize {
    (1 << (width.saturating_sub(name_width(app)) / 2).max(1).ilog2())
        .min(if app.shown_count() > 1024 { 128 } else { 32 })
}

/// The places in each row of the map. Management hosts and switches share no row with the others.
fn map_rows(app: &App, width: usize) -> Vec<Range<usize>> {
    let columns = columns(app, width);
    let is_fabric = |place| {
        app.shown_at(place).is_some_and(|index| app.state.hosts[index].profile.role.is_fabric())
    };
    let mut rows = Vec::<Range<usize>>::new();
    for place in 0..app.shown_count() {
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

pub fn cell_at(app: &App, row: usize, x: usize) -> usize {
    nearest(&map_rows(app, app.drawn.rows.width.into()), row, x.saturating_sub(name_width(app)) / 2)
}

/// Where the map's cursor lands after a move.
pub fn moved(app: &App, down: isize, right: isize) -> usize {
    let rows = map_rows(app, app.drawn.rows.width.into());
    let last = app.shown_count().saturating_sub(1);
    let cursor = app.place().cursor.saturating_add_signed(right).min(last);
    let Some(row) = rows.iter().position(|row| row.contains(&cursor)) else { return 0 };
    match row.checked_add_signed(down) {
        None => 0,
        Some(target) if target >= rows.len() => last,
        Some(target) => nearest(&rows, target, cursor - rows[row].start),
    }
}

/// How long ago a host was read.
pub fn read_age(app: &App, name: &str) -> String {
    app.state
        .read_at(name)
        .map_or("never read".into(), |at| format!("read in full {}", age(app.now, at)))
}

fn cell(app: &App, status: Option<Status>) -> Span<'static> {
    Span::styled(
        status.map_or("·", |status| if status == Status::Pass { "●" } else { status.glyph() }),
        app.look.theme.status(status),
    )
}

/// The counts add up to the fleet. Words are left out where they do not fit.
fn tally(app: &App, width: usize) -> Line<'static> {
    let counts = app.state.tally.iter().filter(|(_, count)| **count > 0);
    let line = |with_words: bool| -> Line {
        let part = |(status, count): (&Option<Status>, &usize)| {
            [
                cell(app, *status),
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

pub fn ladder(app: &App, host: &HostState) -> [Span<'static>; 3] {
    let (theme, rung) = (&app.look.theme, usize::from(host.profile.rung).min(RUNGS.len()));
    let name = rung.checked_sub(1).map_or("", |rung| RUNGS[rung]);
    [
        span("█".repeat(rung), theme.pass),
        span("░".repeat(RUNGS.len() - rung), theme.border),
        span(format!(" {name:<16}"), theme.dim),
    ]
}

fn sample(app: &App) -> impl Iterator<Item = &HostState> + Clone {
    app.state.hosts.iter().step_by(app.state.hosts.len() / SAMPLE + 1).map(|host| &**host)
}

/// A row for each host that the filter shows, led by its status in what the pane is about.
pub fn by_host<'a>(
    app: &'a App,
    title: &str,
    titles: String,
    page: fn(usize) -> Page,
    status: impl Fn(&HostState) -> Option<Status> + 'a,
    cells: impl Fn(&HostState) -> Vec<Span<'static>> + 'a,
) -> Sheet<'a> {
    let width = name_width(app);
    let row = move |place| {
        app.shown_at(place)
            .map(|index| {
                let (host, theme) = (&app.state.hosts[index], &app.look.theme);
                let marked = span(if app.marks.contains(&index) { "◆" } else { " " }, theme.warn);
                let lead =
                    [mark(status(host), theme), marked, plain(padded(app.name(index), width))];
                Row::new(lead.into_iter().chain(cells(host))).to(page(index))
            })
            .unwrap_or_default()
    };
    Sheet {
        head: vec![
            span(format!("   {}{titles}", padded("host", width)), app.look.theme.dim).into(),
        ],
        ..Sheet::lazy(title, app.shown_count(), row)
    }
}

/// The rails that most hosts have, as column titles.
pub fn rail_names(app: &App) -> Vec<&str> {
    let mut names: Vec<_> =
        sample(app).flat_map(|host| &host.profile.rails).map(|rail| rail.name.as_str()).collect();
    names.sort_by(|left, right| crate::inventory::natural(left, right));
    names.dedup();
    names
}

/// The title of each rail's column, and how wide the columns are.
pub fn rail_titles(app: &App, names: &[&str], width: usize) -> (String, usize) {
    let each = (width.saturating_sub(name_width(app) + 3) / names.len().max(1)).clamp(3, 9);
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

fn rails(app: &App, width: usize) -> Sheet<'_> {
    let (theme, names) = (&app.look.theme, rail_names(app));
    let ((titles, each), usual) = (
        rail_titles(app, &names, width),
        majority(sample(app).flat_map(|host| &host.profile.rails).map(|rail| rail.rate)),
    );
    by_host(
        app,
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

fn versions(app: &App, width: usize) -> Sheet<'_> {
    let (theme, mut room) = (&app.look.theme, width.saturating_sub(name_width(app) + 3));
    let column = |name: &'static str| {
        let values = sample(app).filter_map(|host| host.profile.attributes.get(name));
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
        app,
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
                .chain(ladder(app, host).into_iter().filter(|_| has_ladder))
                .collect()
        },
    )
}

fn map(app: &App, width: usize) -> Sheet<'_> {
    let theme = &app.look.theme;
    let cursor = app.places[Pane::Fleet as usize].cursor.min(app.shown_count() - 1);
    let rows = map_rows(app, width);
    let row_count = rows.len();
    let cursor_row = rows.iter().position(|row| row.contains(&cursor)).unwrap_or(0);
    let row = move |row: usize| {
        let hosts = rows[row].clone().filter_map(|place| Some((place, app.shown_at(place)?)));
        let label = hosts
            .clone()
            .take(1)
            .map(|(_, index)| span(padded(app.name(index), name_width(app)), theme.dim));
        let cells = hosts.flat_map(|(place, index)| {
            let selected = if place == cursor {
                Style::new().add_modifier(Modifier::REVERSED)
            } else {
                Style::new()
            };
            [
                cell(app, app.state.hosts[index].profile.status).patch_style(selected),
                span(if app.marks.contains(&index) { "◆" } else { " " }, theme.warn),
            ]
        });
        Row::new(label.chain(cells))
    };
    let mut foot = Vec::new();
    if let Some(index) = app.shown_at(cursor) {
        let (name, host) = (app.name(index), &app.state.hosts[index]);
        let read = read_age(app, name);
        foot.push(
            [span(format!("{name}  "), theme.accent), plain(format!("{}  ", host.profile.role))]
                .into_iter()
                .chain(ladder(app, host))
                .chain([span(read, theme.dim)])
                .collect(),
        );
        let findings = app
            .state
            .findings
            .iter()
            .filter(|finding| finding.needs_attention() && finding.hosts.contains(name));
        foot.extend(findings.take(4).map(|finding| finding_row(app, finding, false).line));
        foot.resize(5, Line::default());
    }
    Sheet {
        foot,
        focus: Some(cursor_row..cursor_row + 1),
        has_cursor: false,
        ..Sheet::lazy("Fleet", row_count, row)
    }
}

fn findings(app: &App, width: usize) -> Sheet<'_> {
    let chart = crate::report::text::bandwidth(&app.state, width.saturating_sub(20).min(60))
        .into_iter()
        .map(|line| Row::new([span(line, app.look.theme.accent)]));
    let findings = &app.state.findings;
    Sheet::lazy("Fleet", findings.len(), move |index| finding_row(app, &findings[index], true))
        .after(chart.collect())
}

pub fn sheet(app: &App, width: usize) -> Sheet<'_> {
    let mut sheet = match view(app) {
        _ if app.shown_count() == 0 => Sheet::empty(
            "Fleet",
            &format!(
                "The filter shows no host. {} changes it.",
                app.look.keymap.hint(Action::Filter)
            ),
            &app.look.theme,
            width,
        ),
        0 => map(app, width),
        1 => rails(app, width),
        2 => versions(app, width),
        _ => findings(app, width),
    };
    sheet.head.splice(0..0, [tally(app, width), Line::default()]);
    let views = VIEWS.iter().enumerate().map(|(position, name)| {
        if position == view(app) { format!("[{name}]") } else { (*name).into() }
    });
    Sheet {
        note: views.collect::<Vec<_>>().join(" ")
            + &if app.sort > 0 { format!(" · by {}", SORTS[app.sort]) } else { String::new() },
        ..sheet
    }
}

/// Where the hosts outnumber the cells, each cell shows the worst of several.
pub fn small(app: &App, width: usize, height: usize) -> Sheet<'_> {
    if app.shown_count() == 0 {
        return Sheet::empty(
            "Fleet",
            "The filter shows no host. Esc clears it.",
            &app.look.theme,
            width,
        );
    }
    let (count, lines) = (app.shown_count(), height.saturating_sub(1).max(1));
    let label = if width >= name_width(app) + 32 { name_width(app) } else { 0 };
    let is_spaced = width >= label + 64 && count <= 32 * lines || width >= label + 2 * count;
    let columns = if is_spaced { 32 } else { (width - label).max(1) };
    let columns = Some(1 << columns.ilog2())
        .filter(|round| round * lines >= count && (label > 0 || *round == columns))
        .unwrap_or(columns);
    let per_cell = count.div_ceil(columns * lines).max(1);
    let row = move |row: usize| {
        let worst = |first: usize| {
            (first..first + per_cell)
                .filter_map(|place| app.shown_at(place))
                .map(|index| app.state.statuses[index])
                .max_by_key(|status| {
                    status
                        .filter(|status| *status > Status::Pass)
                        .map_or(u8::from(status.is_none()), |status| status as u8)
                })
        };
        let first = app
            .shown_at(row * columns * per_cell)
            .filter(|_| label > 0)
            .map(|index| span(padded(app.name(index), label), app.look.theme.dim));
        let cells = (row * columns..(row + 1) * columns).filter_map(|each| worst(each * per_cell));
        Row::new(first.into_iter().chain(
            cells.flat_map(|status| [cell(app, status), plain(if is_spaced { " " } else { "" })]),
        ))
    };
    let note = if per_cell > 1 {
        format!("{} a cell", text::count(per_cell, "host"))
    } else {
        String::new()
    };
    Sheet {
        note,
        foot: vec![tally(app, width)],
        ..Sheet::lazy("Fleet", count.div_ceil(columns * per_cell), row)
    }
}
