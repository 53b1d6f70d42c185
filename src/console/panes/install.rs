//! The Install pane: the recipes, and the rollout of the latest change.

use std::sync::Arc;

use ratatui::text::Line;

use super::pane::{Hint, Pane, Side};
use super::parts::name_width;
use crate::base::{clock, text};
use crate::console::actions::Action;
use crate::console::context::Context;
use crate::console::place::Place;
use crate::console::sheet::{
    Row, Sheet, Target, bar, mark, padded, plain, span, text_page, wrapped,
};
use crate::plans::Outcome;
use crate::plans::install::order;
use crate::state::{Activity, Change};

fn recipes(context: &Context, width: usize) -> Sheet<'_> {
    let theme = &context.look.theme;
    let row = |recipe: &'static str| Row {
        target: Target::Recipe(recipe),
        ..Row::new([plain(padded(recipe, 21)), span(order::about(recipe), theme.dim)])
    };
    let hosts = if context.marks.is_empty() {
        text::count(context.shown_count(), "host")
    } else {
        format!("the {}", text::count(context.marks.len(), "marked host"))
    };
    let head = format!(
        "{} plans an install on {hosts}. Nothing changes until you apply the plan.",
        context.key(Action::Open)
    );
    let foot = "Pin a version or add options in the palette: install nccl=2.27.5 --hold";
    let lines = |text: &str| {
        wrapped(text, 0, width, theme.dim).into_iter().map(|row| row.line).collect::<Vec<_>>()
    };
    Sheet {
        head: [lines(&head), vec![Line::default()]].concat(),
        foot: lines(foot),
        ..Sheet::new("Install", order::recipes().map(row).collect())
    }
}

fn progress(context: &Context, change: &Change, total: usize, width: usize) -> Vec<Line<'static>> {
    let theme = &context.look.theme;
    let done = change.results.len();
    let state = match &change.unmended {
        Some(hosts) if !hosts.is_empty() => {
            format!("ended; its check does not pass on {}", text::count(hosts.len(), "host"))
        }
        Some(_) => "ended".into(),
        None if context.state.live.is_paused => "paused after this wave".into(),
        None if done == total => "re-checking".into(),
        None if change.waves.0 < 2 => "trying one host first".into(),
        // Each wave so far, the canary included, stands for those to come.
        None => {
            let waves = change.waves.0 as u64 - 1;
            let size = change.waves.1.max(1);
            let each = (change.waves.2 - change.at) / waves;
            let planned = each * (1 + (total - change.sent.len()).div_ceil(size) as u64);
            let left = planned.checked_sub(context.now.saturating_sub(change.waves.2));
            left.map_or("slower than the waves before".into(), |left| {
                format!("about {} left", clock::span(left + 999))
            })
        }
    };
    let tally = Outcome::ALL
        .iter()
        .map(|outcome| {
            (outcome, change.results.values().filter(|result| result.0.outcome == *outcome).count())
        })
        .filter(|(_, count)| *count > 0);
    let tally = tally.flat_map(|(outcome, count)| {
        [mark(Some(outcome.status()), theme), plain(format!("{count} {outcome}  "))]
    });
    let bar = bar(done, total, width.saturating_sub(40).clamp(10, 60), theme.accent, theme)
        .into_iter()
        .chain([plain(format!(" {done}/{total}  ")), span(state, theme.dim)]);
    vec![bar.collect(), tally.collect(), Line::default()]
}

fn rollout<'a>(context: &'a Context, change: &'a Change, width: usize) -> Sheet<'a> {
    let theme = &context.look.theme;
    let groups = &change.plan.groups;
    let total = groups.iter().map(|group| group.hosts.len()).sum();
    let row = move |place: usize| {
        let Some(host) = groups.iter().flat_map(|group| group.hosts.names()).nth(place) else {
            return Row::default();
        };
        let name = plain(padded(host, name_width(context)));
        match (change.results.get(host), context.state.live.steps.get(host)) {
            (Some(result), _) => Row::new([
                mark(Some(result.0.outcome.status()), theme),
                name,
                plain(result.0.to_string()),
            ])
            .to(text_page(format!("{host} › log"), format!("{}\n\n{}", result.0, result.1))),
            (_, Some((step, line))) => Row::new([
                span("› ", theme.accent),
                name,
                span(padded(step, 16), theme.accent),
                span(line, theme.dim),
            ]),
            _ => Row::new([
                mark(None, theme),
                name,
                span(
                    if change.sent.contains_key(host) { "starting" } else { "waiting" },
                    theme.dim,
                ),
            ]),
        }
    };
    let failures = change
        .results
        .iter()
        .filter(|(_, result)| matches!(result.0.outcome, Outcome::Failed | Outcome::Unknown))
        .map(|(host, result)| (&result.0, host.clone()));
    let failures = crate::base::group_by(failures)
        .into_iter()
        .map(|(ending, hosts)| (hosts.into_iter().collect(), ending.clone()));
    let apart = failures.chain(change.plan.left.iter().cloned()).take(20).flat_map(
        |(hosts, ending): (crate::inventory::NodeSet, _)| {
            crate::console::sheet::led(
                vec![mark(Some(ending.outcome.status()), theme)],
                &format!("{} {ending}", text::shorten(hosts.folded(), 80)),
                width,
                theme.status(Some(ending.outcome.status())),
            )
        },
    );
    Sheet {
        head: progress(context, change, total, width),
        note: format!("· {}", change.plan.title),
        ..Sheet::lazy("Install", total, row).after(apart.collect())
    }
}

/// The change whose rollout is shown in place of the recipes.
fn followed<'a>(context: &'a Context, place: &Place) -> Option<&'a Arc<Change>> {
    context.state.changes.last().filter(|_| place.view.is_multiple_of(2))
}

#[derive(Default)]
pub struct InstallPane;

impl Pane for InstallPane {
    fn sheet<'a>(&'a self, context: &'a Context, place: &Place, width: usize) -> Sheet<'a> {
        match followed(context, place) {
            Some(change) => rollout(context, change, width),
            None => recipes(context, width),
        }
    }

    fn hints(&self, context: &Context, place: &Place) -> Vec<Hint> {
        match followed(context, place) {
            Some(_) => vec![
                (Action::View, "recipes"),
                (Action::Open, "log"),
                (Action::Pause, "pause"),
                (Action::Cancel, "stop"),
                (Action::Retry, "retry"),
                (Action::Undo, "undo"),
            ],
            None => vec![
                (Action::Open, "plan install"),
                (Action::Uninstall, "plan removal"),
                (Action::View, "rollout"),
                (Action::Filter, "filter"),
            ],
        }
    }

    fn side(&self, context: &Context, place: &Place) -> Side {
        followed(context, place).map_or(Side::Nothing, |_| Side::Details)
    }

    fn task(&self) -> Option<Activity> {
        Some(Activity::Changing)
    }
}
