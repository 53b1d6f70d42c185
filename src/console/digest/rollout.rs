//! The hosts of the latest change, folded by how far each has come.

use std::cmp::Reverse;

use crate::base::group_by;
use crate::inventory::NodeSet;
use crate::model::Status;
use crate::plans::Ending;
use crate::state::State;

#[derive(PartialEq, Eq, Hash)]
pub enum Stage {
    Ended(Ending),
    /// By the name of its step.
    Running(String),
    Waiting,
}

pub struct Group {
    pub stage: Stage,
    pub hosts: NodeSet,
}

/// Failures first, then the hosts at work.
pub fn groups(state: &State) -> Vec<Group> {
    let Some(change) = state.changes.last() else { return Vec::new() };
    let hosts = change.plan.groups.iter().flat_map(|group| group.hosts.names());
    let staged = hosts.map(|host| {
        let stage = match (change.results.get(host), state.live.steps.get(host)) {
            (Some(result), _) => Stage::Ended(result.0.clone()),
            (None, Some((step, _))) => Stage::Running(step.clone()),
            (None, None) if change.sent.contains_key(host) => Stage::Running("starting".into()),
            (None, None) => Stage::Waiting,
        };
        (stage, host.clone())
    });
    let folded = group_by(staged).into_iter();
    let mut groups: Vec<_> =
        folded.map(|(stage, hosts)| Group { stage, hosts: hosts.into_iter().collect() }).collect();
    let left = change.plan.left.iter();
    groups.extend(left.map(|(hosts, ending)| Group {
        stage: Stage::Ended(ending.clone()),
        hosts: hosts.clone(),
    }));
    groups.sort_by_key(|group| match &group.stage {
        Stage::Ended(ending) => Reverse(ending.outcome.status()),
        Stage::Running(_) => Reverse(Status::Warn),
        Stage::Waiting => Reverse(Status::Skip),
    });
    groups
}
