//! What can be done about a finding: its details, its advice, and the plan of its fix.

use ratatui::style::{Modifier, Style};

use crate::console::actions::Action;
use crate::console::context::Context;
use crate::console::sheet::{Row, led, plain, span, styled_lines, wrapped};
use crate::model::{Finding, Status};
use crate::plans::fixes;

/// A finding's details, advice and fix. Returns the rows, and the plan with the row where it
/// begins.
pub fn body(
    context: &Context,
    finding: &Finding,
    indent: usize,
    width: usize,
    details: usize,
) -> (Vec<Row>, Option<(String, usize)>) {
    let theme = &context.look.theme;
    let key = context.key(Action::Fix);
    let mut rows: Vec<_> = finding
        .details
        .iter()
        .take(details)
        .flat_map(|line| wrapped(line, indent, width, theme.dim))
        .collect();
    rows.extend(finding.details.get(details).into_iter().flat_map(|_| {
        wrapped(&format!("and {} more", finding.details.len() - details), indent, width, theme.dim)
    }));
    rows.extend(
        finding.advice.iter().flat_map(|advice| wrapped(advice, indent, width, Style::new())),
    );
    let heading = |text: String| {
        led(
            vec![
                plain(" ".repeat(indent)),
                span(format!("{key} "), theme.accent.add_modifier(Modifier::BOLD)),
            ],
            &text,
            width,
            Style::new().add_modifier(Modifier::BOLD),
        )
    };
    rows.extend(
        last_try(context, finding)
            .iter()
            .flat_map(|words| wrapped(words, indent, width, theme.warn)),
    );
    let start = rows.len();
    let plan = context.state.offer(&finding.id);
    match (plan, &finding.fix) {
        (Some(plan), _) => {
            rows.extend(heading(format!("{} ({})", plan.title, plan.scope())));
            let is_plain = plan.groups.len() == 1
                && plan.groups[0].hosts == finding.hosts
                && finding.hosts.folded().len() < 60;
            rows.extend(styled_lines(
                plan.describe().into_iter().skip(usize::from(is_plain)),
                indent + 2,
                width,
                theme,
            ));
        }
        (None, Some(fix)) => {
            rows.extend(heading(format!("{} (shows the plan first)", fixes::title(fix))))
        }
        (None, None) => {}
    }
    (rows, plan.map(|plan| (plan.id.clone(), start)))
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
