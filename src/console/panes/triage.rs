//! The Triage pane: the five steps, the findings under each, and the selected one's plan.

use std::sync::Arc;

use ratatui::style::{Modifier, Style};

use crate::base::text;
use crate::checks::{Finding, Platform, Status};
use crate::console::actions::Action;
use crate::console::app::{App, Page, Pane};
use crate::console::sheet::{Row, Sheet, led, mark, plain, span, styled_lines, wrapped};

const DETAILS_SHOWN: usize = 3;

/// In the order of the steps, and within one the worst and widest first.
pub fn listed(app: &App) -> Vec<&Arc<Finding>> {
    let mut findings: Vec<_> = app
        .state
        .findings
        .iter()
        .filter(|finding| {
            finding.needs_attention() && (finding.blocked_by.is_none() || app.looks_ahead)
        })
        .collect();
    findings.sort_by_key(|finding| finding.step.unwrap_or(u8::MAX));
    findings
}

/// The one that the operator chose, or else the first thing to do.
pub fn selected(app: &App) -> Option<&Arc<Finding>> {
    let findings = listed(app);
    let pinned = findings.iter().find(|finding| Some(&finding.id) == app.pinned.as_ref());
    pinned
        .or(findings.iter().find(|finding| finding.status == Status::Fail))
        .or(findings.first())
        .copied()
}

/// A finding's details, advice and fix. Returns the rows, and the plan with the row where it begins.
pub fn body(
    app: &App,
    finding: &Finding,
    indent: usize,
    width: usize,
    details: usize,
) -> (Vec<Row>, Option<(String, usize)>) {
    let (theme, key) = (&app.look.theme, app.look.keymap.hint(Action::Fix));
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
        last_try(app, finding).iter().flat_map(|words| wrapped(words, indent, width, theme.warn)),
    );
    let (start, plan) = (rows.len(), app.state.offer(&finding.id));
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
            rows.extend(heading(format!("{} (shows the plan first)", fix.title())))
        }
        (None, None) => {}
    }
    (rows, plan.map(|plan| (plan.id.clone(), start)))
}

/// How the latest fix of this check on these hosts failed, if it did.
fn last_try(app: &App, finding: &Finding) -> Option<String> {
    let change = app.state.changes.iter().rfind(|change| {
        change.plan.checks.contains(&finding.check)
            && !change.plan.hosts().intersection(&finding.hosts).is_empty()
    })?;
    let (_, ending) = change
        .endings()
        .into_iter()
        .find(|(_, ending)| ending.outcome.status() >= Status::Unknown)?;
    Some(format!("Tried at {}, {ending}", app.state.header.time(change.at, "%H:%M")))
}

pub fn sheet(app: &App, width: usize) -> Sheet<'_> {
    let (state, theme, is_zoomed) = (&app.state, &app.look.theme, app.pane == Pane::Triage);
    if state.steps.is_empty() || (state.platform == Platform::Unknown && state.findings.is_empty())
    {
        return Sheet::empty("Triage", "Waiting for the first hosts to answer.", theme, width);
    }
    let (findings, selected) = (listed(app), selected(app));
    let (mut rows, mut focus, mut plan) = (Vec::new(), None, None);
    let steps =
        state.steps.iter().filter(|_| !matches!(state.platform, Platform::Roce | Platform::NoRdma));
    rows.extend(
        super::no_sharp(app)
            .filter(|_| state.platform != Platform::Google)
            .into_iter()
            .flat_map(|why| wrapped(why, 0, width, theme.dim)),
    );
    for step in steps.map(Some).chain([None]) {
        let own: Vec<_> =
            findings.iter().filter(|finding| finding.step == step.map(|step| step.step)).collect();
        match step {
            Some(step) => {
                let style = if step.status == Some(Status::Fail) {
                    Style::new().add_modifier(Modifier::BOLD)
                } else if step.status > Some(Status::Skip) {
                    Style::new()
                } else {
                    theme.dim
                };
                let summary = if step.status.is_none() { "not known yet" } else { &step.summary };
                let is_told = own.iter().all(|finding| finding.summary != summary)
                    && (step.title.len() + summary.len() + 6 <= width
                        || step.status == Some(Status::Unknown));
                rows.push(Row::new([
                    mark(step.status, theme),
                    span(format!("{} {}", step.step, step.title), style),
                    span(if is_told { format!("  {summary}") } else { String::new() }, theme.dim),
                ]));
                let is_current = selected.is_some_and(|finding| finding.step == Some(step.step));
                rows.extend(wrapped(&step.why, 4, width, theme.dim).into_iter().filter(|_| {
                    is_zoomed && (is_current || findings.is_empty()) || is_current && width > 100
                }));
            }
            None => rows.extend(
                own.first()
                    .filter(|_| !rows.is_empty())
                    .map(|_| Row::new([span("  Also", theme.dim)])),
            ),
        }
        for finding in own {
            let (start, tags) = (
                rows.len(),
                [
                    finding.blocked_by.map(|step| format!(" (behind step {step})")),
                    app.staged.contains(&finding.id).then(|| " (staged)".into()),
                ],
            );
            let hosts = Some(finding.hosts.folded())
                .filter(|hosts| hosts.len() < 60)
                .map_or(text::count(finding.hosts.len(), "host"), str::to_owned);
            let mut own = led(
                vec![plain("  "), mark(Some(finding.status), theme)],
                &format!("{}{}", finding.summary, tags.into_iter().flatten().collect::<String>()),
                width,
                Style::new(),
            );
            match own.last_mut().filter(|last| last.line.width() + hosts.len() + 2 <= width) {
                Some(last) => last.line.push_span(span(format!("  {hosts}"), theme.accent)),
                None => own.extend(wrapped(&hosts, 4, width, theme.accent)),
            }
            rows.extend(own.into_iter().map(|row| row.to(Page::Finding(finding.id.clone()))));
            if Some(*finding) == selected {
                let (mut more, offer) = body(app, finding, 4, width, DETAILS_SHOWN);
                // The Overview has no room for a fabric plan, which is confirmed on a page of its own anyway.
                let is_abridged = !is_zoomed
                    && width < 100
                    && state.offer(&finding.id).is_some_and(|plan| plan.confirmation().is_some());
                more.truncate(offer.as_ref().filter(|_| is_abridged).map_or(
                    usize::MAX,
                    |(_, at)| {
                        at + more[*at..]
                            .iter()
                            .take_while(|row| {
                                !["$ ", "@@"].iter().any(|start| {
                                    row.line.to_string().trim_start().starts_with(start)
                                })
                            })
                            .count()
                    },
                ));
                rows.extend(more);
                (focus, plan) = (
                    Some(start..rows.len()),
                    offer.filter(|_| !is_abridged).map(|(id, _)| (id, start..rows.len())),
                );
            }
        }
    }
    if findings.is_empty()
        && state.steps.iter().all(|step| step.status.is_some_and(|status| status < Status::Unknown))
    {
        rows.extend([Row::default()].into_iter().chain(wrapped(
            &if state.trials.is_empty() {
                format!(
                    "Nothing needs attention. {} tests the data path.",
                    app.look.keymap.hint(Action::Bench)
                )
            } else {
                "Nothing needs attention.".into()
            },
            0,
            width,
            theme.dim,
        )));
    }
    let note = [(state.platform == Platform::Google, "gIB"), (app.looks_ahead, "looking ahead")]
        .iter()
        .filter(|(is, _)| *is)
        .map(|(_, word)| *word)
        .collect::<Vec<_>>()
        .join(" · ");
    Sheet { note, has_cursor: focus.is_some(), focus, plan, ..Sheet::new("Triage", rows) }
}
