//! What an acceptance will run, on which hosts, and which earlier results it lets stand.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::base::hash;
use crate::checks::View;
use crate::engine::judge::judge;
use crate::engine::read::{Scope, read, settle};
use crate::engine::{Engine, resume};
use crate::facts::Pace;
use crate::facts::bench::FLEET_WITH_SHARP;
use crate::inventory::{NodeSet, Role};
use crate::loads::acceptance::{Options, Spread, Test, tests};
use crate::model::acceptance::{Acceptance, Decision, Level, Stage};
use crate::model::{Status, Subject, Suspect};
use crate::state::State;

/// An estimate of one read of the hosts and the fabric, which follows each stage.
const READ_SECONDS: u64 = 30;

/// How many hosts that have passed are brought in as partners of the repaired ones.
const PARTNERS: usize = 3;

/// What an acceptance will do, once the hosts have been read.
pub struct Programme {
    pub acceptance: Acceptance,
    pub tests: Vec<Test>,
    /// The hosts whose earlier results do not count.
    pub anew: NodeSet,
}

pub(super) async fn read_all(engine: &Engine) {
    read(engine, &engine.fleet.hosts, Pace::Full, Scope::HostsAndFabric).await;
    judge(engine);
}

/// The hosts whose results an earlier acceptance of the same kind leaves standing.
fn proven_by(engine: &Engine, earlier: &State, new: &Acceptance) -> NodeSet {
    let is_as_hard =
        |old: &&Arc<Acceptance>| old.level >= new.level && old.soak_seconds >= new.soak_seconds;
    let Some(old) = earlier.acceptance.as_ref().filter(is_as_hard) else {
        return NodeSet::default();
    };
    let Some(conclusion) = &old.conclusion else { return old.hosts.clone() };
    if conclusion.decision == Decision::Accepted {
        return NodeSet::default();
    }
    // A cable between switches is tested by the traffic of the hosts under it.
    let parts = earlier.culprits.iter().flat_map(|culprit| &culprit.parts);
    let switches = parts.filter_map(|part| match part {
        Subject::Cable(cable) if cable.host.is_none() => {
            Some(Subject::Switch { name: cable.ends[0].node.clone(), guid: cable.ends[0].guid })
        }
        Subject::Switch { .. } => Some(part.clone()),
        _ => None,
    });
    let touched = View::new(&engine.survey()).hosts_under(&Vec::from_iter(switches));
    conclusion.hosts_that_are(Decision::Accepted).minus(&touched)
}

impl Programme {
    /// Reads the fleet. `earlier` is a session to go on from, if this one has no acceptance yet.
    pub async fn draw_up(
        engine: &Engine,
        hosts: &NodeSet,
        options: &Options,
        earlier: Option<&State>,
    ) -> Self {
        read_all(engine).await;
        settle(engine).await;
        if let Some(earlier) = earlier {
            let rails = earlier.hosts.iter().flat_map(|host| host.hello.values());
            let hellos = rails.filter_map(|rail| rail.low_latency.as_ref());
            resume::adopt_trials(engine, earlier, earlier.trials.iter().chain(hellos));
        }
        judge(engine);
        let earlier = earlier.cloned().unwrap_or_else(|| engine.state().clone());
        let is_compute = |name: &str| {
            engine.survey().host(name).is_some_and(|host| host.role() == Role::Compute)
        };
        let burning = earlier.acceptance.as_ref().filter(|old| {
            let was_left_running = old.stage == Stage::Soak && !old.soak_id.is_empty();
            was_left_running && old.level == Level::BurnIn && options.level == Level::BurnIn
        });
        let mut acceptance = Acceptance {
            level: options.level,
            hosts: hosts.filter(is_compute),
            only: options.only.clone(),
            soak_seconds: burning.map_or(options.soak_seconds(), |old| old.soak_seconds),
            soak_id: burning.map_or(hash::nonce()[..12].into(), |old| old.soak_id.clone()),
            ..Acceptance::default()
        };
        let mut tests = tests(&engine.survey(), &acceptance, &options.bench, burning.is_some());
        acceptance.owed = tests.iter().map(|test| test.check.into()).collect();
        // The hosts are busy with it, and all else has been tried.
        tests.retain(|test| burning.is_none() || test.stage == Stage::Soak);
        let anew = acceptance.hosts.minus(&proven_by(engine, &earlier, &acceptance));
        Self { acceptance, tests, anew }
    }

    /// From the start of a stage to the end of all.
    pub fn seconds_from(&self, stage: Stage) -> u64 {
        let tests = self.tests.iter().filter(|test| test.stage >= stage);
        let stages: BTreeSet<_> = tests.clone().map(|test| test.stage).collect();
        tests.map(|test| test.seconds).sum::<u64>() + (stages.len() as u64 + 1) * READ_SECONDS
    }

    /// The hosts that will fail though their earlier results are forgotten.
    pub fn failed_already(&self, engine: &Engine) -> NodeSet {
        let by_reading =
            self.failing(engine, |check| !self.acceptance.owed.iter().any(|owed| owed == check));
        self.failed(engine).minus(&self.anew).union(&by_reading)
    }

    /// The hosts that a failure of their own keeps out of all further loads.
    pub fn failed(&self, engine: &Engine) -> NodeSet {
        self.failing(engine, |_| true)
    }

    fn failing(&self, engine: &Engine, is_meant: impl Fn(&str) -> bool) -> NodeSet {
        let state = engine.state();
        let failures = state.findings.iter().filter(|finding| {
            let is_own = finding.blocked_by.is_none() && finding.suspect != Suspect::Fleet;
            let counts = self.acceptance.counts(&finding.check) && is_meant(&finding.check);
            finding.status == Status::Fail && is_own && counts
        });
        let hosts: NodeSet = failures.flat_map(|finding| finding.hosts.names()).cloned().collect();
        hosts.intersection(&self.acceptance.hosts)
    }
}

/// Those of the fit hosts that take part in a test.
pub(super) fn due(engine: &Engine, test: &Test, fit: &NodeSet) -> NodeSet {
    let needs_sharp = test.stage == Stage::Sharp || test.kind == FLEET_WITH_SHARP;
    let fit =
        if needs_sharp { fit.minus(&engine.state().behind_a_failed_step()) } else { fit.clone() };
    let survey = engine.survey();
    let tested: NodeSet =
        survey.trials(test.kind).flat_map(|trial| trial.hosts.names()).cloned().collect();
    let lacking = fit.minus(&tested);
    match test.spread {
        _ if lacking.is_empty() => lacking,
        Spread::Those => lacking,
        Spread::WithPartners => lacking.union(&fit.minus(&lacking).iter().take(PARTNERS).collect()),
        Spread::All => fit,
    }
}
