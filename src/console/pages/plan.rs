//! A plan, before it is applied.

use std::sync::Arc;

use crate::base::text;
use crate::console::actions::{Action, Hint};
use crate::console::context::Context;
use crate::console::ink::{BOLD, styled_lines, wrapped};
use crate::console::panels::parts::{dim, empty};
use crate::console::sheet::{Row, Sheet, Stops};
use crate::model::{Finding, Status};
use crate::plans::{Plan, Reach, fixes};

/// The other findings whose fixes would restart the same managers again.
pub fn sharers<'a>(context: &'a Context, plan: &Plan) -> Vec<&'a Arc<Finding>> {
    let is_a_restart = plan.reach == Reach::Fabric && !plan.findings.is_empty();
    let others = context
        .state
        .findings
        .iter()
        .filter(|finding| is_a_restart && !plan.findings.contains(&finding.id));
    let sharing = others.filter(|finding| {
        finding.needs_attention() && finding.fix.as_ref().is_some_and(fixes::shares_a_restart)
    });
    let own: Vec<_> =
        plan.findings.iter().filter_map(|id| context.state.finding(id)?.fix.as_ref()).collect();
    sharing.filter(|finding| finding.fix.as_ref().is_some_and(|fix| !own.contains(&fix))).collect()
}

fn scope(plan: &Plan) -> String {
    let has_failed = plan.left.iter().any(|(_, ending)| ending.outcome.status() >= Status::Unknown);
    match (plan.groups.is_empty(), has_failed) {
        (false, _) => plan.scope(),
        (true, true) => "It cannot be done:".into(),
        (true, false) => "No host would be changed:".into(),
    }
}

fn offers(context: &Context, plan: &Plan) -> Option<String> {
    let fixes = sharers(context, plan)
        .into_iter()
        .filter_map(|finding| finding.fix.as_ref().map(fixes::title));
    let titles: Vec<_> = fixes.collect();
    let need = if titles.len() == 1 { "needs" } else { "need" };
    match () {
        () if !titles.is_empty() => Some(format!(
            "{} {need} this restart: {}. Tab includes it.",
            text::count(titles.len(), "more fix"),
            titles.join("; ")
        )),
        () if plan.has_waves() && context.holds_after_canary => {
            Some("It will hold after the first host, until you say go on.".into())
        }
        () => None,
    }
}

/// Its warnings, and then what runs where.
pub fn body(context: &Context, plan: &Plan, width: usize) -> Vec<Row> {
    let (notes, lines): (Vec<_>, Vec<_>) =
        plan.describe().into_iter().partition(|line| line.starts_with("! "));
    styled_lines(notes.into_iter().chain(lines), 0, width, &context.look.theme)
}

pub fn sheet<'a>(context: &'a Context, id: &str, width: usize) -> Sheet<'a> {
    let Some(plan) = context.state.plans.get(id) else {
        return empty(context, "Plan", "This plan is gone.", width);
    };
    let offer =
        offers(context, plan).map(|words| wrapped(&words, 0, width, context.look.theme.accent));
    let head = [
        wrapped(&plan.title, 0, width, BOLD),
        dim(context, &scope(plan), width),
        offer.unwrap_or_default(),
        vec![Row::default()],
    ];
    let sheet = Sheet::new("Plan", body(context, plan, width))
        .under(head.concat())
        .stopping(Stops::Nowhere);
    Sheet { plan: Some((id.into(), 0..0)), ..sheet }
}

pub fn hints(context: &Context, id: &str) -> Vec<Hint> {
    let Some(plan) = context.state.plans.get(id).filter(|plan| !plan.groups.is_empty()) else {
        return vec![(Action::Back, "leave")];
    };
    let hold = if context.holds_after_canary { "do not hold" } else { "hold after canary" };
    let hold = plan.has_waves().then_some((Action::Pause, hold));
    [(Action::Fix, "apply"), (Action::Back, "leave")]
        .into_iter()
        .chain(hold)
        .chain([(Action::Copy, "copy as a script")])
        .collect()
}
