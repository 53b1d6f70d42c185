//! What can be done about a finding: its details, its advice, and the plan of its fix.

use std::ops::Range;

use ratatui::style::Style;

use crate::base::text;
use crate::console::actions::Action;
use crate::console::context::Context;
use crate::console::ink::{BOLD, led, span, styled_lines, wrapped};
use crate::console::panels::parts::dim;
use crate::console::sheet::Row;
use crate::model::{Finding, Status};
use crate::plans::fixes;

/// A longer set of hosts stays in the plan, even if the finding has named it.
const HOSTS_NAMED: usize = 60;

pub fn details(context: &Context, finding: &Finding, most: usize, width: usize) -> Vec<Row> {
    let mut rows: Vec<_> =
        finding.details.iter().take(most).flat_map(|line| dim(context, line, width)).collect();
    if let Some(more) = finding.details.len().checked_sub(most).filter(|more| *more > 0) {
        let words = format!(
            "{} opens {} like these.",
            context.key(Action::Open),
            text::count(more, "more line")
        );
        rows.extend(dim(context, &words, width));
    }
    rows
}

/// How the latest fix of this check on these hosts failed, if it did.
fn last_try(context: &Context, finding: &Finding) -> Option<String> {
    let change = context.state.changes.iter().rfind(|change| {
        change.plan.checks.contains(&finding.check)
            && !change.plan.hosts().intersection(&finding.hosts).is_empty()
    })?;
    let (_, ending) = change
        .endings()
        .into_iter()
        .find(|(_, ending)| ending.outcome.status() >= Status::Unknown)?;
    Some(format!("Tried at {}, {ending}", context.state.header.time(change.at, "%H:%M")))
}

/// Adds the advice and the fix. Returns the fix's plan, if it is made already, with its rows.
pub fn add(
    context: &Context,
    finding: &Finding,
    rows: &mut Vec<Row>,
    width: usize,
) -> Option<(String, Range<usize>)> {
    let theme = &context.look.theme;
    rows.extend(finding.advice.iter().flat_map(|advice| wrapped(advice, 0, width, Style::new())));
    rows.extend(
        last_try(context, finding).iter().flat_map(|words| wrapped(words, 0, width, theme.warn)),
    );
    let key = span(format!("{} ", context.key(Action::Fix)), theme.accent.patch(BOLD));
    let heading = |text: String| led(vec![key.clone()], &text, width, BOLD);
    let Some(plan) = context.state.offer(&finding.id) else {
        rows.extend(
            finding
                .fix
                .iter()
                .flat_map(|fix| heading(format!("{} (shows the plan first)", fixes::title(fix)))),
        );
        return None;
    };
    let start = rows.len();
    rows.extend(heading(format!("{} ({})", plan.title, plan.scope())));
    let names_same_hosts = matches!(&plan.groups[..], [only] if only.hosts == finding.hosts)
        && finding.hosts.folded().len() < HOSTS_NAMED;
    rows.extend(styled_lines(
        plan.describe().into_iter().skip(usize::from(names_same_hosts)),
        2,
        width,
        theme,
    ));
    Some((plan.id.clone(), start..rows.len()))
}
