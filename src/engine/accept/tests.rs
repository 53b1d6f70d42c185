//! `accept` on the simulated fleets, which it knows only by what their tools print.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::accept;
use crate::demo::{Scenario, Simulation, Wiring};
use crate::loads::acceptance::Options;
use crate::model::acceptance::Decision;
use crate::model::{Status, Subject};
use crate::report::decision::conclude;
use crate::testing::{Rig, simulate};

/// Two units, so that traffic crosses the spines.
const SIZE: usize = 36;

fn names(subjects: impl IntoIterator<Item = Subject>) -> BTreeSet<String> {
    subjects.into_iter().map(|subject| format!("{} {subject}", subject.kind())).collect()
}

impl Rig {
    async fn accept(&self) -> Decision {
        accept(&self.engine, &self.engine.fleet.hosts, &Options::default(), None).await.unwrap();
        self.engine.state().acceptance.as_ref().unwrap().conclusion.as_ref().unwrap().decision
    }

    /// The hosts on which a program has been run since the last time.
    fn loaded_by(&self, operation: &str) -> BTreeSet<String> {
        let trips = self.spy.trips.borrow();
        let own = trips.iter().filter(|trip| trip.requests[0].operation == operation);
        own.map(|trip| trip.host.clone()).collect()
    }
}

#[test]
fn it_names_exactly_what_was_planted() {
    let seeds = if crate::testing::is_every_case() { 0..100 } else { 1..2 };
    for (&scenario, seed) in
        Scenario::ALL.iter().flat_map(|each| seeds.clone().map(move |seed| (each, seed)))
    {
        let simulation = Simulation::new(scenario, Wiring::of_size(SIZE), seed);
        let planted = names(simulation.faults());
        let (decision, blamed) = simulate(async {
            let rig = Rig::of(simulation, false);
            let decision = rig.accept().await;
            let culprits = rig.engine.state().culprits.clone();
            (decision, names(culprits.iter().flat_map(|culprit| culprit.subjects())))
        });
        assert_eq!(blamed, planted, "{scenario} with the seed {seed}");
        let due =
            if scenario == Scenario::Healthy { Decision::Accepted } else { Decision::Rejected };
        assert_eq!(decision, due, "{scenario} with the seed {seed}");
    }
}

#[test]
fn a_failed_host_stays_out_and_only_its_tests_run_again() {
    simulate(async {
        let simulation = Simulation::new(Scenario::BadGpu, Wiring::of_size(8), 1);
        let faulty: BTreeSet<_> =
            simulation.faults().iter().map(|gpu| gpu.host().unwrap().to_string()).collect();
        let rig = Rig::of(simulation, false);
        rig.accept().await;
        assert_eq!(rig.loaded_by("dcgmi").len(), 8);
        assert_eq!(rig.loaded_by("soak").len(), 6);
        assert!(rig.loaded_by("soak").is_disjoint(&faulty));

        rig.spy.trips.take();
        assert_eq!(rig.accept().await, Decision::Rejected);
        assert_eq!(rig.loaded_by("dcgmi"), faulty);
        assert!(rig.loaded_by("soak").is_empty());
    });
}

#[test]
fn a_dirty_uplink_is_named_again_after_a_repair_that_did_not_help() {
    simulate(async {
        let rig = Rig::new(Scenario::DirtyOptic, SIZE, false);
        for _ in 0..2 {
            assert_eq!(rig.accept().await, Decision::Rejected);
        }
    });
}

#[test]
fn twice_the_hosts_take_no_more_rounds() {
    let rounds = [64, 128].map(|size| {
        simulate(async {
            let rig = Rig::new(Scenario::Healthy, size, false);
            rig.accept().await;
            rig.engine.state().acceptance.as_ref().unwrap().rounds
        })
    });
    assert_eq!(rounds[0], rounds[1]);
}

#[test]
fn hosts_that_are_slow_together_are_not_accepted() {
    simulate(async {
        let rig = Rig::new(Scenario::Healthy, 8, false);
        assert_eq!(rig.accept().await, Decision::Accepted);
        for check in ["bench.pairs", "bench.units", "bench.fleet"] {
            let mut state = rig.engine.state().clone();
            let findings = Arc::make_mut(&mut state.findings);
            let finding = findings.iter_mut().find(|finding| finding.check == check).unwrap();
            Arc::make_mut(finding).status = Status::Warn;
            let conclusion = conclude(&state, state.acceptance.as_ref().unwrap(), Vec::new());
            assert_eq!(conclusion.decision, Decision::Incomplete, "{check}");
        }
    });
}
