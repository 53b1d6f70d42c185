//! Doing the actions that only move or choose. Those that ask something of the engine are in
//! `request`.

use super::actions::Action;
use super::app::{App, Effect};
use super::cursor::Move;
use super::filter::SORTS;
use super::look::{Keymap, Theme};
use super::panes::{self, Slash};
use super::place::{Page, Place};
use super::prompt::Asking;
use crate::base::{clock, text};
use crate::plans::job;
use crate::state::Activity;

impl App {
    /// What would be lost, if anything.
    fn unfinished(&self) -> Option<String> {
        let loss = match self.context.staged.len() {
            _ if self.context.state.live.is_doing(Activity::Changing) => {
                "a change is running, and hosts not yet started would be left out".into()
            }
            0 => return None,
            staged => format!("{} would not be applied", text::count(staged, "staged fix")),
        };
        Some(format!("{loss}; quit again to leave anyway"))
    }

    fn quit(&mut self) -> Result<(), String> {
        match self.unfinished() {
            Some(warning) if self.toast.as_ref().is_none_or(|toast| toast.text != warning) => {
                return Err(warning);
            }
            _ => self.effects.push(Effect::Quit),
        }
        Ok(())
    }

    fn mark(&mut self) -> Result<(), String> {
        let hosts = self.pointed_at(&self.target()).or_else(|| Some(self.finding()?.hosts));
        let hosts =
            hosts.filter(|hosts| !hosts.is_empty()).ok_or("there is no host here to mark")?;
        let hosts: Vec<_> =
            hosts.iter().filter_map(|name| self.context.state.position(name)).collect();
        let marks = &mut self.context.marks;
        if hosts.iter().all(|index| marks.contains(index)) {
            hosts.iter().for_each(|index| _ = marks.remove(index));
        } else {
            marks.extend(hosts);
        }
        if self.pages.is_empty() && self.target().page().is_some_and(|page| page.host().is_some()) {
            self.travel(Move::Cells(1));
        }
        Ok(())
    }

    fn copy(&mut self) -> Result<(), String> {
        let state = &self.context.state;
        let last_command = state.runs.back().filter(|_| self.is_in(Action::Shell));
        let (what, text) = match (self.page(), self.finding(), last_command) {
            (Some(Page::Plan(id)), ..) => (
                "the plan, as a script",
                job::emit(state.plans.get(id).ok_or("the plan is gone")?, 120),
            ),
            (Some(Page::Raw(index, fact)), ..) => (
                "the command",
                state.hosts[*index]
                    .evidence
                    .get(fact.as_str())
                    .ok_or("it has not been read")?
                    .script
                    .to_string(),
            ),
            (Some(Page::Text(_, text)), ..) => ("the text", text.to_string()),
            (Some(Page::Entry(entry)), ..) => ("the text", entry.text.clone()),
            (Some(Page::Host(index) | Page::Rail(index, _)), ..) => {
                ("the host's name", self.context.name(*index).to_string())
            }
            (_, Some(finding), _) => ("the finding's hosts", finding.hosts.to_string()),
            (_, _, Some(run)) => ("the command", run.text.clone()),
            _ if self.pages.is_empty() && self.is_narrowed() => {
                ("the chosen hosts", self.chosen()?.to_string())
            }
            _ => match [self.page(), self.target().page()] {
                [Some(Page::Hosts(hosts)), _] | [_, Some(Page::Hosts(hosts))] => {
                    ("these hosts", hosts.to_string())
                }
                _ => ("the chosen hosts", self.chosen()?.to_string()),
            },
        };
        self.say(format!("copied {what}"));
        self.effects.push(Effect::Copy(text));
        Ok(())
    }

    fn open_host(&mut self, name: &str) -> Result<(), String> {
        let index =
            self.context.state.position(name).ok_or(format!("{name} is not in this fleet"))?;
        self.open(Page::Host(index));
        Ok(())
    }

    fn since(&mut self, span: &str) -> Result<(), String> {
        let seconds = clock::parse_span(span)
            .ok_or(format!("`{span}` is not a span such as 10m, 2h or 1d"))?;
        self.open(Page::Since(seconds.unsigned_abs().saturating_mul(1000)));
        Ok(())
    }

    fn help(&mut self) {
        let topic = match self.page() {
            Some(Page::Help(..)) => return,
            Some(Page::Briefing) => Action::Overview,
            Some(Page::Finding(_) | Page::Culprit(_) | Page::Plan(_) | Page::Waivers) => {
                Action::Triage
            }
            Some(Page::Host(_) | Page::Hosts(_)) => Action::Fleet,
            Some(Page::Switch(_) | Page::Cable(_)) => Action::Fabric,
            Some(Page::Rail(..)) => Action::Hello,
            _ => self.context.tab,
        };
        self.open(Page::Help(topic, self.useful_keys(&self.target())));
    }

    fn sort(&mut self) {
        self.context.sort = (self.context.sort + 1) % SORTS.len();
        self.context.refilter();
        *self.place_mut() = Place::default();
        self.say(format!("hosts are sorted by {}", SORTS[self.context.sort]));
    }

    pub fn perform(&mut self, action: Action, argument: &str) -> Result<(), String> {
        if action.needs_argument() && argument.is_empty() {
            self.ask(Asking::Palette { choice: 0 }, &format!("{action} "));
            return Ok(());
        }
        let page = self.drawn.rows.height.max(2) as isize - 1;
        match action {
            pane if panes::position(pane).is_some() => self.go(pane),
            Action::NextPane => self.next_pane(1),
            Action::PreviousPane => self.next_pane(-1),
            Action::Up => self.travel(Move::Rows(-1)),
            Action::Down => self.travel(Move::Rows(1)),
            Action::Left => self.travel(Move::Cells(-1)),
            Action::Right => self.travel(Move::Cells(1)),
            Action::PageUp => self.travel(Move::Rows(-page)),
            Action::PageDown => self.travel(Move::Rows(page)),
            Action::Top => self.travel(Move::Rows(isize::MIN)),
            Action::Bottom => self.travel(Move::Rows(isize::MAX)),
            Action::Open => self.enter()?,
            Action::Back => self.back()?,
            Action::Host => self.open_host(argument)?,
            Action::Briefing => self.open(Page::Briefing),
            Action::Since => self.since(argument)?,
            Action::Waivers => self.open(Page::Waivers),
            Action::Changes => self.go_to_view(Action::Installs, panes::name::CHANGES),
            Action::Filter if !argument.is_empty() => self.set_filter(argument)?,
            Action::Filter if self.slash() == Slash::FiltersHosts => self.ask(Asking::Filter, ""),
            Action::Filter => self.ask(Asking::Search, ""),
            Action::NextMatch => self.next_match()?,
            Action::Mark => self.mark()?,
            Action::View => self.next_view(),
            Action::Mode => self.place_mut().mode += 1,
            Action::Sort => self.sort(),
            Action::Copy => self.copy()?,
            Action::Freeze => match self.frozen.take() {
                Some(latest) => self.update(latest),
                None => self.frozen = Some(self.context.state.clone()),
            },
            Action::LookAhead => self.context.looks_ahead ^= true,
            Action::Export => self.export(argument),
            Action::WorkOrder => self.write_work_order(argument, "html"),
            Action::Handover => self.write_handover(argument),
            Action::Palette => self.ask(Asking::Palette { choice: 0 }, ""),
            Action::Help => self.help(),
            Action::Theme => self.context.look.theme = Theme::load(argument)?,
            Action::Keymap => self.context.look.keymap = Keymap::load(argument)?,
            Action::Bell => {
                self.context.look.has_bell ^= true;
                self.say(if self.context.look.has_bell {
                    "the bell rings when something begins to fail"
                } else {
                    "the bell is off"
                });
            }
            Action::Mouse => {
                self.context.look.has_mouse ^= true;
                self.effects.push(Effect::Mouse);
            }
            Action::Suspend => self.effects.push(Effect::Suspend),
            Action::Quit => self.quit()?,
            other if self.player.is_some() => self.play(other, argument)?,
            _ if self.context.state.live.watched.is_some() => {
                return Err(
                    "you are only watching; `sharpdeck attach --take-over` puts you in charge"
                        .into(),
                );
            }
            other => self.request(other, argument)?,
        }
        Ok(())
    }
}
