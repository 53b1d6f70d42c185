//! What Slurm says about its nodes, asked on any host that has its commands.

use std::collections::BTreeMap;

use super::{Sections, probe};
use crate::base::{re, text};
use crate::remote::Request;

pub const ID: &str = "sinfo";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Node {
    /// As `sinfo` words it, such as `idle`, `drained` or `down*`.
    pub state: String,
    pub reason: String,
}

impl Node {
    pub fn is_drained(&self) -> bool {
        self.state.starts_with("drain")
    }

    pub fn is_out_of_service(&self) -> bool {
        re!("^(down|drain|fail|inval|future)").is_match(&self.state)
    }
}

impl std::fmt::Display for Node {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} ({})", self.state, self.reason)
    }
}

pub fn request() -> Request {
    probe(
        ID,
        "echo '@@ nodes'; t 30 sinfo --all --noheader --Node --format '%N|%T|%E' 2>&1 && echo \
         '@@ end'",
    )
}

pub fn nodes(output: &str) -> Result<BTreeMap<String, Node>, String> {
    let sections = Sections::complete(output)
        .map_err(|_| format!("sinfo failed: {}", text::last_line(output)))?;
    let node = |line: &str| {
        let (name, rest) = line.split_once('|')?;
        let (state, reason) = rest.split_once('|')?;
        Some((name.to_owned(), Node { state: state.into(), reason: reason.into() }))
    };
    Ok(sections.section("nodes").unwrap_or_default().lines().filter_map(node).collect())
}
