//! Hosts with the same versions, folded into one.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use crate::base::group_by;
use crate::checks::ATTRIBUTES;
use crate::events::Versions;
use crate::inventory::{NodeSet, Role};
use crate::state::State;

pub struct Kind {
    pub hosts: NodeSet,
    pub role: Role,
    pub versions: Versions,
}

pub struct Kinds {
    /// Of the hosts that the filter shows: compute hosts first, the most numerous first.
    pub shown: Vec<Kind>,
    /// The names of the versions, those that differ among the compute hosts first.
    pub columns: Vec<&'static str>,
    /// What most of all the compute hosts have.
    pub usual: BTreeMap<&'static str, String>,
}

fn usual(state: &State) -> BTreeMap<&'static str, String> {
    let mut sets = HashMap::<_, (&Versions, usize)>::new();
    for host in state.hosts.iter().filter(|host| host.profile.role == Role::Compute) {
        let versions = &host.profile.attributes;
        sets.entry(Arc::as_ptr(versions)).or_insert((versions, 0)).1 += 1;
    }
    let commonest = |name: &'static str| {
        let mut counts = BTreeMap::<&String, usize>::new();
        for (versions, hosts) in sets.values() {
            versions
                .get(name)
                .into_iter()
                .for_each(|value| *counts.entry(value).or_default() += hosts);
        }
        Some((name, counts.into_iter().max_by_key(|(_, hosts)| *hosts)?.0.clone()))
    };
    ATTRIBUTES.iter().copied().filter_map(commonest).collect()
}

impl Kinds {
    pub fn of(state: &State, shown: &[usize]) -> Self {
        let alike = group_by(shown.iter().map(|&index| {
            let profile = &state.hosts[index].profile;
            let set = Some(&profile.attributes).filter(|set| !set.is_empty()).map(Arc::as_ptr);
            ((profile.role, set), index)
        }));
        let kind = |((role, _), hosts): (_, Vec<usize>)| Kind {
            role,
            versions: state.hosts[hosts[0]].profile.attributes.clone(),
            hosts: hosts.iter().map(|&index| state.names().names()[index].clone()).collect(),
        };
        let mut shown: Vec<_> = alike.into_iter().map(kind).collect();
        shown.sort_by_key(|kind| (kind.role, kind.versions.is_empty(), Reverse(kind.hosts.len())));
        let usual = usual(state);
        let read =
            shown.iter().filter(|kind| kind.role == Role::Compute && !kind.versions.is_empty());
        let mut columns: Vec<_> = ATTRIBUTES.to_vec();
        columns.retain(|name| shown.iter().any(|kind| kind.versions.contains_key(*name)));
        columns.sort_by_key(|name| {
            read.clone().all(|kind| kind.versions.get(*name) == usual.get(name))
        });
        Self { shown, columns, usual }
    }
}
