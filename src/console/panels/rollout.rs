//! The rollout of the latest change, with hosts that stand alike on one row.

use ratatui::layout::Size;

use super::parts::{empty, hosts};
use crate::base::{clock, text};
use crate::console::actions::Action;
use crate::console::chart::bar;
use crate::console::context::Context;
use crate::console::digest::rollout::{Group, Stage};
use crate::console::ink::{glyph, plain, span};
use crate::console::place::{Page, Place, Target};
use crate::console::sheet::{Row, Sheet};
use crate::console::table::Record;
use crate::state::{Change, Watched};

const TITLE: &str = "Rollout";

/// Each wave so far, the canary included, stands for those to come.
fn time_left(context: &Context, change: &Change) -> String {
    let (waves, size, sent_at) = change.waves;
    let each = (sent_at - change.at) / (waves as u64 - 1);
    let planned = each * (1 + (change.size() - change.sent.len()).div_ceil(size.max(1)) as u64);
    let left = planned.checked_sub(context.now.saturating_sub(sent_at));
    left.map_or("slower than the waves before".into(), |left| {
        format!("about {} left", clock::span(left + 999))
    })
}

fn standing(context: &Context, change: &Change) -> String {
    let live = &context.state.live;
    let is_between_waves = change.results.len() == change.sent.len();
    match &change.unmended {
        Some(hosts) if !hosts.is_empty() => {
            format!("ended; its check does not pass on {}", text::count(hosts.len(), "host"))
        }
        Some(_) => "ended".into(),
        None if live.watched == Some(Watched::Abandoned) => "its session is gone".into(),
        None if live.is_paused && is_between_waves => {
            format!(
                "held: {} goes on, {} stops",
                context.key(Action::Pause),
                context.key(Action::Cancel)
            )
        }
        None if live.is_paused => "holding after this wave".into(),
        None if change.results.len() == change.size() => "re-checking".into(),
        None if change.waves.0 < 2 && change.plan.has_waves() => "trying one host first".into(),
        None if change.waves.0 < 2 => "running".into(),
        None => time_left(context, change),
    }
}

fn record(context: &Context, change: &Change, group: &Group) -> Record {
    let theme = &context.look.theme;
    let first = &group.hosts.names()[0];
    let (symbol, words) = match &group.stage {
        Stage::Ended(ending) => {
            (glyph(Some(ending.outcome.status()), theme), plain(ending.to_string()))
        }
        Stage::Running(step) => {
            let line = context.state.live.steps.get(first).map_or("", |(_, line)| line);
            (span("›", theme.accent), span(format!("{step}  {line}"), theme.accent))
        }
        Stage::Waiting => (glyph(None, theme), span("waiting", theme.dim)),
    };
    let log = change.results.get(first).map(|result| {
        Page::Text(
            format!("Log of {first}"),
            format!("{}\n{}\n\n{}", text::shorten(group.hosts.folded(), 500), result.0, result.1)
                .into(),
        )
    });
    let cells = vec![
        symbol,
        hosts(context, &group.hosts),
        span(group.hosts.len().to_string(), theme.dim),
        words,
    ];
    (cells, Target::Page(log.unwrap_or(Page::Change(change.id.clone()))))
}

pub fn panel<'a>(context: &'a Context, _: &Place, size: Size) -> Sheet<'a> {
    let theme = &context.look.theme;
    let width = usize::from(size.width);
    let Some(change) = context.state.changes.last() else {
        return empty(context, TITLE, "No change has been made in this session.", width);
    };
    let (done, total) = (change.results.len(), change.size());
    let bar = bar(done, total, width.saturating_sub(50).clamp(10, 60), theme.accent, theme);
    let progress = bar
        .into_iter()
        .chain([plain(format!(" {done}/{total}  ")), span(standing(context, change), theme.dim)]);
    let groups = context.digest().rollout();
    let table = context.table(&["", "hosts", "count", ""], width);
    let sheet =
        table.lazy(TITLE, groups.len(), move |index| record(context, change, &groups[index]));
    sheet.under([Row::new(progress)]).noted(&change.plan.title)
}
