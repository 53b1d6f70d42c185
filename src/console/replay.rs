//! Playing a record in the console.

use std::sync::Arc;

use super::actions::Action;
use super::app::App;
use super::place::Page;

const JUMP_MILLIS: u64 = 10_000;

impl App {
    pub fn seek(&mut self, time: u64) -> Result<(), String> {
        let player = self.player.as_mut().ok_or("that is for a replay")?;
        let moves = time < player.time || player.index.upcoming().is_some_and(|next| next <= time);
        player.time = time.min(player.index.length);
        player.is_playing &= player.time < player.index.length;
        player.index.seek(player.time).inspect_err(|_| player.is_playing = false)?;
        let time = player.time;
        let state = moves.then(|| Arc::new(player.index.state.clone()));
        self.tick(time);
        state.into_iter().for_each(|state| self.update(state));
        Ok(())
    }

    /// Lets some real time pass.
    pub fn advance(&mut self, millis: u64) {
        if let Some(player) = self.player.as_ref().filter(|player| player.is_playing) {
            let time = player.time + (millis as f32 * 2f32.powi(player.speed.into())) as u64;
            self.seek(time).unwrap_or_else(|why| self.say(why));
        }
    }

    pub fn play(&mut self, action: Action, argument: &str) -> Result<(), String> {
        let player = self.player.as_mut().ok_or("that is for a replay")?;
        let now = player.time;
        let marks = &player.index.marks;
        let time = match action {
            Action::Pause => {
                player.is_playing = !player.is_playing;
                if now == player.index.length { 0 } else { now }
            }
            Action::Faster | Action::Slower => {
                player.speed =
                    (player.speed + if action == Action::Faster { 1 } else { -1 }).clamp(-2, 10);
                now
            }
            Action::Forward => now + JUMP_MILLIS,
            Action::Rewind => now.saturating_sub(JUMP_MILLIS),
            Action::Step => player.index.upcoming().ok_or("this is the end")?,
            Action::NextChange => {
                *marks.iter().find(|mark| **mark > now).ok_or("there is no later change")?
            }
            Action::PreviousChange => {
                *marks.iter().rfind(|mark| **mark < now).ok_or("there is no earlier change")?
            }
            Action::Seek => player.moment(argument)?,
            _ => return Err("this is a replay, connected to nothing".into()),
        };
        player.is_playing &=
            !matches!(action, Action::Step | Action::NextChange | Action::PreviousChange);
        self.seek(time)?;
        if matches!(action, Action::NextChange | Action::PreviousChange) {
            self.show_deed(time);
        }
        Ok(())
    }

    /// The plan that was approved at this moment, or the command that was started.
    fn show_deed(&mut self, time: u64) {
        self.pages.clear();
        match self.context.state.changes.last().filter(|change| change.at == time) {
            Some(change) => self.open(Page::Change(change.id.clone())),
            None => self.go(Action::Shell),
        }
    }
}
