//! Keys, pastes, clicks and sizes at random.

use crossterm::event::{KeyModifiers, MouseButton, MouseEvent, MouseEventKind};

use super::*;
use crate::console::prompt::{Asking, Prompt};
use crate::testing::is_every_case;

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
fn random_events_change_nothing_under_read_only() {
    let events = if is_every_case() { 100_000 } else { 15_000 };
    simulate(async {
        let mut desk = Desk::new(Scenario::Bringup, 9, true);
        let visited = monkey(&mut desk, events, 1).await;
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
        if is_every_case() {
            assert_eq!(missed, [""; 0]);
        }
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
        desk.replay();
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
