use std::time::Duration;

use super::judge::judge;
use super::read::{Scope, read};
use super::triage::finish_triage;
use super::{Engine, change, command, load, planning};
use crate::base::concurrent::pause;
use crate::base::group_by;
use crate::checks::tests::Rc;
use crate::demo::Scenario;
use crate::events::Event;
use crate::facts::{Pace, fabric, hello};
use crate::inventory::NodeSet;
use crate::journal;
use crate::loads::bench::Bench;
use crate::loads::hello::SharpHello;
use crate::model::{Finding, Status};
use crate::plans::install::order::Order;
use crate::plans::{Outcome, Plan};
use crate::remote::Effect;
use crate::state::{Activity, Live};
use crate::testing::{Rig, simulate};

#[test]
fn a_full_survey_takes_three_round_trips_a_host() {
    simulate(async {
        let rig = Rig::surveyed(Scenario::Healthy, 100).await;
        let trips = rig.spy.trips.borrow();
        let by_host = group_by(
            trips
                .iter()
                .filter(|trip| trip.requests[0].operation != fabric::sm_state::ID)
                .map(|trip| (&trip.host, trip)),
        );
        assert_eq!(
            (by_host.len(), by_host.iter().map(|(_, trips)| trips.len()).max()),
            (101, Some(3))
        );
        assert_eq!(
            trips.len() - by_host.iter().map(|(_, trips)| trips.len()).sum::<usize>(),
            1,
            "one sweep"
        );
    });
}

#[test]
fn hello_keeps_to_its_limit_shares_no_leaf_and_retries_alone() {
    simulate(async {
        let rig = Rig::surveyed(Scenario::IpoibDown, 40).await;
        load::run(&rig.engine, &SharpHello { streaming: false }, &rig.engine.fleet.hosts)
            .await
            .unwrap();
        let trips = rig.spy.trips.borrow();
        let survey = rig.engine.survey();
        let tests: Vec<_> =
            trips.iter().filter(|trip| trip.requests[0].operation == hello::ID).collect();
        let leaf = |trip: &crate::testing::Trip| {
            survey
                .host(&trip.host)
                .unwrap()
                .ports()
                .find(|port| trip.requests[0].arguments["rail"] == port.spec())
                .and_then(|port| survey.leaf_of(port))
        };
        assert_eq!(tests.len(), 40 * 8 + 4 * 8);
        for (position, test) in tests.iter().enumerate() {
            let beside: Vec<_> =
                tests.iter().filter(|other| other.span.contains(&test.span.start)).collect();
            assert!(beside.len() <= if position < 320 { 8 } else { 1 });
            assert_eq!(beside.iter().filter(|other| leaf(other) == leaf(test)).count(), 1);
        }
    });
}

#[test]
fn a_replay_ends_in_the_live_state_and_can_seek_anywhere() {
    simulate(async {
        let rig = Rig::surveyed(Scenario::Bringup, 24).await;
        let engine = &rig.engine;
        let mut moments = Vec::new();
        let mut remember = async || {
            let mut state = engine.state().clone();
            state.live = Live::default();
            moments.push(state);
            pause(5).await;
        };
        while let Some(finding) = {
            engine
                .state()
                .findings
                .iter()
                .find(|finding| finding.fix.is_some() && finding.blocked_by.is_none())
                .cloned()
        } {
            let plan = planning::propose(
                engine,
                planning::plan_fix(engine, &[&finding], &Default::default()).await.unwrap(),
            );
            change::apply(engine, &plan, "test").await.unwrap();
            finish_triage(engine, true).await;
            remember().await;
        }
        command::run(engine, &engine.fleet.hosts, "uptime", false).await.unwrap();
        load::run(engine, &Bench::whole(Default::default()), &engine.fleet.hosts).await.unwrap();
        engine.recorder.emit(Event::Note {
            given: None,
            hosts: NodeSet::one("gpu001"),
            text: "reseated".into(),
        });
        judge(engine);
        remember().await;
        engine.recorder.flush();
        assert!(moments.len() == 6 && journal::load(&rig.record).unwrap() == moments[5]);
        let mut index = journal::Index::open(&rig.record).unwrap();
        for moment in [4, 0, 5, 2, 3, 1].map(|position| &moments[position]) {
            index.seek(moment.now).unwrap();
            assert!(index.state == *moment, "at {}", moment.now);
        }
    });
}

#[test]
fn a_quiet_day_on_512_hosts_adds_under_20_mb() {
    simulate(async {
        let rig = Rig::surveyed(Scenario::Healthy, 512).await;
        let engine = &rig.engine;
        let size = || (rig.engine.recorder.flush(), rig.record.metadata().unwrap().len()).1;
        let before = size();
        // Five minutes at the default timers, while jobs come and go, stand for the day.
        for round in 1..=60 {
            tokio::time::sleep(Duration::from_millis(if round % 12 == 0 { 5700 } else { 3000 }))
                .await;
            read(
                engine,
                &engine.fleet.hosts,
                if round == 30 { Pace::Full } else { Pace::Quick },
                if round % 12 == 0 { Scope::HostsAndFabric } else { Scope::Hosts },
            )
            .await;
            judge(engine);
            rig.spy.trips.borrow_mut().clear();
        }
        println!("{} bytes a day", (size() - before) * 288);
        assert!((size() - before) * 288 < 20_000_000);
    });
}

#[test]
fn a_rollout_can_be_paused_and_stopped_between_waves() {
    simulate(async {
        let rig = Rig::surveyed(Scenario::Healthy, 60).await;
        let engine = &rig.engine;
        let plan = planning::propose(
            engine,
            planning::plan_install(
                engine,
                &Order::load(&["ibutils2".into()], false, Default::default()).unwrap(),
                &engine.fleet.hosts,
            )
            .await,
        );
        let sent = || engine.state().changes[0].sent.len();
        let operator = async {
            engine.recorder.live(|live| live.is_paused = true);
            pause(60_000).await;
            assert_eq!(sent(), 1);
            engine.recorder.live(|live| live.is_paused = false);
            pause(200).await;
            engine.tasks.cancel(Activity::Changing);
        };
        tokio::join!(biased; change::apply(engine, &plan, "test"), operator).0.unwrap();
        let endings: Vec<_> = engine.state().changes[0]
            .endings()
            .iter()
            .map(|(hosts, ending)| format!("{hosts} {}", ending.outcome))
            .collect();
        assert_eq!(endings, ["gpu[001-017] changed", "gpu[018-060] skipped", "ufm1 skipped"]);
    });
}

#[test]
fn the_timeline_names_every_host_that_joins_or_leaves_a_finding() {
    simulate(async {
        let rig = Rig::new(Scenario::IpoibDown, 32, false);
        let engine = &rig.engine;
        for hosts in ["ufm1,gpu[001-010]", "gpu[011-032]"] {
            read(
                engine,
                &crate::inventory::parse(hosts).unwrap(),
                Pace::Full,
                Scope::HostsAndFabric,
            )
            .await;
            judge(engine);
        }
        let whole = engine
            .state()
            .findings
            .iter()
            .find(|finding| finding.summary == "IPoIB is down")
            .cloned()
            .unwrap();
        for host in whole.hosts.iter() {
            let one = Finding { hosts: NodeSet::one(host), ..(*whole).clone() };
            let plan = planning::propose(
                engine,
                planning::plan_fix(engine, &[&one], &Default::default()).await.unwrap(),
            );
            change::apply(engine, &plan, "test").await.unwrap();
        }
        let state = engine.state();
        let said = state.timeline.iter().filter(|entry| entry.text.ends_with("IPoIB is down"));
        let said: Vec<_> = said.map(|entry| format!("{} {}", entry.text, entry.hosts)).collect();
        assert_eq!(said, ["IPoIB is down gpu[010-013]", "no longer: IPoIB is down gpu[010-013]"]);
    });
}

async fn install(engine: &Engine, recipe: &str) -> Rc<Plan> {
    let order = Order::load(&[recipe.into()], false, Default::default()).unwrap();
    planning::propose(engine, planning::plan_install(engine, &order, &engine.fleet.hosts).await)
}

/// When requests with an effect were on any host.
fn span_of(rig: &Rig, effect: Effect) -> std::ops::Range<u64> {
    let trips = rig.spy.trips.borrow();
    let spans =
        trips.iter().filter(|trip| trip.requests[0].effect == effect).map(|trip| &trip.span);
    spans.clone().map(|span| span.start).min().unwrap()..spans.map(|span| span.end).max().unwrap()
}

#[test]
fn a_load_and_a_change_wait_for_each_other() {
    for is_load_first in [true, false] {
        simulate(async {
            let rig = Rig::surveyed(Scenario::Healthy, 8).await;
            let engine = &rig.engine;
            let plan = install(engine, "nccl=2.26.2").await;
            let change = async {
                pause(if is_load_first { 300 } else { 0 }).await;
                change::apply(engine, &plan, "test").await.unwrap();
            };
            let load = async {
                pause(if is_load_first { 0 } else { 300 }).await;
                load::run(engine, &Bench::whole(Default::default()), &engine.fleet.hosts)
                    .await
                    .unwrap();
            };
            tokio::join!(change, load);
            let load = span_of(&rig, Effect::Load);
            let change = span_of(&rig, Effect::Change);
            assert!(
                if is_load_first { load.end <= change.start } else { change.end <= load.start },
                "{load:?} {change:?}"
            );
        });
    }
}

#[test]
fn cancelling_a_command_leaves_the_rollout_beside_it_alone() {
    simulate(async {
        let rig = Rig::surveyed(Scenario::Healthy, 40).await;
        let engine = &rig.engine;
        let plan = install(engine, "ibutils2").await;
        let operator = async {
            pause(1).await;
            assert_eq!(engine.tasks.cancel(Activity::Command), Some(super::Cancelled::Stopping));
            assert_eq!(engine.tasks.cancel(Activity::Command), Some(super::Cancelled::Killing));
        };
        let (changed, ran, ()) = tokio::join!(
            change::apply(engine, &plan, "test"),
            command::run(engine, &engine.fleet.hosts, "uptime", false),
            operator
        );
        assert!(changed.is_ok() && ran.is_ok());
        assert_eq!(engine.state().changes[0].hosts_that(Outcome::Changed).len(), 40);
    });
}

#[test]
fn a_fault_that_is_only_reworded_is_not_mended() {
    simulate(async {
        let rig = Rig::surveyed(Scenario::IpoibDown, 8).await;
        let fault = rig
            .engine
            .state()
            .findings
            .iter()
            .find(|finding| finding.check == "rail.ipoib")
            .cloned()
            .unwrap();
        let plan = planning::plan_fix(&rig.engine, &[&fault], &Default::default()).await.unwrap();
        let reworded = Finding {
            id: "other".into(),
            summary: "in other words".into(),
            status: Status::Warn,
            ..(*fault).clone()
        };
        assert!(plan.answers(&reworded));
        assert!(!plan.answers(&Finding { code: "another".into(), ..reworded }));
    });
}

#[test]
fn what_is_not_read_again_stops_counting() {
    simulate(async {
        let rig = Rig::surveyed(Scenario::Healthy, 2).await;
        let engine = &rig.engine;
        finish_triage(engine, true).await;
        let passing = |check: &str| {
            judge(engine);
            let findings = engine.state().findings.clone();
            findings.iter().any(|found| found.check == check && found.status == Status::Pass)
        };
        let wait = async |minutes: u64| {
            let time = Duration::from_secs(minutes * 60);
            tokio::time::timeout(time, super::ageing::keep_expiring(engine)).await.unwrap_err();
        };
        let checks = ["gpu.ecc", "rail.state", "fabric.aggregation_nodes", "sharp.hello"];
        wait(59).await;
        assert_eq!(checks.map(passing), [true; 4]);
        wait(3).await;
        assert_eq!(checks.map(passing)[..3], [false; 3]);
        let reread = || read(engine, &engine.fleet.hosts, Pace::Full, Scope::HostsAndFabric);
        reread().await;
        assert_eq!(checks.map(passing), [true; 4]);
        wait(24 * 60).await;
        reread().await;
        assert_eq!(checks.map(passing), [true, true, true, false]);
    });
}

#[test]
fn a_clock_that_is_set_is_told_of() {
    simulate(async {
        let rig = Rig::new(Scenario::Healthy, 1, false);
        let recorder = &rig.engine.recorder;
        let is_told = || {
            rig.engine
                .state()
                .timeline
                .iter()
                .any(|entry| entry.text.contains("clock jumped by +2"))
        };
        recorder.compare_clocks(jiff::Timestamp::now());
        assert!(!is_told());
        recorder.compare_clocks(jiff::Timestamp::now() + jiff::SignedDuration::from_hours(8));
        assert!(is_told());
    });
}
