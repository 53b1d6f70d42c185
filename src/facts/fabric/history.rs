//! What successive sweeps show about each cable: gone, back again, or counting errors.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::counters::{self, Counters};
use super::topology::{Kind, Link, Node, Topology};
use crate::base::group_by;
use crate::facts::rises::{Probation, SECONDS_REMEMBERED};
use crate::model::End;

const LINK_DOWNED: &str = "LinkDownedCounter";

/// A node's GUID and one of its ports.
type Key = (u64, u16);

fn key_of(end: &End) -> Key {
    (end.guid.0, end.port)
}

/// What makes two cables comparable in speed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Likeness {
    /// The device ids of the two ends.
    pub models: [u32; 2],
    /// The letters that an adapter's host name begins with, which tell a storage array from a GPU
    /// host.
    pub family: Rc<str>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Cable {
    /// The lower switch's end first.
    pub ends: [End; 2],
    pub speed: Rc<str>,
    pub likeness: Likeness,
    pub is_down: bool,
    /// The port GUID of the far end.
    pub far_guid: u64,
}

/// What a cable has done lately.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Trouble {
    /// How often a sweep missed it, and how often its ends counted that it went down.
    seen_drops: u64,
    counted_drops: u64,
    pub rising: Option<String>,
    at: i64,
    #[serde(skip)]
    is_on_probation: bool,
}

impl Trouble {
    pub fn drops(&self) -> u64 {
        self.seen_drops.max(self.counted_drops)
    }
}

/// Each sweep starts from a copy of the last one's history, so the large parts are shared until
/// they change.
#[derive(Clone, Debug, Default)]
pub struct History {
    cables: Rc<BTreeMap<Key, Cable>>,
    /// Adapter port GUID to its switch's end of the cable, kept after the link has gone.
    leaves: Rc<HashMap<u64, End>>,
    troubles: BTreeMap<Key, Trouble>,
    counters: Option<Counters>,
    /// The cables that were not up when the counters were last read, and so have no baseline.
    uncounted: HashSet<Key>,
    /// How many errors each cable counted between the last two sweeps, where it counted any.
    errors: BTreeMap<Key, u64>,
    sweeps: u32,
    /// Of the last sweep, in seconds since 1970.
    now: i64,
}

/// A history between runs. This is a stored format: a new field must be optional.
#[derive(Serialize, Deserialize)]
pub struct Remembered {
    cables: Vec<Cable>,
    troubles: Vec<(Key, Trouble)>,
    counters: Option<Vec<(u64, u16, String, u64)>>,
    uncounted: HashSet<Key>,
}

impl Remembered {
    pub fn is_of(&self, topology: &Topology) -> bool {
        let ends = self.cables.iter().flat_map(|cable| &cable.ends);
        ends.filter(|end| end.is_switch).any(|end| topology.by_port(end.guid.0).is_some())
    }
}

fn link_at(topology: &Topology, (guid, port): Key) -> Option<(&Node, &Link)> {
    let node = topology.by_port(guid)?;
    Some((node, node.links.iter().find(|link| link.port == port)?))
}

impl History {
    /// A cable that was down when we last looked, and is up now, has been mended and has not flapped.
    pub fn recalled(stored: Remembered) -> Self {
        let to_adapters = stored.cables.iter().filter(|cable| !cable.ends[1].is_switch);
        let leaves = to_adapters.map(|cable| (cable.far_guid, cable.ends[0].clone())).collect();
        let cables: BTreeMap<_, _> =
            stored.cables.into_iter().map(|cable| (key_of(&cable.ends[0]), cable)).collect();
        let is_up = |key: &Key| cables.get(key).is_some_and(|cable| !cable.is_down);
        let counter = |(guid, port, name, count): (u64, u16, String, u64)| {
            Some(((guid, port, counters::physical(&name)?), count))
        };
        Self {
            troubles: stored.troubles.into_iter().filter(|(key, _)| is_up(key)).collect(),
            counters: stored.counters.map(|all| all.into_iter().filter_map(counter).collect()),
            uncounted: stored.uncounted,
            cables: Rc::new(cables),
            leaves: Rc::new(leaves),
            errors: BTreeMap::new(),
            sweeps: 1,
            now: 0,
        }
    }

    pub fn to_remember(&self) -> Remembered {
        let listed = |counters: &Counters| {
            counters
                .iter()
                .map(|(&(guid, port, name), &count)| (guid, port, name.into(), count))
                .collect()
        };
        Remembered {
            cables: self.cables().cloned().collect(),
            troubles: self.troubles.clone().into_iter().collect(),
            counters: self.counters.as_ref().map(listed),
            uncounted: self.uncounted.clone(),
        }
    }

    /// Call it before anything else of a whole sweep is taken in.
    pub fn begin_sweep(&mut self, now: i64) {
        self.now = now;
        self.sweeps += 1;
        self.errors.clear();
        self.troubles.retain(|_, trouble| now - trouble.at < SECONDS_REMEMBERED);
    }

    fn trouble_now(&mut self, key: Key) -> &mut Trouble {
        let trouble = self.troubles.entry(key).or_default();
        trouble.at = self.now;
        trouble.is_on_probation = false;
        trouble
    }

    fn found_in<'a>(&mut self, topology: &'a Topology) -> BTreeMap<Key, Cable> {
        // A map that is built at once has no half-empty nodes.
        let mut cables = Vec::new();
        let leaves = Rc::make_mut(&mut self.leaves);
        let mut words = HashMap::new();
        let mut shared =
            |word: &'a str| Rc::clone(words.entry(word).or_insert_with(|| Rc::<str>::from(word)));
        let mut of_switches = HashMap::new();
        let mut end = |node: &Node, port| match node.kind {
            Kind::Switch => {
                End { port, ..of_switches.entry(node.guid).or_insert_with(|| node.end(0)).clone() }
            }
            _ => node.end(port),
        };
        for (node, link) in topology.cables() {
            let peer = &topology.nodes[link.peer];
            if peer.kind == Kind::AggregationNode {
                continue;
            }
            let ends = [end(node, link.port), end(peer, link.peer_port)];
            if peer.kind == Kind::Adapter {
                leaves.insert(link.peer_guid, ends[0].clone());
            }
            let speed = shared(&link.speed);
            let letters = peer.name.split(|c: char| !c.is_alphabetic()).next();
            let family = shared(letters.filter(|_| peer.kind == Kind::Adapter).unwrap_or_default());
            let likeness = Likeness { models: [node.model, peer.model], family };
            let cable = Cable { ends, speed, likeness, is_down: false, far_guid: link.peer_guid };
            cables.push(((node.guid, link.port), cable));
        }
        cables.into_iter().collect()
    }

    /// Takes in a topology that differs from the last. An old cable is down only while both its
    /// ports are empty: otherwise it was moved, or a node was replaced.
    pub fn rewire(&mut self, topology: &Topology) {
        let mut cables = self.found_in(topology);
        let before = self.cables.clone();
        let was_up = |key, cable: &Cable| {
            before.get(key).is_some_and(|old| !old.is_down && old.far_guid == cable.far_guid)
        };
        if self.counters.is_some() {
            let new = cables.iter().filter(|(key, cable)| !was_up(*key, cable));
            self.uncounted.extend(new.map(|(key, _)| *key));
        }
        for (key, old) in before.iter() {
            if old.ends.iter().all(|end| link_at(topology, key_of(end)).is_none()) {
                cables.insert(*key, Cable { is_down: true, ..old.clone() });
                if !old.is_down {
                    self.trouble_now(*key).seen_drops += 1;
                }
            }
        }
        self.cables = Rc::new(cables);
    }

    fn cable_key(&self, topology: &Topology, port: Key) -> Option<Key> {
        let (node, link) = link_at(topology, port)?;
        let ends = [(node.guid, link.port), (topology.nodes[link.peer].guid, link.peer_port)];
        ends.into_iter().find(|end| self.cables.contains_key(end))
    }

    /// A cable that drops is counted at both its ends. At one only, the other end was restarted,
    /// which also explains any errors.
    fn note_rises(&mut self, key: Key, rises: &[(&str, u64)]) {
        let (drops, errors): (Vec<_>, Vec<_>) =
            rises.iter().partition(|(name, _)| *name == LINK_DOWNED);
        match drops[..] {
            [_] => return,
            [(_, one), (_, other)] => {
                let trouble = self.trouble_now(key);
                trouble.counted_drops = trouble.counted_drops.saturating_add(one.min(other));
            }
            _ => {}
        }
        if let Some(&(name, _)) = errors.first() {
            self.trouble_now(key).rising = Some(name.into());
            self.errors.insert(key, errors.iter().fold(0, |sum, (_, by)| by.saturating_add(sum)));
        }
    }

    /// Takes in one sweep's counters.
    pub fn count(&mut self, topology: &Topology, now: &Counters) {
        let uncounted = std::mem::take(&mut self.uncounted);
        let Some(before) = self.counters.replace(now.clone()) else { return };
        let rises = now.iter().filter_map(|(counter @ (guid, port, name), count)| {
            let rise = count.saturating_sub(before.get(counter).copied().unwrap_or(0));
            let key = self.cable_key(topology, (*guid, *port))?;
            (rise > 0 && !uncounted.contains(&key)).then_some((key, (*name, rise)))
        });
        for (key, rises) in group_by(rises) {
            self.note_rises(key, &rises);
        }
    }

    pub fn cables(&self) -> impl Iterator<Item = &Cable> + Clone {
        self.cables.values()
    }

    /// The cables that counted errors between the last two sweeps, and how many.
    pub fn new_errors(&self) -> impl Iterator<Item = (&Cable, u64)> {
        self.errors.iter().filter_map(|(key, count)| Some((self.cables.get(key)?, *count)))
    }

    /// By its lower switch's end.
    pub fn cable_from(&self, end: &End) -> Option<&Cable> {
        self.cables.get(&key_of(end))
    }

    pub fn trouble(&self, cable: &Cable) -> Option<&Trouble> {
        self.troubles.get(&key_of(&cable.ends[0]))
    }

    pub fn forgive(&mut self, probation: Probation, is_meant: impl Fn(&Cable) -> bool) {
        self.troubles.retain(|key, trouble| {
            let is_meant = self.cables.get(key).is_some_and(&is_meant);
            match probation {
                Probation::Begins => {
                    trouble.is_on_probation |= is_meant;
                    true
                }
                Probation::Ends => !(is_meant && trouble.is_on_probation),
            }
        });
    }

    /// Takes the cables that are down for removed on purpose. Returns how many they were.
    pub fn accept(&mut self) -> usize {
        self.troubles.retain(|key, _| !self.cables.get(key).is_some_and(|cable| cable.is_down));
        let gone: Vec<_> =
            Rc::make_mut(&mut self.cables).extract_if(.., |_, cable| cable.is_down).collect();
        gone.iter()
            .for_each(|(_, cable)| _ = Rc::make_mut(&mut self.leaves).remove(&cable.far_guid));
        gone.len()
    }

    /// Whether there has been an earlier sweep to compare with.
    pub fn has_compared(&self) -> bool {
        self.sweeps > 1
    }

    pub fn is_empty(&self) -> bool {
        self.sweeps == 0
    }

    pub fn leaf_of(&self, port_guid: u64) -> Option<&str> {
        self.leaf_end(port_guid).map(|end| &*end.node)
    }

    pub fn leaf_end(&self, port_guid: u64) -> Option<&End> {
        self.leaves.get(&port_guid)
    }
}
