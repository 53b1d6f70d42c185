//! A change that was made: who made it, how it ended, and its plan.

use super::plan;
use crate::base::text;
use crate::console::context::Context;
use crate::console::ink::{BOLD, wrapped};
use crate::console::panels::parts::{dim, dotted, empty, heading, marked};
use crate::console::sheet::{Sheet, Stops};

const ENDINGS_SHOWN: usize = 20;

pub fn sheet<'a>(context: &'a Context, id: &str, width: usize) -> Sheet<'a> {
    let Some((session, change)) = context.change(id) else {
        return empty(context, "Change", "It has not been made at this point.", width);
    };
    let header = &session.header;
    let undo = match (context.is_undone(change), change.plan.can_undo) {
        (true, _) => "has been undone",
        (false, true) => "can be undone",
        (false, false) => "cannot be undone",
    };
    let about = [
        Some(header.time(change.at, "%F %T")),
        Some(format!("by {}", header.operator_at(change.at).name)),
        header.ticket.clone(),
        Some(undo.into()),
    ];
    let head =
        [wrapped(&change.plan.title, 0, width, BOLD), dim(context, &dotted(about), width)].concat();
    let mut rows = Vec::new();
    for (hosts, ending) in change.endings().into_iter().take(ENDINGS_SHOWN) {
        let words = format!("{}: {ending}", text::shorten(hosts.folded(), 200));
        rows.extend(marked(context, ending.outcome.status(), &words, width));
    }
    rows.extend(heading(context, &format!("The plan, approved by {}", change.how)));
    rows.extend(plan::body(context, &change.plan, width));
    Sheet::new("Change", rows).under(head).stopping(Stops::Nowhere).noted(id)
}
