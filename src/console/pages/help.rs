//! The keys and the words of one pane, and then every key.

use ratatui::style::Style;

use crate::base::group_by;
use crate::console::actions::{Action, Hint};
use crate::console::context::Context;
use crate::console::glossary;
use crate::console::ink::{BOLD, glyph, led, padded, span};
use crate::console::panels::parts::{heading, legend};
use crate::console::sheet::{Row, Sheet, Stops};
use crate::model::Status;

const LABEL: usize = 18;

fn entry(label: &str, style: Style, words: &str, width: usize) -> Vec<Row> {
    led(vec![span(padded(label, LABEL.max(label.len() + 2)), style)], words, width, Style::new())
}

fn key(context: &Context, action: Action, width: usize) -> Vec<Row> {
    let keys = Some(context.look.keymap.keys(action).join(" ")).filter(|keys| !keys.is_empty());
    entry(&keys.unwrap_or(format!(":{action}")), context.look.theme.warn, action.about().2, width)
}

fn signs(context: &Context, width: usize) -> Vec<Row> {
    let theme = &context.look.theme;
    let of_status = |status: Status| (glyph(Some(status), theme), status.word());
    let signs = [
        of_status(Status::Pass),
        (span("·", theme.pass), "pass, on a map"),
        of_status(Status::Warn),
        of_status(Status::Fail),
        of_status(Status::Unknown),
        (glyph(Some(Status::Skip), theme), "does not apply"),
        (glyph(None, theme), "not read or tested"),
        (span("j", theme.dim), "in a job"),
        (span("d", theme.warn), "drained or down"),
        (span("w", theme.warn), "waived"),
        (span("◆", theme.accent), "marked"),
    ];
    legend(context, &signs.map(|(sign, meaning)| (sign, meaning.to_owned())), width)
}

pub fn sheet<'a>(context: &'a Context, pane: Action, hints: &[Hint], width: usize) -> Sheet<'a> {
    let mut rows = signs(context, width);
    rows.extend(heading(context, "Keys here"));
    rows.extend(hints.iter().flat_map(|(action, _)| key(context, *action, width)));
    let (own, others): (Vec<_>, Vec<_>) =
        glossary::terms().iter().partition(|term| term.panes.contains(&pane));
    let words = |terms: Vec<&glossary::Term>| -> Vec<Row> {
        terms
            .iter()
            .flat_map(|term| entry(&term.word, BOLD, &term.meaning.replace('`', ""), width))
            .collect()
    };
    rows.extend(heading(context, "Words here").into_iter().chain(words(own)));
    for (group, actions) in group_by(Action::ALL.iter().map(|action| (action.about().0, *action))) {
        rows.extend(heading(context, &format!("All keys: {group}")));
        rows.extend(actions.into_iter().flat_map(|action| key(context, action, width)));
    }
    rows.extend(heading(context, "Other words").into_iter().chain(words(others)));
    Sheet::new("Help", rows)
        .stopping(Stops::Nowhere)
        .noted(format!("{} searches it", context.key(Action::Filter)))
}
