//! A free-form command across hosts, with equal outputs kept once.

use std::collections::HashMap;
use std::sync::Arc;

use crate::base::text;
use crate::events::Output;
use crate::inventory::NodeSet;

#[derive(Clone, Debug, PartialEq)]
pub struct Run {
    pub id: u64,
    pub hosts: NodeSet,
    pub text: String,
    pub sudo: bool,
    pub at: u64,
    /// In the order of `hosts`.
    pub outputs: Vec<Option<Arc<Output>>>,
    pub finished: usize,
    distinct: HashMap<Arc<Output>, Vec<Arc<str>>>,
}

impl Run {
    pub(super) fn new(id: u64, hosts: NodeSet, text: String, sudo: bool, at: u64) -> Self {
        Self {
            id,
            outputs: vec![None; hosts.len()],
            hosts,
            text,
            sudo,
            at,
            finished: 0,
            distinct: HashMap::new(),
        }
    }

    pub(super) fn add(&mut self, host: Arc<str>, output: Arc<Output>) {
        let Some(index) = self.hosts.position(&host) else { return };
        let entry = self.distinct.entry(output);
        self.outputs[index] = Some(entry.key().clone());
        entry.or_default().push(host);
        self.finished += 1;
    }

    pub fn is_done(&self) -> bool {
        self.finished >= self.hosts.len()
    }

    /// The largest first.
    pub fn groups(&self) -> Vec<(NodeSet, &Arc<Output>)> {
        let mut groups: Vec<(NodeSet, _)> = self
            .distinct
            .iter()
            .map(|(output, hosts)| (hosts.iter().cloned().collect(), output))
            .collect();
        groups.sort_by_cached_key(|(hosts, _)| {
            (std::cmp::Reverse(hosts.len()), self.hosts.position(&hosts.names()[0]))
        });
        groups
    }

    pub fn stragglers(&self) -> NodeSet {
        self.hosts
            .names()
            .iter()
            .zip(&self.outputs)
            .filter(|(_, output)| output.is_none())
            .map(|(host, _)| host.clone())
            .collect()
    }
}

impl Output {
    /// How it differs from the majority's, where that is shorter to read than the whole.
    pub fn diff_from(&self, majority: &Self) -> Option<String> {
        let own = self.text();
        let usual = majority.text();
        let diff = (own.lines().count() > 3 && own.len() < 1 << 16)
            .then(|| text::diff(&usual, &own, "most hosts", "these hosts"))?;
        (!diff.is_empty() && diff.lines().count() < own.lines().count()).then_some(diff)
    }
}
