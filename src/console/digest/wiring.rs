//! The wiring as a map needs it: switches by GUID, their uplinks, and where each is drawn. It is
//! dear on a large fabric, and changes only when a cable does.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use crate::base::{group_by, majority};
use crate::events::{Cabled, Switch};
use crate::inventory::natural;
use crate::model::Guid;

/// With more leaves than this, a unit is no column of rails.
const MOST_RAILS: usize = 16;

/// A subnet, and a switch of it.
type At = (usize, usize);

/// One subnet as a map lays it out.
#[derive(Default)]
pub struct Layout {
    /// The switches above the leaves, from the top tier down.
    pub tiers: Vec<(u32, Vec<Guid>)>,
    pub units: Vec<usize>,
    /// A row for each rail, named after the adapters on it, with its leaf in each unit.
    pub rails: Vec<(String, Vec<Option<Guid>>)>,
    /// The leaves that have no place in those rows.
    pub others: Vec<Guid>,
}

#[derive(Default)]
pub struct Wiring {
    subnets: Arc<Vec<Vec<Switch>>>,
    positions: HashMap<Guid, At>,
    by_name: HashMap<String, Guid>,
    /// By the lower switch: the upper one, and the cable's position among that one's.
    uplinks: HashMap<Guid, Vec<(At, usize)>>,
    pub layouts: Vec<Layout>,
}

/// The adapter that most of a leaf's hosts have on it.
fn device_on(leaf: &Switch) -> &str {
    let devices = leaf.below.iter().filter_map(|cabled| Some(cabled.name.split_once(' ')?.1));
    majority(devices).unwrap_or("leaf")
}

/// Each leaf of a unit by its row: its adapters' name, and its number among leaves that share that.
fn rows_of<'a>(leaves: &[&'a Switch]) -> Vec<((&'a str, usize), Guid)> {
    let by_device = group_by(leaves.iter().map(|leaf| (device_on(leaf), leaf.guid)));
    let numbered = by_device.into_iter().flat_map(|(device, leaves)| {
        leaves.into_iter().enumerate().map(move |(number, leaf)| ((device, number), leaf))
    });
    numbered.collect()
}

impl Layout {
    fn of(switches: &[Switch]) -> Self {
        let upper = switches.iter().filter(|switch| switch.level > 0);
        let mut tiers = group_by(upper.map(|switch| (switch.level, switch.guid)));
        tiers.sort_by_key(|(level, _)| Reverse(*level));
        let leaves = switches.iter().filter(|switch| switch.level == 0);
        let units = group_by(leaves.clone().filter_map(|leaf| Some((leaf.unit?, leaf))));
        let mut units: Vec<_> =
            units.iter().map(|(unit, leaves)| (*unit, rows_of(leaves))).collect();
        units.sort_by_key(|(unit, _)| *unit);
        let rows = group_by(units.iter().flat_map(|(_, rows)| rows).map(|(row, _)| (*row, ())));
        let commonest = rows.iter().map(|(_, units)| units.len()).max().unwrap_or(0);
        let common = rows.into_iter().filter(|(_, units)| units.len() * 4 >= commonest);
        let mut rows: Vec<_> = common.map(|(row, _)| row).collect();
        rows.sort_by(|left, right| natural(left.0, right.0).then(left.1.cmp(&right.1)));
        if !(2..=MOST_RAILS).contains(&rows.len()) {
            rows.clear();
        }
        units.retain(|(_, own)| own.iter().any(|(row, _)| rows.contains(row)));
        let rail = |row: &(&str, usize)| {
            let leaves =
                units.iter().map(|(_, own)| Some(own.iter().find(|(each, _)| each == row)?.1));
            (row.0.to_owned(), leaves.collect::<Vec<_>>())
        };
        let rails: Vec<_> = rows.iter().map(rail).collect();
        let placed: HashSet<_> = rails.iter().flat_map(|(_, row)| row).flatten().collect();
        let others = leaves.map(|leaf| leaf.guid).filter(|guid| !placed.contains(guid)).collect();
        Self { tiers, units: units.iter().map(|(unit, _)| *unit).collect(), rails, others }
    }
}

impl Wiring {
    pub fn of(subnets: &Arc<Vec<Vec<Switch>>>) -> Self {
        let mut wiring = Self { subnets: subnets.clone(), ..Self::default() };
        wiring.layouts = subnets.iter().map(|switches| Layout::of(switches)).collect();
        let switches = || {
            subnets.iter().enumerate().flat_map(|(subnet, switches)| {
                switches.iter().enumerate().map(move |(position, each)| ((subnet, position), each))
            })
        };
        for (at, switch) in switches() {
            wiring.positions.insert(switch.guid, at);
            wiring.by_name.insert(switch.name.clone(), switch.guid);
        }
        for (at, switch) in switches() {
            for (cable, cabled) in switch.below.iter().enumerate() {
                if wiring.positions.contains_key(&cabled.guid) {
                    wiring.uplinks.entry(cabled.guid).or_default().push((at, cable));
                }
            }
        }
        wiring
    }

    pub fn switch(&self, guid: Guid) -> Option<&Switch> {
        self.positions.get(&guid).map(|&(subnet, position)| &self.subnets[subnet][position])
    }

    pub fn named(&self, name: &str) -> Option<&Switch> {
        self.switch(*self.by_name.get(name)?)
    }

    /// Each cable that leads up from a switch, with the switch that it leads to.
    pub fn uplinks(&self, guid: Guid) -> impl Iterator<Item = (&Switch, &Cabled)> {
        self.uplinks.get(&guid).into_iter().flatten().map(|&((subnet, position), cable)| {
            let upper = &self.subnets[subnet][position];
            (upper, &upper.below[cable])
        })
    }
}
