//! Which hosts differ: a row for each set of versions, with the columns that differ first.

use ratatui::layout::Size;

use super::parts::{dim, hosts_page, no_host_shown};
use crate::base::text;
use crate::console::context::Context;
use crate::console::digest::kinds::Kind;
use crate::console::ink::{BOLD, plain, span};
use crate::console::place::Place;
use crate::console::sheet::Sheet;
use crate::inventory::Role;

const TITLE: &str = "Versions";
const HOSTS_WIDTH: usize = 28;

pub fn panel<'a>(context: &'a Context, place: &Place, size: Size) -> Sheet<'a> {
    let theme = &context.look.theme;
    let width = size.width.into();
    if let Some(empty) = no_host_shown(context, TITLE, width) {
        return empty;
    }
    let kinds = context.digest().kinds();
    let shift = place.shift % kinds.columns.len().max(1);
    let columns = &kinds.columns[shift..];
    let version = move |kind: &Kind, name: &&str| {
        let own = kind.versions.get(*name);
        let words = own.map_or("none", String::as_str);
        match kind.role {
            _ if kind.versions.is_empty() => span("?", theme.dim),
            Role::Compute if own != kinds.usual.get(name) => {
                span(format!("{words} ▲"), theme.warn.patch(BOLD))
            }
            Role::Compute => plain(words),
            _ => span(words, theme.dim),
        }
    };
    let record = move |index: usize| {
        let kind = &kinds.shown[index];
        let lead = [
            span(text::shorten(kind.hosts.folded(), HOSTS_WIDTH), theme.accent),
            span(format!("{:>5}", kind.hosts.len()), theme.dim),
        ];
        let cells = lead.into_iter().chain(columns.iter().map(|name| version(kind, name)));
        (cells.collect(), hosts_page(context, &kind.hosts).into())
    };
    let titles = [&["hosts", "count"], columns].concat();
    let help = "▲ differs from most compute hosts. Left and Right scroll the columns.";
    // No column gives way: the table is cut at the edge, and scrolls.
    let table = context.table(&titles, usize::MAX);
    table
        .lazy(TITLE, kinds.shown.len(), record)
        .noted("equal hosts share a row")
        .over(dim(context, help, width))
}
