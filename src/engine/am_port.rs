//! Trying `sharp_am`'s port from each host.

use super::Engine;
use super::exchange::{requests, round_trip};
use crate::base::concurrent::each;
use crate::checks::{Host, Site, Survey};
use crate::facts::reach::Reach;
use crate::facts::{Endpoint, Fact, value};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Retry {
    Always,
    UnlessOpen,
}

/// Where a host should find `sharp_am`, once that has been up long enough to be listening.
fn endpoint(survey: &Survey, index: usize, managers: &[usize]) -> Option<Endpoint> {
    let host = Some(&survey.hosts[index]).filter(|host| host.is_reached())?;
    let candidates: Vec<_> = match survey.subnets().len() {
        0 | 1 => managers.iter().map(|&index| &survey.hosts[index]).collect(),
        _ => Site::of(survey, host).manager.into_iter().collect(),
    };
    candidates
        .into_iter()
        .filter(|manager| manager.is_am_stable() == Some(true))
        .find_map(Host::am_endpoint)
}

pub(super) async fn try_port(engine: &Engine, index: usize, managers: &[usize], retry: Retry) {
    let endpoint = endpoint(&engine.survey(), index, managers);
    let is_open = endpoint.is_some()
        && value(&engine.host(index).facts.reach).is_some_and(|reach| reach.is_open);
    if retry == Retry::Always || !is_open {
        let batch = requests(engine, index, |source| source.id == Reach::ID, endpoint.as_ref());
        round_trip(engine, index, batch).await;
    }
}

pub(super) async fn try_ports(engine: &Engine, indexes: Vec<usize>, retry: Retry) {
    let managers = engine.managers();
    each(indexes, engine.settings.fanout, async |index| {
        try_port(engine, index, &managers, retry).await
    })
    .await;
}
