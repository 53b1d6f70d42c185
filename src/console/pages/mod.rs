//! What Enter opens, one kind of page to a file.

mod briefing;
mod cable;
mod change;
mod culprit;
pub mod finding;
mod help;
mod host;
mod hosts;
mod job;
pub mod plan;
mod rail;
mod remedy;
mod switch;
mod text;
mod waivers;

use ratatui::layout::Size;

use super::actions::{Action, Hint};
use super::context::Context;
use super::panels::net;
use super::place::{Page, Place, Setting};
use super::sheet::Sheet;

pub fn sheet<'a>(
    context: &'a Context,
    page: &Page,
    place: &Place,
    size: Size,
    setting: Setting,
) -> Sheet<'a> {
    let width = size.width.into();
    match page {
        Page::Finding(id) => finding::sheet(context, id, width, setting),
        Page::Culprit(part) => culprit::sheet(context, part, width),
        Page::Host(index) => host::sheet(context, *index, place, width, setting),
        Page::Hosts(hosts) => hosts::sheet(context, hosts, width),
        Page::Rail(index, name) => rail::sheet(context, *index, name, width),
        Page::Switch(guid) => switch::sheet(context, *guid, width),
        Page::Cable(socket) => cable::sheet(context, *socket, width),
        Page::Job(holder) => job::sheet(context, holder, width),
        Page::Raw(index, fact) => text::raw(context, *index, fact, width),
        Page::Plan(id) => plan::sheet(context, id, width),
        Page::Change(id) => change::sheet(context, id, width),
        Page::Entry(entry) => text::entry(context, entry, width),
        Page::Text(title, words) => text::long(context, title, words, width),
        Page::Keys(keys) => hosts::new_keys(context, keys.clone(), width),
        Page::Since(millis) => net::over(context, *millis, width),
        Page::Briefing => briefing::sheet(context, width),
        Page::Waivers => waivers::sheet(context, width),
        Page::Help(pane, hints) => help::sheet(context, *pane, hints, width),
    }
}

/// The keys that matter most on a page, the first first.
pub fn hints(context: &Context, page: &Page) -> Vec<Hint> {
    let own: &[Hint] = match page {
        Page::Plan(id) => return plan::hints(context, id),
        Page::Keys(_) => return vec![(Action::Fix, "trust them all"), (Action::Back, "leave")],
        Page::Finding(_) => &[
            (Action::Waive, "waive"),
            (Action::Drain, "drain"),
            (Action::Copy, "copy hosts"),
            (Action::Ssh, "ssh"),
        ],
        Page::Culprit(_) | Page::Cable(_) => &[
            (Action::Retest, "retest"),
            (Action::Drain, "drain"),
            (Action::WorkOrder, "work order"),
            (Action::Waive, "waive"),
        ],
        Page::Host(_) => &[
            (Action::View, "next tab"),
            (Action::Drain, "drain"),
            (Action::Note, "note"),
            (Action::Ssh, "ssh"),
            (Action::Mark, "mark"),
        ],
        Page::Hosts(_) | Page::Rail(..) | Page::Job(_) => {
            &[(Action::Mark, "mark"), (Action::Recheck, "re-check"), (Action::Note, "note")]
        }
        Page::Switch(_) => &[(Action::NextMatch, "next fault"), (Action::WorkOrder, "work order")],
        Page::Change(_) => &[(Action::Undo, "undo this")],
        Page::Since(_) => &[],
        Page::Briefing if context.earlier().is_some() && context.state.resumed.is_none() => {
            &[(Action::Resume, "take over")]
        }
        Page::Briefing => &[(Action::Handover, "write the page")],
        Page::Waivers => &[(Action::Waive, "lift")],
        Page::Raw(..) | Page::Text(..) | Page::Entry(_) | Page::Help(..) => {
            return vec![
                (Action::Back, "back"),
                (Action::Filter, "search"),
                (Action::NextMatch, "next"),
                (Action::Copy, "copy"),
            ];
        }
    };
    [&[(Action::Open, "open"), (Action::Back, "back")], own].concat()
}
