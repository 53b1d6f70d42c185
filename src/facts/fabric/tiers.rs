//! Which tier each switch is in, and what shape they make. Only the wiring counts: names are
//! anyone's to choose.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use super::node::{Kind, Node, Shape};

/// The fewest switches that are taken for a hypercube. Four in a ring are also two leaves under two
/// spines.
const SMALLEST_HYPERCUBE: usize = 8;
/// A switch is compared with this many leaves under each of its neighbours.
const COUSINS_SAMPLED: usize = 8;

/// The switches and the cables between them, by position among the nodes. Parallel cables count
/// once.
struct Graph {
    switches: Vec<usize>,
    neighbours: Vec<BTreeSet<usize>>,
    adapters: Vec<usize>,
}

impl Graph {
    fn of(nodes: &[Node]) -> Self {
        let switches: Vec<_> =
            (0..nodes.len()).filter(|&at| nodes[at].kind == Kind::Switch).collect();
        let mut neighbours = vec![BTreeSet::new(); nodes.len()];
        let mut adapters = vec![0; nodes.len()];
        for &switch in &switches {
            for peer in
                nodes[switch].links.iter().map(|link| link.peer).filter(|&peer| peer != switch)
            {
                match nodes[peer].kind {
                    Kind::Switch => _ = neighbours[switch].insert(peer),
                    Kind::Adapter => adapters[switch] += 1,
                    Kind::AggregationNode | Kind::Router => {}
                }
            }
        }
        Self { switches, neighbours, adapters }
    }

    fn is_hypercube(&self) -> bool {
        let count = self.switches.len();
        let is_corner = |&switch: &usize| {
            self.adapters[switch] > 0
                && self.neighbours[switch].len() == count.trailing_zeros() as usize
        };
        count >= SMALLEST_HYPERCUBE
            && count.is_power_of_two()
            && self.switches.iter().all(is_corner)
    }

    fn is_in_square(&self, one: usize, other: usize) -> bool {
        let mut thirds = self.neighbours[one].iter().filter(|&&third| third != other);
        thirds.any(|&third| self.shared(third, other).any(|&fourth| fourth != one))
    }

    fn shared(&self, one: usize, other: usize) -> impl Iterator<Item = &usize> {
        self.neighbours[one].intersection(&self.neighbours[other])
    }

    /// A fat tree's cables form squares, such as two leaves under two spines. A stray cable is in
    /// no square, and cuts across one: its ends already have a neighbour in common.
    fn is_stray(&self, one: usize, other: usize) -> bool {
        !self.is_in_square(one, other)
            && self
                .shared(one, other)
                .any(|&at| self.is_in_square(one, at) || self.is_in_square(other, at))
    }

    fn drop_strays(&mut self) {
        let switches = self.neighbours.iter().enumerate();
        self.neighbours = switches
            .map(|(one, all)| {
                all.iter().copied().filter(|&other| !self.is_stray(one, other)).collect()
            })
            .collect();
    }

    /// Adapters for each neighbour.
    fn load(&self, switch: usize) -> f64 {
        self.adapters[switch] as f64 / self.neighbours[switch].len().max(1) as f64
    }

    /// The switches that carry adapters, less any spine that carries a few, such as a management
    /// host's.
    fn leaves(&self) -> BTreeSet<usize> {
        let mut leaves: BTreeSet<_> =
            self.switches.iter().copied().filter(|&at| self.adapters[at] > 0).collect();
        let mut lightest_first = Vec::from_iter(leaves.iter().copied());
        lightest_first.sort_by(|&left, &right| self.load(left).total_cmp(&self.load(right)));
        for switch in lightest_first {
            let leaves_beside = self.neighbours[switch].intersection(&leaves).count();
            let gathers_leaves = leaves_beside * 3 > self.neighbours[switch].len();
            if gathers_leaves && leaves_beside > self.adapters[switch] {
                leaves.remove(&switch);
            }
        }
        let mut emptiest_first = Vec::from_iter(leaves.iter().copied());
        emptiest_first.sort_by_key(|&switch| self.adapters[switch]);
        for switch in emptiest_first {
            if self.joins_groups_of(switch, &leaves) {
                leaves.remove(&switch);
            }
        }
        leaves
    }

    /// Whether `cousin` has most of the neighbours in `own`.
    fn is_wired_like(&self, cousin: usize, own: &BTreeSet<usize>) -> bool {
        self.neighbours[cousin].intersection(own).count() * 3 >= own.len() * 2
    }

    /// Whether a switch is wired unlike most of the leaves two hops away, as a core is that carries
    /// a host.
    fn joins_groups_of(&self, switch: usize, leaves: &BTreeSet<usize>) -> bool {
        let own = &self.neighbours[switch];
        let leaves_beside = |&peer: &usize| {
            self.neighbours[peer]
                .iter()
                .filter(|&&at| at != switch && leaves.contains(&at))
                .take(COUSINS_SAMPLED)
        };
        let cousins: BTreeSet<_> = own.iter().flat_map(leaves_beside).collect();
        let twins = cousins.iter().filter(|&&&cousin| self.is_wired_like(cousin, own)).count();
        twins * 2 < cousins.len()
    }

    /// The few leaves that hang from the top tier directly, as those of storage or management often
    /// do. In a tree all other leaves are an even number of hops apart, and these an odd number
    /// from them.
    fn service_leaves(&self, leaves: &BTreeSet<usize>) -> BTreeSet<usize> {
        let hops: BTreeMap<_, _> =
            self.walk(leaves.iter().copied().take(1), |_, _| true).into_iter().collect();
        let is_odd = |switch: &usize| hops.get(switch).is_some_and(|count| count % 2 == 1);
        let has_odd_ring = hops
            .keys()
            .any(|at| self.neighbours[*at].iter().any(|peer| is_odd(peer) == is_odd(at)));
        if has_odd_ring {
            return BTreeSet::new();
        }
        let (odd, even): (BTreeSet<_>, BTreeSet<_>) = leaves.iter().copied().partition(is_odd);
        let fewer = std::cmp::min_by_key(odd, even, BTreeSet::len);
        if fewer.len() * 3 < leaves.len() { fewer } else { BTreeSet::new() }
    }

    /// Hops from the nearest of `starts`, over the cables that `is_open` allows, in the order of
    /// arrival.
    fn walk(
        &self,
        starts: impl Iterator<Item = usize>,
        is_open: impl Fn(usize, usize) -> bool,
    ) -> Vec<(usize, u32)> {
        let mut queue: VecDeque<_> = starts.map(|start| (start, 0)).collect();
        let mut seen: BTreeSet<_> = queue.iter().map(|&(start, _)| start).collect();
        let mut reached = Vec::new();
        while let Some((switch, hops)) = queue.pop_front() {
            let next = self.neighbours[switch]
                .iter()
                .filter(|&&peer| is_open(switch, peer) && seen.insert(peer));
            queue.extend(next.map(|&peer| (peer, hops + 1)));
            reached.push((switch, hops));
        }
        reached
    }

    /// Whether a switch that seems to stand on `level` is wired like those two tiers lower, and
    /// only lacks hosts beneath it. A true top switch joins groups that no lower one does.
    fn mirrors_lower_tier(&self, switch: usize, level: u32, levels: &[Option<u32>]) -> bool {
        let Some(lower) = level.checked_sub(2) else { return false };
        // A leaf has no switch below it, so all of its neighbours must match; a higher switch's
        // lower ones differ.
        let counts = |peer: &usize| lower == 0 || levels[*peer] == Some(level - 1);
        let own: BTreeSet<_> = self.neighbours[switch].iter().copied().filter(counts).collect();
        let cousins: BTreeSet<_> = own
            .iter()
            .flat_map(|&peer| &self.neighbours[peer])
            .filter(|&&at| levels[at] == Some(lower))
            .collect();
        let twins = cousins.iter().filter(|&&&cousin| self.is_wired_like(cousin, &own)).count();
        twins > 0 && twins * 2 >= cousins.len()
    }
}

/// Gives each switch its level, 0 for a leaf, and says what shape they make.
pub fn rank(nodes: &mut [Node]) -> Shape {
    let whole = Graph::of(nodes);
    if whole.is_hypercube() {
        return Shape::Hypercube;
    }
    let mut graph = Graph::of(nodes);
    graph.drop_strays();

    let mut levels = vec![None; nodes.len()];
    let mut is_descending = vec![false; nodes.len()];
    let mut hops_to = vec![u32::MAX; nodes.len()];
    let leaves = graph.leaves();
    let service_leaves = graph.service_leaves(&leaves);
    for (switch, hops) in graph.walk(leaves.difference(&service_leaves).copied(), |_, _| true) {
        hops_to[switch] = hops;
        let nearer =
            || graph.neighbours[switch].iter().copied().filter(|&peer| hops_to[peer] < hops);
        let level_of = |peer: usize| levels[peer].unwrap_or(0);
        let climbed =
            nearer().filter(|&peer| !is_descending[peer]).map(|peer| level_of(peer) + 1).min();
        let climbed = climbed.filter(|_| !service_leaves.contains(&switch));
        let (level, descends) = match (climbed, nearer().map(level_of).max()) {
            (Some(level), _) if graph.mirrors_lower_tier(switch, level, &levels) => {
                (level - 2, true)
            }
            (Some(level), _) => (level, false),
            (None, Some(0)) => (1, true),
            (None, Some(above)) => (above - 1, true),
            (None, None) => (0, false),
        };
        levels[switch] = Some(level);
        is_descending[switch] = descends;
        nodes[switch].level = level;
    }
    shape(&whole, nodes)
}

/// It is a tree if the cables between adjacent tiers hold it together, whatever else is plugged in.
fn shape(graph: &Graph, nodes: &[Node]) -> Shape {
    let is_vertical = |one: usize, other: usize| nodes[one].level.abs_diff(nodes[other].level) == 1;
    if graph.walk(graph.switches.iter().copied().take(1), is_vertical).len() == graph.switches.len()
    {
        return Shape::Tree;
    }
    let spines: Vec<_> =
        graph.switches.iter().copied().filter(|&switch| nodes[switch].level == 1).collect();
    let has_global_link =
        |spine: &&usize| graph.neighbours[**spine].iter().any(|&peer| nodes[peer].level == 1);
    if spines.iter().filter(has_global_link).count() * 2 > spines.len() {
        Shape::DragonflyPlus
    } else {
        Shape::Irregular
    }
}
