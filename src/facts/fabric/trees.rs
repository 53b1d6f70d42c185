//! The aggregation trees on the switches, from `ibdiagnet2.sharp`.

use crate::base::re;
use crate::facts::hello::TreeType;
use crate::facts::{capture, number};

#[derive(Clone, Debug, PartialEq)]
pub struct Tree {
    /// In dynamic mode two trees may share one.
    pub id: u64,
    pub printed_type: Option<TreeType>,
    /// Depth and aggregation node's port GUID, in pre-order: a node's parent is the nearest earlier
    /// one a level up.
    pub nodes: Vec<(u32, u64)>,
}

/// Lines that are not understood, such as those about queue pairs, are skipped.
pub fn read(text: &str) -> Vec<Tree> {
    let mut trees: Vec<Tree> = Vec::new();
    for line in text.lines() {
        if let Some(id) = capture(re!(r"^\s*TreeID:\s*(\w+)"), line).and_then(number) {
            trees.push(Tree {
                id,
                printed_type: capture(re!(r"\b(LLT|SAT)\b"), line)
                    .and_then(|kind| kind.parse().ok()),
                nodes: vec![],
            });
        } else if let (Some(node), Some(tree)) = (
            re!(r"^\s*\((\d{1,2})\),\s*AN:.*port guid:\s*(0x\w+)").captures(line),
            trees.last_mut(),
        ) {
            tree.nodes.extend(node[1].parse().ok().zip(number(&node[2])));
        }
    }
    trees
}
