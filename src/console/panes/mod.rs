//! One file for each pane, and one for the pages that Enter opens.

mod fabric;
pub mod fleet;
mod hello;
mod install;
mod log;
mod pages;
mod shell;
mod trees;
pub mod triage;

use ratatui::layout::Size;

use super::actions::Action;
use super::app::{App, Page, Pane};
use super::sheet::{Row, Sheet, Target, mark, padded, plain, span};
use crate::base::text;
use crate::checks::{Finding, Platform};

/// The page on top, or else the pane that has the keys.
pub fn in_focus(app: &App, size: Size) -> Sheet<'_> {
    let width = size.width.into();
    match (app.page(), app.focus()) {
        (Some(page), _) => pages::sheet(app, page, width),
        (None, Pane::Fleet) => fleet::sheet(app, width),
        (None, Pane::Fabric) => fabric::sheet(app, width),
        (None, Pane::Trees) => trees::sheet(app, width, true),
        (None, Pane::Hello) => hello::sheet(app, width),
        (None, Pane::Overview | Pane::Triage) => triage::sheet(app, width),
        (None, Pane::Install) => install::sheet(app, width),
        (None, Pane::Shell) => shell::sheet(app, width),
        (None, Pane::Log) => log::sheet(app, width),
    }
}

/// A pane as the Overview shows it.
pub fn small(app: &App, pane: Pane, size: Size) -> Sheet<'_> {
    let (width, height) = (size.width.into(), usize::from(size.height));
    let sheet = match pane {
        Pane::Fleet => fleet::small(app, width, height),
        Pane::Fabric => fabric::small(app, width, height),
        Pane::Trees => trees::sheet(app, width, false),
        Pane::Hello => hello::small(app, width),
        _ => log::sheet(app, width),
    };
    unfocused(sheet, size)
}

/// A box that the keys do not reach has no cursor, and only the rows that fit.
fn unfocused(sheet: Sheet<'_>, size: Size) -> Sheet<'_> {
    let room = usize::from(size.height).saturating_sub(sheet.head.len() + sheet.foot.len());
    Sheet { len: sheet.len.min(room), has_cursor: false, ..sheet }
}

/// Whether a wide screen has a second box beside this pane. The others have a use for the width.
pub fn has_side(app: &App) -> bool {
    app.pages.is_empty()
        && match app.pane {
            Pane::Overview | Pane::Shell => false,
            Pane::Fleet => fleet::is_narrow(app),
            Pane::Install => install::shows_rollout(app),
            _ => true,
        }
}

/// The fabric and its trees stand beside each other; beside the rest is what Enter leads to.
pub fn side<'a>(app: &'a App, target: &'a Target, size: Size) -> Sheet<'a> {
    let width = size.width.into();
    let sheet = match (app.pane, target) {
        (Pane::Fabric, _) => trees::sheet(app, width, true),
        (Pane::Trees, _) => fabric::sheet(app, width),
        (_, Target::Page(page)) => {
            let finding = app.finding().filter(|_| app.pane == Pane::Triage);
            let first = finding.and_then(|finding| {
                Some((
                    app.state.names().position(finding.hosts.names().first()?)?,
                    finding.id.clone(),
                ))
            });
            match first {
                Some((index, id)) => pages::host(app, index, Some(&id), width),
                None => pages::sheet(app, page, width),
            }
        }
        _ => Sheet::empty(
            "Details",
            "The details of the selected row show here.",
            &app.look.theme,
            width,
        ),
    };
    unfocused(sheet, size)
}

/// The keys that matter most here, the first first.
pub fn hints(app: &App) -> Vec<(Action, &'static str)> {
    use Action::*;
    let fix = app
        .finding()
        .and_then(|finding| finding.fix.clone())
        .filter(|_| app.staged.is_empty())
        .map(|_| (Fix, "fix"))
        .or((!app.staged.is_empty()).then_some((Fix, "apply staged")));
    let own = match (app.page(), app.focus()) {
        _ if app.player.is_some() => {
            return vec![
                (Pause, "play"),
                (NextChange, "next change"),
                (Forward, "+10s"),
                (Rewind, "-10s"),
                (Step, "step"),
                (Faster, "faster"),
                (Slower, "slower"),
                (Open, "open"),
            ];
        }
        (Some(Page::Plan(id)), _)
            if app.state.plans.get(id).is_none_or(|plan| plan.groups.is_empty()) =>
        {
            return vec![(Back, "leave")];
        }
        (Some(Page::Plan(_)), _) => {
            return vec![(Fix, "apply"), (Back, "leave"), (Copy, "copy as a script")];
        }
        (Some(Page::Keys(_)), _) => return vec![(Fix, "trust them all"), (Back, "leave")],
        (Some(Page::Finding(_)), _) => {
            vec![
                (Open, "host"),
                (Back, "back"),
                (Copy, "copy hosts"),
                (Waive, "waive"),
                (Drain, "drain"),
                (Ssh, "ssh"),
            ]
        }
        (Some(Page::Host(..) | Page::Rails(_)), _) => {
            vec![(Open, "open"), (Back, "back"), (Ssh, "ssh"), (Note, "note"), (Mark, "mark")]
        }
        (Some(_), _) => {
            vec![(Back, "back"), (Filter, "search"), (NextMatch, "next"), (Copy, "copy")]
        }
        (None, Pane::Fleet) => vec![
            (Open, "open"),
            (View, "view"),
            (Filter, "filter"),
            (Mark, "mark"),
            (Sort, "sort"),
            (Recheck, "re-check"),
            (Bench, "bench"),
            (Copy, "copy"),
            (Export, "CSV"),
        ],
        (None, Pane::Fabric) => vec![
            (Open, "unfold"),
            (Filter, "find"),
            (Sweep, "sweep"),
            (Export, "CSV"),
            (Freeze, "freeze"),
            (SweepEvery, "timer"),
        ],
        (None, Pane::Trees) => vec![(Sweep, "sweep"), (Filter, "find"), (Freeze, "freeze")],
        (None, Pane::Hello) => vec![
            (RunHello, "run"),
            (Open, "open"),
            (View, "view"),
            (Filter, "filter"),
            (Cancel, "stop"),
            (HelloEvery, "timer"),
        ],
        (None, Pane::Install) if install::shows_rollout(app) => {
            vec![
                (View, "recipes"),
                (Open, "log"),
                (Pause, "pause"),
                (Cancel, "stop"),
                (Retry, "retry"),
                (Undo, "undo"),
            ]
        }
        (None, Pane::Install) => {
            vec![
                (Open, "plan install"),
                (Uninstall, "plan removal"),
                (View, "rollout"),
                (Filter, "filter"),
            ]
        }
        (None, Pane::Shell) => {
            vec![
                (Shell, "command"),
                (Open, "open"),
                (View, "earlier"),
                (Cancel, "cancel"),
                (Sudo, "as root"),
            ]
        }
        (None, Pane::Log) => vec![(Open, "details"), (Filter, "search"), (Note, "note")],
        (None, _) => vec![
            (Open, "evidence"),
            (Recheck, "re-check"),
            (LookAhead, "look ahead"),
            (Undo, "undo"),
            (Stage, "stage"),
            (Waive, "waive"),
            (Filter, "filter"),
        ],
    };
    fix.into_iter().chain(own).collect()
}

/// Why a SHARP pane has nothing to show, if the reason is the fleet and not the moment.
pub fn no_sharp(app: &App) -> Option<&'static str> {
    match app.state.platform {
        Platform::Google | Platform::Roce => Some("This fleet is RoCE, so SHARP does not apply."),
        Platform::NoRdma => Some("No host has an RDMA port, so SHARP does not apply."),
        Platform::InfiniBand | Platform::Unknown => None,
    }
}

fn finding_row(app: &App, finding: &Finding, with_hosts: bool) -> Row {
    let theme = &app.look.theme;
    let hosts = if with_hosts {
        format!("  {}", text::shorten(finding.hosts.folded(), 200))
    } else {
        String::new()
    };
    Row::new([
        mark(Some(finding.status), theme),
        span(
            if with_hosts && app.drawn.area.width < 120 {
                String::new()
            } else {
                padded(&finding.check, 25)
            },
            theme.dim,
        ),
        plain(&finding.summary),
        span(hosts, theme.accent),
    ])
    .to(Page::Finding(finding.id.clone()))
}

/// How wide a column of host names should be.
fn name_width(app: &App) -> usize {
    let names = app.state.names().names();
    names
        .iter()
        .step_by(names.len() / 64 + 1)
        .chain(names.last())
        .map(|name| name.len())
        .max()
        .unwrap_or(0)
        .clamp(4, 30)
        + 2
}
