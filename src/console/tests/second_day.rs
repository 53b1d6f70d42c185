//! Slurm, waivers, changes and the handover: what the console is for once the fleet is up.

use std::sync::{Arc, OnceLock};

use super::{Desk, Effect, Kind, Scenario, after, ready, shows, simulate};

async fn drain(desk: &mut Desk, host: &str) {
    after(desk, &format!(":host {host}\nDDIMM swap\n")).await;
    after(desk, "f").await;
}

#[test]
fn a_drain_shows_on_the_map_the_page_the_filter_the_net_changes_and_the_handover() {
    simulate(async {
        let mut desk = ready(Scenario::Healthy, 40).await;
        drain(&mut desk, "gpu032").await;
        shows(&desk.press("2"), &[" d\n", "d 1 drained or down"]);
        shows(&desk.press("/drained\n"), &["acting on: gpu032", "Slurm: drained (DIMM swap)"]);
        shows(
            &desk.press(":since 10m\n"),
            &["gpu032  Slurm: drained (DIMM swap)", "Drain gpu032 in Slurm"],
        );
        shows(&desk.press("1\x1b9/gpu[030-033] slurm\n"), &["1 of", "Slurm: drained"]);
        desk.press(":report\n");
        let Some(Effect::Write(path, page)) = desk.app.effects.pop() else { panic!() };
        assert!(path.to_string_lossy().contains("handover") && page.contains("DIMM swap"));
    });
}

#[test]
fn a_waiver_stays_in_sight_can_be_lifted_and_can_end() {
    simulate(async {
        let mut desk = ready(Scenario::Bringup, 64).await;
        desk.move_to("kernel is");
        shows(&desk.press("W"), &["Waives \"kernel is 6.8.0-51", "gpu[057-061]"]);
        shows(
            &desk.press("next image --until soon\n"),
            &["--until takes a span", "Reason: next image"],
        );
        shows(
            &after(&mut desk, "\x1bWnext image\n").await,
            &["1 waived", "w waived (next image)", "W lift the waiver"],
        );
        desk.app.set_filter("waived").unwrap();
        assert_eq!(desk.app.chosen().unwrap().folded(), "gpu[057-061]");
        assert!(!after(&mut desk, "\x1bW").await.contains("waived"));
        after(&mut desk, "Wnext image --until 2m\n").await;
        shows(&desk.press(":waivers\n"), &["host.drift", "next image"]);
        shows(&desk.wait(200_000).await, &["Nothing is waived"]);
    });
}

#[test]
fn any_change_in_the_list_or_the_log_can_be_undone() {
    simulate(async {
        let mut desk = ready(Scenario::Healthy, 8).await;
        drain(&mut desk, "gpu002").await;
        drain(&mut desk, "gpu003").await;
        desk.press("9");
        desk.move_to("Drain gpu002");
        shows(&after(&mut desk, "u").await, &["Undo: Drain gpu002"]);
        after(&mut desk, "f").await;
        desk.press(":changes\n");
        desk.move_to("undone");
        shows(&desk.press("u"), &["has been undone already"]);
        shows(&desk.press(":host gpu003\nvvv"), &["[history]", "Drain gpu003 in Slurm"]);
        assert_eq!(desk.app.context.state.slurm.out_of_service[0].0.folded(), "gpu003");
    });
}

#[test]
fn a_large_plan_says_how_it_rolls_and_can_hold_after_its_canary() {
    simulate(async {
        let mut desk = ready(Scenario::Healthy, 40).await;
        shows(&desk.press(":install nccl=2.2\t"), &[":install nccl=2.27.5"]);
        shows(
            &after(&mut desk, "\x1b:install nccl=2.26.2\n").await,
            &["gpu001 goes first", "downgrade", "p hold"],
        );
        after(&mut desk, "p").await;
        desk.press("f");
        shows(
            &desk.wait(30_000).await,
            &["1/40", "held: p goes on", "gpu[002-040]  39     waiting"],
        );
        assert_eq!(desk.sent(Kind::Change).iter().find(|host| *host != "gpu001"), None);
        desk.press("p");
        shows(&desk.wait(60_000).await, &["40/40", "gpu[001-040]"]);
    });
}

#[test]
fn the_next_shift_is_briefed_and_takes_over_with_the_first_authors_and_the_proof() {
    simulate(async {
        let mut first = ready(Scenario::Healthy, 8).await;
        first.press("b\n");
        first.wait(60_000).await;
        after(&mut first, ":host gpu002\nNreseat asked for\n").await;
        drain(&mut first, "gpu005").await;
        let earlier = first.app.context.state.clone();
        let mut next = Desk::new(Scenario::Healthy, 8, false);
        next.link.predecessor = Some(Arc::new(OnceLock::from(Ok(earlier.clone()))));
        next.link.introduce(&mut next.app);
        let briefing = next.wait(5000).await;
        shows(
            &briefing,
            &[
                "Briefing",
                "gpu005  Slurm: back in service",
                "gpu002: reseat asked for",
                "Drain gpu005",
                ":resume",
            ],
        );
        after(&mut next, ":resume\n").await;
        assert_eq!(next.app.context.state.notes, earlier.notes);
        shows(&next.press(":resume\n"), &["taken over already"]);
    });
}

#[test]
fn the_bell_rings_for_a_new_failure_and_not_for_the_first_survey() {
    simulate(async {
        let mut desk = ready(Scenario::IpoibDown, 8).await;
        assert_eq!(desk.bells, 0);
        after(&mut desk, "\n").await;
        after(&mut desk, "f").await;
        after(&mut desk, "u").await;
        let before = desk.bells;
        after(&mut desk, "f").await;
        assert!(desk.bells > before);
    });
}

#[test]
fn a_replay_has_a_timeline_shows_each_plan_and_seeks_by_the_clock() {
    simulate(async {
        let mut desk = ready(Scenario::Healthy, 8).await;
        drain(&mut desk, "gpu002").await;
        desk.replay();
        shows(&desk.screen(), &["●───", "◆"]);
        shows(&desk.press(">"), &["Drain gpu002 in Slurm", "scontrol update"]);
        let clock = desk.app.context.state.header.time(10_000, "%T");
        shows(&desk.press(&format!(":seek {clock}\n")), &[&format!(" {clock} paused")]);
        shows(&desk.press(":seek 23:59:59\n"), &["outside this record"]);
    });
}

#[test]
fn a_cable_that_is_being_tested_again_does_not_count_as_mended() {
    simulate(async {
        let mut desk = ready(Scenario::Bringup, 64).await;
        desk.wait(10_000).await;
        desk.move_to("leaf13/9");
        desk.press("t");
        shows(&desk.wait(12_000).await, &["still a culprit"]);
        assert!(!desk.press("9").contains("no longer"));
    });
}

#[test]
fn a_staged_fix_leaves_another_findings_key_alone_and_a_note_goes_to_its_hosts() {
    simulate(async {
        let mut desk = ready(Scenario::Bringup, 64).await;
        desk.press("s");
        desk.move_to("NCCL is 2.26.2");
        shows(&desk.press("Nold image\n"), &["noted on gpu[057-061]"]);
        shows(&after(&mut desk, "f").await, &["Install nccl 2.27.5"]);
        assert!(!desk.screen().contains("Type ufm1"));
    });
}

#[test]
fn a_filters_hosts_are_copied_whole() {
    simulate(async {
        let mut desk = ready(Scenario::Bringup, 64).await;
        desk.press("2vv/fail\ny");
        let Some(Effect::Copy(hosts)) = desk.app.effects.pop() else { panic!() };
        assert_eq!(hosts, desk.app.chosen().unwrap().folded());
    });
}
