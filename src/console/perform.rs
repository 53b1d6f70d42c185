//! Doing the actions that only move or choose. Those that ask something of the engine are in
//! `request`.

use super::actions::Action;
use super::app::{App, Effect};
use super::context::Context;
use super::filter::{Filter, SORTS};
use super::look::{Keymap, Theme};
use super::panes::{Move, Pane, Reaction, Slot};
use super::place::{Page, Place};
use super::prompt::Asking;
use super::sheet::Target;
use crate::engine::protocol::Command;
use crate::plans::job;
use crate::state::Activity;
use crate::{report, settings};

impl App {
    pub fn go(&mut self, pane: Action) {
        while !self.pages.is_empty() {
            self.close_page();
        }
        self.context.tab = pane;
        if pane == Action::Shell && self.player.is_none() {
            self.ask_for_command();
        }
    }

    /// The line opens even with no host to run on, or what is typed next would be taken for keys.
    pub fn ask_for_command(&mut self) {
        let hosts = self.commandable().inspect_err(|why| self.say(why)).unwrap_or_default();
        self.ask(Asking::Command { hosts, recalled: 0 }, "");
    }

    /// Leaving a plan that was asked for declines it.
    pub fn close_page(&mut self) {
        if let Some((Page::Plan(plan), _)) = self.pages.pop()
            && self.context.state.proposal.1.as_ref() == Some(&plan)
            && self.player.is_none()
        {
            self.effects.push(Effect::Engine(Command::Decline(plan)));
        }
    }

    pub fn open(&mut self, page: Page) {
        if self.page() != Some(&page) {
            self.pages.push((page, Place::default()));
        }
    }

    /// Lets the pane that has the keys answer, unless a page lies over it.
    fn offer(
        &mut self,
        ask: impl FnOnce(&mut dyn Pane, &Context, &mut Place) -> Reaction,
    ) -> Reaction {
        if !self.pages.is_empty() {
            return Reaction::Usual;
        }
        let position = self.position(self.focus());
        let Slot { pane, place, .. } = &mut self.slots[position];
        ask(&mut **pane, &self.context, place)
    }

    pub fn move_by(&mut self, rows: isize, cells: isize) {
        self.travel(Move::By { rows, cells });
    }

    pub fn travel(&mut self, step: Move) {
        let width = self.drawn.rows.width.into();
        if self.offer(|pane, context, place| pane.travel(context, place, width, step))
            == Reaction::Handled
        {
            return;
        }
        let rows = match step {
            Move::To { row, .. } => return self.place_mut().cursor = row,
            Move::By { rows, .. } => rows,
        };
        let sheet = self.sheet(self.drawn.rows.as_size());
        let len = sheet.len;
        let is_text = !sheet.has_cursor;
        drop(sheet);
        let place = self.place_mut();
        if is_text {
            place.scroll = place.scroll.saturating_add_signed(rows).min(len);
            place.cursor = place.scroll;
        } else {
            place.cursor = place.cursor.saturating_add_signed(rows).min(len.saturating_sub(1));
        }
    }

    /// Moves to the first line that has the search's text, starting `skip` lines on.
    pub fn find(&mut self, skip: usize) -> Result<(), String> {
        let sheet = self.sheet(self.drawn.rows.as_size());
        let place = self.place();
        let wanted = Some(place.search.to_lowercase())
            .filter(|wanted| !wanted.is_empty())
            .ok_or("there is no search")?;
        let found = (0..sheet.len)
            .map(|step| (place.cursor + skip + step) % sheet.len)
            .find(|&index| (sheet.row)(index).line.to_string().to_lowercase().contains(&wanted));
        drop(sheet);
        let found = found.ok_or(format!("`{wanted}` is not here"))?;
        let place = self.place_mut();
        place.cursor = found;
        place.scroll = found.saturating_sub(2);
        Ok(())
    }

    pub fn is_searchable(&self) -> bool {
        self.bare_pane().is_none_or(|slot| slot.pane.is_searchable())
    }

    pub fn set_filter(&mut self, text: &str) -> Result<(), String> {
        self.context.filter = Filter::parse(text, &self.context.state)?;
        self.refilter();
        Ok(())
    }

    fn back(&mut self) -> Result<(), String> {
        if !self.place().search.is_empty() {
            self.place_mut().search.clear();
        } else if !self.pages.is_empty() {
            self.close_page();
        } else if !self.context.marks.is_empty() {
            self.context.marks.clear();
            self.say("marks cleared");
        } else if self.context.tab != Action::Overview {
            self.context.tab = Action::Overview;
        } else {
            self.set_filter("")?;
        }
        Ok(())
    }

    fn enter(&mut self) -> Result<(), String> {
        self.pin();
        match self.target() {
            Target::Page(page) => self.open(page),
            Target::Recipe(recipe) => self.perform(Action::Install, recipe)?,

            Target::None if self.is_in(Action::Shell) && self.player.is_none() => {
                self.ask_for_command()
            }
            Target::None if self.is_in(Action::Triage) => self.context.tab = Action::Fleet,
            Target::None | Target::Switch(_) => {}
        }
        Ok(())
    }

    /// Keeps the selection where it is, whatever news comes.
    pub fn pin(&mut self) {
        let target = self.target();
        self.offer(|pane, _, _| {
            pane.hold(&target);
            Reaction::Handled
        });
    }

    fn next_pane(&mut self, step: isize) {
        let tabs = self.tabs();
        let at = tabs.iter().position(|(tab, _)| *tab == self.context.tab).unwrap_or(0);
        self.go(tabs[(at as isize + step).rem_euclid(tabs.len() as isize) as usize].0);
    }

    fn export(&mut self, name: &str) {
        let state = &self.context.state;
        let (kind, csv) = if self.is_in(Action::Fabric) {
            ("cables", report::csv::cables(state))
        } else {
            ("checks", report::csv::checks(state))
        };
        let usual = format!(
            "sharpdeck-{kind}-{}.csv",
            state.header.time(self.context.now, "%Y%m%d-%H%M%S")
        );
        self.effects.push(Effect::Write(
            settings::expand_home(if name.is_empty() { &usual } else { name }),
            csv,
        ));
    }

    fn work_order(&mut self, name: &str) {
        let state = &self.context.state;
        let time = state.header.time(self.context.now, "%Y%m%d-%H%M%S");
        let usual = format!("sharpdeck-work-order-{time}.html");
        let path = settings::expand_home(if name.is_empty() { &usual } else { name });
        let order = report::work_order::for_file(state, &path);
        self.effects.push(Effect::Write(path, order));
    }

    fn quit(&mut self) -> Result<(), String> {
        let warning = "a change is running, and hosts not yet started would be left out; quit again \
                 to leave anyway";
        let was_warned = self.toast.as_ref().is_some_and(|(text, ..)| text == warning);
        if self.context.state.live.is_doing(Activity::Changing) && !was_warned {
            return Err(warning.into());
        }
        self.effects.push(Effect::Quit);
        Ok(())
    }

    fn mark(&mut self) -> Result<(), String> {
        let of_finding = || {
            Some(
                self.finding()?
                    .hosts
                    .iter()
                    .filter_map(|name| self.context.state.position(name))
                    .collect(),
            )
        };
        let hosts: Vec<_> = self
            .host()
            .map(|index| vec![index])
            .or_else(of_finding)
            .ok_or("there is no host here to mark")?;
        if hosts.iter().all(|index| self.context.marks.contains(index)) {
            hosts.iter().for_each(|index| _ = self.context.marks.remove(index))
        } else {
            self.context.marks.extend(hosts)
        }
        if self.is_in(Action::Fleet) {
            // To the next cell, or in a view that has none, the next row.
            let before = self.place().cursor;
            self.move_by(0, 1);
            if self.place().cursor == before {
                self.move_by(1, 0);
            }
        }
        Ok(())
    }

    fn copy(&mut self) -> Result<(), String> {
        let (what, text) = match (self.page(), self.finding()) {
            (Some(Page::Plan(id)), _) => (
                "the plan, as a script",
                job::emit(self.context.state.plans.get(id).ok_or("the plan is gone")?, 120),
            ),
            (Some(Page::Raw(index, fact)), _) => (
                "the command",
                self.context.state.hosts[*index]
                    .evidence
                    .get(fact)
                    .ok_or("it has not been read")?
                    .script
                    .to_string(),
            ),
            (Some(Page::Text(_, text)), _) => ("the text", text.to_string()),
            (Some(Page::Host(index, _) | Page::Rails(index)), _) => {
                ("the host's name", self.context.name(*index).to_string())
            }
            (_, Some(finding)) => ("the finding's hosts", finding.hosts.to_string()),
            (None, None) if self.is_in(Action::Shell) && !self.context.state.runs.is_empty() => (
                "the command",
                self.context.state.runs.back().map(|run| run.text.clone()).unwrap_or_default(),
            ),
            _ => ("the chosen hosts", self.chosen()?.to_string()),
        };
        self.say(format!("copied {what}"));
        self.effects.push(Effect::Copy(text));
        Ok(())
    }

    pub fn perform(&mut self, action: Action, argument: &str) -> Result<(), String> {
        if action.needs_argument() && argument.is_empty() {
            self.ask(Asking::Palette { choice: 0 }, &format!("{action} "));
            return Ok(());
        }
        if self.tabs().iter().any(|(tab, _)| *tab == action) {
            self.go(action);
            return Ok(());
        }
        let target = self.target();
        if self.offer(|pane, context, place| pane.act(action, context, place, &target))
            == Reaction::Handled
        {
            return Ok(());
        }
        let page = self.drawn.rows.height.max(2) as isize - 1;
        match action {
            Action::NextPane => self.next_pane(1),
            Action::PreviousPane => self.next_pane(-1),
            Action::Up => self.move_by(-1, 0),
            Action::Down => self.move_by(1, 0),
            Action::Left => self.move_by(0, -1),
            Action::Right => self.move_by(0, 1),
            Action::PageUp => self.move_by(-page, 0),
            Action::PageDown => self.move_by(page, 0),
            Action::Top => self.move_by(isize::MIN, 0),
            Action::Bottom => self.move_by(isize::MAX, 0),
            Action::Open => self.enter()?,
            Action::Back => self.back()?,
            Action::Host => self.open(Page::Host(
                self.context
                    .state
                    .names()
                    .position(argument)
                    .ok_or(format!("{argument} is not in this fleet"))?,
                None,
            )),
            Action::Filter if !argument.is_empty() => self.set_filter(argument)?,
            Action::Filter if self.is_searchable() => self.ask(Asking::Search, ""),
            Action::Filter => self.ask(Asking::Filter, ""),
            Action::NextMatch => self.find(1)?,
            Action::Mark => self.mark()?,
            Action::View => {
                let place = self.place_mut();
                place.view += 1;
                place.scroll = 0;
                place.cursor = 0;
            }
            Action::Sort => {
                self.context.sort = (self.context.sort + 1) % SORTS.len();
                self.refilter();
                self.place_in(Action::Fleet).cursor = 0;
            }
            Action::Copy => self.copy()?,
            Action::Freeze => match self.frozen.take() {
                Some(latest) => self.update(latest),
                None => self.frozen = Some(self.context.state.clone()),
            },
            Action::LookAhead => return Err("that is for the Triage pane".into()),
            Action::Export => self.export(argument),
            Action::WorkOrder => self.work_order(argument),
            Action::Palette => self.ask(Asking::Palette { choice: 0 }, ""),
            Action::Help => self.open(Page::Help),
            Action::Theme => self.context.look.theme = Theme::load(argument)?,
            Action::Keymap => self.context.look.keymap = Keymap::load(argument)?,
            Action::Mouse => {
                self.context.look.has_mouse = !self.context.look.has_mouse;
                self.effects.push(Effect::Mouse);
            }
            Action::Suspend => self.effects.push(Effect::Suspend),
            Action::Quit => self.quit()?,
            other if self.player.is_some() => self.play(other, argument)?,
            other => self.request(other, argument)?,
        }
        Ok(())
    }
}
