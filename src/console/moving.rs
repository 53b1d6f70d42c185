//! Going from pane to pane and from page to page, and moving within one.

use super::actions::Action;
use super::app::App;
use super::cursor::Move;
use super::filter::Filter;
use super::pages::finding;
use super::panes::{self, PANES, Slash, Stay};
use super::place::{Page, Place, Target};
use super::prompt::Asking;
use crate::console::digest::heat::{Level, Measure};
use crate::engine::protocol::Command;
use crate::model::Status;

impl App {
    pub fn go(&mut self, pane: Action) {
        while !self.pages.is_empty() {
            self.close_page();
        }
        self.context.tab = pane;
        self.detour = None;
        if pane == Action::Overview && self.view_number() != 0 {
            *self.stay_mut() = Stay::default();
        }
        if pane == Action::Shell && self.player.is_none() {
            self.ask_for_command();
        }
    }

    pub fn go_to_view(&mut self, pane: Action, name: &str) {
        self.go(pane);
        let view = self.views().iter().position(|view| view.name == name).unwrap_or(0);
        *self.stay_mut() = Stay { view, ..Stay::default() };
    }

    /// The cursor stays on what it was on, if the other view shows that too.
    pub fn choose_view(&mut self, view: usize) {
        let stay = self.stay_mut();
        *stay =
            Stay { view, place: Place { anchor: stay.place.anchor.take(), ..Place::default() } };
        if let Some(names) = self.view_names().filter(|_| !self.context.is_boxed()) {
            self.say(super::ink::choices(&names, &self.view().name));
        }
    }

    /// Where there is but one view, the key turns to the next tab or the command before.
    pub fn next_view(&mut self) {
        match self.views().len() {
            count if count > 1 && self.pages.is_empty() => {
                self.choose_view((self.view_number() + 1) % count)
            }
            _ => {
                let place = self.place_mut();
                *place = Place { mode: place.mode + 1, ..Place::default() };
            }
        }
    }

    pub fn next_pane(&mut self, step: isize) {
        let at = panes::position(self.context.tab).unwrap_or(0);
        self.go(PANES[(at as isize + step).rem_euclid(PANES.len() as isize) as usize].tab);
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
            self.send(Command::Decline(plan));
        }
    }

    pub fn open(&mut self, page: Page) {
        if self.page() != Some(&page) {
            self.pages.push((page, Place::default()));
        }
    }

    /// Raw output opens on the line that its finding quotes.
    fn open_evidence(&mut self, page: Page) {
        let quoted =
            self.finding().and_then(|finding| finding::quoted(&finding).next().map(str::to_owned));
        self.open(page);
        if let Some(line) = quoted {
            self.place_mut().search = line;
            self.find(0).unwrap_or_else(|_| self.place_mut().search.clear());
        }
    }

    pub fn enter(&mut self) -> Result<(), String> {
        self.pin();
        match self.target() {
            Target::Page(page @ Page::Raw(..)) => self.open_evidence(page),
            Target::Page(page) => self.open(page),
            Target::Pane(pane) => self.go(pane),
            Target::Recipe(recipe) => self.perform(Action::Install, recipe)?,
            Target::None if self.is_in(Action::Shell) && self.player.is_none() => {
                self.ask_for_command()
            }
            Target::None | Target::Waiver(_) => {}
        }
        Ok(())
    }

    pub fn back(&mut self) -> Result<(), String> {
        if !self.place().search.is_empty() && !matches!(self.page(), Some(Page::Raw(..))) {
            self.place_mut().search.clear();
        } else if !self.pages.is_empty() {
            self.close_page();
        } else if !self.context.marks.is_empty() {
            self.context.marks.clear();
            self.say("marks cleared");
        } else if self.context.tab != Action::Overview || self.view_number() != 0 {
            self.go(Action::Overview);
        } else {
            self.set_filter("")?;
        }
        Ok(())
    }

    fn change_place(&mut self, change: impl FnOnce(&super::sheet::Sheet, &mut Place)) {
        let mut place = self.place().clone();
        change(&self.sheet(), &mut place);
        *self.place_mut() = place;
    }

    pub fn travel(&mut self, step: Move) {
        self.change_place(|sheet, place| sheet.travel(place, step));
    }

    /// Keeps the cursor on what it is on, whatever news comes.
    pub fn pin(&mut self) {
        self.change_place(|sheet, place| {
            if let Some(spot) = sheet.cursor(place) {
                sheet.put_cursor(place, spot);
            }
        });
    }

    /// Moves to the first line that has the search's text, starting `skip` lines on.
    fn find(&mut self, skip: usize) -> Result<(), String> {
        let wanted = self.place().search.to_lowercase();
        let sheet = self.sheet();
        let rows = (0..sheet.len).map(|step| (self.place().row + skip + step) % sheet.len);
        let found = rows
            .into_iter()
            .find(|&index| (sheet.row)(index).line.to_string().to_lowercase().contains(&wanted));
        drop(sheet);
        let found = found.ok_or(format!("`{wanted}` is not here"))?;
        self.change_place(|sheet, place| {
            sheet.put_cursor(place, (found, 0));
            place.scroll = found.saturating_sub(2);
        });
        Ok(())
    }

    fn is_amiss(&self, target: &Target) -> bool {
        let state = &self.context.state;
        let digest = self.context.digest();
        match target.page() {
            Some(Page::Host(index)) => state.statuses[*index] > Some(Status::Pass),
            Some(Page::Rail(index, name)) => {
                let measure = if self.is_in(Action::Hello) {
                    Measure::Hello
                } else {
                    self.place().among(Measure::ALL)
                };
                !matches!(
                    digest.heat(measure).level(state, *index, name),
                    Level::Fine | Level::Unmeasured
                )
            }
            Some(Page::Switch(guid)) => digest.fabric().status(*guid).is_some(),
            Some(Page::Cable(socket)) => digest.fabric().status_on(*socket).is_some(),
            Some(Page::Finding(id)) => {
                state.finding(id).is_some_and(|finding| finding.needs_attention())
            }
            page => matches!(page, Some(Page::Culprit(_))),
        }
    }

    /// With no search, to the next fault.
    pub fn next_match(&mut self) -> Result<(), String> {
        if self.slash() == Slash::Finds && !self.place().search.is_empty() {
            return self.find(1);
        }
        let spot = self
            .sheet()
            .next_where(self.place(), |target| self.is_amiss(target))
            .ok_or("no fault is shown here")?;
        self.change_place(|sheet, place| sheet.put_cursor(place, spot));
        Ok(())
    }

    pub fn slash(&self) -> Slash {
        if self.pages.is_empty() { self.view().slash } else { Slash::Finds }
    }

    pub fn search(&mut self, text: &str) -> Result<(), String> {
        if self.slash() == Slash::Narrows {
            if self.is_in(Action::Fabric) {
                self.go_to_view(Action::Fabric, panes::name::SWITCHES);
            }
            *self.place_mut() = Place { search: text.into(), ..Place::default() };
            return Ok(());
        }
        self.place_mut().search = text.into();
        if text.is_empty() { Ok(()) } else { self.find(0) }
    }

    pub fn set_filter(&mut self, text: &str) -> Result<(), String> {
        self.context.filter = Filter::parse(text, &self.context.state)?;
        self.context.refilter();
        Ok(())
    }
}
