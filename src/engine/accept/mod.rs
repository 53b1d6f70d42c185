//! An acceptance: its stages in order, with the hosts and counters read between them.

use std::sync::Arc;

use crate::base::hang_up;
use crate::checks::Survey;

mod programme;

pub use programme::Programme;
use programme::{due, read_all};

use super::knowledge::Reading;
use super::load::{self, Company};
use super::tasks::Task;
use super::{Engine, Refused, retest};
use crate::events::Event;
use crate::facts::bench::BENCH;
use crate::facts::rises::Probation;
use crate::facts::soak::SOAK;
use crate::facts::trial::{ACCEPT, LEFT_OUT, Trial};
use crate::facts::value;
use crate::inventory::NodeSet;
use crate::loads::acceptance::Options;
use crate::model::acceptance::{Equipment, Stage};
use crate::model::{Guid, Subject};
use crate::report::decision;
use crate::state::{Activity, State};

pub const PURPOSE: &str = "run an acceptance";

struct Course<'a> {
    engine: &'a Engine,
    task: &'a Task<'a>,
    programme: Programme,
    /// The hosts that have been reached, and have failed no stage.
    fit: NodeSet,
}

impl Course<'_> {
    /// It is on disk before any of the stage's loads is sent.
    fn enter(&mut self, stage: Stage) -> Result<(), Refused> {
        let seconds_left = self.programme.seconds_from(stage);
        let acceptance = &mut self.programme.acceptance;
        acceptance.stage = stage;
        acceptance.since = self.engine.clock.elapsed();
        acceptance.seconds_left = seconds_left;
        self.record()
    }

    fn record(&self) -> Result<(), Refused> {
        let recorder = &self.engine.recorder;
        let event = Event::Acceptance(Arc::new(self.programme.acceptance.clone()));
        recorder.commit(event).map_err(|why| recorder.refuse(PURPOSE, why))
    }

    fn leave_out_the_failed(&mut self, before: Stage) {
        let engine = self.engine;
        let failed = self.programme.failed(engine).intersection(&self.fit);
        for host in failed.iter() {
            let gap = Some(format!("it failed before the stage `{before}`"));
            let trial = Arc::new(Trial {
                gap,
                at: engine.clock.elapsed(),
                ..Trial::new(BENCH, LEFT_OUT, NodeSet::one(host))
            });
            engine.knowledge.learn(Reading::Trial(trial.clone()));
            engine.recorder.emit(Event::Trial { trial });
        }
        let is_reached =
            |name: &str| engine.survey().host(name).is_some_and(|host| host.is_reached());
        self.fit = self.fit.minus(&failed).filter(is_reached);
    }

    async fn load(&mut self, stage: Stage) -> Result<(), Refused> {
        if self.programme.tests.iter().all(|test| test.stage != stage) || self.task.is_stopping() {
            return Ok(());
        }
        self.leave_out_the_failed(stage);
        self.enter(stage)?;
        let mut waves = 0;
        for test in self.programme.tests.iter().filter(|test| test.stage == stage) {
            let hosts = due(self.engine, test, &self.fit);
            if !hosts.is_empty() {
                waves +=
                    load::perform(self.engine, self.task, &*test.load, hosts, Company::Alone).await;
            }
        }
        self.programme.acceptance.rounds += waves;
        if waves > 0 && !self.task.is_stopping() {
            read_all(self.engine).await;
        }
        Ok(())
    }

    async fn run(mut self) -> Result<(), Refused> {
        let engine = self.engine;
        self.enter(Stage::Links)?;
        engine.forget_trials(&self.programme.anew, "they are tested again");
        // A part that was mended has counted its mending, so its old errors stand only if they recur.
        let suspects: Vec<_> =
            engine.state().culprits.iter().flat_map(|culprit| culprit.parts.clone()).collect();
        read_all(engine).await;
        engine.knowledge.learn(Reading::Probation(&suspects, Probation::Begins));
        for stage in [Stage::Hosts, Stage::Rails, Stage::Sharp, Stage::Nccl, Stage::Soak] {
            self.load(stage).await?;
        }
        if self.task.is_stopping() {
            // Only a hang-up leaves a soak to be picked up.
            if !hang_up::has_happened() {
                self.programme.acceptance.soak_id.clear();
            }
            return self.record();
        }
        self.enter(Stage::Again)?;
        read_all(engine).await;
        let proven = suspects.into_iter().filter(|part| has_borne_a_soak(&engine.survey(), part));
        retest::end_probation(engine, &Vec::from_iter(proven));
        let conclusion = decision::conclude(
            &engine.state(),
            &self.programme.acceptance,
            equipment(engine, &self.programme.acceptance.hosts),
        );
        self.programme.acceptance.conclusion = Some(conclusion);
        self.record()
    }
}

/// A part between switches has, if any host has.
fn has_borne_a_soak(survey: &Survey, part: &Subject) -> bool {
    let soaks = survey.trials(SOAK).filter(|trial| trial.has_passed());
    soaks
        .flat_map(|trial| trial.hosts.names())
        .any(|host| part.host().is_none_or(|own| own == host))
}

fn equipment(engine: &Engine, hosts: &NodeSet) -> Vec<Equipment> {
    let survey = engine.survey();
    let known = hosts.iter().filter_map(|name| survey.host(name));
    let listed = known.map(|host| {
        let gpus =
            value(&host.facts.gpus).into_iter().flat_map(|gpus| &gpus.gpus).map(|gpu| gpu.label());
        let adapters = survey.rails(host).map(|port| {
            format!("{}, GUID {}, firmware {}", port.name(), Guid(port.guid), port.firmware)
        });
        Equipment { host: host.name.to_string(), parts: gpus.chain(adapters).collect() }
    });
    listed.collect()
}

/// Unless it is cancelled, the state then has its conclusion.
pub async fn carry_out(engine: &Engine, programme: Programme) -> Result<(), Refused> {
    let fit = programme.acceptance.hosts.clone();
    let (task, _shown) = engine.begin(Activity::Load(ACCEPT), fit.clone(), PURPOSE)?;
    engine.await_turn(&task, ACCEPT).await;
    Course { engine, task: &task, programme, fit }.run().await
}

pub async fn accept(
    engine: &Engine,
    hosts: &NodeSet,
    options: &Options,
    earlier: Option<&State>,
) -> Result<(), Refused> {
    engine.gate.allow(crate::remote::Effect::Load, PURPOSE)?;
    carry_out(engine, Programme::draw_up(engine, hosts, options, earlier).await).await
}

#[cfg(test)]
mod tests;
