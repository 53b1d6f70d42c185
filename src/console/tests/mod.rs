//! The console on a simulated fleet, without a terminal.

mod aim;
mod first_day;
mod pictures;
mod random_keys;
mod second_day;

use std::collections::BTreeSet;
use std::time::Duration;

use crossterm::event::{Event, KeyCode, KeyEvent};
use ratatui::layout::Rect;

use super::actions::Action;
use super::*;
use crate::demo::Scenario;
use crate::engine::serve::serve;
use crate::remote::Effect as Kind;
use crate::testing::{Rig, simulate};

struct Desk {
    rig: Rig,
    app: App,
    link: Link,
    area: Rect,
    bells: usize,
}

impl Desk {
    fn new(scenario: Scenario, size: usize, read_only: bool) -> Self {
        let rig = Rig::new(scenario, size, read_only);
        let (link, far) = link(Options::default(), None);
        tokio::task::spawn_local(serve(
            rig.engine.clone(),
            Default::default(),
            far.commands,
            far.publish,
        ));
        let app = App::new(Look::plain(), Arc::new(rig.engine.state().clone()));
        Self { rig, app, link, area: Rect::new(0, 0, 80, 24), bells: 0 }
    }

    /// Puts a replay of the session so far in the console's place.
    fn replay(&mut self) {
        self.rig.engine.recorder.flush();
        let index = Index::open(&self.rig.record).unwrap();
        let Source::Replay(player) = Source::replay(index, None) else { panic!() };
        self.app = App::new(Look::plain(), Arc::new(player.index.state.clone()));
        self.app.replay(*player);
    }

    fn screen(&mut self) -> String {
        let buffer = self.app.render(self.area);
        buffer
            .content
            .chunks(self.area.width.max(1).into())
            .map(|row| {
                row.iter().map(|cell| cell.symbol()).collect::<String>().trim_end().to_owned()
                    + "\n"
            })
            .collect()
    }

    fn exchange(&mut self) {
        for effect in std::mem::take(&mut self.app.effects) {
            match effect {
                Effect::Engine(command) => self.link.commands.send(command).unwrap(),
                Effect::Bell => self.bells += 1,
                Effect::Ssh(host) => self
                    .link
                    .commands
                    .send(Command::Shell(host, std::sync::mpsc::channel().0))
                    .unwrap(),
                _ => {}
            }
        }
        self.app.tick(self.rig.engine.clock.elapsed());
        self.link
            .latest
            .lock()
            .unwrap()
            .take()
            .into_iter()
            .for_each(|state| self.app.update(state));
    }

    async fn wait(&mut self, millis: u64) -> String {
        for _ in 0..millis / 100 {
            self.exchange();
            self.app.render(self.area);
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        self.exchange();
        self.screen()
    }

    /// A newline is Enter, and an escape is Esc.
    fn press(&mut self, keys: &str) -> String {
        for key in keys.chars() {
            self.app.handle(Event::Key(KeyEvent::from(match key {
                '\n' => KeyCode::Enter,
                '\x1b' => KeyCode::Esc,
                '\t' => KeyCode::Tab,
                key => KeyCode::Char(key),
            })));
            self.app.render(self.area);
        }
        self.screen()
    }

    /// Down the rows of what has the keys, to the first with these words.
    fn move_to(&mut self, words: &str) -> String {
        self.app.travel(cursor::Move::Rows(isize::MIN));
        for _ in 0..100 {
            let screen = self.screen();
            if (self.app.sheet().row)(self.app.place().row).line.to_string().contains(words) {
                return screen;
            }
            self.app.travel(cursor::Move::Rows(1));
        }
        panic!("no row has `{words}`:\n{}", self.screen())
    }

    fn sent(&self, effect: Kind) -> Vec<String> {
        self.rig
            .spy
            .trips
            .borrow()
            .iter()
            .filter(|trip| trip.requests.iter().any(|request| request.effect == effect))
            .map(|trip| trip.host.clone())
            .collect()
    }
}

async fn ready(scenario: Scenario, size: usize) -> Desk {
    let mut desk = Desk::new(scenario, size, false);
    desk.wait(20_000).await;
    desk
}

/// Presses keys, and gives the engine time to answer.
async fn after(desk: &mut Desk, keys: &str) -> String {
    desk.press(keys);
    desk.wait(3000).await
}

#[track_caller]
fn shows(screen: &str, words: &[&str]) {
    for each in words {
        assert!(screen.contains(each), "`{each}` is not on this screen:\n{screen}");
    }
}
