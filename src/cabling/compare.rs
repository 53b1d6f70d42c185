//! The differences between a plan and the fabric: as few as will account for them.

use std::collections::{HashMap, HashSet};

use indexmap::IndexSet;

use super::names::{Found, Names, Reported};
use super::{Plan, PlannedEnd};
use crate::base::worded;
use crate::facts::fabric::topology::{self, Topology};
use crate::model::End;

worded! {
    pub enum Kind { Missing = "missing", Unplanned = "unplanned", Moved = "moved", Swapped = "swapped" }
}

/// The lower switch's end first.
type Cable = [End; 2];

#[derive(Clone, Debug, PartialEq)]
pub struct Difference {
    pub kind: Kind,
    pub planned: Vec<Cable>,
    pub found: Vec<Cable>,
    /// The position of its topology. None if no end of it is in any.
    pub subnet: Option<usize>,
}

impl Difference {
    /// Every port involved, once.
    pub fn ends(&self) -> IndexSet<&End> {
        self.found.iter().chain(&self.planned).flatten().collect()
    }
}

#[derive(Debug, Default)]
pub struct Comparison {
    pub differences: Vec<Difference>,
    /// Each planned cable that could not be looked for, and why not.
    pub unchecked: Vec<(String, &'static str)>,
    /// For each topology that the plan names a switch of, how many cables are as planned.
    pub as_planned: HashMap<usize, usize>,
    /// How many cables were compared by their host, and not by their adapter.
    pub by_host: usize,
}

impl Comparison {
    pub fn matches_nothing(&self) -> bool {
        self.as_planned.is_empty() && self.unchecked.is_empty()
    }
}

fn is_inside_a_chassis([one, other]: &Cable) -> bool {
    let chassis = |end: &End| {
        end.node.split_once('/').filter(|_| end.is_switch).map(|(name, _)| name.to_owned())
    };
    chassis(one).is_some() && chassis(one) == chassis(other)
}

struct Comparer<'a> {
    names: Names<'a>,
    result: Comparison,
    planned: IndexSet<Cable>,
    /// Switches' ports whose planned cable could not be looked for.
    in_doubt: HashSet<End>,
}

impl Comparer<'_> {
    fn subnet_of(&self, cable: &Cable) -> Option<usize> {
        cable.iter().find_map(|end| Some(self.names.node(end.guid.0)?.0))
    }

    /// In the order that a topology gives.
    fn ordered(&self, mut cable: Cable) -> Cable {
        cable.sort_by_cached_key(|end| {
            let level = self.names.node(end.guid.0).map_or(0, |(_, node)| node.level);
            (!end.is_switch, level, end.guid, end.port, end.node.clone())
        });
        cable
    }

    fn look_for(&mut self, ends: &[PlannedEnd; 2]) {
        let switches = ends.each_ref().map(|end| self.names.switch(end));
        let seen = switches
            .each_ref()
            .map(|found| if let Some(Found::At(end)) = found { Some(end.clone()) } else { None });
        for (at, _) in seen.iter().flatten().filter_map(|end| self.names.node(end.guid.0)) {
            self.result.as_planned.entry(at).or_default();
        }
        let mut cable = Vec::new();
        for (side, switch) in switches.into_iter().enumerate() {
            match switch.unwrap_or_else(|| self.names.other(&ends[side], seen[1 - side].as_ref())) {
                Found::At(end) | Found::Absent(end) => cable.push(end),
                Found::ByHost(end) => {
                    self.result.by_host += 1;
                    cable.push(end);
                }
                Found::Unchecked(why) => {
                    let [one, other] =
                        ends.each_ref().map(|end| format!("{} {}", end.node, end.port));
                    self.result.unchecked.push((format!("{one} ↔ {other}"), why));
                    self.in_doubt.extend(seen.iter().flatten().cloned());
                    return;
                }
            }
        }
        self.planned.insert(self.ordered(cable.try_into().expect("each side gave an end")));
    }

    fn add(&mut self, kind: Kind, planned: Vec<Cable>, found: Vec<Cable>) {
        let subnet = found.iter().chain(&planned).find_map(|cable| self.subnet_of(cable));
        self.result.differences.push(Difference { kind, planned, found, subnet });
    }
}

/// Cables that are not yet accounted for, by each of their ends.
#[derive(Default)]
struct Pool(HashMap<End, Cable>);

impl Pool {
    fn of(cables: &[Cable]) -> Self {
        Self(
            cables.iter().flat_map(|cable| cable.clone().map(|end| (end, cable.clone()))).collect(),
        )
    }

    fn across(&self, end: &End) -> Option<&End> {
        self.0.get(end)?.iter().find(|other| *other != end)
    }

    fn take(&mut self, end: &End) -> Option<Cable> {
        let cable = self.0.get(end)?.clone();
        cable.iter().for_each(|end| _ = self.0.remove(end));
        Some(cable)
    }
}

/// The other planned cable, if the two have traded ends.
fn partner_of([one, other]: &Cable, lost: &Pool, extra: &Pool) -> Option<Cable> {
    let [first, second] = [extra.across(one)?, extra.across(other)?];
    lost.0.get(first).filter(|partner| partner.contains(second) && !partner.contains(one)).cloned()
}

fn account_for(comparer: &mut Comparer, lost: Vec<Cable>, extra: Vec<Cable>) {
    let [mut lost_pool, mut extra_pool] = [&lost, &extra].map(|cables| Pool::of(cables));
    let mut settled = HashSet::new();
    for cable in &lost {
        let Some(partner) = partner_of(cable, &lost_pool, &extra_pool) else { continue };
        let found = cable.iter().filter_map(|end| extra_pool.take(end)).collect();
        lost_pool.take(&partner[0]);
        settled.extend([cable.clone(), partner.clone()]);
        comparer.add(Kind::Swapped, vec![cable.clone(), partner], found);
    }
    // It is mostly the end in the higher switch that went astray, so the other is tried first.
    for is_first_try in [true, false] {
        for cable in &lost {
            let lower = usize::from(!cable[1].is_switch);
            let kept = &cable[if is_first_try { lower } else { 1 - lower }];
            if !settled.contains(cable)
                && let Some(found) = extra_pool.take(kept)
            {
                settled.insert(cable.clone());
                comparer.add(Kind::Moved, vec![cable.clone()], vec![found]);
            }
        }
    }
    for cable in lost.into_iter().filter(|cable| !settled.contains(cable)) {
        comparer.add(Kind::Missing, vec![cable], Vec::new());
    }
    // Plans leave out the links inside a director.
    for cable in extra.iter().filter_map(|cable| extra_pool.take(&cable[0])) {
        if !is_inside_a_chassis(&cable) && !cable.iter().any(|end| comparer.in_doubt.contains(end))
        {
            comparer.add(Kind::Unplanned, Vec::new(), vec![cable]);
        }
    }
}

/// A topology of which the plan names no switch is another fabric, and is left out.
pub fn compare(plan: &Plan, topologies: &[&Topology], reported: &[Reported]) -> Comparison {
    let mut comparer = Comparer {
        names: Names::new(topologies, reported, &plan.adapters),
        result: Comparison::default(),
        planned: IndexSet::new(),
        in_doubt: HashSet::new(),
    };
    plan.cables.iter().for_each(|ends| comparer.look_for(ends));
    if comparer.result.as_planned.is_empty() {
        return comparer.result;
    }
    let mut extra = Vec::new();
    let mut is_found = vec![false; comparer.planned.len()];
    for (at, topology) in topologies.iter().enumerate() {
        let Some(as_planned) = comparer.result.as_planned.get_mut(&at) else { continue };
        for (node, link) in topology.cables() {
            let peer = &topology.nodes[link.peer];
            let cable = [node.end(link.port), peer.end(link.peer_port)];
            match comparer.planned.get_index_of(&cable) {
                Some(index) => {
                    is_found[index] = true;
                    *as_planned += 1;
                }
                None if peer.kind == topology::Kind::AggregationNode => {}
                None => extra.push(cable),
            }
        }
    }
    let planned = std::mem::take(&mut comparer.planned).into_iter().zip(is_found);
    let lost = planned.filter(|(_, is_found)| !is_found).map(|(cable, _)| cable).collect();
    account_for(&mut comparer, lost, extra);
    comparer.result
}
