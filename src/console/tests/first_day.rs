//! What an operator does with the keys on the day of a bring-up.

use super::*;
use crate::model::Waiver;
use crate::report::acceptance::Standing;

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
