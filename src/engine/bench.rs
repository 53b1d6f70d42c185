//! The data-path tests, on idle hosts, from one rail up to the whole fleet.

use std::cell::RefCell;
use std::sync::Arc;

use super::{Engine, each};
use crate::checks::Platform;
use crate::checks::bench::{is_slow, typical};
use crate::events::Event;
use crate::facts::bench::{Kind, Options, Trial};
use crate::facts::value;
use crate::inventory::{NodeSet, Role};
use crate::remote::Effect;

impl Engine {
    fn keep(&self, trial: Trial) {
        self.survey.borrow_mut().trials.push(trial.clone());
        self.emit(Event::Trial { trial: Arc::new(trial) });
        self.is_dirty.set(true);
    }

    async fn trial(&self, kind: Kind, hosts: NodeSet, rail: Option<String>, options: &Options) {
        let Some(host) = hosts.names().first().cloned().filter(|_| !self.is_stopping.get()) else {
            return;
        };
        let (trial, request) = {
            let survey = self.survey();
            let gpus = hosts
                .iter()
                .filter_map(|name| Some(value(&survey.host(name)?.facts.gpus)?.gpus.len()))
                .min()
                .unwrap_or(0);
            let sharp =
                survey.host(&host).and_then(|host| value(&host.facts.libraries)?.usable_sharp());
            let trial = Trial::new(kind, hosts, rail, gpus);
            let request = trial.request(sharp.map(|sharp| sharp.folder.as_str()), options);
            (trial, request)
        };
        let reply = self.ask(&host, &request).await;
        self.witness(
            &host,
            &format!("{} {}", request.operation, trial.rail.as_deref().unwrap_or(kind.word())),
            &request,
            &reply,
        );
        self.keep(trial.read(&reply));
    }

    /// Each host of a slow pair is tried again with a host of the fastest pair.
    async fn re_pair(&self, options: &Options) {
        let trials = self.survey().trials.clone();
        let (usual, pairs) =
            (typical(&trials, Kind::Pair), trials.iter().filter(|trial| trial.kind == Kind::Pair));
        let Some(fastest) = pairs
            .clone()
            .max_by(|left, right| left.peak.unwrap_or(0.0).total_cmp(&right.peak.unwrap_or(0.0)))
        else {
            return;
        };
        for suspect in
            pairs.filter(|trial| is_slow(trial, usual)).flat_map(|trial| trial.hosts.names())
        {
            let partner = fastest.hosts.names().iter().find(|partner| *partner != suspect);
            self.trial(
                Kind::Repair,
                partner.into_iter().chain([suspect]).cloned().collect(),
                None,
                options,
            )
            .await;
        }
    }

    pub async fn bench(&self, hosts: &NodeSet, options: &Options) -> Result<(), String> {
        self.allow(Effect::Load, "run the data-path tests")?;
        let _activity = self.begin("bench").ok_or("bench is already running")?;
        self.survey.borrow_mut().trials.clear();
        self.emit(Event::BenchStarted { hosts: hosts.clone() });
        let candidates: Vec<_> = self
            .indexes(hosts)
            .into_iter()
            .filter(|&index| {
                let host = &self.survey().hosts[index];
                host.is_reached() && host.role() == Role::Compute
            })
            .collect();
        let idle = RefCell::new(Vec::new());
        each(candidates, self.settings.fanout, async |index| {
            let (name, no_gpu) = (self.name(index), || {
                (!self.survey().hosts[index].has_gpus()).then(|| "it has no GPU".into())
            });
            match self.busy(index).await.or_else(no_gpu) {
                Some(reason) => self.keep(Trial {
                    gap: Some(format!("not tested: {reason}")),
                    ..Trial::new(Kind::Host, NodeSet::one(name), None, 0)
                }),
                None => idle.borrow_mut().push(name.clone()),
            }
        })
        .await;
        let (idle, has_sharp): (NodeSet, _) =
            (idle.take().into_iter().collect(), self.state().platform == Platform::InfiniBand);
        let leaves = self.rails_by_leaf(&idle);
        let (with_sharp, first_rail): (NodeSet, _) = (
            leaves.iter().flatten().map(|rail| self.name(rail.index).clone()).collect(),
            leaves.iter().flatten().next().map(|rail| rail.spec.clone()),
        );
        self.spread(leaves, async |rail| {
            self.trial(
                Kind::CollTest,
                NodeSet::one(self.name(rail.index)),
                Some(rail.spec),
                options,
            )
            .await
        })
        .await;
        if with_sharp.len() > 1 {
            self.trial(Kind::SharpBenchmark, with_sharp, first_rail, options).await;
        }
        each(idle.iter(), self.settings.fanout, async |name| {
            self.trial(Kind::Host, NodeSet::one(name), None, options).await
        })
        .await;
        if idle.len() > 1 {
            // Halves are paired, so that a pair crosses the spines, and leaves any NVLink domain, wherever it can.
            let (names, half) = (idle.names(), idle.len() / 2);
            let pair = |first: usize, second: usize| {
                [names[first].clone(), names[second].clone()].into_iter().collect()
            };
            each(0..half, self.settings.wave, async |first| {
                self.trial(Kind::Pair, pair(first, first + half), None, options).await
            })
            .await;
            if names.len() % 2 == 1 {
                self.trial(Kind::Pair, pair(0, names.len() - 1), None, options).await;
            }
            self.re_pair(options).await;
            for kind in
                [Kind::Fleet, Kind::FleetWithSharp].into_iter().take(1 + usize::from(has_sharp))
            {
                self.trial(kind, idle.clone(), None, options).await;
            }
        }
        Ok(())
    }
}
