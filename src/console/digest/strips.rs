//! The hosts in the runs that a map draws together: a unit, a rack, or so many in a row.

use std::collections::HashMap;

use super::fabric::Fabric;
use crate::base::{group_by, worded};
use crate::inventory::natural;
use crate::state::State;

worded! { pub enum Grouping { Unit = "unit", Rack = "rack", Order = "name" } }

/// The longest strip. Longer groups go on in the next.
pub const LENGTH: usize = 32;

pub struct Strip {
    pub label: String,
    /// Positions in the fleet.
    pub hosts: Vec<usize>,
    /// They manage the fabric or are a part of it, and run no jobs.
    pub is_management: bool,
}

/// The unit of the leaves that its rails are plugged into.
pub fn unit_of(state: &State, fabric: &Fabric, index: usize) -> Option<usize> {
    let rails = &state.hosts[index].profile.rails;
    rails.iter().find_map(|rail| fabric.switch(rail.leaf?.0)?.unit)
}

/// A host that was not read has no known leaf. It joins a neighbour by name: of two in different
/// units, the one whose unit is short of hosts.
fn units(state: &State, fabric: &Fabric) -> Vec<Option<usize>> {
    let mut units: Vec<_> =
        (0..state.hosts.len()).map(|index| unit_of(state, fabric, index)).collect();
    let mut sizes = HashMap::<usize, usize>::new();
    units.iter().flatten().for_each(|unit| *sizes.entry(*unit).or_default() += 1);
    let mut following = units.clone();
    for index in (1..following.len()).rev() {
        following[index - 1] = following[index - 1].or(following[index]);
    }
    for index in 0..units.len() {
        if units[index].is_some() {
            continue;
        }
        let preceding = index.checked_sub(1).and_then(|before| units[before]);
        units[index] =
            [preceding, following[index]].into_iter().flatten().min_by_key(|unit| sizes[unit]);
        units[index].into_iter().for_each(|unit| *sizes.entry(unit).or_default() += 1);
    }
    units
}

fn labelled(
    state: &State,
    hosts: &[usize],
    fabric: &Fabric,
    grouping: Grouping,
) -> Vec<(String, Vec<usize>)> {
    let name = |index: usize| &*state.names().names()[index];
    match grouping {
        Grouping::Unit => {
            let units = units(state, fabric);
            let mut groups = group_by(hosts.iter().map(|&index| (units[index], index)));
            groups.sort_by_key(|(unit, _)| *unit);
            let label =
                |unit: Option<usize>| unit.map_or(String::new(), |unit| format!("su{}", unit + 1));
            groups.into_iter().map(|(unit, hosts)| (label(unit), hosts)).collect()
        }
        Grouping::Rack => {
            let rack = |index| state.places.of(name(index)).map(|place| place.rack.as_str());
            let mut groups = group_by(hosts.iter().map(|&index| (rack(index), index)));
            groups.sort_by(|(left, _), (right, _)| match (left, right) {
                (Some(left), Some(right)) => natural(left, right),
                _ => right.cmp(left),
            });
            groups
                .into_iter()
                .map(|(rack, hosts)| (rack.unwrap_or("no rack").into(), hosts))
                .collect()
        }
        Grouping::Order => vec![(String::new(), hosts.to_vec())],
    }
}

pub fn of(state: &State, shown: &[usize], fabric: &Fabric, grouping: Grouping) -> Vec<Strip> {
    let (managers, others): (Vec<_>, Vec<_>) =
        shown.iter().partition(|&&index| state.hosts[index].profile.role.is_fabric());
    let mut strips = Vec::new();
    for (label, hosts) in labelled(state, &others, fabric, grouping) {
        for run in hosts.chunks(LENGTH) {
            let first = &state.names().names()[run[0]];
            let label = if label.is_empty() { first.to_string() } else { label.clone() };
            strips.push(Strip { label, hosts: run.to_vec(), is_management: false });
        }
    }
    if !managers.is_empty() {
        strips.push(Strip { label: "management".into(), hosts: managers, is_management: true });
    }
    strips
}
