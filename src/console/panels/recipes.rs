//! The recipes, in the order to install them, each with what is installed, wanted and offered.

use std::cmp::Reverse;
use std::sync::Arc;

use ratatui::layout::Size;
use ratatui::text::Span;

use super::parts::dim;
use crate::base::{Requirement, group_by, text};
use crate::console::actions::Action;
use crate::console::context::Context;
use crate::console::ink::{plain, span};
use crate::console::place::{Place, Target};
use crate::console::sheet::Sheet;
use crate::events::Versions;
use crate::plans::install::order::{self, Want};

/// Each version with the number of hosts that have it, the commonest first.
fn installed<'a>(sets: &[(&'a Versions, usize)], recipe: &str) -> Vec<(&'a String, usize)> {
    let found = sets.iter().filter_map(|(versions, hosts)| Some((versions.get(recipe)?, *hosts)));
    let counts = group_by(found).into_iter().map(|(version, hosts)| (version, hosts.iter().sum()));
    let mut counts: Vec<_> = counts.collect();
    counts.sort_by_key(|(_, hosts)| Reverse(*hosts));
    counts
}

fn offered(context: &Context, recipe: &str) -> Span<'static> {
    let theme = &context.look.theme;
    match context.state.offered.get(recipe) {
        Some(Ok(versions)) => plain(versions.last().map_or("none", String::as_str)),
        Some(Err(why)) => span(format!("? {}", text::shorten(why, 24)), theme.dim),
        None => span("-", theme.dim),
    }
}

pub fn panel<'a>(context: &'a Context, _: &Place, size: Size) -> Sheet<'a> {
    let state = &context.state;
    let theme = &context.look.theme;
    let width = size.width.into();
    let sets = context.shown.iter().map(|&index| &state.hosts[index].profile.recipes);
    let sets = group_by(sets.map(|set| (Arc::as_ptr(set), set)));
    let sets: Vec<_> = sets.iter().map(|(_, alike)| (alike[0], alike.len())).collect();
    let mut recipes: Vec<_> = order::recipes().collect();
    recipes.sort_by_key(|recipe| (*recipe == order::SHARP_AM, Want::latest(recipe).rank()));
    let record = |recipe: &'static str| {
        let counts = installed(&sets, recipe);
        let wanted = state.header.expected.get(recipe);
        let is_amiss = match wanted.and_then(|wanted| wanted.parse::<Requirement>().ok()) {
            Some(Requirement::Absent) => !counts.is_empty(),
            Some(wanted) => {
                counts.is_empty() || !counts.iter().all(|(own, _)| wanted.is_met_by(own))
            }
            None => counts.len() > 1,
        };
        let words: Vec<_> =
            counts.iter().map(|(version, hosts)| format!("{version} on {hosts}")).collect();
        let cells = vec![
            plain(recipe),
            match (words.is_empty(), is_amiss) {
                (true, false) => span("-", theme.dim),
                (true, true) => span("▲ none", theme.warn),
                (false, true) => span(format!("▲ {}", words.join(", ")), theme.warn),
                (false, false) => plain(words.join(", ")),
            },
            wanted.map_or(span("-", theme.dim), plain),
            offered(context, recipe),
            span(if width >= 100 { order::about(recipe) } else { "" }, theme.dim),
        ];
        (cells, Target::Recipe(recipe))
    };
    let help = format!(
        "They stand in the order to install them. For SHARP, hosts need doca-ofed, nccl, and hpcx or sharp. {} shows a plan; {} asks the repositories what they offer. To pin a version: {} nccl=2.27.5",
        context.key(Action::Open),
        context.key(Action::Recheck),
        context.key(Action::Install),
    );
    let table = context.table(&["recipe", "installed", "wanted", "offered", ""], width);
    table
        .sheet("Recipes", recipes.into_iter().map(record).collect())
        .over(dim(context, &help, width))
}
