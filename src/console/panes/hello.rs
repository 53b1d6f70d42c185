//! The sharp_hello pane: results grouped by meaning, a host-by-rail grid, and each rail's grant.

use ratatui::layout::Size;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::fleet;
use super::pane::{Hint, Pane};
use super::parts::no_sharp;
use crate::base::text;
use crate::base::text::count;
use crate::console::actions::Action;
use crate::console::context::Context;
use crate::console::place::{Page, Place};
use crate::console::sheet::{Row, Sheet, led, mark, padded, plain, span, wrapped};
use crate::facts::hello;
use crate::facts::hello::{HELLO, TreeType};
use crate::inventory::NodeSet;
use crate::model::{Finding, Status};
use crate::state::{Activity, HelloGroup, HostState, RailTest};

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

fn groups(context: &Context, width: usize) -> Vec<Row> {
    let state = &context.state;
    let theme = &context.look.theme;
    let mut rows = Vec::new();
    for (group, hosts) in state.hello.iter() {
        let status = status(group, state.usual_osts());
        let quota = group.osts.map_or(String::new(), |osts| format!(", osts {osts}"));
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
                        .map(|&index| context.name(index).clone())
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
        (finding.check == "sharp.hello" && finding.status == Status::Skip && !is_awaited(finding))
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

fn why_untested(context: &Context) -> String {
    let state = &context.state;
    let key = context.key(Action::RunHello);
    if let Some(why) = no_sharp(context) {
        return why.into();
    }
    if state.live.is_doing(Activity::Load(HELLO)) {
        return "Running…".into();
    }
    if state.header.read_only {
        return "It takes a tree, so it cannot run under --read-only.".into();
    }
    match state.steps.iter().take(4).find(|step| step.status == Some(Status::Fail)) {
        Some(step) => format!("Blocked by step {}. {key} runs it anyway.", step.step),
        None if state.has_tested => {
            format!("A change made its results stale. {key} runs it again.")
        }
        None => format!(
            "It runs once steps 1 to 4 pass and no SHARP job is running. {key} offers to run it \
             now."
        ),
    }
}

fn empty(context: &Context, width: usize) -> Option<Sheet<'_>> {
    context
        .state
        .hello
        .is_empty()
        .then(|| Sheet::empty(TITLE, &why_untested(context), &context.look.theme, width))
}

fn caveat(context: &Context, width: usize) -> Vec<Line<'static>> {
    wrapped(CAVEAT, 0, width, context.look.theme.dim).into_iter().map(|row| row.line).collect()
}

fn small(context: &Context, width: usize) -> Sheet<'_> {
    empty(context, width).unwrap_or_else(|| Sheet {
        foot: caveat(context, width),
        ..Sheet::new(TITLE, groups(context, width))
    })
}

/// The grant of one test, in columns.
fn grant(
    context: &Context,
    rail: &str,
    test: &RailTest,
    streaming: bool,
) -> Option<Vec<Span<'static>>> {
    let theme = &context.look.theme;
    let (kind, trial) = if streaming {
        (TreeType::Sat, &test.streaming)
    } else {
        (TreeType::Llt, &test.low_latency)
    };
    let result = trial.as_ref()?.granted();
    let hello = result.ok();
    let tree = hello.and_then(|hello| hello.trees.iter().find(|tree| tree.kind == kind));
    let cell = |value: Option<String>, width| padded(value.as_deref().unwrap_or("·"), width);
    let (status, words) = match result {
        Ok(hello) if hello.passed => (Status::Pass, "passed"),
        Ok(hello) => (Status::Fail, hello.reason()),
        Err(why) => (Status::Unknown, why),
    };
    let osts = tree.and_then(|tree| tree.osts);
    let is_shrunken = osts.is_some() && osts < context.state.usual_osts();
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
pub fn rails(context: &Context, index: usize) -> Sheet<'_> {
    let tests = context.state.hosts[index]
        .hello
        .iter()
        .flat_map(|(rail, test)| [false, true].map(|streaming| (rail, test, streaming)));
    let rows = tests.filter_map(|(rail, test, streaming)| {
        Some(
            Row::new(grant(context, rail, test, streaming)?)
                .to(Page::Raw(index, hello::evidence_name(rail, streaming))),
        )
    });
    let rows = Some(rows.collect::<Vec<_>>())
        .filter(|rows| !rows.is_empty())
        .unwrap_or_else(|| vec![Row::new([plain("It has not run on this host.")])]);
    Sheet {
        head: vec![span(COLUMNS, context.look.theme.dim).into()],
        ..Sheet::new(format!("{TITLE} › {}", context.name(index)), rows)
    }
}

fn cell(
    context: &Context,
    test: Option<&RailTest>,
    usual: Option<u64>,
    width: usize,
) -> Span<'static> {
    let group = test.and_then(RailTest::group);
    let status = group.as_ref().map(|group| status(group, usual));
    let trees = match test.filter(|_| group.is_some_and(|group| group.status == Status::Pass)) {
        Some(test) if test.can_stream() => " L+S",
        Some(_) => " L",
        None => "",
    };
    span(
        padded(&format!("{}{trees}", status.map_or("·", Status::glyph)), width),
        context.look.theme.status(status),
    )
}

fn worst_grant(
    context: &Context,
    host: &HostState,
    usual: Option<u64>,
) -> Option<Vec<Span<'static>>> {
    let (rail, test) = host
        .hello
        .iter()
        .rev()
        .max_by_key(|(_, test)| test.group().map(|group| status(&group, usual)))?;
    let has_streaming_failed = test.streaming.as_ref().is_some_and(|trial| !trial.has_passed());
    grant(context, rail, test, has_streaming_failed)
}

/// A host that was not tested does not pass.
fn host_status(host: &HostState, usual: Option<u64>) -> Option<Status> {
    let tested = host.hello.values().filter_map(RailTest::group).map(|group| status(&group, usual));
    tested.max().or(host.profile.status.filter(|status| *status == Status::Unknown))
}

fn sheet(context: &Context, view: usize, width: usize) -> Sheet<'_> {
    if let Some(empty) = empty(context, width) {
        return empty;
    }
    let names = fleet::rail_names(context);
    let usual = context.state.usual_osts();
    let (titles, each) = fleet::rail_titles(context, &names, width);
    let is_grid = view.is_multiple_of(2);
    let verdict = move |host: &HostState| host_status(host, usual);
    let mut sheet = if is_grid {
        fleet::by_host(context, TITLE, titles, Page::Rails, verdict, move |host| {
            names.iter().map(|name| cell(context, host.hello.get(*name), usual, each)).collect()
        })
    } else {
        fleet::by_host(context, TITLE, COLUMNS.into(), Page::Rails, verdict, move |host| {
            worst_grant(context, host, usual).unwrap_or_default()
        })
    };
    sheet.head.splice(
        0..0,
        groups(context, width).into_iter().take(7).map(|row| row.line).chain([Line::default()]),
    );
    let timer = Some(context.state.live.hello_seconds)
        .filter(|seconds| *seconds > 0)
        .map_or(String::new(), |seconds| format!(" · every {seconds}s"));
    Sheet {
        foot: caveat(context, width),
        note: format!("{}{timer}", if is_grid { "[grid] worst rail" } else { "grid [worst rail]" }),
        ..sheet
    }
}

/// The grid already shows which rails have not been tested yet.
fn is_awaited(finding: &Finding) -> bool {
    finding.unrun.is_some()
}

#[derive(Default)]
pub struct HelloPane;

impl Pane for HelloPane {
    fn sheet<'a>(&'a self, context: &'a Context, place: &Place, width: usize) -> Sheet<'a> {
        sheet(context, place.view, width)
    }

    fn hints(&self, _: &Context, _: &Place) -> Vec<Hint> {
        vec![
            (Action::RunHello, "run"),
            (Action::Open, "open"),
            (Action::View, "view"),
            (Action::Filter, "filter"),
            (Action::Cancel, "stop"),
            (Action::HelloEvery, "timer"),
        ]
    }

    fn small<'a>(&'a self, context: &'a Context, size: Size) -> Sheet<'a> {
        small(context, size.width.into())
    }

    fn task(&self) -> Option<Activity> {
        Some(Activity::Load(HELLO))
    }
}
