//! The sharp_hello pane: results grouped by meaning, a host-by-rail grid, and each rail's grant.

use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::fleet;
use crate::base::text::{self, count};
use crate::checks::Status;
use crate::console::actions::Action;
use crate::console::app::{App, Page, Pane};
use crate::console::sheet::{Row, Sheet, led, mark, padded, plain, span, wrapped};
use crate::facts::hello::{self, TreeType};
use crate::inventory::NodeSet;
use crate::state::{HelloGroup, HostState, RailTest};

const TITLE: &str = "sharp_hello";
const CAVEAT: &str = "A pass proves job creation only.";
/// A larger group is given by its count.
const HOSTS_NAMED: usize = 256;
const COLUMNS: &str = "rail      type  tree  caps  osts  rail_idx  mlid  result";

/// A pass with less than the usual quota stands out.
fn status(group: &HelloGroup, usual: Option<u64>) -> Status {
    if group.status == Status::Pass && group.osts.is_some() && group.osts < usual {
        Status::Warn
    } else {
        group.status
    }
}

fn groups(app: &App, width: usize) -> Vec<Row> {
    let (state, theme, mut rows) = (&app.state, &app.look.theme, Vec::new());
    for (group, hosts) in state.hello.iter() {
        let (status, quota) = (
            status(group, state.usual_osts()),
            group.osts.map_or(String::new(), |osts| format!(", osts {osts}")),
        );
        rows.extend(led(
            vec![mark(Some(status), theme)],
            &format!("{}: {}{quota}", count(hosts.values().sum(), "rail"), group.words),
            width,
            Style::new(),
        ));
        if status != Status::Pass && hosts.len() <= HOSTS_NAMED {
            rows.extend(
                wrapped(
                    hosts
                        .keys()
                        .map(|&index| app.name(index).clone())
                        .collect::<NodeSet>()
                        .folded(),
                    2,
                    width,
                    theme.accent,
                )
                .into_iter()
                .take(2),
            );
        }
    }
    let untested = state.findings.iter().filter(|finding| {
        (finding.check == "sharp.hello" && finding.status == Status::Skip)
            || (finding.check == "ssh.reach" && finding.needs_attention())
    });
    for finding in untested.filter(|finding| {
        width > 40 || finding.check == "sharp.hello" && !finding.summary.contains("management")
    }) {
        rows.extend(led(
            vec![mark(Some(Status::Skip), theme)],
            &format!("{}: {}", text::shorten(finding.hosts.folded(), 40), finding.summary),
            width,
            theme.dim,
        ));
    }
    rows
}

fn empty(app: &App, width: usize) -> Option<Sheet<'_>> {
    let state = &app.state;
    let failed = state.steps.iter().take(4).find(|step| step.status == Some(Status::Fail));
    let why = match failed {
        _ if state.live.activities.contains("sharp_hello") => "Running…".into(),
        _ if state.header.read_only => {
            "It takes a tree, so it cannot run under --read-only.".into()
        }
        Some(step) => {
            format!(
                "Blocked by step {}. {} runs it anyway.",
                step.step,
                app.look.keymap.hint(Action::RunHello)
            )
        }
        None if state.has_tested => {
            format!(
                "A change made its results stale. {} runs it again.",
                app.look.keymap.hint(Action::RunHello)
            )
        }
        None => format!(
            "It runs once steps 1 to 4 pass and no SHARP job is running. {} offers to run it now.",
            app.look.keymap.hint(Action::RunHello)
        ),
    };
    state
        .hello
        .is_empty()
        .then(|| Sheet::empty(TITLE, super::no_sharp(app).unwrap_or(&why), &app.look.theme, width))
}

fn caveat(app: &App, width: usize) -> Vec<Line<'static>> {
    wrapped(CAVEAT, 0, width, app.look.theme.dim).into_iter().map(|row| row.line).collect()
}

pub fn small(app: &App, width: usize) -> Sheet<'_> {
    empty(app, width).unwrap_or_else(|| Sheet {
        foot: caveat(app, width),
        ..Sheet::new(TITLE, groups(app, width))
    })
}

/// The grant of one test, in columns.
fn grant(app: &App, rail: &str, test: &RailTest, streaming: bool) -> Option<Vec<Span<'static>>> {
    let (theme, result) =
        (&app.look.theme, if streaming { &test.streaming } else { &test.low_latency }.as_ref()?);
    let (kind, hello) =
        (if streaming { TreeType::Sat } else { TreeType::Llt }, result.as_ref().ok());
    let tree = hello.and_then(|hello| hello.trees.iter().find(|tree| tree.kind == kind));
    let cell = |value: Option<String>, width| padded(value.as_deref().unwrap_or("·"), width);
    let (status, words) = result.as_ref().map_or_else(
        |why| (Status::Unknown, why.as_str()),
        |hello| {
            if hello.passed { (Status::Pass, "passed") } else { (Status::Fail, hello.reason()) }
        },
    );
    let osts = tree.and_then(|tree| tree.osts);
    let is_shrunken = osts.is_some() && osts < app.state.usual_osts();
    Some(vec![
        plain(
            padded(rail, 10)
                + &padded(kind.word(), 6)
                + &cell(tree.map(|tree| tree.id.to_string()), 6)
                + &cell(tree.and_then(|tree| tree.caps).map(|caps| format!("{caps:#x}")), 6),
        ),
        span(
            cell(osts.map(|osts| format!("{osts}{}", if is_shrunken { "▲" } else { "" })), 6),
            if is_shrunken { theme.warn } else { Style::new() },
        ),
        plain(
            cell(hello.and_then(|hello| hello.rail_idx).map(|index| index.to_string()), 10)
                + &cell(hello.and_then(|hello| hello.mlid.clone()), 6),
        ),
        mark(Some(status), theme),
        plain(words),
    ])
}

/// One host's tests.
pub fn rails(app: &App, index: usize) -> Sheet<'_> {
    let tests = app.state.hosts[index]
        .hello
        .iter()
        .flat_map(|(rail, test)| [false, true].map(|streaming| (rail, test, streaming)));
    let rows = tests.filter_map(|(rail, test, streaming)| {
        Some(
            Row::new(grant(app, rail, test, streaming)?)
                .to(Page::Raw(index, hello::evidence_name(rail, streaming))),
        )
    });
    let rows = Some(rows.collect::<Vec<_>>())
        .filter(|rows| !rows.is_empty())
        .unwrap_or_else(|| vec![Row::new([plain("It has not run on this host.")])]);
    Sheet {
        head: vec![span(COLUMNS, app.look.theme.dim).into()],
        ..Sheet::new(format!("{TITLE} › {}", app.name(index)), rows)
    }
}

pub fn sheet(app: &App, width: usize) -> Sheet<'_> {
    if let Some(empty) = empty(app, width) {
        return empty;
    }
    let (theme, names, usual) = (&app.look.theme, fleet::rail_names(app), app.state.usual_osts());
    let ((titles, each), is_grid) = (
        fleet::rail_titles(app, &names, width),
        app.places[Pane::Hello as usize].view.is_multiple_of(2),
    );
    let cells = move |host: &HostState| {
        let cell = |name: &&str| match host.hello.get(*name).and_then(RailTest::group) {
            Some(group) if group.status == Status::Pass => span(
                padded(
                    &format!(
                        "{} {}",
                        status(&group, usual).glyph(),
                        if group.words.contains("SAT") { "L+S" } else { "L" }
                    ),
                    each,
                ),
                theme.status(Some(status(&group, usual))),
            ),
            group => span(
                padded(group.as_ref().map_or("·", |group| group.status.glyph()), each),
                theme.status(group.map(|group| group.status)),
            ),
        };
        names.iter().map(cell).collect()
    };
    let worst = move |host: &HostState| {
        let worst = host
            .hello
            .iter()
            .rev()
            .max_by_key(|(_, test)| test.group().map(|group| status(&group, usual)));
        worst
            .and_then(|(rail, test)| {
                grant(
                    app,
                    rail,
                    test,
                    test.streaming
                        .as_ref()
                        .is_some_and(|result| !result.as_ref().is_ok_and(|hello| hello.passed)),
                )
            })
            .unwrap_or_default()
    };
    let verdict = move |host: &HostState| {
        let tested = host
            .hello
            .values()
            .filter_map(RailTest::group)
            .map(|group| status(&group, usual))
            .max();
        tested.or(host.profile.status.filter(|status| *status == Status::Unknown))
    };
    let mut sheet = if is_grid {
        fleet::by_host(app, TITLE, titles, Page::Rails, verdict, cells)
    } else {
        fleet::by_host(app, TITLE, COLUMNS.into(), Page::Rails, verdict, worst)
    };
    sheet.head.splice(
        0..0,
        groups(app, width).into_iter().take(7).map(|row| row.line).chain([Line::default()]),
    );
    let timer = Some(app.state.live.hello_seconds)
        .filter(|seconds| *seconds > 0)
        .map_or(String::new(), |seconds| format!(" · every {seconds}s"));
    Sheet {
        foot: caveat(app, width),
        note: format!("{}{timer}", if is_grid { "[grid] worst rail" } else { "grid [worst rail]" }),
        ..sheet
    }
}
