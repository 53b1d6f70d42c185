//! The Shell pane: a command's output, grouped while it arrives.

use ratatui::layout::Size;

use super::parts::empty;
use crate::base::{group_by, text};
use crate::console::actions::Action;
use crate::console::context::Context;
use crate::console::ink::{BOLD, mark, plain, span, styled_lines};
use crate::console::place::{Page, Place};
use crate::console::sheet::{Row, Sheet};
use crate::events::Output;
use crate::inventory::NodeSet;

/// The rest of a group's output is behind Enter.
const LINES_SHOWN: usize = 100;

enum Item<'a> {
    Heading(NodeSet, &'a Output),
    Text(&'a str),
    Row(Row),
}

pub fn panel<'a>(context: &'a Context, place: &Place, size: Size) -> Sheet<'a> {
    let width = usize::from(size.width);
    let state = &context.state;
    let theme = &context.look.theme;
    let back = place.mode % state.runs.len().max(1);
    let Some(run) = state.runs.iter().nth_back(back) else {
        let how = format!(
            "No command has been run. {} opens the line below. Equal output is grouped, \
             outliers are shown as a diff, and all of it is recorded.",
            context.key(Action::Shell)
        );
        let why =
            if state.header.read_only { "A read-only session runs no commands." } else { &how };
        return empty(context, "Shell", why, width);
    };
    let groups = run.groups();
    let mut items = Vec::new();
    let (usual, most) =
        groups.first().map_or((None, 0), |(hosts, output)| (Some(*output), hosts.len()));
    for (position, (hosts, output)) in groups.into_iter().enumerate() {
        let diff = usual
            .filter(|_| hosts.len() < most && position < 20)
            .and_then(|usual| output.diff_from(usual));
        items.push(Item::Heading(hosts, output));
        let mut lines = output.stdout.lines().chain(output.stderr.lines());
        match diff {
            Some(diff) => items.extend(
                styled_lines(diff.lines().take(LINES_SHOWN), 2, width, theme)
                    .into_iter()
                    .map(Item::Row),
            ),
            None => items.extend(
                lines
                    .by_ref()
                    .take(LINES_SHOWN)
                    .map(Item::Text)
                    .collect::<Vec<_>>()
                    .into_iter()
                    .chain(lines.next().map(|_| Item::Text("… Enter on the heading shows it all"))),
            ),
        }
    }
    for (output, hosts) in group_by(
        state
            .live
            .partial
            .iter()
            .filter(|_| back == 0)
            .map(|(host, output)| (output, host.clone())),
    ) {
        items.push(Item::Row(Row::new([
            span("› ", theme.accent),
            span(hosts.into_iter().collect::<NodeSet>().folded(), theme.accent),
            span("  still running", theme.dim),
        ])));
        items.extend(
            output.lines().rev().take(10).collect::<Vec<_>>().into_iter().rev().map(Item::Text),
        );
    }
    let left = run.hosts.len().saturating_sub(run.finished);
    let waiting = if left > 256 { text::count(left, "host") } else { run.stragglers().to_string() };
    let head = vec![
        span(
            format!("{} {}", if run.sudo { '#' } else { '$' }, run.text),
            theme.accent.patch(BOLD),
        )
        .into(),
        span(
            if left == 0 {
                format!("{} done", text::count(run.finished, "host"))
            } else {
                format!("{} of {} done; waiting for {waiting}", run.finished, run.hosts.len())
            },
            if left == 0 { theme.dim } else { theme.warn },
        )
        .into(),
    ];
    let sheet = Sheet::lazy("Shell", items.len(), move |index| match &items[index] {
        Item::Row(row) => row.clone(),
        Item::Text(line) => Row::new([plain("  "), plain(line)]),
        Item::Heading(hosts, output) => {
            let status = output.status();
            let spans = [
                mark(Some(status), theme),
                span(text::shorten(hosts.folded(), width.saturating_sub(30).max(20)), theme.accent),
                span(format!(" ({})  {}", hosts.len(), output.verdict()), theme.dim),
            ];
            Row::new(spans)
                .to(Page::Text(run.text.clone(), format!("{hosts}\n\n{}", output.text()).into()))
        }
    });
    Sheet {
        head,
        note: format!("command {} of {}", run.id, state.runs.back().map_or(0, |last| last.id)),
        ..sheet
    }
}
