//! The console on a simulated fleet, without a terminal.

mod aim;
mod pictures;
mod second_day;

use std::collections::BTreeSet;
use std::time::Duration;

use crossterm::event::{
    Event, KeyCode, KeyEvent, KeyModifiers, MouseButton, MouseEvent, MouseEventKind,
};
use ratatui::layout::Rect;

use super::actions::Action;
use super::prompt::{Asking, Prompt};
use super::*;
use crate::demo::Scenario;
use crate::engine::serve::serve;
use crate::model::Waiver;
use crate::remote::Effect as Kind;
use crate::report::acceptance::Standing;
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

#[test]
fn a_key_applies_only_a_plan_that_has_been_on_screen_for_a_second() {
    simulate(async {
        let mut desk = Desk::new(Scenario::IpoibDown, 32, false);
        while !desk.wait(100).await.contains("$ ip link set dev ib0 up") {}
        assert!(desk.press("f").contains("only just appeared"));
        desk.wait(1500).await;
        desk.app.handle(Event::Paste("f".into()));
        desk.press("/f\x1b:f\x1bzfz");
        desk.area = Rect::new(0, 0, 60, 12);
        desk.screen();
        assert!(
            desk.press("f").contains("─ Plan"),
            "a plan that does not fit is shown, not applied"
        );
        desk.press("f");
        desk.wait(1500).await;
        assert_eq!(desk.sent(Kind::Change), [""; 0]);
        desk.press("f");
        desk.area = Rect::new(0, 0, 80, 24);
        assert!(desk.wait(3000).await.contains("fixed, its check passes"));
        assert_eq!(
            desk.sent(Kind::Change).into_iter().collect::<crate::inventory::NodeSet>().folded(),
            "gpu[010-013]"
        );
        desk.press("u");
        desk.wait(1500).await;
        desk.press("f");
        desk.wait(3000).await;
        assert!(desk.press("6").contains("IPoIB is down"));
    });
}

#[test]
fn a_sentence_typed_outside_a_prompt_applies_nothing() {
    simulate(async {
        let mut desk = Desk::new(Scenario::IpoibDown, 8, false);
        desk.wait(3000).await;
        for key in "tidy of df\x1b/nothing\n8sudo df\n".chars() {
            desk.press(&key.to_string());
            desk.wait(400).await;
        }
        assert!(desk.screen().contains("nothing was run") && desk.sent(Kind::Change).is_empty());
    });
}

#[test]
fn a_waived_host_that_is_down_is_waived_and_not_waiting() {
    simulate(async {
        let mut desk = Desk::new(Scenario::Bringup, 8, false);
        desk.wait(3000).await;
        desk.link
            .commands
            .send(Command::Waive(Waiver {
                until: None,
                given: None,
                is_from_file: false,
                check: "ssh.reach".into(),
                code: None,
                parts: Vec::new(),
                hosts: crate::inventory::NodeSet::one("gpu002"),
                reason: "away".into(),
            }))
            .unwrap();
        desk.wait(1000).await;
        assert_eq!(
            crate::report::acceptance::hosts(&desk.app.context.state)[2],
            (Standing::Waived, crate::inventory::NodeSet::one("gpu002"))
        );
        assert!(!desk.press("9").contains("no longer: no answer"));
    });
}

#[test]
fn staged_edits_share_one_restart_and_need_the_right_name() {
    simulate(async {
        let mut desk = Desk::new(Scenario::Bringup, 16, false);
        desk.wait(3000).await;
        desk.press("6s");
        desk.move_to("ftree is configured");
        assert!(desk.press("sq").contains("2 staged fixes would not be applied"));
        desk.press("f");
        desk.area = Rect::new(0, 0, 200, 50);
        let plan = desk.wait(500).await;
        assert!(
            plan.contains("+sharp_enabled = true")
                && plan.contains("+routing_engine ar_updn,updn")
                && plan.matches("ufmd stop").count() == 1,
            "{plan}"
        );
        assert!(
            desk.press("fufm2\n").contains("nothing was changed")
                && desk.press("f\n").contains("nothing was changed")
        );
        desk.press("fufm1\n");
        shows(&desk.wait(8000).await, &["✓ 2 Routing engine"]);
        assert_eq!(desk.sent(Kind::Change), ["ufm1"]);
    });
}

#[test]
fn an_action_touches_only_marked_hosts_that_the_filter_shows() {
    simulate(async {
        let mut desk = Desk::new(Scenario::Bringup, 64, false);
        desk.wait(3000).await;
        assert!(desk.press("2/nccl!=2.27.5\n").contains("(5)"));
        assert!(desk.press("  /gpu058,gpu001\n8").contains("On gpu058 (1)."));
        assert!(desk.press("\x1b/gpu001\n8").contains("no host is chosen"));
        assert!(desk.press("\x1b/ncl=1\n").contains("did you mean `nccl`"));
    });
}

#[test]
fn enter_leads_from_a_finding_to_the_raw_output_which_can_be_searched() {
    simulate(async {
        let mut desk = Desk::new(Scenario::SharpDisabled, 8, false);
        desk.wait(3000).await;
        shows(&desk.screen(), &["gv.cfg has: sharp_enabled = false"]);
        let opened = desk.press("\n\n");
        assert!(opened.lines().take(6).any(|line| line == " sharp_enabled = false"), "{opened}");
        let raw = desk.press("/sm_key\n");
        assert!(
            raw.contains("ufm1 › configs") && raw.contains("sm_key [masked:management key]"),
            "{raw}"
        );
        assert!(desk.press("3/gpu003 mlx5_2\n").contains("leaf03"));
        assert!(
            desk.press(":unins\t").contains(":uninstall")
                && desk.press("ibu\t").contains(":uninstall ibutils2")
        );
    });
}

#[test]
fn hello_runs_once_by_itself_in_a_lull_and_jobs_come_and_go() {
    simulate(async {
        let mut desk = Desk::new(Scenario::Healthy, 8, false);
        desk.press(":sweep-every 1\n");
        assert!(
            !desk.wait(2000).await.contains("held by 0 jobs") && desk.sent(Kind::Load).is_empty()
        );
        let mut counts = BTreeSet::new();
        for _ in 0..40 {
            desk.wait(3000).await;
            counts.insert(desk.app.context.state.trees[0].trees.len());
        }
        assert!(counts.len() > 3 && counts.contains(&0), "{counts:?}");
        assert_eq!(desk.sent(Kind::Load).len(), 8 * 8 * 2);
    });
}

#[test]
fn the_hello_pane_passes_only_hosts_that_it_tested() {
    simulate(async {
        let mut desk = Desk::new(Scenario::Healthy, 4, false);
        desk.wait(2000).await;
        desk.press("5/gpu001\nh\n");
        desk.wait(10_000).await;
        shows(&desk.press("\x1b\x1b5"), &["✓ 8 rails", "mlx5_7  ·○○○"]);
    });
}

#[test]
fn a_roce_fleet_gets_gib_steps_and_no_red_sharp_pane() {
    simulate(async {
        let screen = Desk::new(Scenario::GibSkew, 16, false).wait(3000).await;
        shows(&screen, &["gIB fails at step 3", "✗ versions"]);
        assert!(!screen.contains("SHARP") && !screen.contains("Trees"), "{screen}");
    });
}

#[test]
fn every_shipped_theme_and_keymap_loads_and_ascii_mode_is_ascii() {
    look::THEMES.iter().for_each(|(name, _)| _ = look::Theme::load(name).unwrap());
    look::KEYMAPS.iter().for_each(|(name, _)| {
        assert_eq!(
            look::Keymap::load(name).unwrap().action(KeyCode::Char('q').into()),
            Some(Action::Quit)
        )
    });
    simulate(async {
        let mut desk = Desk::new(Scenario::Bringup, 16, false);
        desk.app.context.look.is_ascii = true;
        desk.wait(3000).await;
        "2vmmvv3\n\x1bvv45v67vv9vB?"
            .chars()
            .for_each(|key| assert!(desk.press(&key.to_string()).is_ascii()));
    });
}

fn random_event(random: &mut fastrand::Rng) -> Event {
    let keys = [
        KeyCode::Enter,
        KeyCode::Enter,
        KeyCode::Esc,
        KeyCode::Esc,
        KeyCode::Up,
        KeyCode::Down,
        KeyCode::Left,
        KeyCode::Right,
        KeyCode::Tab,
        KeyCode::End,
        KeyCode::Home,
        KeyCode::PageDown,
        KeyCode::Backspace,
    ];
    let pastes = [
        "ufm1",
        "f\nf\n",
        "\x1b[31m界\u{202e}",
        "gpu[001-003]",
        "nccl-gib",
        " 1",
        "99999999999999999999",
        "'",
    ];
    match random.u8(..100) {
        0..4 => Event::Paste(pastes[random.usize(..pastes.len())].into()),
        4..7 => Event::Paste(Action::ALL[random.usize(..Action::ALL.len())].to_string()),
        7..10 => Event::Mouse(MouseEvent {
            kind: MouseEventKind::Down(MouseButton::Left),
            column: random.u16(..90),
            row: random.u16(..30),
            modifiers: KeyModifiers::NONE,
        }),
        10..45 => Event::Key(keys[random.usize(..keys.len())].into()),
        45..55 => {
            Event::Key(KeyCode::Char(['f', ':', 'v', 'v', 'm', 'n'][random.usize(..6)]).into())
        }
        _ => Event::Key(KeyEvent::new(
            KeyCode::Char(random.char(' '..='~')),
            if random.u8(..20) == 0 { KeyModifiers::CONTROL } else { KeyModifiers::NONE },
        )),
    }
}

/// Returns the views and the kinds of page that it came upon.
async fn monkey(desk: &mut Desk, events: usize, seed: u64) -> BTreeSet<String> {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut visited = BTreeSet::new();
    for count in 0..events {
        desk.app.handle(random_event(&mut random));
        visited.insert(match desk.app.page() {
            Some(page) => format!("{page:?}").split('(').next().unwrap().to_owned(),
            None => format!("{} {}", desk.app.context.tab, desk.app.view().name),
        });
        if random.u8(..50) == 0 {
            let (width, height) = if random.u8(..8) == 0 { (220, 60) } else { (100, 30) };
            desk.area =
                Rect::new(0, 0, random.u16(width / 8..width), random.u16(height / 8..height));
        }
        // Left to itself, it would spend most of its keys in prompts.
        if random.u8(..6) == 0
            && matches!(
                desk.app.prompt,
                Some(Prompt { asking: Asking::Command { .. } | Asking::Filter, .. })
            )
        {
            desk.app.prompt = None;
        }
        if count % 4 == 0 {
            desk.app.render(desk.area);
        }
        if count % 50 == 0 {
            desk.exchange();
            tokio::time::sleep(Duration::from_millis(400)).await;
            desk.app.advance(400);
        }
    }
    visited
}

#[test]
fn a_hundred_thousand_random_events_change_nothing_under_read_only() {
    simulate(async {
        let mut desk = Desk::new(Scenario::Bringup, 9, true);
        let visited = monkey(&mut desk, 100_000, 1).await;
        desk.area = Rect::new(0, 0, 200, 50);
        desk.screen();
        let views = panes::PANES.iter().skip(1).flat_map(|pane| {
            (pane.views)(&desk.app.context).iter().map(|view| format!("{} {}", pane.tab, view.name))
        });
        let pages = [
            "Finding", "Culprit", "Host", "Hosts", "Rail", "Switch", "Cable", "Raw", "Plan",
            "Entry", "Briefing", "Help",
        ];
        let missed: Vec<_> =
            views.chain(pages.map(String::from)).filter(|place| !visited.contains(place)).collect();
        assert_eq!(missed, [""; 0]);
        assert_eq!((desk.sent(Kind::Change), desk.sent(Kind::Load)), (vec![], vec![]));
        assert!(
            std::fs::read_to_string(&desk.rig.record).unwrap().contains("\"type\":\"refused\""),
            "the guard was never tried"
        );
    });
}

#[test]
fn random_events_panic_neither_a_live_console_nor_its_replay() {
    simulate(async {
        let mut desk = Desk::new(Scenario::Bringup, 9, false);
        monkey(&mut desk, 15_000, 2).await;
        assert!(!desk.sent(Kind::Load).is_empty());
        desk.rig.engine.recorder.flush();
        let Source::Replay(player) = Source::replay(Index::open(&desk.rig.record).unwrap(), None)
        else {
            panic!()
        };
        desk.app = App::new(Look::plain(), Arc::new(player.index.state.clone()));
        desk.app.replay(*player);
        desk.link = link(Options::default(), None).0;
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..3000 {
            desk.app.handle(random_event(&mut random));
            desk.app.advance(100);
            desk.app.render(desk.area);
            assert!(
                !desk
                    .app
                    .effects
                    .iter()
                    .any(|effect| matches!(effect, Effect::Engine(_) | Effect::Ssh(_)))
            );
        }
    });
}

#[test]
fn notes_and_owners_go_to_the_marked_hosts_and_reach_the_filter_the_exports_and_the_next_shift() {
    simulate(async {
        let mut desk = Desk::new(Scenario::Healthy, 8, false);
        desk.wait(3000).await;
        assert!(desk.press(":owner cabling\n").contains("move to a host, or mark some, first"));
        assert!(desk.press("Nday shift\n").contains("noted on the session"));
        desk.press("2/gpu[002-003]\n");
        desk.app.context.marks.extend([1, 2]);
        assert!(desk.press("Nreseat <b>\n").contains("noted on gpu[002-003]"));
        assert!(desk.press(":owner Cabling\n").contains("Cabling sees to gpu[002-003]"));
        desk.press("\x1b\x1b2/owner=cabling\n");
        desk.wait(500).await;
        assert_eq!(desk.app.chosen().unwrap().folded(), "gpu[002-003]");
        let page = desk.press("\n");
        assert!(page.contains("owner Cabling"), "{page}");
        assert!(desk.press(":owner\n").contains("nobody sees to gpu002"));
        desk.wait(500).await;
        assert_eq!(desk.app.chosen().unwrap().folded(), "gpu003");

        let next = Rig::surveyed(Scenario::Healthy, 8).await;
        crate::engine::resume::inherit(&next.engine, &desk.app.context.state);
        let csv = crate::report::csv::checks(&next.engine.state(), None);
        for (host, end) in [
            ("host,", ",owner,notes,subject"),
            ("gpu001,", ",,,host gpu001"),
            ("gpu002,", ",,reseat <b>,host gpu002"),
            ("gpu003,", ",Cabling,reseat <b>,host gpu003"),
        ] {
            assert!(
                csv.lines().find(|line| line.starts_with(host)).unwrap().ends_with(end),
                "{host}"
            );
        }
    });
}
