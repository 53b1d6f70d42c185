//! The to-do list: what is wrong, where, since when, who sees to it, and what to press.

use ratatui::layout::Size;
use ratatui::style::Style;
use ratatui::text::Span;

use super::parts::{age_since, dotted, empty, finding_glyph};
use crate::base::{group_by, text};
use crate::console::actions::Action;
use crate::console::context::Context;
use crate::console::digest::todo::{Item, Turn};
use crate::console::ink::{glyph, led, mark, span};
use crate::console::place::{Page, Place};
use crate::console::sheet::{Row, Sheet, Stops};
use crate::console::table::Record;
use crate::model::{Platform, Status};
use crate::plans::fixes;
use crate::state::Activity;

const TITLE: &str = "Triage";
/// From this width the next key has its full words, and the owner a column even if there is none.
const ROOMY: usize = 100;

fn is_in_service(context: &Context, name: &str) -> bool {
    let node = context.state.position(name).and_then(|index| context.state.slurm.node(index));
    node.is_some_and(|node| !node.is_out_of_service())
}

/// The key that takes it forward, and what that does.
pub fn next_move(context: &Context, item: &Item, is_roomy: bool) -> (Action, String) {
    let lead = item.lead();
    let is_new_key = || context.state.new_keys().iter().any(|(name, _)| lead.hosts.contains(name));
    match (&lead.fix, item.turn) {
        (_, Turn::Waived) => (Action::Waive, "lift".into()),
        (Some(_), _) if context.staged.contains(&lead.id) => (Action::Fix, "staged".into()),
        (Some(fix), _) if is_roomy => (Action::Fix, fixes::title(fix)),
        (Some(_), _) => (Action::Fix, "fix".into()),
        _ if lead.is_unreached() && is_new_key() => (Action::Trust, "review".into()),
        _ if lead.is_unreached() => (Action::Recheck, "retry".into()),
        _ if item.is_hardware() && item.hosts.iter().any(|name| is_in_service(context, name)) => {
            (Action::Drain, "drain".into())
        }
        _ if item.is_hardware() => (Action::WorkOrder, "work order".into()),
        _ => (Action::Open, if is_roomy { "evidence" } else { "" }.into()),
    }
}

fn record(context: &Context, item: &Item, is_roomy: bool) -> Record {
    let theme = &context.look.theme;
    let unless_dimmed = |style| if item.turn == Turn::Now { style } else { theme.dim };
    let next = match (item.turn, next_move(context, item, is_roomy)) {
        (Turn::AfterStep(step), _) if !context.staged.contains(&item.lead().id) => {
            format!("after step {step}")
        }
        (_, (action, words)) => format!("{} {}", context.key(action), text::shorten(&words, 30)),
    };
    let symbol: Span = match item.turn {
        Turn::Waived => finding_glyph(context, item.lead()),
        _ => glyph(Some(item.status), theme),
    };
    let owners = if item.owners.is_empty() && is_roomy { "-" } else { &item.owners };
    let cells = vec![
        symbol,
        span(&item.what, unless_dimmed(Style::new())),
        span(
            text::shorten(&item.place, if is_roomy { 36 } else { 18 }),
            unless_dimmed(theme.accent),
        ),
        span(item.since.map(|since| age_since(context, since)).unwrap_or_default(), theme.dim),
        span(owners, theme.dim),
        span(next, unless_dimmed(Style::new())),
    ];
    (cells, item.page.clone().into())
}

/// What merely cannot be told behind a failed step is listed only when looking ahead.
fn listed(context: &Context) -> Vec<&Item> {
    let is_listed = |item: &&Item| {
        context.looks_ahead
            || !matches!(item.turn, Turn::AfterStep(_))
            || item.lead().marks_its_hosts()
    };
    context.digest().todo().iter().filter(is_listed).collect()
}

fn left_for_people(open: &[&Item]) -> String {
    let nouns = open.iter().map(|item| match item.page {
        Page::Culprit(ref part) => ((part.kind(), ""), 1),
        _ if item.lead().is_unreached() => (("host", " not reached"), item.hosts.len()),
        _ if item.status == Status::Warn => (("warning", ""), 1),
        _ => (("other fault", ""), 1),
    });
    let counted = group_by(nouns).into_iter();
    let parts = counted.map(|((noun, rest), counts)| text::count(counts.iter().sum(), noun) + rest);
    parts.collect::<Vec<_>>().join(", ")
}

/// Said once no key can mend anything more.
fn ending(context: &Context, items: &[&Item], width: usize) -> Vec<Row> {
    let state = &context.state;
    let open: Vec<_> = items.iter().copied().filter(|item| item.turn != Turn::Waived).collect();
    let is_at_work = state
        .live
        .activities
        .iter()
        .any(|each| !matches!(each, Activity::Sweeping | Activity::Reading));
    if state.surveyed.is_none() || is_at_work || open.iter().any(|item| item.lead().fix.is_some()) {
        return Vec::new();
    }
    let has_failed_step = state.steps.iter().any(|step| step.status == Some(Status::Fail));
    let next = match state.platform {
        _ if has_failed_step
            || state.header.read_only
            || context.is_replay
            || state.reached == 0 =>
        {
            String::new()
        }
        Platform::InfiniBand if state.hello.is_empty() => {
            format!(" Next: {} runs sharp_hello.", context.key(Action::RunHello))
        }
        _ if state.trials.is_empty() => {
            format!(" Next: {} tests the data path.", context.key(Action::Bench))
        }
        _ => format!(" Next: {} writes the handover.", context.key(Action::Handover)),
    };
    let (status, words) = match open.is_empty() {
        true => (Status::Pass, "Nothing needs attention.".into()),
        false => (
            Status::Skip,
            format!("No one-key fix is left. For people: {}.", left_for_people(&open)),
        ),
    };
    led(vec![mark(Some(status), &context.look.theme)], &(words + &next), width, Style::new())
}

fn note(context: &Context, items: &[&Item]) -> String {
    let count =
        |is_counted: fn(Turn) -> bool| items.iter().filter(|item| is_counted(item.turn)).count();
    let counts = [
        (count(|turn| turn == Turn::Now), "open, worst first"),
        (count(|turn| matches!(turn, Turn::AfterStep(_))), "blocked"),
        (count(|turn| turn == Turn::Waived), "waived"),
    ];
    let counts = counts.map(|(count, word)| (count > 0).then(|| format!("{count} {word}")));
    dotted(counts.into_iter().chain([context.looks_ahead.then(|| "looking ahead".into())]))
}

pub fn panel<'a>(context: &'a Context, _: &Place, size: Size) -> Sheet<'a> {
    let width = size.width.into();
    let items = listed(context);
    if items.is_empty() && context.state.surveyed.is_none() {
        return empty(context, TITLE, "Waiting for the hosts to answer.", width);
    }
    let ending = ending(context, &items, width);
    let note = note(context, &items);
    let table = context.table(&["", "what", "where", "since", "owner", "next"], width);
    let sheet =
        table.lazy(TITLE, items.len(), move |index| record(context, items[index], width >= ROOMY));
    let sheet = if sheet.len == 0 { sheet.under(ending) } else { sheet.over(ending) };
    sheet.noted(note).stopping(Stops::Targets)
}
