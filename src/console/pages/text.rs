//! Pages that are only text: a command's raw output, a log, a line of the timeline.

use std::sync::Arc;

use ratatui::style::Style;

use crate::base::text;
use crate::console::context::Context;
use crate::console::ink::{span, wrap};
use crate::console::panels::parts::empty;
use crate::console::sheet::{Row, Sheet, Stops};
use crate::state::entry::Entry;

/// Wrapped once, since it may be a megabyte. `name` tells one text from another.
fn wrapped_once<'a>(
    context: &'a Context,
    title: &str,
    name: String,
    width: usize,
    words: impl FnOnce() -> String,
) -> Sheet<'a> {
    let mut cache = context.wrapped.borrow_mut();
    let known = cache.take().filter(|(old, old_width, _)| *old == name && *old_width == width);
    let lines = cache
        .insert(known.unwrap_or_else(|| (name, width, Arc::new(wrap(&words(), width)))))
        .2
        .clone();
    let len = lines.len();
    let row = move |index: usize| {
        let line: &String = &lines[index];
        Row::new([span(
            line,
            if line.starts_with("── ") { context.look.theme.accent } else { Style::new() },
        )])
    };
    Sheet::lazy(text::shorten(title, 60), len, row).stopping(Stops::Nowhere)
}

pub fn long<'a>(context: &'a Context, title: &str, words: &Arc<str>, width: usize) -> Sheet<'a> {
    wrapped_once(context, title, crate::base::hash::short(&**words), width, || words.to_string())
}

pub fn entry<'a>(context: &'a Context, entry: &Entry, width: usize) -> Sheet<'a> {
    let words = format!("{}\n{}\n\n{}", entry.text, entry.hosts, entry.details.join("\n"));
    long(context, &context.state.header.time(entry.at, "Log › %F %T"), &words.into(), width)
}

pub fn raw<'a>(context: &'a Context, index: usize, fact: &str, width: usize) -> Sheet<'a> {
    let title = format!("{} › {fact}", context.name(index));
    let Some(evidence) = context.state.hosts[index].evidence.get(fact) else {
        return empty(context, &title, "It has not been read at this point.", width);
    };
    let when = context.state.header.time(evidence.at, "%T");
    let who = if evidence.root { "root" } else { "the login user" };
    wrapped_once(context, &title, format!("{title} {}", evidence.at), width, || {
        let output = evidence.output();
        format!(
            "── Output at {when}, {}\n{}\n── Command, as {who}\n{}",
            output.verdict(),
            output.text(),
            evidence.script
        )
    })
}
