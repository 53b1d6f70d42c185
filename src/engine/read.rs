//! Connecting, and reading each host's facts in as few round trips as their needs allow.

use super::{Engine, each, pause};
use crate::assets;
use crate::checks::{Host, Site};
use crate::events::Event;
use crate::facts::reach::Reach;
use crate::facts::{Context, Endpoint, Fact, Facts, Pace, SOURCES, Source, container, value};
use crate::inventory::{NodeSet, Role};
use crate::remote::{Cause, Effect, Failure, Outcome, Peer, Reply, Request, Watch};

/// What a request is for.
enum Purpose {
    Fact(&'static Source),
    Site(&'static assets::SiteCheck),
    Image(String),
}

impl Engine {
    /// Notes a new connection or failure. What was known about a host that is lost is forgotten.
    fn link(&self, index: usize, link: Result<Peer, Failure>) {
        let host = self.name(index).clone();
        {
            let known = &mut self.survey.borrow_mut().hosts[index];
            let is_same = match (&known.link, &link) {
                (Some(Err(old)), Err(new)) => old.cause == new.cause && old.key == new.key,
                (old, new) => old.as_ref() == Some(new),
            };
            if is_same {
                return;
            } else if link.is_err() {
                known.stated =
                    known.stated.or(Some(known.role()).filter(|role| *role == Role::Management));
                known.facts =
                    Facts { hello: std::mem::take(&mut known.facts.hello), ..Facts::default() };
            }
            known.link = Some(link.clone());
        }
        if link.is_err() {
            self.forget_tests(&NodeSet::one(&host), "the host was lost");
        }
        self.emit(link.map_or_else(
            |failure| Event::Unreached { host: host.clone(), failure },
            |peer| Event::Connected { host: host.clone(), peer },
        ));
        self.is_dirty.set(true);
    }

    pub(super) async fn connect(&self, index: usize) -> bool {
        let link = self.remote.connect(self.name(index)).await;
        let is_reached = link.is_ok();
        self.link(index, link);
        is_reached
    }

    pub async fn connect_all(&self) {
        let _activity = self.begin("connecting");
        each(0..self.fleet.hosts.len(), self.settings.fanout, async |index| {
            self.connect(index).await
        })
        .await;
    }

    /// Where a host should find `sharp_am`, once that has been up long enough to be listening.
    fn endpoint(&self, host: &Host, managers: &[usize]) -> Option<Endpoint> {
        let survey = self.survey();
        let is_stable = |host: &&Host| host.is_am_stable() == Some(true);
        match survey.subnets().len() {
            0 | 1 => managers
                .iter()
                .map(|&index| &survey.hosts[index])
                .filter(is_stable)
                .find_map(Host::am_endpoint),
            _ => Site::of(&survey, host).manager.filter(is_stable)?.am_endpoint(),
        }
    }

    fn store(&self, index: usize, purpose: &Purpose, reply: Option<&Reply>) -> bool {
        let host = &mut self.survey.borrow_mut().hosts[index];
        match (purpose, reply) {
            (Purpose::Fact(source), _) => {
                let context = Context {
                    role: host.role(),
                    settings: &self.settings,
                    am: None,
                    nccl_path: None,
                };
                (source.store)(&mut host.facts, reply, context)
            }
            (Purpose::Site(check), Some(reply)) => {
                let holds = reply.whole().map(|output| {
                    reply.exit() == Some(check.exit)
                        && check.expect.as_ref().is_none_or(|pattern| pattern.is_match(output))
                });
                host.facts.site.insert(check.id.clone(), holds.clone()) != Some(holds)
            }
            (Purpose::Image(name), Some(reply)) => {
                let image = reply.success().and_then(|output| {
                    container::parse(name, output)
                        .ok_or("the image does not say what is in it".into())
                });
                host.image.replace(image.clone()) != Some(image)
            }
            _ => false,
        }
    }

    /// One round trip. Returns whether the host is still there.
    async fn round(
        &self,
        index: usize,
        sources: impl Iterator<Item = &'static Source>,
        extras: Vec<(Purpose, Request)>,
        am: Option<&Endpoint>,
    ) -> bool {
        let mut batch = Vec::new();
        let nccl_path = self.fleet.expected.nccl_path.as_deref();
        for source in sources {
            let host = std::cell::Ref::map(self.survey(), |survey| &survey.hosts[index]);
            let request = (source.request)(
                &host.facts,
                Context { role: host.role(), settings: &self.settings, am, nccl_path },
            );
            drop(host);
            match request {
                Some(request) => batch.push((Purpose::Fact(source), request)),
                None if self.store(index, &Purpose::Fact(source), None) => self.is_dirty.set(true),
                None => {}
            }
        }
        let (purposes, requests): (Vec<_>, Vec<_>) = batch.into_iter().chain(extras).unzip();
        let replies = if requests.is_empty() {
            Vec::new()
        } else {
            self.send(self.name(index), &requests, Watch::default()).await
        };
        let lost = match replies.first().map(|reply| &reply.outcome) {
            Some(Outcome::Unreachable(failure)) => Some(failure.clone()),
            Some(Outcome::Lost) => Some(Failure::new(Cause::Lost, "while it was being read")),
            Some(Outcome::Timeout) if requests[0].operation == "system" => {
                Some(Failure::new(Cause::Timeout, "it stopped answering"))
            }
            _ => None,
        };
        if let Some(failure) = lost {
            self.link(index, Err(failure));
            return false;
        }
        for ((purpose, request), reply) in purposes.iter().zip(&requests).zip(&replies) {
            if self.store(index, purpose, Some(reply)) {
                let fact = if let Purpose::Site(check) = purpose {
                    &format!("site.{}", check.id)
                } else {
                    request.operation
                };
                self.witness(self.name(index), fact, request, reply);
            }
        }
        true
    }

    /// Site checks and the container image, which go with the second round trip.
    fn extras(&self, index: usize) -> Vec<(Purpose, Request)> {
        let (role, mut extras) = (self.survey().hosts[index].role(), Vec::new());
        for check in assets::get().check.iter().filter(|check| check.role == role) {
            match self.guard(Effect::Load) {
                Ok(()) => extras.push((
                    Purpose::Site(check),
                    Request { root: check.root, ..Request::load("site", &check.command) },
                )),
                Err(why) => drop(self.store(
                    index,
                    &Purpose::Site(check),
                    Some(&Reply::of(Outcome::NotRun(format!("not run: {why}")))),
                )),
            }
        }
        let image = self
            .survey()
            .image
            .clone()
            .filter(|name| role == Role::Compute && assets::get().known_image(name).is_none());
        extras.extend(image.map(|name| (Purpose::Image(name.clone()), container::request(&name))));
        extras
    }

    /// Reads the facts up to a pace. A host that was lost, or has not been read, is read in full.
    pub(super) async fn read_host(&self, index: usize, pace: Pace) -> bool {
        let boot =
            || value(&self.survey().hosts[index].facts.system).map(|system| system.boot.clone());
        let (before, has_shell) = (boot(), self.survey().hosts[index].role().has_shell());
        if !self.connect(index).await {
            return false;
        }
        let pace = if before.is_none() && has_shell { Pace::Full } else { pace };
        let last_round = SOURCES.iter().map(Source::round).max().unwrap_or(0);
        for round in 0..=last_round {
            // The boot id is the one part of `system` that a quick round needs.
            let is_due = |source: &&Source| {
                (source.pace <= pace || source.id == "system")
                    && source.id != Reach::ID
                    && source.round() == round
            };
            let extras =
                if round == 1 && pace == Pace::Full { self.extras(index) } else { Vec::new() };
            if !self.round(index, SOURCES.iter().filter(is_due), extras, None).await {
                return false;
            }
        }
        if before.is_some() && boot().is_some_and(|now| Some(now) != before) {
            self.forget_tests(&NodeSet::one(self.name(index)), "the host has rebooted");
            return Box::pin(self.read_host(index, Pace::Full)).await;
        }
        true
    }

    pub(super) async fn read_only_these(&self, index: usize, ids: &[&str]) -> bool {
        self.round(
            index,
            SOURCES.iter().filter(|source| ids.contains(&source.id)),
            Vec::new(),
            None,
        )
        .await
    }

    /// Why a host is not free, by what it runs right now.
    pub(super) async fn busy(&self, index: usize) -> Option<String> {
        self.read_only_these(index, &["busy"]).await;
        match &self.survey().hosts[index].facts.busy {
            Some(Ok(busy)) => busy.0.map(str::to_owned),
            Some(Err(reason)) => Some(format!("whether it is idle could not be read: {reason}")),
            None => Some("it could not be asked whether it is idle".into()),
        }
    }

    pub(super) fn managers(&self) -> Vec<usize> {
        self.survey()
            .hosts
            .iter()
            .enumerate()
            .filter(|(_, host)| host.role().is_fabric())
            .map(|(index, _)| index)
            .collect()
    }

    /// With `again` false, only where the port is not known to be open.
    async fn try_port(&self, index: usize, managers: &[usize], again: bool) {
        let (endpoint, is_open) = {
            let host = &self.survey().hosts[index];
            (
                self.endpoint(host, managers).filter(|_| host.is_reached()),
                value(&host.facts.reach).is_some_and(|reach| reach.is_open),
            )
        };
        if again || !is_open || endpoint.is_none() {
            self.round(
                index,
                SOURCES.iter().filter(|source| source.id == Reach::ID),
                Vec::new(),
                endpoint.as_ref(),
            )
            .await;
        }
    }

    pub(super) async fn try_ports(&self, hosts: &NodeSet, again: bool) {
        let managers = self.managers();
        each(self.indexes(hosts), self.settings.fanout, async |index| {
            self.try_port(index, &managers, again).await
        })
        .await;
    }

    /// Reads hosts, and with `sweep` the fabric too. Management hosts go first, and no host waits for a compute host.
    pub async fn read(&self, hosts: &NodeSet, pace: Pace, sweep: bool) {
        let _activity = (pace == Pace::Full).then(|| self.begin("reading"));
        let (managers, is_ready) = (self.managers(), std::cell::Cell::new(false));
        let (first, rest): (Vec<_>, Vec<_>) =
            self.indexes(hosts).into_iter().partition(|index| managers.contains(index));
        let fabric = async {
            each(first, self.settings.fanout, async |index| self.read_host(index, pace).await)
                .await;
            is_ready.set(true);
            if sweep
                && managers.iter().any(|&index| {
                    self.survey().hosts[index]
                        .ports()
                        .any(|port| port.is_infiniband && port.has_link)
                })
            {
                self.sweep().await;
            }
        };
        let tried = std::cell::RefCell::new(Vec::new());
        let others = each(rest, self.settings.fanout, async |index| {
            if self.read_host(index, pace).await && is_ready.get() && !managers.is_empty() {
                self.try_port(index, &managers, pace == Pace::Full).await;
                tried.borrow_mut().push(self.name(index).clone());
            }
        });
        tokio::join!(fabric, others);
        if sweep && self.has_unswept_ports() {
            self.sweep().await;
        }
        self.assign_duties();
        let tried = if self.survey().subnets().len() > 1 || managers != self.managers() {
            NodeSet::default()
        } else {
            tried.take().into_iter().collect()
        };
        self.try_ports(&hosts.minus(&tried), pace == Pace::Full).await;
        self.emit(Event::Read { hosts: hosts.clone(), full: pace == Pace::Full });
    }

    /// Waits until every `sharp_am` that has just started has either proved stable or died.
    pub async fn settle(&self) {
        let is_young = |index: &usize| self.survey().hosts[*index].is_am_stable() == Some(false);
        let young: Vec<_> = self.managers().into_iter().filter(is_young).collect();
        if young.is_empty() {
            return;
        }
        let _activity = self.begin("waiting for sharp_am to prove stable");
        for _ in 0..(self.settings.am_stable_seconds + 2) * 2 {
            pause(500).await;
            each(young.clone(), young.len(), async |index| {
                self.read_host(index, Pace::Quick).await
            })
            .await;
            if !young.iter().any(is_young) {
                break;
            }
        }
        tokio::join!(self.sweep(), self.try_ports(&self.fleet.hosts, true));
    }

    /// Adds the new host keys of some hosts to the operator's known hosts. A changed key is never offered.
    pub fn trust(&self, keys: &[(std::sync::Arc<str>, String)]) -> Result<(), String> {
        for (host, fingerprint) in keys {
            let key = self
                .survey()
                .host(host)
                .and_then(|host| host.link.clone()?.err()?.key)
                .filter(|key| key.fingerprint == *fingerprint);
            self.remote
                .trust(&*key.ok_or(format!("{host} no longer offers the key that was shown"))?)?;
            self.emit(Event::Trusted { host: host.clone(), fingerprint: fingerprint.clone() });
        }
        Ok(())
    }

    pub fn set_image(&self, name: Option<String>) {
        let mut survey = self.survey.borrow_mut();
        survey.hosts.iter_mut().for_each(|host| host.image = None);
        survey.image = name;
        self.is_dirty.set(true);
    }
}
