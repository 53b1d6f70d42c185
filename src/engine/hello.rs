//! Running `sharp_hello`: few at a time, never two on one leaf, and once more alone before a host is blamed.

use std::cell::RefCell;
use std::collections::VecDeque;

use super::{Engine, each};
use crate::base::group_by;
use crate::checks::{Platform, sharp};
use crate::events::Event;
use crate::facts::hello::{self, Hello, Test};
use crate::facts::value;
use crate::inventory::{NodeSet, Role};
use crate::remote::Effect;

/// If nothing passes, this many lone retries are enough to show that the fault is not the hosts'.
const HOPELESS_RETRIES: usize = 4;

pub(super) struct Rail {
    pub index: usize,
    pub spec: String,
    pub folder: String,
    can_stream: bool,
}

impl Engine {
    /// The active InfiniBand rails of those hosts that have a SHARP library, by leaf.
    pub(super) fn rails_by_leaf(&self, hosts: &NodeSet) -> Vec<Vec<Rail>> {
        let (survey, mut rails) = (self.survey(), Vec::new());
        for index in self.indexes(hosts) {
            let host = &survey.hosts[index];
            let Some(sharp) = value(&host.facts.libraries)
                .and_then(|libraries| libraries.usable_sharp())
                .filter(|_| {
                    host.role() == Role::Compute
                        || (host.may_be_a_client() && self.fleet.named.contains(&host.name))
                })
            else {
                continue;
            };
            for port in survey.rails(host).filter(|port| port.is_infiniband && port.is_active()) {
                let rail = Rail {
                    index,
                    spec: port.spec(),
                    folder: sharp.folder.clone(),
                    can_stream: sharp::can_stream(port),
                };
                rails.push((survey.leaf_of(port).unwrap_or(&port.device), rail));
            }
        }
        group_by(rails).into_iter().map(|(_, rails)| rails).collect()
    }

    /// Runs `test` on every rail. A leaf is held by one worker at a time, and each leaf starts at a different host.
    pub(super) async fn spread(&self, leaves: Vec<Vec<Rail>>, test: impl AsyncFn(Rail)) {
        let rotated = |(position, mut rails): (usize, Vec<Rail>)| {
            let by = position % rails.len();
            rails.rotate_left(by);
            rails
        };
        let queue =
            RefCell::new(leaves.into_iter().enumerate().map(rotated).collect::<VecDeque<_>>());
        let next = || queue.borrow_mut().pop_front().filter(|_| !self.is_stopping.get());
        each(0..self.settings.hello_limit, self.settings.hello_limit, async |_| {
            while let Some(rails) = next() {
                for rail in rails.into_iter().take_while(|_| !self.is_stopping.get()) {
                    test(rail).await;
                }
            }
        })
        .await;
    }

    /// Returns whether it passed. A failure is kept only if `is_final`.
    async fn test(&self, rail: &Rail, streaming: bool, is_final: bool) -> bool {
        let (host, request) = (
            self.name(rail.index),
            hello::request(&rail.folder, Test { rail: rail.spec.clone(), streaming }),
        );
        let reply = self.ask(host, &request).await;
        let result = Hello::from_reply(&reply);
        let passed = result.as_ref().is_ok_and(|hello| hello.passed);
        if passed || is_final {
            self.survey.borrow_mut().hosts[rail.index]
                .facts
                .hello
                .insert((rail.spec.clone(), streaming), result.clone());
            self.witness(host, &hello::evidence_name(&rail.spec, streaming), &request, &reply);
            self.emit(Event::Hello {
                host: host.clone(),
                rail: rail.spec.clone(),
                streaming,
                result,
            });
        }
        passed
    }

    /// Low latency, and if that passes, streaming.
    async fn test_rail(&self, rail: &Rail, streaming: bool, is_final: bool) -> bool {
        self.test(rail, false, is_final).await
            && (!streaming || !rail.can_stream || self.test(rail, true, is_final).await)
    }

    pub async fn hello(&self, hosts: &NodeSet, streaming: bool) -> Result<(), String> {
        self.allow(Effect::Load, "run sharp_hello")?;
        let _activity = self.begin("sharp_hello").ok_or("sharp_hello is already running")?;
        self.has_tested.set(true);
        self.forget_tests_of(hosts, "sharp_hello runs again", false);
        let (leaves, failed) = (self.rails_by_leaf(hosts), RefCell::new(Vec::new()));
        let total: usize = leaves.iter().map(Vec::len).sum();
        self.spread(leaves, async |rail| {
            if !self.test_rail(&rail, streaming, false).await {
                failed.borrow_mut().push(rail);
            }
        })
        .await;
        let mut failed = failed.take().into_iter();
        let mut is_hopeless = failed.len() == total;
        for rail in failed.by_ref().take(HOPELESS_RETRIES) {
            is_hopeless &= !self.test_rail(&rail, streaming, true).await;
        }
        let at_once = if is_hopeless { self.settings.hello_limit } else { 1 };
        each(failed.take_while(|_| !self.is_stopping.get()), at_once, async |rail| {
            self.test_rail(&rail, streaming, true).await
        })
        .await;
        Ok(())
    }

    fn forget_tests_of(&self, hosts: &NodeSet, why: &str, with_trials: bool) {
        let mut survey = self.survey.borrow_mut();
        let trials = survey.trials.len();
        let tested = self
            .indexes(hosts)
            .into_iter()
            .filter(|&index| !std::mem::take(&mut survey.hosts[index].facts.hello).is_empty())
            .count();
        survey
            .trials
            .retain(|trial| !with_trials || !trial.hosts.iter().any(|host| hosts.contains(host)));
        if tested > 0 || survey.trials.len() < trials {
            drop(survey);
            self.emit(Event::Stale { hosts: hosts.clone(), why: why.into(), with_trials });
            self.is_dirty.set(true);
        }
    }

    pub(super) fn forget_tests(&self, hosts: &NodeSet, why: &str) {
        self.forget_tests_of(hosts, why, true);
    }

    /// The hosts that steps 1 to 4 let through and that have rails not tested yet.
    pub(super) fn ready_for_hello(&self) -> NodeSet {
        let (state, survey) = (self.state(), self.survey());
        let blocked = state
            .findings
            .iter()
            .filter(|finding| finding.blocked_by.is_some() && finding.step == Some(5));
        let blocked = blocked.fold(NodeSet::default(), |all, finding| all.union(&finding.hosts));
        if state.platform != Platform::InfiniBand {
            return NodeSet::default();
        }
        let rails = self.rails_by_leaf(&self.fleet.hosts.minus(&blocked)).into_iter().flatten();
        rails
            .filter(|rail| {
                !survey.hosts[rail.index].facts.hello.contains_key(&(rail.spec.clone(), false))
            })
            .map(|rail| self.name(rail.index).clone())
            .collect()
    }

    /// Step 5, on the hosts that have reached it. Under a guard it stays unanswered.
    pub async fn finish_triage(&self, streaming: bool) {
        self.judge();
        let hosts = self.ready_for_hello();
        if !hosts.is_empty() && self.hello(&hosts, streaming).await.is_ok() {
            self.judge();
        }
    }
}
