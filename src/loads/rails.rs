//! The rails that SHARP's tools can be run on, and their order.

use crate::base::group_by;
use crate::checks::sharp::jobs;
use crate::checks::{Host, Survey};
use crate::facts::ports::Port;
use crate::facts::trial::Trial;
use crate::facts::value;
use crate::inventory::{NodeSet, Role};

/// The active InfiniBand rails of a host that has a SHARP library and may be a client.
pub fn testable<'a>(survey: &'a Survey, host: &'a Host) -> Vec<&'a Port> {
    let is_client = host.role() == Role::Compute
        || (host.may_be_a_client() && survey.fleet.named.contains(&host.name));
    if is_client { jobs::testable(survey, host).unwrap_or_default() } else { Vec::new() }
}

pub fn sharp_folder<'a>(survey: &'a Survey, trial: &Trial) -> Option<&'a str> {
    let host = survey.host(trial.hosts.iter().next()?)?;
    Some(&value(&host.facts.libraries)?.usable_sharp()?.folder)
}

/// A queue for each leaf, so that no two trials share one. Each starts at a different host.
pub fn by_leaf(
    survey: &Survey,
    hosts: &NodeSet,
    trial: impl Fn(&Host, &Port) -> Option<Trial>,
) -> Vec<Vec<Trial>> {
    let mut trials = Vec::new();
    for host in hosts.iter().filter_map(|name| survey.host(name)) {
        for port in testable(survey, host) {
            let leaf = survey.leaf_of(port).unwrap_or(&port.device);
            trials.extend(
                trial(host, port).map(|trial| (leaf, Trial { rail: Some(port.spec()), ..trial })),
            );
        }
    }
    let mut queues: Vec<_> = group_by(trials).into_iter().map(|(_, queue)| queue).collect();
    for (position, queue) in queues.iter_mut().enumerate() {
        let start = position % queue.len();
        queue.rotate_left(start);
    }
    queues
}
