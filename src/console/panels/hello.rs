//! `sharp_hello`: results grouped by what they mean, and the rails as a map.

use std::collections::BTreeMap;

use ratatui::layout::Size;
use ratatui::text::Span;

use super::heat_map;
use super::parts::{dim, empty, hosts, hosts_page, no_sharp};
use crate::base::text;
use crate::console::actions::Action;
use crate::console::context::Context;
use crate::console::digest::heat::Measure;
use crate::console::ink::{glyph, mark, plain, span};
use crate::console::place::{Page, Place, Target};
use crate::console::sheet::{Row, Sheet, Stops};
use crate::console::table::Record;
use crate::facts::hello::HELLO;
use crate::model::Status;
use crate::state::{Activity, HelloGroup};

const TITLE: &str = "sharp_hello";
/// A larger group is given by its count.
const HOSTS_NAMED: usize = 512;

/// A pass with less than the usual quota stands out.
fn status(context: &Context, group: &HelloGroup) -> Status {
    let is_shrunken = group.osts.is_some() && group.osts < context.state.usual_osts();
    if group.status == Status::Pass && is_shrunken { Status::Warn } else { group.status }
}

fn words(group: &HelloGroup) -> String {
    let result = match group.words.as_str() {
        "LLT+SAT" => "both kinds of tree",
        "LLT" => "a low-latency tree only",
        reason => reason,
    };
    group.osts.map_or(result.into(), |osts| format!("{result}, quota {osts}"))
}

fn why_untested(context: &Context) -> Option<String> {
    let state = &context.state;
    let key = context.key(Action::RunHello);
    let failed = state.steps.iter().take(4).find(|step| step.status == Some(Status::Fail));
    Some(match (no_sharp(context), failed) {
        _ if !state.hello.is_empty() => return None,
        (Some(why), _) => why.into(),
        _ if state.live.is_doing(Activity::Load(HELLO)) => "Running…".into(),
        _ if state.header.read_only => {
            "It takes a tree, so it cannot run in a read-only session.".into()
        }
        (_, Some(step)) => format!("Waits for step {}. {key} runs it anyway.", step.step),
        _ if state.has_tested => format!("A change made its results stale. {key} runs it again."),
        _ => format!("Waits for steps 1 to 4 and an idle fabric. {key} runs it now."),
    })
}

fn group(context: &Context, group: &HelloGroup, rails: &BTreeMap<usize, usize>) -> Record {
    let theme = &context.look.theme;
    let named = (rails.len() <= HOSTS_NAMED).then(|| context.names(rails.keys().copied()));
    let counted = || span(text::count(rails.len(), "host"), theme.accent);
    let is_quiet = status(context, group) == Status::Pass;
    let cells = vec![
        glyph(Some(status(context, group)), theme),
        plain(text::count(rails.values().sum(), "rail")),
        plain(words(group)),
        named.as_ref().filter(|_| !is_quiet).map_or_else(counted, |named| hosts(context, named)),
    ];
    let first = || rails.keys().next().map_or(Target::None, |&index| Page::Host(index).into());
    (cells, named.map_or_else(first, |named| hosts_page(context, &named).into()))
}

/// The worst first, and then the hosts that could not be tested.
fn records(context: &Context) -> Vec<Record> {
    let state = &context.state;
    let theme = &context.look.theme;
    let mut records: Vec<_> =
        state.hello.iter().rev().map(|(each, rails)| group(context, each, rails)).collect();
    let untested = state.findings.iter().filter(|finding| {
        let is_skipped = finding.check == "sharp.hello"
            && finding.status == Status::Skip
            && finding.unrun.is_none();
        let is_manager = |name| state.host(name).is_some_and(|host| host.profile.role.is_fabric());
        (is_skipped || finding.is_unreached()) && !finding.hosts.iter().all(is_manager)
    });
    records.extend(untested.map(|finding| {
        let cells = vec![
            glyph(Some(Status::Skip), theme),
            span("untested", theme.dim),
            span(&finding.summary, theme.dim),
            hosts(context, &finding.hosts),
        ];
        (cells, Page::Finding(finding.id.clone()).into())
    }));
    records
}

fn caveat(context: &Context, width: usize) -> Vec<Row> {
    if !context.state.trials.is_empty() {
        return Vec::new();
    }
    let words = format!(
        "A pass proves job creation only. {} tests the data path.",
        context.key(Action::Bench)
    );
    dim(context, &words, width)
}

fn timer(context: &Context) -> String {
    Some(context.state.live.hello_seconds)
        .filter(|seconds| *seconds > 0)
        .map(|seconds| format!("every {seconds}s"))
        .unwrap_or_default()
}

pub fn groups<'a>(context: &'a Context, _: &Place, size: Size) -> Sheet<'a> {
    let width = size.width.into();
    if let Some(why) = why_untested(context) {
        return empty(context, TITLE, &why, width);
    }
    let mut records = records(context);
    if width < 50 {
        records.iter_mut().for_each(|(cells, _)| cells.truncate(3));
    }
    let sheet = context.table(&["", "", "", ""], width).sheet(TITLE, records).noted(timer(context));
    let caveat = caveat(context, width);
    if sheet.len + caveat.len() <= size.height.into() { sheet.over(caveat) } else { sheet }
}

/// The groups, above the map of the rails.
pub fn panel<'a>(context: &'a Context, _: &Place, size: Size) -> Sheet<'a> {
    let width = size.width.into();
    if let Some(why) = why_untested(context) {
        return empty(context, TITLE, &why, width);
    }
    let groups = context.table(&["", "", "", ""], width).rows(records(context));
    let caveat = caveat(context, width);
    let height = size.height.saturating_sub((groups.len() + caveat.len()) as u16);
    let map = heat_map::sheet(context, TITLE, Measure::Hello, Size { height, ..size });
    map.after(groups).over(caveat).noted(timer(context)).stopping(Stops::Targets)
}

pub fn line(context: &Context) -> Vec<Span<'static>> {
    let theme = &context.look.theme;
    if let Some(why) = why_untested(context) {
        return vec![span(why, theme.dim)];
    }
    let mut rails = BTreeMap::<Status, usize>::new();
    for (group, hosts) in context.state.hello.iter() {
        *rails.entry(status(context, group)).or_default() += hosts.values().sum::<usize>();
    }
    let counts = rails.into_iter().flat_map(|(status, rails)| {
        [mark(Some(status), theme), plain(format!("{}  ", text::count(rails, "rail")))]
    });
    let is_unproven = context.state.trials.is_empty();
    counts.chain(is_unproven.then(|| span("(job creation only)", theme.dim))).collect()
}
