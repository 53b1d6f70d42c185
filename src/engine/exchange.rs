//! One round trip with one host: what is asked, and taking in the replies.

use super::Engine;
use super::knowledge::Reading;
use crate::assets;
use crate::assets::SiteCheck;
use crate::events::Event;
use crate::facts::system::System;
use crate::facts::{Context, Endpoint, Fact, NEEDS_ROOT, SOURCES, Source, container};
use crate::inventory::{NodeSet, Role};
use crate::remote::{Cause, Effect, Failure, Lane, Outcome, Peer, Reply, Request, Watch};

/// What a request is for.
pub(super) enum Purpose {
    Fact(&'static Source),
    Site(&'static SiteCheck),
    Image,
}

/// What a round trip has told of a host.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Heard {
    Gone,
    TheSame,
    News,
}

pub(super) fn link(engine: &Engine, index: usize, link: Result<Peer, Failure>) {
    if !engine.knowledge.learn(Reading::Link(index, link.clone())) {
        return;
    }
    let host = engine.name(index).clone();
    match link {
        Ok(peer) => {
            if let Some(first) = engine.knowledge.first_alias(&peer, index) {
                engine.recorder.notice(format!(
                    "{} and {host} are the same machine, so everything is done there twice",
                    engine.name(first)
                ));
            }
            engine.recorder.emit(Event::Connected { host, peer });
        }
        Err(failure) => {
            engine.forget_trials(&NodeSet::one(&host), "the host was lost");
            engine.recorder.emit(Event::Unreached { host, failure });
        }
    }
}

/// Whether the first reply of a round trip shows that the host has gone.
fn loss(request: &Request, reply: &Reply) -> Option<Failure> {
    match &reply.outcome {
        Outcome::Unreachable(failure) => Some(failure.clone()),
        Outcome::Lost => Some(Failure::new(Cause::Lost, "while it was being read")),
        Outcome::Timeout if request.operation == System::ID => {
            Some(Failure::new(Cause::Timeout, "it stopped answering"))
        }
        _ => None,
    }
}

/// The requests of those sources that apply to a host. The others' facts are forgotten.
pub(super) fn requests(
    engine: &Engine,
    index: usize,
    is_due: impl Fn(&Source) -> bool,
    am: Option<&Endpoint>,
) -> Vec<(Purpose, Request)> {
    let mut batch = Vec::new();
    for source in SOURCES.iter().filter(|source| is_due(source)) {
        let context = Context {
            role: engine.host(index).role(),
            settings: &engine.settings,
            am,
            nccl_path: engine.fleet.expected.of(engine.name(index)).nccl_path.as_deref(),
        };
        let request = (source.request)(&engine.host(index).facts, context);
        match request {
            Some(request) => batch.push((Purpose::Fact(source), request)),
            None => _ = engine.knowledge.learn(Reading::Fact(index, source, None)),
        }
    }
    batch
}

/// Site checks and the container image, which go with the second round trip.
pub(super) fn extras(engine: &Engine, index: usize) -> Vec<(Purpose, Request)> {
    let role = engine.host(index).role();
    let mut extras = Vec::new();
    for check in assets::get().check.iter().filter(|check| check.role == role) {
        if let Err(why) = engine.gate.guard(Effect::Load) {
            engine.knowledge.learn(Reading::Site(
                index,
                check,
                &Reply::of(Outcome::NotRun(format!("not run: {why}"))),
            ));
            continue;
        }
        extras.push((
            Purpose::Site(check),
            Request { root: check.root, ..Request::load("site", &check.command) },
        ));
    }
    if let Some(name) = &engine.survey().image
        && role == Role::Compute
        && assets::get().known_image(name).is_none()
    {
        extras.push((Purpose::Image, container::request(name)));
    }
    extras
}

/// A script that reads a file of ours goes alone.
pub(super) async fn round_trip(
    engine: &Engine,
    index: usize,
    mut batch: Vec<(Purpose, Request)>,
) -> Heard {
    let fed = batch.extract_if(.., |(_, request)| matches!(request.lane, Lane::Upload(_)));
    let fed: Vec<_> = fed.map(|alone| vec![alone]).collect();
    let mut heard = Heard::TheSame;
    for batch in [batch].into_iter().chain(fed).filter(|batch| !batch.is_empty()) {
        match exchange(engine, index, batch).await {
            Heard::Gone => return Heard::Gone,
            Heard::News => heard = Heard::News,
            Heard::TheSame => {}
        }
    }
    heard
}

async fn exchange(engine: &Engine, index: usize, batch: Vec<(Purpose, Request)>) -> Heard {
    let ticket = engine.knowledge.tickets.issue();
    let host = engine.name(index);
    let (purposes, requests): (Vec<_>, Vec<_>) = batch.into_iter().unzip();
    let mut replies = engine.gate.send(host, &requests, Watch::default()).await;
    for (request, reply) in
        requests.iter().zip(&mut replies).filter(|(_, reply)| reply.stdout == NEEDS_ROOT)
    {
        *reply = engine.gate.ask(host, &request.clone().by_root()).await;
    }
    if let Some(failure) = loss(&requests[0], &replies[0]) {
        link(engine, index, Err(failure));
        return Heard::Gone;
    }
    let mut heard = Heard::TheSame;
    for (purpose, (request, reply)) in purposes.into_iter().zip(requests.iter().zip(&replies)) {
        let (reading, fact) = match purpose {
            Purpose::Fact(source) if !engine.knowledge.tickets.admit(index, source, ticket) => {
                continue;
            }
            Purpose::Fact(source) => {
                let reply = Some(reply).filter(|reply| !reply.is_uncaptured());
                (Reading::Fact(index, source, reply), request.operation)
            }
            Purpose::Site(check) => {
                (Reading::Site(index, check, reply), &*format!("site.{}", check.id))
            }
            Purpose::Image => (Reading::Image(index, reply), request.operation),
        };
        if engine.knowledge.learn(reading) {
            engine.recorder.evidence(host, fact, request, reply);
            heard = Heard::News;
        }
    }
    heard
}
