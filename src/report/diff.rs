//! What changed between two sessions.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use crate::base::group_by;
use crate::checks::Status;
use crate::inventory::NodeSet;
use crate::state::State;

#[derive(Serialize)]
pub struct Difference {
    pub hosts: NodeSet,
    /// A check's id, a fact's name, `host`, `host key` or `fabric`.
    pub what: String,
    pub before: Option<String>,
    pub after: Option<String>,
}

/// Everything comparable about each host. What a check says counts only where it needs attention.
fn describe(state: &State) -> BTreeMap<&str, BTreeMap<String, String>> {
    let own = |host: &crate::state::HostState| {
        let key = host
            .link
            .as_ref()
            .and_then(|link| link.as_ref().ok()?.host_key.clone())
            .map(|key| ("host key".into(), key));
        host.profile.attributes.clone().into_iter().chain(key).collect()
    };
    let mut hosts: BTreeMap<_, BTreeMap<_, _>> = state
        .names()
        .iter()
        .zip(state.hosts.iter())
        .map(|(name, host)| (name, own(host)))
        .collect();
    for finding in state
        .findings
        .iter()
        .rev()
        .filter(|finding| finding.status != Status::Skip || finding.waived.is_some())
    {
        let words = if finding.status == Status::Pass {
            "pass".into()
        } else {
            format!("{}: {}", finding.status, finding.summary)
        };
        finding.hosts.iter().for_each(|name| {
            drop(
                hosts.get_mut(name).map(|facts| facts.insert(finding.check.clone(), words.clone())),
            )
        });
    }
    hosts
}

pub fn between(old: &State, new: &State) -> Vec<Difference> {
    let (before, after, mut changes) = (describe(old), describe(new), Vec::new());
    for name in before.keys().chain(after.keys()).collect::<BTreeSet<_>>() {
        let (Some(before), Some(after)) = (before.get(name), after.get(name)) else {
            let present =
                |hosts: &BTreeMap<_, _>| hosts.contains_key(name).then(|| "present".to_owned());
            changes.push((("host".to_owned(), present(&before), present(&after)), *name));
            continue;
        };
        for what in before.keys().chain(after.keys()).collect::<BTreeSet<_>>() {
            let (before, after) = (before.get(what).cloned(), after.get(what).cloned());
            let is_only_coverage = before.iter().chain(&after).all(|words| words == "pass");
            changes.extend(
                (before != after && !is_only_coverage)
                    .then(|| ((what.clone(), before, after), *name)),
            );
        }
    }
    let hosts = group_by(changes).into_iter().map(|((what, before, after), hosts)| Difference {
        hosts: hosts.into_iter().collect(),
        what,
        before,
        after,
    });
    let fabric = new
        .subnets
        .iter()
        .zip(old.subnets.iter())
        .flat_map(|(new, old)| new.changes_since(old))
        .map(|(words, _)| words);
    hosts
        .chain(fabric.map(|change| Difference {
            hosts: NodeSet::default(),
            what: "fabric".into(),
            before: None,
            after: Some(change),
        }))
        .collect()
}
