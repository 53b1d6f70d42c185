//! What the panes draw, and that every cell opens what it stands for.

use ratatui::layout::Rect;

use super::{Desk, Scenario, after, ready, shows, simulate};
use crate::console::panes::PANES;
use crate::console::place::Holder;

/// The demo with its fabric mended and tested.
async fn tested(size: usize) -> Desk {
    let mut desk = Desk::new(Scenario::Bringup, size, false);
    for (keys, millis) in [
        ("", 5000),
        ("f\t", 2000),
        ("ufm1\n", 8000),
        ("h\n", 30_000),
        ("8uptime\n\x1b1", 5000),
        ("w", 5000),
    ] {
        desk.press(keys);
        desk.wait(millis).await;
    }
    desk
}

#[test]
fn each_view_at_two_sizes() {
    simulate(async {
        let mut desk = tested(128).await;
        desk.press("z");
        desk.app.frozen = None;
        for (width, height) in [(80, 24), (200, 50)] {
            desk.area = Rect::new(0, 0, width, height);
            desk.screen();
            for pane in &PANES {
                let views = (pane.views)(&desk.app.context);
                let shown = if pane.tab == PANES[0].tab || width > 80 { 1 } else { views.len() };
                for view in &views[..shown] {
                    desk.app.go_to_view(pane.tab, view.name);
                    (desk.app.toast, desk.app.prompt) = (None, None);
                    insta::assert_snapshot!(
                        format!("{}_{}_{width}x{height}", pane.tab, view.name),
                        desk.screen()
                    );
                }
            }
        }
    });
}

#[test]
fn a_bad_cable_shows_on_each_map_and_every_cell_leads_to_it() {
    simulate(async {
        let mut desk = tested(128).await;
        shows(
            &desk.press("3n"),
            &[
                "mlx5_4  ·  ·  ▲  ·",
                "leaf21",
                "hosts     1-32   ········ ········ ▲·······",
                "uplinks   33-48",
            ],
        );
        shows(
            &desk.press("\nn\n"),
            &["leaf21 port 17", "gpu081 mlx5_4  rack R21 U2", "1xNDR", "a minute"],
        );
        shows(&desk.press("D"), &["Enter plans draining gpu081"]);
        shows(&desk.press("\x1b2vm"), &["[errors]", "················█···············"]);
        shows(
            &desk.press("/gpu[065-096]\nn"),
            &["acting on: gpu081", "gpu081 mlx5_4", "leaf21 port 17"],
        );
        let page = desk.press("\n\n");
        assert!(page.lines().nth(4).unwrap().starts_with(" ▲ leaf21/17 ↔ gpu081 mlx5_4"), "{page}");
        shows(&page, &["100 ▲", "leaf21/17"]);
    });
}

#[test]
fn equal_hosts_fold_with_the_columns_that_differ_first() {
    simulate(async {
        let mut desk = ready(Scenario::Bringup, 128).await;
        let screen = desk.press("2vv");
        let titles: Vec<_> = screen.lines().nth(2).unwrap().split_whitespace().take(5).collect();
        assert_eq!(titles, ["hosts", "count", "kernel", "nccl", "sharp"]);
        shows(&desk.move_to("2.26.2 ▲"), &["acting on: gpu[113-117]"]);
        for (filter, hosts) in [
            ("nccl<2.27", "gpu[113-117]"),
            ("nccl<=2.26 kernel!=6.8.0-85", "gpu[113-117]"),
            ("unknown,warn", "gpu[018,081,097]"),
            ("!pass !fail", "gpu[018,081,097]"),
            ("rack=r21", "gpu[081-084]"),
            ("down", "gpu[018,097]"),
        ] {
            desk.app.set_filter(filter).unwrap();
            assert_eq!(desk.app.chosen().unwrap().folded(), hosts, "{filter}");
        }
    });
}

#[test]
fn a_tree_is_given_to_a_slurm_job_only_where_it_is_that_jobs() {
    simulate(async {
        let mut desk = Desk::new(Scenario::Healthy, 96, false);
        desk.press(":sweep-every 1\n4");
        let (mut sure, mut unsure, mut without) = (0, 0, 0);
        for _ in 0..40 {
            let screen = desk.wait(1500).await;
            let context = &desk.app.context;
            for holding in context.digest().holdings() {
                match (&holding.holder, holding.trees(&context.state).next()) {
                    (_, None) => without += usize::from(screen.contains("holds none")),
                    // The demo numbers a job in Slurm 88,200 higher than its low-latency tree.
                    (Holder::Slurm(id), Some(tree)) => {
                        assert_eq!(*id, (88_200 + tree.id).to_string(), "{screen}");
                        sure += 1;
                    }
                    _ => unsure += 1,
                }
            }
        }
        assert!(sure > 20 && unsure > 0 && without > 0, "{sure} {unsure} {without}");
    });
}

#[test]
fn the_demo_is_mended_with_one_restart_and_says_when_it_is_done() {
    simulate(async {
        let mut desk = ready(Scenario::Bringup, 16).await;
        desk.area = Rect::new(0, 0, 200, 50);
        shows(&desk.screen(), &["SHARP fails at step 1", "after step 1", "f review"]);
        shows(&desk.press("ff"), &["1 more fix needs this restart", "or Esc:\n"]);
        shows(&after(&mut desk, "\t").await, &["Turn SHARP on; Set a supported routing engine"]);
        desk.press("ufm1\n");
        shows(&desk.wait(10_000).await, &["IPoIB is down", "f apply"]);
        while desk.press("1").contains("f review") || desk.screen().contains("f apply") {
            for _ in 0..2 {
                desk.wait(1500).await;
                after(&mut desk, "f").await;
            }
            desk.wait(30_000).await;
        }
        shows(
            &desk.screen(),
            &[
                "No one-key fix is left. For people: 2 hosts not reached, 1 cable, 1 warning.",
                "✓14 ?2",
            ],
        );
        desk.press("b\n");
        shows(&desk.wait(60_000).await, &["Bench", "plain NCCL", "with SHARP"]);
        shows(&desk.press("1"), &["SHARP works on", "GB/s plain"]);
        shows(&desk.press("?"), &["Keys here", "Words here", "aggregation node, AN"]);
    });
}
