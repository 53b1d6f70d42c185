//! Several hosts, a row each.

use std::sync::Arc;

use crate::base::text;
use crate::console::context::Context;
use crate::console::ink::{plain, span};
use crate::console::panels::parts::{dim, host_glyph, hosts};
use crate::console::place::{Page, Target};
use crate::console::sheet::{Row, Sheet};
use crate::console::table::Record;
use crate::inventory::NodeSet;
use crate::model::Status;

fn record(context: &Context, name: &str) -> Record {
    let state = &context.state;
    let dim = context.look.theme.dim;
    let Some(index) = state.position(name) else {
        return (vec![plain(" "), plain(name)], Target::None);
    };
    let has_faults = state.statuses[index] > Some(Status::Pass);
    let mut items = context.digest().todo().iter().filter(|_| has_faults);
    let cells = vec![
        host_glyph(context, index),
        plain(name),
        span(state.places.of(name).map(ToString::to_string).unwrap_or_default(), dim),
        span(state.slurm.node(index).map(ToString::to_string).unwrap_or_default(), dim),
        span(state.hosts[index].profile.proof().unwrap_or("nothing"), dim),
        plain(items.find(|item| item.hosts.contains(name)).map_or("", |item| &item.what)),
    ];
    (cells, Page::Host(index).into())
}

pub fn sheet<'a>(context: &'a Context, set: &NodeSet, width: usize) -> Sheet<'a> {
    let own = set.clone();
    let table = context.table(&["", "host", "rack", "Slurm", "proven", "worst fault"], width);
    let sheet = table.lazy(text::count(set.len(), "host"), set.len(), move |place| {
        record(context, &own.names()[place])
    });
    sheet.under([Row::new([hosts(context, set)])])
}

pub fn new_keys(context: &Context, keys: Vec<(Arc<str>, String)>, width: usize) -> Sheet<'_> {
    let title = text::count(keys.len(), "new host key");
    let len = keys.len();
    let record =
        move |index: usize| (vec![plain(&keys[index].0), plain(&keys[index].1)], Target::None);
    let advice = dim(context, "Compare these with the hosts' own before you trust them.", width);
    context.table(&["", ""], usize::MAX).lazy(title, len, record).under(advice)
}
