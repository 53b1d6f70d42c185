//! The five steps: on one line, or each with what it found and why it matters.

use ratatui::layout::Size;
use ratatui::style::Style;
use ratatui::text::Span;

use super::parts::{empty, no_sharp};
use crate::console::context::Context;
use crate::console::ink::{BOLD, glyph, mark, plain, span};
use crate::console::place::{Place, Target};
use crate::console::sheet::{Row, Sheet, Stops};
use crate::model::{Platform, Status, Step};

const TITLE: &str = "Steps";
const SHORT_SHARP: [&str; 5] = ["manager", "routing", "switches", "sharp_am", "jobs"];
const SHORT_GIB: [&str; 5] = ["driver", "package", "versions", "environment", "use"];

pub fn apply(context: &Context) -> bool {
    !matches!(context.state.platform, Platform::Roce | Platform::NoRdma)
}

/// Where a step is undecided only for the hosts that did not answer: the others, and those.
fn split(context: &Context, step: &Step) -> Option<(usize, usize)> {
    let standing = context.digest().standing();
    let mut own = context.state.findings.iter().filter(|finding| finding.step == Some(step.step));
    let has_passed = own.clone().any(|finding| finding.status == Status::Pass);
    let is_only_the_unreached = step.status == Some(Status::Unknown)
        && standing.unreached > 0
        && has_passed
        && own.all(|finding| !finding.needs_attention() && !finding.is_owed());
    is_only_the_unreached.then(|| (standing.compute - standing.unreached, standing.unreached))
}

fn style(context: &Context, step: &Step) -> Style {
    match step.status {
        Some(Status::Fail) => BOLD,
        Some(Status::Skip) | None => context.look.theme.dim,
        Some(_) => Style::new(),
    }
}

fn spans(context: &Context, step: &Step, name: &str) -> Vec<Span<'static>> {
    let theme = &context.look.theme;
    let name = span(name, style(context, step));
    match split(context, step) {
        Some((passed, unreached)) => vec![
            name,
            span(format!(" ✓{passed}"), theme.pass),
            span(format!(" ?{unreached}"), theme.unknown),
        ],
        None => vec![mark(step.status, theme), name],
    }
}

/// With their numbers and whole names, where those fit.
pub fn line(context: &Context, width: usize) -> Vec<Span<'static>> {
    let state = &context.state;
    let short = if state.platform == Platform::Google { SHORT_GIB } else { SHORT_SHARP };
    let joined = |name: &dyn Fn(&Step, &str) -> String, gap: &str| {
        let steps = state.steps.iter().zip(short);
        let each = steps.map(|(step, short)| spans(context, step, &name(step, short)));
        each.collect::<Vec<_>>().join(&plain(gap))
    };
    let long = joined(&|step, _| format!("{} {}", step.step, step.title), "   ");
    if long.iter().map(Span::width).sum::<usize>() <= width {
        long
    } else {
        joined(&|_, short| short.into(), "  ")
    }
}

pub fn panel<'a>(context: &'a Context, _: &Place, size: Size) -> Sheet<'a> {
    let theme = &context.look.theme;
    let width = size.width.into();
    if !apply(context) {
        return empty(context, TITLE, no_sharp(context).unwrap_or_default(), width);
    }
    let records = context.state.steps.iter().map(|step| {
        let found = if step.status.is_none() { "not known yet" } else { &step.summary };
        let name = span(format!("{} {}", step.step, step.title), style(context, step));
        let why = if width > 170 { step.why.as_str() } else { "" };
        (vec![glyph(step.status, theme), name, plain(found), span(why, theme.dim)], Target::None)
    });
    let rows: Vec<Row> = context.table(&["", "", "", ""], width).rows(records.collect());
    Sheet::new(TITLE, rows)
        .stopping(Stops::Nowhere)
        .noted("in order: one that fails blocks those after it")
}
