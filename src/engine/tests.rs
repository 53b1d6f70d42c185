use std::time::Duration;

use super::*;
use crate::base::group_by;
use crate::demo::Scenario;
use crate::facts::{fabric, hello};
use crate::journal;
use crate::plans::install::order::Order;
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
        rig.engine.hello(&rig.engine.fleet.hosts, false).await.unwrap();
        let (trips, survey) = (rig.spy.trips.borrow(), rig.engine.survey());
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
        let (engine, mut moments) = (&rig.engine, Vec::new());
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
            let plan =
                engine.propose(engine.plan_fix(&[&finding], &Default::default()).await.unwrap());
            engine.apply(&plan, "test").await.unwrap();
            engine.finish_triage(true).await;
            remember().await;
        }
        engine
            .run(&engine.fleet.hosts, "uptime", false)
            .await
            .and(engine.bench(&engine.fleet.hosts, &Default::default()).await)
            .unwrap();
        engine.note(NodeSet::one("gpu001"), "reseated".into());
        engine.judge();
        remember().await;
        engine.flush();
        assert!(moments.len() == 6 && journal::load(&rig.record).unwrap() == moments[5]);
        let mut index = journal::Index::open(&rig.record).unwrap();
        for moment in [4, 0, 5, 2, 3, 1].map(|position| &moments[position]) {
            index.seek(moment.now).unwrap();
            assert!(index.state == *moment, "at {}", moment.now);
        }
    });
}

#[test]
fn a_quiet_hour_on_512_hosts_adds_under_10_mb() {
    simulate(async {
        let rig = Rig::surveyed(Scenario::Healthy, 512).await;
        let (engine, size) =
            (&rig.engine, || (rig.engine.flush(), rig.record.metadata().unwrap().len()).1);
        let before = size();
        // Five minutes at the default timers, while jobs come and go, stand for the hour.
        for round in 1..=60 {
            tokio::time::sleep(Duration::from_millis(if round % 12 == 0 { 5700 } else { 3000 }))
                .await;
            engine.read(&engine.fleet.hosts, crate::facts::Pace::Quick, round % 12 == 0).await;
            engine.judge();
            rig.spy.trips.borrow_mut().clear();
        }
        assert!((size() - before) * 12 < 10_000_000, "{} bytes in five minutes", size() - before);
    });
}

#[test]
fn a_rollout_can_be_paused_and_stopped_between_waves() {
    simulate(async {
        let rig = Rig::surveyed(Scenario::Healthy, 60).await;
        let engine = &rig.engine;
        let plan = engine.propose(
            engine
                .plan_install(
                    &Order::load(Some("ibutils2"), false, Default::default()).unwrap(),
                    &engine.fleet.hosts,
                )
                .await,
        );
        let sent = || engine.state().changes[0].sent.len();
        let operator = async {
            engine.live(|live| live.is_paused = true);
            pause(60_000).await;
            assert_eq!(sent(), 1);
            engine.live(|live| live.is_paused = false);
            pause(200).await;
            engine.cancel();
        };
        tokio::join!(biased; engine.apply(&plan, "test"), operator).0.unwrap();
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
            engine
                .read(&crate::inventory::parse(hosts).unwrap(), crate::facts::Pace::Full, true)
                .await;
            engine.judge();
        }
        let whole = engine
            .state()
            .findings
            .iter()
            .find(|finding| finding.summary == "IPoIB is down")
            .cloned()
            .unwrap();
        for host in whole.hosts.iter() {
            let one = crate::checks::Finding { hosts: NodeSet::one(host), ..(*whole).clone() };
            let plan = engine.propose(engine.plan_fix(&[&one], &Default::default()).await.unwrap());
            engine.apply(&plan, "test").await.unwrap();
        }
        let state = engine.state();
        let said = state.timeline.iter().filter(|entry| entry.text.ends_with("IPoIB is down"));
        let said: Vec<_> = said.map(|entry| format!("{} {}", entry.text, entry.hosts)).collect();
        assert_eq!(said, ["IPoIB is down gpu[010-013]", "no longer: IPoIB is down gpu[010-013]"]);
    });
}
