//! What successive sweeps show about each cable: gone, back again, or counting errors.

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use super::counters::Counters;
use super::topology::{Kind, Link, Node, Topology};
use crate::model::End;

/// A rise in errors stays visible for this many sweeps.
const SWEEPS_REMEMBERED: u32 = 10;

/// A node's GUID and one of its ports.
type Key = (u64, u16);

/// What makes two cables comparable in speed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Likeness {
    /// The device ids of the two ends.
    pub models: [u32; 2],
    /// The letters that an adapter's host name begins with, which tell a storage array from a GPU
    /// host.
    pub family: Rc<str>,
}

#[derive(Clone, Debug)]
pub struct Cable {
    /// The lower switch's end first.
    pub ends: [End; 2],
    pub speed: Rc<str>,
    pub likeness: Likeness,
    pub is_down: bool,
    /// How often it went down while we watched.
    pub drops: u64,

    /// The port GUID of the far end.
    pub far_guid: u64,
}

/// Each sweep starts from a copy of the last one's history, so the large parts are shared until
/// they change.
#[derive(Clone, Debug, Default)]
pub struct History {
    cables: Rc<BTreeMap<Key, Cable>>,
    /// Adapter port GUID to the name of its switch, kept after the link has gone.
    leaves: Rc<HashMap<u64, Rc<str>>>,
    /// The counter that rose, and in which sweep.
    rising: HashMap<Key, (&'static str, u32)>,
    counters: Option<Counters>,
    sweeps: u32,
}

fn link_at(topology: &Topology, (guid, port): Key) -> Option<(&Node, &Link)> {
    let node = topology.by_port(guid)?;
    Some((node, node.links.iter().find(|link| link.port == port)?))
}

impl History {
    /// Takes in a topology that differs from the last.
    pub fn rewire<'a>(&mut self, topology: &'a Topology) {
        let mut cables = BTreeMap::new();
        let leaves = Rc::make_mut(&mut self.leaves);
        let mut words = HashMap::new();
        let mut shared =
            |word: &'a str| Rc::clone(words.entry(word).or_insert_with(|| Rc::<str>::from(word)));
        for (node, link) in topology.cables() {
            let peer = &topology.nodes[link.peer];
            let key = (node.guid, link.port);
            if peer.kind == Kind::AggregationNode {
                continue;
            } else if peer.kind == Kind::Adapter {
                leaves.insert(link.peer_guid, shared(&node.name));
            }
            let ends = [node.end(link.port), peer.end(link.peer_port)];
            let speed = shared(&link.speed);
            let drops = self.cables.get(&key).map_or(0, |old| old.drops);
            let letters = peer.name.split(|c: char| !c.is_alphabetic()).next();
            let family = shared(letters.filter(|_| peer.kind == Kind::Adapter).unwrap_or_default());
            let likeness = Likeness { models: [node.model, peer.model], family };
            cables.insert(
                key,
                Cable { ends, speed, likeness, is_down: false, drops, far_guid: link.peer_guid },
            );
        }
        for (key, old) in self.cables.iter() {
            // A cable whose adapter now hangs elsewhere was moved, and one now listed from its
            // other end is the same cable.
            let has_moved =
                || leaves.contains_key(&old.far_guid) && topology.by_port(old.far_guid).is_some();
            if !cables.contains_key(key) && !has_moved() && link_at(topology, *key).is_none() {
                cables.insert(
                    *key,
                    Cable {
                        is_down: true,
                        drops: old.drops + u64::from(!old.is_down),
                        ..old.clone()
                    },
                );
            }
        }
        self.cables = Rc::new(cables);
    }

    /// Takes in one sweep's counters.
    pub fn count(&mut self, topology: &Topology, counters: Option<&Counters>) {
        self.sweeps += 1;
        let Some(now) = counters else { return };
        let Some(before) = self.counters.replace(now.clone()) else { return };
        for (counter @ (guid, port, name), count) in now {
            let rise = count.saturating_sub(before.get(counter).copied().unwrap_or(0));
            let Some((node, link)) = link_at(topology, (*guid, *port)).filter(|_| rise > 0) else {
                continue;
            };
            let ends = [(node.guid, link.port), (topology.nodes[link.peer].guid, link.peer_port)];
            let Some(key) = ends.into_iter().find(|end| self.cables.contains_key(end)) else {
                continue;
            };
            if *name == "LinkDownedCounter" {
                Rc::make_mut(&mut self.cables)
                    .entry(key)
                    .and_modify(|cable| cable.drops = cable.drops.max(rise));
            } else {
                self.rising.insert(key, (name, self.sweeps));
            }
        }
    }

    pub fn cables(&self) -> impl Iterator<Item = &Cable> + Clone {
        self.cables.values()
    }

    pub fn rising(&self, cable: &Cable) -> Option<&'static str> {
        self.rising
            .get(&(cable.ends[0].guid.0, cable.ends[0].port))
            .filter(|(_, sweep)| self.sweeps - sweep < SWEEPS_REMEMBERED)
            .map(|(name, _)| *name)
    }

    /// Whether there has been an earlier sweep to compare with.
    pub fn has_compared(&self) -> bool {
        self.sweeps > 1
    }

    pub fn leaf_of(&self, port_guid: u64) -> Option<&str> {
        self.leaves.get(&port_guid).map(|name| &**name)
    }
}
