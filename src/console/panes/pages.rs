//! What Enter opens: a finding, a host, the raw command and output, a plan, and the help.

use std::sync::Arc;

use ratatui::style::{Modifier, Style};

use super::parts::{finding_row, name_width};
use super::{Hint, fleet, hello, remedy};
use crate::base::{group_by, text};
use crate::console::actions::Action;
use crate::console::context::Context;
use crate::console::place::Page;
use crate::console::sheet::{
    Row, Sheet, led, mark, padded, plain, span, styled_lines, wrap, wrapped,
};
use crate::model::{Finding, Status};

const DETAILS_SHOWN: usize = 500;

fn heading(context: &Context, text: &str) -> [Row; 2] {
    [Row::default(), Row::new([span(text, context.look.theme.accent)])]
}

fn finding<'a>(context: &'a Context, finding: &'a Finding, width: usize) -> Sheet<'a> {
    let theme = &context.look.theme;
    let names = finding.hosts.names();
    let head = led(
        vec![mark(Some(finding.status), theme)],
        &finding.summary,
        width,
        Style::new().add_modifier(Modifier::BOLD),
    );
    let rule = crate::checks::catalogue()
        .find(|check| check.id == finding.check)
        .map(|check| format!("Rule: {}", check.rule));
    let ruled_out = context
        .state
        .steps
        .iter()
        .filter(|step| Some(step.step) < finding.step && step.status == Some(Status::Pass))
        .map(|step| format!("Ruled out, step {}: {}", step.step, step.summary));
    let mut rest: Vec<_> = [Row::default()]
        .into_iter()
        .chain(
            rule.into_iter()
                .chain(ruled_out.filter(|_| finding.fix.is_none() && finding.needs_attention()))
                .flat_map(|line| wrapped(&line, 0, width, theme.dim)),
        )
        .collect();
    rest.extend(remedy::body(context, finding, 0, width, DETAILS_SHOWN).0);
    // A few hosts go first, so that Enter leads straight on; many go last, so that they do not bury
    // the rest.
    let len = names.len() + rest.len();
    let first_host = if names.len() <= 8 { 0 } else { rest.len() + 1 };
    rest.extend((first_host > 0).then(Row::default));
    let row = move |place: usize| match place
        .checked_sub(first_host)
        .and_then(|place| context.state.position(names.get(place)?))
    {
        Some(index) => Row::new([span("› ", theme.dim), span(context.name(index), theme.accent)])
            .to(Page::Host(index, Some(finding.id.clone()))),
        None => {
            let row = rest
                .get(if first_host == 0 { place.saturating_sub(names.len()) } else { place })
                .cloned()
                .unwrap_or_default();
            names
                .first()
                .and_then(|name| context.state.position(name))
                .map_or(row.clone(), |index| row.to(Page::Host(index, Some(finding.id.clone()))))
        }
    };
    let hosts = wrapped(finding.hosts.folded(), 2, width, theme.accent)
        .into_iter()
        .take(2)
        .filter(|_| first_host > 0);
    Sheet {
        head: head.into_iter().chain(hosts).map(|row| row.line).collect(),
        ..Sheet::lazy(
            format!("Finding › {}", finding.check),
            len + usize::from(first_host > 0),
            row,
        )
    }
}

fn evidence_row(context: &Context, index: usize, fact: &str, on: Option<&str>) -> Option<Row> {
    let theme = &context.look.theme;
    let evidence = context.state.hosts[index].evidence.get(fact)?;
    let about = format!(
        "{}, unchanged since {}{}",
        evidence.output.verdict(),
        context.state.header.time(evidence.at, "%T"),
        on.map_or(String::new(), |host| format!(", on {host}"))
    );
    Some(
        Row::new([span("› ", theme.dim), plain(padded(fact, 27)), span(about, theme.dim)])
            .to(Page::Raw(index, fact.into())),
    )
}

pub fn host<'a>(context: &'a Context, index: usize, from: Option<&str>, width: usize) -> Sheet<'a> {
    let state = &context.state;
    let theme = &context.look.theme;
    let name = context.name(index);
    let host = &state.hosts[index];
    let read = super::fleet::read_age(context, name);
    let mut head = vec![Row::new(
        [mark(host.profile.status, theme), plain(format!("{}  ", host.profile.role))]
            .into_iter()
            .chain(fleet::ladder(context, host))
            .chain([span(read, theme.dim)]),
    )];
    head.extend(match &host.link {
        Some(Ok(peer)) => {
            let extras = [
                peer.reason.as_ref().map(|why| format!(" ({why})")),
                peer.bastion.as_ref().map(|bastion| format!(", through {bastion}")),
                peer.host_key.as_ref().map(|key| format!(", host key {key}")),
            ];
            wrapped(
                &format!(
                    "{}@{} by {}{}",
                    peer.user,
                    peer.address,
                    peer.transport,
                    extras.into_iter().flatten().collect::<String>()
                ),
                0,
                width,
                theme.dim,
            )
        }
        Some(Err(failure)) => {
            wrapped(&format!("{}: {}", failure.summary(), failure.detail), 0, width, theme.unknown)
        }
        None => wrapped("connecting…", 0, width, theme.dim),
    });
    let mut rows = Vec::new();
    // A sweep's output is kept on the host that swept.
    let sweepers = state.subnets.iter().filter_map(|subnet| state.position(&subnet.host));
    for fact in from.and_then(|id| state.finding(id)).iter().flat_map(|finding| &finding.evidence) {
        let own: Vec<_> = host
            .evidence
            .keys()
            .filter(|key| key.split(' ').next() == Some(fact))
            .filter_map(|key| evidence_row(context, index, key, None))
            .collect();
        rows.extend(if own.is_empty() {
            sweepers
                .clone()
                .filter_map(|other| evidence_row(context, other, fact, Some(context.name(other))))
                .collect()
        } else {
            own
        });
    }
    let (attention, rest): (Vec<_>, Vec<_>) = state
        .findings
        .iter()
        .filter(|finding| finding.hosts.contains(name))
        .partition(|finding| finding.needs_attention());
    rows.extend(attention.iter().map(|finding| finding_row(context, finding, false)));
    rows.extend(
        host.owner
            .iter()
            .flat_map(|owner| wrapped(&format!("Owner: {owner}"), 0, width, theme.warn)),
    );
    rows.extend(
        state
            .notes_on(name)
            .flat_map(|note| wrapped(&format!("Note: {note}"), 0, width, theme.warn)),
    );
    rows.extend(
        heading(context, "Commands and their output")
            .into_iter()
            .skip(usize::from(rows.is_empty())),
    );
    rows.extend(host.evidence.keys().filter_map(|fact| evidence_row(context, index, fact, None)));
    rows.extend(heading(context, "Versions").into_iter().chain(
        host.profile.attributes.iter().map(|(name, value)| {
            Row::new([span(format!("  {}", padded(name, 10)), theme.dim), plain(value)])
        }),
    ));
    rows.extend(
        heading(context, "Other checks")
            .into_iter()
            .chain(rest.iter().map(|finding| finding_row(context, finding, false))),
    );
    Sheet {
        head: head.into_iter().chain([Row::default()]).map(|row| row.line).collect(),
        ..Sheet::new(format!("Host › {name}"), rows)
    }
}

/// Wrapped once, since it may be a megabyte.
fn long_text<'a>(
    context: &'a Context,
    title: String,
    source: &Arc<str>,
    width: usize,
    text: impl FnOnce() -> String,
) -> Sheet<'a> {
    let mut cache = context.wrapped.borrow_mut();
    let known =
        cache.take().filter(|(old, old_width, _)| Arc::ptr_eq(old, source) && *old_width == width);
    let lines = cache
        .insert(known.unwrap_or_else(|| (source.clone(), width, Arc::new(wrap(&text(), width)))))
        .2
        .clone();
    let style = |line: &str| {
        if line.starts_with("── ") { context.look.theme.accent } else { Style::new() }
    };
    Sheet {
        has_cursor: false,
        ..Sheet::lazy(title, lines.len(), move |index| {
            Row::new([span(&lines[index], style(&lines[index]))])
        })
    }
}

fn raw<'a>(context: &'a Context, index: usize, fact: &str, width: usize) -> Sheet<'a> {
    let title = format!("{} › {fact}", context.name(index));
    let Some(evidence) = context.state.hosts[index].evidence.get(fact) else {
        return Sheet::empty(
            title,
            "It has not been read at this point.",
            &context.look.theme,
            width,
        );
    };
    let when = context.state.header.time(evidence.at, "%T");
    let who = if evidence.root { "root" } else { "the login user" };
    let text = || {
        format!(
            "── Output at {when}, {}\n{}\n── Command, as {who}\n{}",
            evidence.output.verdict(),
            evidence.output.text(),
            evidence.script
        )
    };
    let key = context
        .wrapped
        .borrow()
        .as_ref()
        .map(|(key, ..)| key.clone())
        .filter(|key| **key == format!("{title} {}", evidence.at));
    long_text(
        context,
        title.clone(),
        &key.unwrap_or_else(|| format!("{title} {}", evidence.at).into()),
        width,
        text,
    )
}

fn plan<'a>(context: &'a Context, id: &str, width: usize) -> Sheet<'a> {
    let theme = &context.look.theme;
    let Some(plan) = context.state.plans.get(id) else {
        return Sheet::empty("Plan", "This plan is gone.", theme, width);
    };
    let scope =
        if plan.groups.is_empty() { "There is nothing to do.".into() } else { plan.scope() };
    let mut head = [
        wrapped(&plan.title, 0, width, Style::new().add_modifier(Modifier::BOLD)),
        wrapped(&scope, 0, width, theme.dim),
    ]
    .concat();
    let (notes, lines): (Vec<_>, Vec<_>) =
        plan.describe().into_iter().partition(|line| line.starts_with("! "));
    head.push(Row::default());
    let rows = styled_lines(notes.into_iter().chain(lines), 0, width, theme);
    Sheet {
        head: head.into_iter().map(|row| row.line).collect(),
        has_cursor: false,
        plan: Some((id.into(), 0..0)),
        note: id.into(),
        ..Sheet::new("Plan", rows)
    }
}

fn help(context: &Context, width: usize) -> Sheet<'_> {
    let theme = &context.look.theme;
    let legend = [Status::Pass, Status::Warn, Status::Fail, Status::Unknown, Status::Skip]
        .into_iter()
        .flat_map(|status| [mark(Some(status), theme), plain(format!("{status}  "))]);
    let mut rows = vec![Row::new(legend.chain([
        mark(None, theme),
        plain("not read yet  "),
        span("◆ ", theme.warn),
        plain("marked"),
    ]))];
    rows.extend(wrapped(
        "The chosen hosts are the marked ones that the filter shows; with no marks, all that it \
         shows. A change is for the host whose page is open, or that is under the cursor while \
         none is marked: see \"acting on\".",
        0,
        width,
        theme.dim,
    ));
    for (group, actions) in group_by(Action::ALL.iter().map(|action| (action.about().0, *action))) {
        rows.extend(heading(context, group));
        let keys = |action| {
            Some(context.look.keymap.keys(action).join(" "))
                .filter(|keys| !keys.is_empty())
                .unwrap_or(format!(":{action}"))
        };
        rows.extend(actions.into_iter().flat_map(|action| {
            led(
                vec![span(format!("  {}", padded(&keys(action), 16)), theme.warn)],
                action.about().2,
                width,
                Style::new(),
            )
        }));
    }
    Sheet { has_cursor: false, ..Sheet::new("Help", rows) }
}

pub fn sheet<'a>(context: &'a Context, page: &'a Page, width: usize) -> Sheet<'a> {
    let theme = &context.look.theme;
    match page {
        Page::Finding(id) => context.state.finding(id).map_or_else(
            || {
                Sheet::empty(
                    "Finding",
                    "This finding no longer stands. Esc goes back.",
                    theme,
                    width,
                )
            },
            |found| finding(context, found, width),
        ),
        Page::Host(index, from) => host(context, *index, from.as_deref(), width),
        Page::Rails(index) => hello::rails(context, *index),
        Page::Raw(index, fact) => raw(context, *index, fact, width),
        Page::Plan(id) => plan(context, id, width),
        Page::Text(title, text) => {
            long_text(context, text::shorten(title, 60), text, width, || text.to_string())
        }
        Page::Help => help(context, width),
        Page::Keys(keys) => {
            let head = vec![
                span("Compare these with the hosts' own before you trust them.", theme.dim).into(),
            ];
            Sheet {
                head,
                ..Sheet::lazy(text::count(keys.len(), "new host key"), keys.len(), move |index| {
                    Row::new([
                        plain(padded(&keys[index].0, name_width(context))),
                        plain(&keys[index].1),
                    ])
                })
            }
        }
    }
}

/// The keys that matter most on a page, the first first.
pub fn hints(context: &Context, page: &Page) -> Vec<Hint> {
    match page {
        Page::Plan(id) if context.state.plans.get(id).is_none_or(|plan| plan.groups.is_empty()) => {
            vec![(Action::Back, "leave")]
        }
        Page::Plan(_) => vec![
            (Action::Fix, "apply"),
            (Action::Back, "leave"),
            (Action::Copy, "copy as a script"),
        ],
        Page::Keys(_) => vec![(Action::Fix, "trust them all"), (Action::Back, "leave")],
        Page::Finding(_) => vec![
            (Action::Open, "host"),
            (Action::Back, "back"),
            (Action::Copy, "copy hosts"),
            (Action::Waive, "waive"),
            (Action::Drain, "drain"),
            (Action::Ssh, "ssh"),
        ],
        Page::Host(..) | Page::Rails(_) => vec![
            (Action::Open, "open"),
            (Action::Back, "back"),
            (Action::Ssh, "ssh"),
            (Action::Note, "note"),
            (Action::Mark, "mark"),
        ],
        Page::Raw(..) | Page::Text(..) | Page::Help => vec![
            (Action::Back, "back"),
            (Action::Filter, "search"),
            (Action::NextMatch, "next"),
            (Action::Copy, "copy"),
        ],
    }
}
