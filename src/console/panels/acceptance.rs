//! An acceptance: its stages, the time left, the culprits so far, and its verdict.

use ratatui::layout::Size;

use super::parts::{empty, hosts, hosts_page};
use crate::base::text;
use crate::console::actions::Action;
use crate::console::context::Context;
use crate::console::ink::{glyph, plain, span};
use crate::console::place::{Page, Place};
use crate::console::sheet::{Row, Sheet};
use crate::console::table::Record;
use crate::facts::trial::ACCEPT;
use crate::model::acceptance::{Acceptance, Decision, Stage};
use crate::model::{Culprit, Status};
use crate::state::Activity;

const TITLE: &str = "Acceptance";

fn headline(context: &Context, acceptance: &Acceptance) -> Row {
    let theme = &context.look.theme;
    let is_running = context.state.live.is_doing(Activity::Load(ACCEPT)) || context.is_replay;
    match &acceptance.conclusion {
        Some(conclusion) => Row::new([
            glyph(Some(conclusion.decision.status()), theme),
            plain(format!(" {}", conclusion.decision.word().to_uppercase())),
            span("  Quit, then: audit export RECORD --format certificate", theme.dim),
        ]),
        None if is_running => Row::new([span(acceptance.progress(context.now), theme.accent)]),
        None => Row::new([plain(format!(
            "Stopped at `{}`. {} goes on.",
            acceptance.stage,
            context.key(Action::Accept)
        ))]),
    }
}

fn stages(context: &Context, acceptance: &Acceptance) -> Row {
    let theme = &context.look.theme;
    let words = Stage::ALL.iter().map(|&stage| match stage.cmp(&acceptance.stage) {
        std::cmp::Ordering::Equal if acceptance.conclusion.is_none() => {
            span(format!("[{stage}] "), theme.accent)
        }
        std::cmp::Ordering::Greater => span(format!("{stage} "), theme.dim),
        _ => plain(format!("{stage} ")),
    });
    Row::new(words)
}

/// Without it, REJECTED would stand over a list of hosts of which none is.
fn explanation(acceptance: &Acceptance) -> Row {
    let blames_no_host = acceptance.conclusion.as_ref().is_some_and(|conclusion| {
        conclusion.decision == Decision::Rejected
            && conclusion.hosts_that_are(Decision::Rejected).is_empty()
    });
    if blames_no_host {
        Row::new([plain("No single host is to blame. The fleet is rejected for this:")])
    } else {
        Row::default()
    }
}

fn culprit(context: &Context, culprit: &Culprit) -> Record {
    let page = match culprit.parts.first().filter(|_| culprit.is_hardware()) {
        Some(part) => Page::Culprit(part.clone()),
        None => Page::Finding(culprit.symptoms.first().cloned().unwrap_or_default()),
    };
    let cells = vec![
        glyph(Some(culprit.status), &context.look.theme),
        plain(culprit.title()),
        plain(&culprit.cause),
    ];
    (cells, page.into())
}

pub fn panel<'a>(context: &'a Context, _: &Place, size: Size) -> Sheet<'a> {
    let state = &context.state;
    let theme = &context.look.theme;
    let width = size.width.into();
    let Some(acceptance) = &state.acceptance else {
        let how = format!(
            "Not run yet. {} loads every GPU, rail and cable of the idle hosts, bottom up, and gives one verdict.",
            context.key(Action::Accept)
        );
        return empty(context, TITLE, &how, width);
    };
    let mut records: Vec<_> =
        acceptance.culprits(state).into_iter().map(|(each, _)| culprit(context, each)).collect();
    let note = format!("{}; {}", acceptance.level, text::count(records.len(), "culprit"));
    let unproven = acceptance
        .findings(state)
        .filter(|finding| finding.status == Status::Unknown && !finding.is_unreached());
    records.extend(unproven.map(|finding| {
        let cells = vec![
            glyph(Some(finding.status), theme),
            plain(&finding.check),
            plain(&finding.summary),
        ];
        (cells, Page::Finding(finding.id.clone()).into())
    }));
    let standings = acceptance.conclusion.iter().flat_map(|conclusion| &conclusion.hosts);
    records.extend(standings.filter(|(_, members)| !members.is_empty()).map(
        |(decision, members)| {
            let counted = plain(format!("{} {decision}", members.len()));
            (
                vec![glyph(Some(decision.status()), theme), counted, hosts(context, members)],
                hosts_page(context, members).into(),
            )
        },
    ));
    let head =
        vec![headline(context, acceptance), stages(context, acceptance), explanation(acceptance)];
    context.table(&["", "", ""], width).sheet(TITLE, records).under(head).noted(note)
}
