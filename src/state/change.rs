//! A plan that was approved, and how it went on each host.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::inventory::NodeSet;
use crate::plans::{Ending, Outcome, Plan};
use crate::remote::Peer;

#[derive(Clone, Debug, PartialEq)]
pub struct Change {
    pub id: String,
    pub plan: Arc<Plan>,
    pub how: String,
    pub at: u64,
    /// The hosts that it has been sent to, with their keys at that time.
    pub sent: BTreeMap<Arc<str>, Option<Peer>>,
    /// How many waves have been sent, and the size and time of the last.
    pub waves: (usize, usize, u64),
    pub results: BTreeMap<Arc<str>, Arc<(Ending, String)>>,
    /// None while it runs.
    pub unmended: Option<NodeSet>,
}

impl Change {
    pub fn hosts_that(&self, outcome: Outcome) -> NodeSet {
        self.results
            .iter()
            .filter(|(_, result)| result.0.outcome == outcome)
            .map(|(host, _)| host.clone())
            .collect()
    }

    /// Every host of the plan by how it ended. One with no result is in doubt if it was sent the
    /// change.
    pub fn endings(&self) -> Vec<(NodeSet, Ending)> {
        let ending = |host: &Arc<str>| match self.results.get(host) {
            Some(result) => result.0.clone(),
            None if self.sent.contains_key(host) => {
                Ending::new(Outcome::Unknown, "in_doubt", "sent, with no result yet")
            }
            None => Ending::plain(Outcome::Planned),
        };
        let groups = crate::base::group_by(
            self.plan
                .groups
                .iter()
                .flat_map(|group| group.hosts.names())
                .map(|host| (ending(host), host.clone())),
        );
        groups
            .into_iter()
            .map(|(ending, hosts)| (hosts.into_iter().collect(), ending))
            .chain(self.plan.left.iter().cloned())
            .collect()
    }
}
