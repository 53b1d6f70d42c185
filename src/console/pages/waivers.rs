//! The waivers that stand, with who gave each and when it ends.

use std::sync::Arc;

use crate::console::actions::Action;
use crate::console::context::Context;
use crate::console::ink::{plain, span};
use crate::console::panels::parts::empty;
use crate::console::place::Target;
use crate::console::sheet::{Row, Sheet, Stops};
use crate::model::Waiver;

pub fn rows(context: &Context, waivers: &[Waiver], width: usize) -> Vec<Row> {
    let theme = &context.look.theme;
    let record = |waiver: &Waiver| {
        let cells = vec![
            plain(&waiver.check),
            span(waiver.scope(), theme.accent),
            plain(&waiver.reason),
            span(waiver.given.as_ref().map_or("", |given| &given.by), theme.dim),
            span(waiver.until.map_or("never".into(), crate::base::clock::minute), theme.dim),
        ];
        (cells, Target::Waiver(Arc::new(waiver.clone())))
    };
    context
        .table(&["check", "on", "reason", "by", "ends"], width)
        .rows(waivers.iter().map(record).collect())
}

pub fn sheet(context: &Context, width: usize) -> Sheet<'_> {
    if context.state.waivers.is_empty() {
        let how =
            format!("Nothing is waived. {} on a finding waives it.", context.key(Action::Waive));
        return empty(context, "Waivers", &how, width);
    }
    Sheet::new("Waivers", rows(context, &context.state.waivers, width)).stopping(Stops::Targets)
}
