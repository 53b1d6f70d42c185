//! What successive sweeps show about each cable: gone, back again, or counting errors.

use std::collections::{BTreeMap, HashMap};

use super::counters::Counters;
use super::topology::{Kind, Topology};

/// A rise in errors stays visible for this many sweeps.
const SWEEPS_REMEMBERED: u32 = 10;

#[derive(Clone, Debug, Default)]
pub struct Cable {
    pub ends: [String; 2],
    pub speed: String,
    pub is_down: bool,
    /// How often it went down while we watched.
    pub drops: u64,
    /// The counter that rose, and in which sweep.
    rising: Option<(&'static str, u32)>,
    last_seen: u32,
    /// The port GUID of the far end.
    pub far_guid: u64,
}

#[derive(Clone, Debug, Default)]
pub struct History {
    /// By the GUID and port of the switch end.
    cables: BTreeMap<(u64, u16), Cable>,
    /// Adapter port GUID to the name of its switch, kept after the link has gone.
    leaves: HashMap<u64, String>,
    counters: Option<Counters>,
    sweeps: u32,
}

impl History {
    pub fn update(&mut self, topology: &Topology, counters: Option<&Counters>) {
        self.sweeps += 1;
        let mut owners = HashMap::new();
        for (node, link) in topology.cables() {
            let peer = &topology.nodes[link.peer];
            if peer.kind == Kind::AggregationNode {
                continue;
            }
            let key = (node.guid, link.port);
            let cable = self.cables.entry(key).or_default();
            (cable.ends, cable.speed) = ([node.end(link.port), peer.end(link.peer_port)], link.speed.clone());
            (cable.last_seen, cable.far_guid) = (self.sweeps, link.peer_guid);
            owners.extend([key, (link.peer_guid, link.peer_port), (peer.guid, link.peer_port)].map(|end| (end, key)));
            if peer.kind == Kind::Adapter {
                self.leaves.insert(link.peer_guid, node.name.clone());
            }
        }
        // A cable whose adapter now hangs elsewhere was moved, and one now listed from its other end is the same cable.
        self.cables.retain(|key, cable| {
            let moved = self.leaves.contains_key(&cable.far_guid) && topology.by_port(cable.far_guid).is_some();
            cable.last_seen == self.sweeps || !(moved || owners.contains_key(key))
        });
        for cable in self.cables.values_mut() {
            let is_down = cable.last_seen != self.sweeps;
            cable.drops += u64::from(is_down && !cable.is_down);
            cable.is_down = is_down;
        }
        let Some(now) = counters else { return };
        for before in self.counters.iter() {
            for (key @ (guid, port, name), count) in now {
                let rise = count.saturating_sub(before.get(key).copied().unwrap_or(0));
                if let Some(cable) =
                    owners.get(&(*guid, *port)).and_then(|key| self.cables.get_mut(key)).filter(|_| rise > 0)
                {
                    match *name {
                        "LinkDownedCounter" => cable.drops = cable.drops.max(rise),
                        _ => cable.rising = Some((name, self.sweeps)),
                    }
                }
            }
        }
        self.counters = Some(now.clone());
    }

    pub fn cables(&self) -> impl Iterator<Item = &Cable> + Clone {
        self.cables.values()
    }

    pub fn rising(&self, cable: &Cable) -> Option<&'static str> {
        cable.rising.filter(|(_, sweep)| self.sweeps - sweep < SWEEPS_REMEMBERED).map(|(name, _)| name)
    }

    pub fn leaf_of(&self, port_guid: u64) -> Option<&str> {
        self.leaves.get(&port_guid).map(String::as_str)
    }
}
