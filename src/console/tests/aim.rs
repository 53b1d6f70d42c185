//! Which hosts a key acts on, and what the screen says about it.

use super::{Kind, Scenario, after, ready, simulate};

use crate::model::Status;

#[test]
fn a_drain_on_a_hosts_page_is_for_that_host_and_is_filed_under_it() {
    simulate(async {
        let mut desk = ready(Scenario::Healthy, 16).await;
        assert!(desk.screen().contains("acting on: all 17"));
        assert!(desk.press(":drain DIMM swap\n").contains("move to a host"));
        assert!(desk.press(":host gpu012\n").contains("acting on: gpu012"));
        assert!(after(&mut desk, ":drain DIMM swap\n").await.contains("Drain gpu012 in Slurm"));
        after(&mut desk, "f").await;
        let change = desk.app.context.state.changes[0].clone();
        assert_eq!(change.results.keys().map(|host| &**host).collect::<Vec<_>>(), ["gpu012"]);
        assert!(
            after(&mut desk, ":host gpu012\n:undrain\n")
                .await
                .contains("gpu012 is drained (DIMM swap)")
        );
    });
}

#[test]
fn an_install_on_a_hosts_page_is_for_that_host() {
    simulate(async {
        let mut desk = ready(Scenario::Healthy, 16).await;
        let screen = after(&mut desk, ":host gpu003\n:install nccl=2.28.9\n").await;
        assert!(screen.contains("On gpu003:") && screen.contains("1 host,"), "{screen}");
    });
}

#[test]
fn draining_more_than_eight_hosts_needs_their_number_typed() {
    simulate(async {
        let mut desk = ready(Scenario::Healthy, 16).await;
        after(&mut desk, "/gpu[001-009]\n:drain rack move\n").await;
        assert!(desk.screen().contains("Type 9"));
        after(&mut desk, "8\n").await;
        assert_eq!(desk.sent(Kind::Change), [""; 0]);
        after(&mut desk, "f9\n").await;
        assert_eq!(desk.app.context.state.changes[0].results.len(), 9);
    });
}

#[test]
fn a_bad_cable_drains_the_host_at_its_end_with_a_reason_to_edit() {
    simulate(async {
        let mut desk = ready(Scenario::Bringup, 16).await;
        desk.move_to("the cable");
        assert!(desk.press("D").contains("Enter plans draining gpu011"));
        let screen = after(&mut desk, " ticket 7\n").await;
        assert!(
            screen.contains("Drain gpu011 in Slurm") && screen.contains("ticket 7"),
            "{screen}"
        );
    });
}

#[test]
fn a_stray_key_starts_no_test_and_tab_stays_in_the_shell_line() {
    simulate(async {
        let mut desk = ready(Scenario::Healthy, 4).await;
        let loads = desk.sent(Kind::Load).len();
        assert!(desk.press("h").contains("Enter starts sharp_hello"));
        assert!(desk.press("\x1b8ls /et\tc/h").contains("ls /etc/h"));
        desk.wait(3000).await;
        assert_eq!(desk.sent(Kind::Load).len(), loads);
    });
}

#[test]
fn marks_are_named_and_do_not_survive_escape() {
    simulate(async {
        let mut desk = ready(Scenario::Healthy, 4).await;
        assert!(desk.press(":host ufm1\n 7").contains("acting on: ufm1"));
        assert!(after(&mut desk, ":install nccl\n").await.contains("it has no use for NCCL"));
        assert!(desk.press("\x1b\x1b").contains("acting on: all 5"));
    });
}

#[test]
fn status_lines_say_what_happened() {
    simulate(async {
        let mut desk = ready(Scenario::Bringup, 16).await;
        assert!(
            desk.press("2").lines().any(|line| line.starts_with(" management  ✗ ufm1")),
            "the manager has a row of its own"
        );
        assert!(desk.press(":host gpu003\n").contains("never read"));
        after(&mut desk, "1fufm1\n").await;
        let repair = desk
            .app
            .context
            .state
            .timeline
            .iter()
            .find(|entry| entry.text.starts_with("aggregation nodes: 0 →"));
        assert_eq!(repair.unwrap().status, Some(Status::Pass));

        let mut desk = ready(Scenario::Healthy, 4).await;
        after(&mut desk, ":install nccl=2.28.9\n").await;
        desk.press("f");
        assert!(desk.wait(7000).await.contains("4 changed, 1 skipped"));
    });
}
