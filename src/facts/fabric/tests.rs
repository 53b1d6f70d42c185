//! Tiers and shapes on seeded fabrics, and what a damaged discovery is refused for.

use std::collections::BTreeSet;

use super::discovery::{self, Flaw};
use super::topology::{Kind, Shape, Topology};

/// A fabric to print as `ibnetdiscover` would. Nodes are known by their place in it.
#[derive(Default)]
pub struct Sketch {
    /// Type, device id and description.
    nodes: Vec<(&'static str, u32, String)>,
    pub cables: Vec<(usize, usize, &'static str)>,
}

impl Sketch {
    pub fn switch(&mut self, description: &str) -> usize {
        self.nodes.push(("Switch", 0xd2f2, description.into()));
        self.nodes.len() - 1
    }

    pub fn switches(&mut self, count: usize) -> Vec<usize> {
        (0..count).map(|_| self.switch("Quantum-2 Mellanox Technologies")).collect()
    }

    pub fn adapter(&mut self, switch: usize, model: u32, description: &str, speed: &'static str) {
        self.nodes.push(("Ca", model, description.into()));
        self.cables.push((switch, self.nodes.len() - 1, speed));
    }

    pub fn hosts(&mut self, switch: usize, count: usize) {
        (0..count).for_each(|_| self.adapter(switch, 0x1021, "gpu1 mlx5_0", "4xNDR"));
    }

    pub fn join(&mut self, lower: &[usize], upper: &[usize]) {
        self.cables.extend(
            lower.iter().flat_map(|&one| upper.iter().map(move |&other| (one, other, "4xNDR"))),
        );
    }

    pub fn guid(node: usize) -> u64 {
        0x1000 + node as u64
    }

    pub fn text(&self) -> String {
        let mut lines = vec![Vec::new(); self.nodes.len()];
        for &(one, other, speed) in &self.cables {
            let ports = [lines[one].len() + 1, lines[other].len() + 1 + usize::from(one == other)];
            for (from, to, [near, far]) in [(one, other, ports), (other, one, [ports[1], ports[0]])]
            {
                lines[from].push(format!(
                    "[{near}]\t\"X-{:016x}\"[{far}]\t\t# \"x\" lid 1 {speed}\n",
                    Self::guid(to)
                ));
            }
        }
        let entry = |(at, (kind, model, description)): (usize, &(&str, u32, String))| {
            let head = format!("{kind}\t64 \"X-{:016x}\"\t\t# \"{description}\"", Self::guid(at));
            format!("\ndevid={model:#x}\n{head}\n{}", lines[at].concat())
        };
        self.nodes.iter().enumerate().map(entry).collect()
    }

    pub fn topology(&self) -> Topology {
        discovery::read(&self.text()).unwrap()
    }
}

/// Two or three tiers, with empty leaves, short uplinks, and perhaps an empty pod, a manager on a
/// spine or a core, a service leaf under the cores and a stray cable. Returns the switches by tier,
/// and how many cables are stray.
fn odd_tree(seed: u64) -> (Sketch, Vec<Vec<usize>>, usize) {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut sketch = Sketch::default();
    let pods = if random.bool() { 1 } else { random.usize(2..5) };
    let planes = random.usize(4..7);
    let cores: Vec<_> =
        (0..planes).map(|_| sketch.switches(if pods > 1 { 3 } else { 0 })).collect();
    let mut tiers = vec![Vec::new(), Vec::new(), cores.concat()];
    for pod in 0..pods {
        let leaves = sketch.switches(random.usize(4..9));
        let spines = sketch.switches(planes);
        let is_empty_pod = pod == 1 && random.bool();
        for (place, &leaf) in leaves.iter().enumerate() {
            let is_empty = is_empty_pod || (place > 2 && random.u8(0..3) == 0);
            sketch.hosts(leaf, if is_empty { 0 } else { random.usize(3..9) });
            sketch.join(&[leaf], &spines[usize::from(place == 1 && random.bool())..]);
        }
        spines.iter().zip(&cores).for_each(|(&spine, plane)| sketch.join(&[spine], plane));
        tiers[0].extend(leaves);
        tiers[1].extend(spines);
    }
    tiers.retain(|tier| !tier.is_empty());
    if random.bool() {
        sketch.hosts(tiers[1][1], 1);
    }
    if pods > 1 && random.bool() {
        sketch.hosts(tiers[2][random.usize(..tiers[2].len())], 1);
    }
    if pods > 1 && random.u8(0..3) == 0 {
        let service_leaf = sketch.switch("service");
        sketch.hosts(service_leaf, 6);
        sketch.join(&[service_leaf], &tiers[2]);
        tiers[1].push(service_leaf);
    }
    let top = &tiers[tiers.len() - 1];
    let strays = [
        None,
        Some((tiers[0][0], tiers[0][3])),
        Some((tiers[1][0], tiers[1][2])),
        Some((top[0], top[3])),
        (pods > 1).then_some((tiers[0][2], top[0])),
    ];
    let stray = strays[random.usize(..strays.len())];
    sketch.cables.extend(stray.map(|(one, other)| (one, other, "4xNDR")));
    (sketch, tiers, stray.iter().count())
}

#[test]
fn tiers_survive_empty_leaves_short_uplinks_a_manager_on_a_spine_and_a_stray_cable() {
    for seed in 0..400 {
        let (sketch, tiers, strays) = odd_tree(seed);
        let topology = sketch.topology();
        for (level, switch) in
            (0..).zip(&tiers).flat_map(|(level, tier)| tier.iter().map(move |at| (level, *at)))
        {
            assert_eq!(
                topology.by_port(Sketch::guid(switch)).unwrap().level,
                level,
                "seed {seed}, switch {switch}"
            );
        }
        assert_eq!(topology.roots().len(), tiers[tiers.len() - 1].len(), "seed {seed}");
        assert_eq!(
            (topology.shape, topology.strays().count()),
            (Shape::Tree, strays),
            "seed {seed}"
        );
    }
}

#[test]
fn two_leaves_under_two_spines_that_carry_managers_are_a_tree() {
    let mut sketch = Sketch::default();
    let switches = sketch.switches(4);
    sketch.join(&switches[..2], &switches[2..]);
    switches.iter().zip([2, 2, 1, 1]).for_each(|(&switch, count)| sketch.hosts(switch, count));
    let topology = sketch.topology();
    assert_eq!(topology.shape, Shape::Tree);
    assert_eq!(
        topology.roots().iter().map(|root| root.guid).collect::<Vec<_>>(),
        [2, 3].map(Sketch::guid)
    );
}

pub fn hypercube() -> Sketch {
    let mut sketch = Sketch::default();
    for corner in sketch.switches(8) {
        sketch.hosts(corner, 1);
        sketch.join(
            &[corner],
            &[1, 2, 4]
                .iter()
                .filter(|bit| corner & **bit != 0)
                .map(|bit| corner ^ bit)
                .collect::<Vec<_>>(),
        );
    }
    sketch
}

pub fn dragonfly() -> Sketch {
    let mut sketch = Sketch::default();
    let mut earlier = Vec::<Vec<usize>>::new();
    for _ in 0..3 {
        let leaves = sketch.switches(2);
        let spines = sketch.switches(2);
        sketch.join(&leaves, &spines);
        leaves.iter().for_each(|&leaf| sketch.hosts(leaf, 2));
        for (&far, &near) in earlier.iter().flat_map(|group| group.iter().zip(&spines)) {
            sketch.join(&[near], &[far]);
        }
        earlier.push(spines);
    }
    sketch
}

#[test]
fn a_shape_needs_most_of_the_fabric_to_agree() {
    assert_eq!(hypercube().topology().shape, Shape::Hypercube);
    assert_eq!(dragonfly().topology().shape, Shape::DragonflyPlus);
    let mut pair = Sketch::default();
    pair.switches(2).into_iter().for_each(|switch| pair.hosts(switch, 2 + switch * 8));
    pair.join(&[0, 1], &[1]);
    let topology = pair.topology();
    assert_eq!(
        (topology.shape, topology.roots().len(), topology.strays().count()),
        (Shape::Irregular, 0, 1)
    );
}

#[test]
fn the_chips_of_one_chassis_have_names_of_their_own() {
    let mut sketch = Sketch::default();
    for description in
        ["MF0;big:MCS8500/L07/U2", "MF0;big:MCS8500/S01/U1", "MF0;leaf:MQM9700/U1", "twin", "twin"]
    {
        sketch.switch(description);
    }
    let names: BTreeSet<_> =
        sketch.topology().of_kind(Kind::Switch).map(|switch| switch.name.clone()).collect();
    assert_eq!(
        Vec::from_iter(names),
        ["big/L07/U2", "big/S01/U1", "leaf", "twin-001003", "twin-001004"]
    );
}

#[test]
fn a_discovery_that_lost_any_line_of_its_end_is_refused() {
    let text = odd_tree(1).0.text();
    let lines: Vec<_> = text.lines().collect();
    for kept in 4..lines.len() {
        assert!(discovery::read(&lines[..kept].join("\n")).is_err(), "{kept} lines");
    }
    assert_eq!(discovery::read("[root@ufm ~]# ls\nSwitch off\n"), Err(Flaw::NoNodes));
    assert!(matches!(discovery::read(&text.repeat(2)), Err(Flaw::NodeTwice { .. })));
}

#[test]
fn only_a_standard_query_without_an_answer_makes_a_sweep_incomplete() {
    let complaint = |route: &str, attribute: &str| {
        format!(
            "query_smp.c:1; umad (DR path slid 0; dlid 0; {route} Attr {attribute}:0) bad \
             status 110; timed out\n"
        )
    };
    let log =
        complaint("0,1,12,3", "0x11") + &complaint("0,1,7", "0x15") + &complaint("0,1,9", "0xff90");
    assert_eq!(discovery::silent_routes(&log), ["0,1,7", "0,1,12,3"]);
}
