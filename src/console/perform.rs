//! Doing the actions that only move or choose. Those that ask something of the engine are in `request`.

use super::actions::Action;
use super::app::{App, Asking, Effect, Page, Pane, Place};
use super::filter::{Filter, SORTS};
use super::look::{Keymap, Theme};
use super::panes::{self, fleet, triage};
use super::sheet::Target;
use crate::engine::serve::Command;
use crate::plans::job;

impl App {
    pub fn go(&mut self, pane: Pane) {
        while !self.pages.is_empty() {
            self.close_page();
        }
        self.pane = pane;
        if pane == Pane::Shell && self.player.is_none() {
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
            && self.state.proposal.1.as_ref() == Some(&plan)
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

    pub fn move_by(&mut self, rows: isize, cells: isize) {
        if self.is_in(Pane::Triage) {
            let (findings, selected) = (triage::listed(self), triage::selected(self));
            let at = findings
                .iter()
                .position(|finding| Some(*finding) == selected)
                .unwrap_or(0)
                .saturating_add_signed(rows);
            return self.pinned =
                findings.get(at).or(findings.last()).map(|finding| finding.id.clone());
        }
        if fleet::is_map(self) {
            return self.place_mut().cursor = fleet::moved(self, rows, cells);
        }
        let sheet = panes::in_focus(self, self.drawn.rows.as_size());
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
        let (sheet, place) = (panes::in_focus(self, self.drawn.rows.as_size()), self.place());
        let wanted = Some(place.search.to_lowercase())
            .filter(|wanted| !wanted.is_empty())
            .ok_or("there is no search")?;
        let found = (0..sheet.len)
            .map(|step| (place.cursor + skip + step) % sheet.len)
            .find(|&index| (sheet.row)(index).line.to_string().to_lowercase().contains(&wanted));
        drop(sheet);
        let (found, place) = (found.ok_or(format!("`{wanted}` is not here"))?, self.place_mut());
        (place.cursor, place.scroll) = (found, found.saturating_sub(2));
        Ok(())
    }

    pub fn is_searchable(&self) -> bool {
        !self.pages.is_empty() || matches!(self.pane, Pane::Fabric | Pane::Trees | Pane::Log)
    }

    pub fn set_filter(&mut self, text: &str) -> Result<(), String> {
        self.filter = Filter::parse(text, &self.state)?;
        self.refilter();
        Ok(())
    }

    fn back(&mut self) -> Result<(), String> {
        match () {
            () if !self.place().search.is_empty() => self.place_mut().search.clear(),
            () if !self.pages.is_empty() => self.close_page(),
            () if !self.marks.is_empty() => {
                self.marks.clear();
                self.say("marks cleared");
            }
            () if self.pane != Pane::Overview => self.pane = Pane::Overview,
            () => self.set_filter("")?,
        }
        Ok(())
    }

    fn enter(&mut self) -> Result<(), String> {
        self.pin();
        match self.target() {
            Target::Page(page) => self.open(page),
            Target::Recipe(recipe) => self.perform(Action::Install, recipe)?,
            Target::Switch(guid) if self.unfolded.remove(&guid) => {}
            Target::Switch(guid) => _ = self.unfolded.insert(guid),
            Target::None if self.is_in(Pane::Shell) && self.player.is_none() => {
                self.ask_for_command()
            }
            Target::None if self.is_in(Pane::Triage) => self.pane = Pane::Fleet,
            Target::None => {}
        }
        Ok(())
    }

    pub fn pin(&mut self) {
        if self.is_in(Pane::Triage) {
            self.pinned = triage::selected(self).map(|finding| finding.id.clone());
        }
    }

    fn mark(&mut self) -> Result<(), String> {
        let of_finding = || {
            Some(
                self.finding()?
                    .hosts
                    .iter()
                    .filter_map(|name| self.state.names().position(name))
                    .collect(),
            )
        };
        let hosts: Vec<_> = self
            .host()
            .map(|index| vec![index])
            .or_else(of_finding)
            .ok_or("there is no host here to mark")?;
        if hosts.iter().all(|index| self.marks.contains(index)) {
            hosts.iter().for_each(|index| _ = self.marks.remove(index))
        } else {
            self.marks.extend(hosts)
        }
        if self.is_in(Pane::Fleet) {
            self.move_by(isize::from(!fleet::is_map(self)), isize::from(fleet::is_map(self)));
        }
        Ok(())
    }

    fn copy(&mut self) -> Result<(), String> {
        let (what, text) = match (self.page(), self.finding()) {
            (Some(Page::Plan(id)), _) => (
                "the plan, as a script",
                job::emit(self.state.plans.get(id).ok_or("the plan is gone")?, 120),
            ),
            (Some(Page::Raw(index, fact)), _) => (
                "the command",
                self.state.hosts[*index]
                    .evidence
                    .get(fact)
                    .ok_or("it has not been read")?
                    .script
                    .to_string(),
            ),
            (Some(Page::Text(_, text)), _) => ("the text", text.to_string()),
            (Some(Page::Host(index, _) | Page::Rails(index)), _) => {
                ("the host's name", self.name(*index).to_string())
            }
            (_, Some(finding)) => ("the finding's hosts", finding.hosts.to_string()),
            _ if self.is_in(Pane::Shell) && !self.state.runs.is_empty() => (
                "the command",
                self.state.runs.back().map(|run| run.text.clone()).unwrap_or_default(),
            ),
            _ => ("the chosen hosts", self.chosen()?.to_string()),
        };
        self.say(format!("copied {what}"));
        self.effects.push(Effect::Copy(text));
        Ok(())
    }

    pub fn perform(&mut self, action: Action, argument: &str) -> Result<(), String> {
        let (page, panes) = (self.drawn.rows.height.max(2) as isize - 1, Pane::ALL.len());
        match action {
            _ if action.needs_argument() && argument.is_empty() => {
                self.ask(Asking::Palette { choice: 0 }, &format!("{action} "))
            }
            _ if (action as usize) < panes => self.go(Pane::ALL[action as usize]),
            Action::NextPane | Action::PreviousPane => self.go(Pane::ALL[(self.pane as usize
                + if action == Action::NextPane { 1 } else { panes - 1 })
                % panes]),
            Action::Up | Action::Down => self.move_by(if action == Action::Up { -1 } else { 1 }, 0),
            Action::Left | Action::Right if fleet::is_map(self) => {
                self.move_by(0, if action == Action::Left { -1 } else { 1 })
            }
            Action::Left | Action::Right => {}
            Action::PageUp | Action::PageDown => {
                self.move_by(if action == Action::PageUp { -page } else { page }, 0)
            }
            Action::Top | Action::Bottom => {
                self.move_by(if action == Action::Top { isize::MIN } else { isize::MAX }, 0)
            }
            Action::Open => self.enter()?,
            Action::Back => self.back()?,
            Action::Host => self.open(Page::Host(
                self.state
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
                let keeps_cursor =
                    self.is_in(Pane::Fleet) && self.place().view % fleet::VIEWS.len() < 2;
                let place = self.place_mut();
                (place.view, place.scroll, place.cursor) =
                    (place.view + 1, 0, if keeps_cursor { place.cursor } else { 0 });
            }
            Action::Sort => {
                self.sort = (self.sort + 1) % SORTS.len();
                self.refilter();
                self.places[Pane::Fleet as usize].cursor = 0;
            }
            Action::Copy => self.copy()?,
            Action::Freeze => match self.frozen.take() {
                Some(latest) => self.update(latest),
                None => self.frozen = Some(self.state.clone()),
            },
            Action::LookAhead => self.looks_ahead = !self.looks_ahead,
            Action::Export => {
                let (kind, csv) = if self.is_in(Pane::Fabric) {
                    ("cables", crate::report::csv::cables(&self.state))
                } else {
                    ("checks", crate::report::csv::checks(&self.state))
                };
                let usual = format!(
                    "sharpdeck-{kind}-{}.csv",
                    self.state.header.time(self.now, "%Y%m%d-%H%M%S")
                );
                self.effects.push(Effect::Write(
                    crate::settings::expand_home(if argument.is_empty() {
                        &usual
                    } else {
                        argument
                    }),
                    csv,
                ));
            }
            Action::Palette => self.ask(Asking::Palette { choice: 0 }, ""),
            Action::Help => self.open(Page::Help),
            Action::Theme => self.look.theme = Theme::load(argument)?,
            Action::Keymap => self.look.keymap = Keymap::load(argument)?,
            Action::Mouse => {
                self.look.has_mouse = !self.look.has_mouse;
                self.effects.push(Effect::Mouse);
            }
            Action::Suspend => self.effects.push(Effect::Suspend),
            Action::Quit => {
                let warning = "a change is running, and hosts not yet started would be left out; quit again to leave anyway";
                if self.state.live.activities.contains("changing")
                    && self.toast.as_ref().is_none_or(|(text, ..)| text != warning)
                {
                    return Err(warning.into());
                }
                self.effects.push(Effect::Quit);
            }
            _ if self.player.is_some() => self.play(action, argument)?,
            _ => self.request(action, argument)?,
        }
        Ok(())
    }
}
