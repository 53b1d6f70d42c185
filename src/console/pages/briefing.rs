//! What the next shift needs first: what has changed, and what is open, drained, waived or noted.

use ratatui::style::Style;

use super::waivers;
use crate::base::text;
use crate::console::actions::Action;
use crate::console::context::Context;
use crate::console::digest::todo::Turn;
use crate::console::ink::{glyph, plain, span, wrapped};
use crate::console::panels::parts::{age_since, dim, heading, hosts, hosts_page};
use crate::console::panels::{changes, net, verdict};
use crate::console::place::Target;
use crate::console::sheet::{Row, Sheet};
use crate::console::table::Record;
use crate::state::State;

/// Of each section. The rest is in its own pane.
const SHOWN: usize = 30;

fn section(context: &Context, title: &str, rows: Vec<Row>) -> Vec<Row> {
    let [_, mut title] = heading(context, title);
    if rows.is_empty() {
        title.line.push_span(span("  none", context.look.theme.dim));
    }
    let more = rows.len().checked_sub(SHOWN).filter(|more| *more > 0);
    let more = more.map(|more| {
        Row::new([span(format!("{} not shown", text::count(more, "line")), context.look.theme.dim)])
    });
    [title].into_iter().chain(rows.into_iter().take(SHOWN)).chain(more).collect()
}

fn table(context: &Context, records: Vec<Record>, width: usize) -> Vec<Row> {
    context.table(&["", "", "", "", "", ""], width).rows(records)
}

fn changed(context: &Context, earlier: &State, width: usize) -> Vec<Row> {
    if context.state.surveyed.is_none() {
        return dim(context, "The hosts are still being read.", width);
    }
    table(
        context,
        context
            .digest()
            .since_session(earlier)
            .iter()
            .map(|shift| net::record(context, shift))
            .collect(),
        width,
    )
}

fn open(context: &Context, width: usize) -> Vec<Row> {
    let theme = &context.look.theme;
    let items =
        context.digest().todo().iter().filter(|item| item.turn == Turn::Now).take(SHOWN * 10);
    let records = items.map(|item| {
        let since = item.since.map(|since| age_since(context, since)).unwrap_or_default();
        let cells = vec![
            glyph(Some(item.status), theme),
            span(text::shorten(&item.place, 28), theme.accent),
            plain(&item.what),
            span(since, theme.dim),
            span(&item.owners, theme.dim),
        ];
        (cells, item.page.clone().into())
    });
    table(context, records.collect(), width)
}

fn out_of_service(context: &Context, width: usize) -> Vec<Row> {
    let slurm = &context.state.slurm;
    if !slurm.has_answered() {
        return dim(context, slurm.gap.as_deref().unwrap_or("Slurm has not answered."), width);
    }
    let records = slurm.out_of_service.iter().map(|(set, node)| {
        (
            vec![span("d", context.look.theme.warn), hosts(context, set), plain(node.to_string())],
            hosts_page(context, set).into(),
        )
    });
    table(context, records.collect(), width)
}

fn notes(context: &Context, sessions: &[&State], width: usize) -> Vec<Row> {
    let rows = sessions.iter().flat_map(|session| session.notes.iter().rev()).flat_map(|note| {
        let about = if note.hosts.is_empty() {
            String::new()
        } else {
            format!("{}: ", text::shorten(note.hosts.folded(), 60))
        };
        let target = if note.hosts.is_empty() {
            Target::None
        } else {
            hosts_page(context, &note.hosts).into()
        };
        let words = format!("{about}{} ({})", note.text, note.given);
        wrapped(&words, 0, width, Style::new()).into_iter().map(move |row| row.to(target.clone()))
    });
    rows.collect()
}

fn origin(context: &Context, width: usize) -> Vec<Row> {
    let words = match context.predecessor.as_ref().map(|slot| slot.get()) {
        None => return Vec::new(),
        Some(None) => "Reading the last session's record…".into(),
        Some(Some(Err(why))) => format!("The last session's record cannot be used: {why}"),
        Some(Some(Ok(earlier))) => {
            let header = &earlier.header;
            let how = if earlier.is_closed { "ended" } else { "was last heard of" };
            format!(
                "{}'s session {how} {} ago, at {}.",
                header.operator(),
                age_since(context, header.seconds(earlier.now)),
                header.time(earlier.now, "%F %R")
            )
        }
    };
    dim(context, &words, width)
}

pub fn sheet(context: &Context, width: usize) -> Sheet<'_> {
    let state = &*context.state;
    let earlier = context.earlier().map(|earlier| &**earlier);
    let untaken = earlier.filter(|_| state.resumed.is_none());
    let mut head = [vec![verdict::row(context, width)], origin(context, width)].concat();
    if untaken.is_some_and(|earlier| {
        earlier.waivers.len() + earlier.notes.len() + earlier.trials.len() + earlier.owners().len()
            > 0
    }) {
        let words = format!(
            "Its waivers, notes, owners and test results count only once {} takes them over.",
            context.key(Action::Resume)
        );
        head.extend(wrapped(&words, 0, width, context.look.theme.warn));
    }
    let sessions: Vec<_> = [state].into_iter().chain(untaken).collect();
    let waived: Vec<_> =
        sessions.iter().flat_map(|session| session.waivers.iter().cloned()).collect();
    let mut rows = Vec::new();
    rows.extend(
        earlier.iter().flat_map(|earlier| {
            section(context, "Changed since", changed(context, earlier, width))
        }),
    );
    rows.extend(section(context, "Open", open(context, width)));
    rows.extend(section(context, "Drained or down", out_of_service(context, width)));
    rows.extend(section(context, "Waived", waivers::rows(context, &waived, width)));
    rows.extend(section(context, "Notes", notes(context, &sessions, width)));
    let deeds =
        context.changes().map(|(session, change)| changes::record(context, session, change));
    rows.extend(section(context, "Changes made", table(context, deeds.collect(), width)));
    Sheet::new("Briefing", rows).under(head).noted("Esc goes on to the Overview")
}
