//! Keys, pastes and the mouse. Text that is typed or pasted into a prompt never reaches the keymap.

use crossterm::event::{
    Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers, MouseButton, MouseEvent, MouseEventKind,
};
use ratatui::layout::Position;
use tui_input::backend::crossterm::EventHandler;
use tui_input::{Input, InputRequest};

use super::actions::Action;
use super::app::{App, Button};
use super::cursor::Move;
use super::palette;
use super::place::{Place, Target};
use super::prompt::{Asking, Prompt};
use crate::engine::protocol::{Command, Intent};
use crate::model::Status;
use crate::remote::Secret;
use crate::state::Activity;

const PASTE_LIMIT: usize = 8192;

/// Never submits: the lines of a paste are joined.
pub fn paste(input: &mut Input, text: &str, joint: &str) {
    let text =
        text.trim_end_matches(['\r', '\n']).replace("\r\n", "\n").replace(['\r', '\n'], joint);
    text.chars()
        .filter(|c| !c.is_control())
        .for_each(|c| _ = input.handle(InputRequest::InsertChar(c)));
}

impl App {
    pub fn handle(&mut self, event: Event) {
        let outcome = match (event, &mut self.prompt) {
            (Event::Key(key), _) if key.kind == KeyEventKind::Release => Ok(()),
            (Event::Key(key), Some(_)) => self.edit(key),
            (Event::Key(key), None) => self.press(key),
            (Event::Paste(text), Some(_)) if text.len() > PASTE_LIMIT => {
                Err(format!("a paste is limited to {PASTE_LIMIT} bytes"))
            }
            (Event::Paste(text), Some(prompt)) => {
                paste(
                    &mut prompt.input,
                    &text,
                    if matches!(prompt.asking, Asking::Command { .. }) { "; " } else { " " },
                );
                Ok(())
            }
            (Event::Paste(_), None) => Err("a paste is ignored unless a prompt is open".into()),
            (Event::Mouse(mouse), None) => self.point(mouse),
            _ => Ok(()),
        };
        if let Err(why) = outcome {
            self.tell(Some(Status::Warn), why);
        }
    }

    /// Any other letter starts a plan's second on screen again, so that a sentence typed outside a
    /// prompt applies nothing.
    fn press(&mut self, key: KeyEvent) -> Result<(), String> {
        let action = self.context.look.keymap.action(key);
        if matches!(key.code, KeyCode::Char(_)) && action != Some(Action::Fix) {
            self.drawn.plan = None;
        }
        self.toast.take_if(|_| action.is_some_and(|action| action != Action::Quit));
        action.map_or(Ok(()), |action| self.perform(action, ""))
    }

    fn submit(&mut self) -> Result<(), String> {
        let Some(Prompt { asking, input }) = self.prompt.take() else { return Ok(()) };
        let text = input.value().trim();
        match asking {
            Asking::Secret(question) => {
                drop(question.answer.send(Secret::new(input.value().into())))
            }
            Asking::Filter => {
                self.set_filter(text).inspect_err(|_| self.ask(Asking::Filter, text))?
            }
            Asking::Search => self.search(text)?,
            Asking::Confirm { plan, name, .. } if text == name => {
                self.approve(plan, format!("typed {name}"))
            }
            // The prompt stays, so that what is typed next is not taken for keys.
            Asking::Confirm { plan, name, .. } => {
                self.review(&plan);
                return Err(format!("that was not {name}, so nothing was changed"));
            }
            Asking::Drain(hosts) if text.is_empty() => {
                self.ask(Asking::Drain(hosts), "");
                return Err("Slurm needs a reason for a drain".into());
            }
            Asking::Drain(hosts) => {
                self.propose(Intent::Drain { hosts, reason: Some(text.into()) })?
            }
            Asking::Waive(findings) => self
                .give_waivers(&findings, text)
                .inspect_err(|_| self.ask(Asking::Waive(findings.clone()), text))?,
            Asking::Command { hosts, .. } => {
                self.ask(Asking::Command { hosts: hosts.clone(), recalled: 0 }, "");
                if hosts.is_empty() {
                    return Err("no host is chosen, so nothing was run".into());
                } else if !text.is_empty() {
                    self.history.retain(|earlier| earlier != text);
                    self.history.push(text.into());
                    *self.place_mut() = Place::default();
                    self.send(Command::Run { hosts, text: text.into(), sudo: self.sudo });
                }
            }
            Asking::Palette { choice } => {
                let (action, argument) = palette::resolve(&self.context, input.value(), choice)?;
                match action {
                    Action::Bench if self.player.is_none() => self.bench(&argument)?,
                    Action::Accept if self.player.is_none() => self.accept(&argument)?,
                    Action::RunHello if self.player.is_none() => self.run_hello()?,
                    _ => self.perform(action, &argument)?,
                }
            }
        }
        Ok(())
    }

    fn edit(&mut self, key: KeyEvent) -> Result<(), String> {
        let is_control =
            |letter| key.code == KeyCode::Char(letter) && key.modifiers == KeyModifiers::CONTROL;
        let choices = self
            .prompt
            .as_ref()
            .filter(|prompt| matches!(prompt.asking, Asking::Palette { .. }))
            .map(|prompt| palette::choices(&self.context, prompt.input.value()))
            .unwrap_or_default();
        let is_running = self.context.state.live.is_doing(Activity::Command);
        let is_fix_key = self.context.look.keymap.action(key) == Some(Action::Fix);
        let history = &self.history;
        let Some(Prompt { asking, input }) = &mut self.prompt else { return Ok(()) };
        match (key.code, asking) {
            (_, Asking::Command { .. }) if is_control('c') && is_running => {
                self.send(Command::Cancel(Some(Activity::Command)))
            }
            (code, _) if code == KeyCode::Esc || is_control('c') || is_control('g') => {
                self.prompt = None
            }
            (KeyCode::Char('z'), _) if key.modifiers == KeyModifiers::CONTROL => {
                self.perform(Action::Suspend, "")?
            }
            (KeyCode::Enter, _) => self.submit()?,
            (KeyCode::PageUp, _) => self.perform(Action::PageUp, "")?,
            (KeyCode::PageDown, _) => self.perform(Action::PageDown, "")?,
            (KeyCode::Up | KeyCode::Down, Asking::Confirm { .. }) => {
                self.travel(Move::Rows(if key.code == KeyCode::Up { -1 } else { 1 }))
            }
            (KeyCode::Tab, Asking::Confirm { plan, .. }) => {
                let plan = plan.clone();
                self.include_sharers(&plan)?
            }
            // The key that opened the plan, pressed twice.
            (KeyCode::Char(letter), Asking::Confirm { name, .. })
                if is_fix_key && input.value().is_empty() && !name.starts_with(letter) => {}
            (KeyCode::Up | KeyCode::Down, Asking::Command { recalled, .. }) => {
                *recalled = recalled
                    .saturating_add_signed(if key.code == KeyCode::Up { 1 } else { -1 })
                    .min(history.len());
                *input =
                    Input::new(history.get(history.len() - *recalled).cloned().unwrap_or_default());
            }
            // Pressed from habit, for completion. Leaving the line would run the rest of the
            // command as keys.
            (KeyCode::Tab | KeyCode::BackTab, Asking::Command { .. }) => {
                self.say("there is no completion here; Esc leaves the line")
            }
            (KeyCode::Up | KeyCode::Down, Asking::Palette { choice }) => {
                *choice = choice
                    .saturating_add_signed(if key.code == KeyCode::Up { -1 } else { 1 })
                    .min(choices.len().saturating_sub(1))
            }
            (KeyCode::Tab, Asking::Palette { choice }) => choices
                .get(std::mem::take(choice))
                .into_iter()
                .for_each(|chosen| *input = Input::new(chosen.line.clone())),
            (_, asking) => {
                input.handle_event(&Event::Key(key));
                if let Asking::Palette { choice } = asking {
                    *choice = 0;
                }
            }
        }
        Ok(())
    }

    /// A click selects, and a click on what is selected opens it. No click applies a plan.
    fn point(&mut self, mouse: MouseEvent) -> Result<(), String> {
        let at = Position::new(mouse.column, mouse.row);
        let rows = self.drawn.rows;
        match mouse.kind {
            MouseEventKind::ScrollUp | MouseEventKind::ScrollDown => {
                self.travel(Move::Rows(if mouse.kind == MouseEventKind::ScrollUp { -1 } else { 1 }))
            }
            MouseEventKind::Down(MouseButton::Left) if rows.contains(at) => {
                let before = self.target();
                let row = self.place().scroll + usize::from(at.y - rows.y);
                self.travel(Move::To { row, x: usize::from(at.x - rows.x) });
                if self.place().row == row && before == self.target() && before != Target::None {
                    self.perform(Action::Open, "")?;
                }
            }
            MouseEventKind::Down(MouseButton::Left) => {
                match self.drawn.buttons.iter().find(|(area, _)| area.contains(at)) {
                    Some(&(_, Button::Pane(pane))) => self.go(pane),
                    Some(&(_, Button::View(view))) => self.choose_view(view),
                    None => {}
                }
            }
            _ => {}
        }
        Ok(())
    }
}
