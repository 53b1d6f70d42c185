//! Where the faults of the hardware lie, by the seed.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use super::scenario::Scenario;
use super::wiring::{TRAYS, Wiring};
use crate::facts::fabric::topology::{Kind, Node};
use crate::model::{Cable, End, Guid, Subject};

/// A host's position, and one of its rails or GPUs.
pub type Part = (usize, usize);

const GPUS: usize = 8;

#[derive(Default)]
pub struct Hardware {
    pub narrow_adapter: Option<Part>,
    pub slow_rail: Option<Part>,
    pub unmapped_gpu: Option<Part>,
    pub hot_gpu: Option<Part>,
    /// The leaf's end first.
    pub dirty_uplink: Option<[End; 2]>,
    pub outside_its_domain: Option<usize>,
    /// As they are found, and the absent one as it was planned.
    pub miscabled: Vec<Subject>,
}

/// The same number for the same seed and purpose.
pub fn draw(seed: u64, purpose: impl Hash, below: usize) -> usize {
    let mut hasher = DefaultHasher::new();
    (seed, purpose).hash(&mut hasher);
    (hasher.finish() % below.max(1) as u64) as usize
}

fn end(node: &Node, port: u16) -> End {
    End {
        node: node.name.as_str().into(),
        guid: Guid(node.guid),
        port,
        is_switch: node.kind == Kind::Switch,
    }
}

pub fn cable(ends: [End; 2]) -> Subject {
    Subject::Cable(Arc::new(Cable { ends, host: None }))
}

pub fn cable_of(wiring: &Wiring, (host, rail): Part) -> Option<Subject> {
    let adapter = wiring.topology.by_port(wiring.hosts[host].rails[rail])?;
    let link = adapter.links.first()?;
    Some(cable([end(&wiring.topology.nodes[link.peer], link.peer_port), end(adapter, link.port)]))
}

fn uplink(wiring: &Wiring, (host, rail): Part, seed: u64) -> Option<[End; 2]> {
    let leaf = wiring.leaf(host, rail);
    let uplinks: Vec<_> = wiring.topology.uplinks(leaf).collect();
    let link = uplinks.get(draw(seed, "uplink", uplinks.len()))?;
    Some([end(leaf, link.port), end(&wiring.topology.nodes[link.peer], link.peer_port)])
}

fn unplug(wiring: &mut Wiring, ends: &[End; 2]) {
    for end in ends {
        let own = wiring.topology.nodes.iter_mut().filter(|node| node.guid == end.guid.0);
        own.for_each(|node| node.links.retain(|link| link.port != end.port));
    }
}

/// Two adapters of a host trade their leaves' ports.
fn swap(wiring: &mut Wiring, adapters: [u64; 2]) -> Option<()> {
    let nodes = &mut wiring.topology.nodes;
    let [one, other] = adapters.map(|guid| nodes.iter().position(|node| node.guid == guid));
    let own = [one?, other?];
    let upwards = [nodes[own[0]].links.first()?.clone(), nodes[own[1]].links.first()?.clone()];
    let downwards = upwards
        .each_ref()
        .map(|up| nodes[up.peer].links.iter().find(|link| link.port == up.peer_port).cloned());
    for (this, that) in [(0, 1), (1, 0)] {
        nodes[own[this]].links[0] = upwards[that].clone();
        let port = upwards[that].peer_port;
        let down = nodes[upwards[that].peer].links.iter_mut().find(|link| link.port == port)?;
        *down = downwards[this].clone()?;
        down.port = port;
    }
    Some(())
}

impl Hardware {
    /// A fault of the cabling changes the wiring.
    pub fn plant(scenario: Scenario, wiring: &mut Wiring, seed: u64) -> Self {
        let size = wiring.hosts.len();
        let rails = wiring.hosts[0].rails.len();
        let one = draw(seed, "host", size);
        let other = (one + 1 + draw(seed, "other host", size - 1)) % size;
        let rail = draw(seed, "rail", rails);
        let other_rail = (rail + 1 + draw(seed, "other rail", rails - 1)) % rails;
        let mut planted = Self::default();
        match scenario {
            Scenario::SlowRail => {
                planted.narrow_adapter = Some((one, rail));
                planted.slow_rail = Some((other, other_rail));
            }
            Scenario::BadGpu => {
                planted.unmapped_gpu = Some((one, draw(seed, "gpu", GPUS)));
                planted.hot_gpu = Some((other, draw(seed, "other gpu", GPUS)));
            }
            Scenario::DirtyOptic => planted.dirty_uplink = uplink(wiring, (one, rail), seed),
            Scenario::Miscabled => {
                if let Some(ends) = uplink(wiring, (other, rail), seed) {
                    unplug(wiring, &ends);
                    planted.miscabled.push(cable(ends));
                }
                let adapters = [rail, other_rail].map(|rail| wiring.hosts[one].rails[rail]);
                if rail != other_rail && swap(wiring, adapters).is_some() {
                    planted.miscabled.extend(
                        [rail, other_rail].iter().filter_map(|&rail| cable_of(wiring, (one, rail))),
                    );
                }
            }
            // In a rack that is not full, one tray could not be told from a partition.
            Scenario::Nvl72 if size > 2 => {
                planted.outside_its_domain =
                    Some(one % (size / TRAYS * TRAYS).max(size.min(TRAYS)));
            }
            _ => {}
        }
        planted
    }
}
