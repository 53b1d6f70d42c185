//! A plan that was approved, and how it went on each host.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::base::group_by;
use crate::inventory::NodeSet;
use crate::model::Status;
use crate::plans::{Cadence, Ending, Outcome, Plan};
use crate::remote::Peer;

#[derive(Clone, Debug, PartialEq)]
pub struct Change {
    pub id: String,
    pub plan: Arc<Plan>,
    pub how: String,
    pub at: u64,
    /// None in a record of release 0.1.
    pub cadence: Option<Cadence>,
    /// The hosts that it has been sent to, with their keys at that time.
    pub sent: BTreeMap<Arc<str>, Option<Peer>>,
    /// How many waves have been sent, and the size and time of the last.
    pub waves: (usize, usize, u64),
    pub results: BTreeMap<Arc<str>, Arc<(Ending, String)>>,
    /// None while it runs.
    pub unmended: Option<NodeSet>,
}

impl Change {
    /// How many hosts ended each way, and the worst of those.
    pub fn tally(&self) -> (Status, String) {
        let mut counts = BTreeMap::<Outcome, usize>::new();
        let mut count = |outcome, hosts| *counts.entry(outcome).or_default() += hosts;
        self.results.values().for_each(|result| count(result.0.outcome, 1));
        self.plan.left.iter().for_each(|(hosts, ending)| count(ending.outcome, hosts.len()));
        let in_doubt = self.sent.keys().filter(|host| !self.results.contains_key(*host)).count();
        count(Outcome::Unknown, in_doubt);
        count(Outcome::Planned, self.size().saturating_sub(self.results.len() + in_doubt));
        counts.retain(|_, hosts| *hosts > 0);
        let words: Vec<_> =
            counts.iter().map(|(outcome, hosts)| format!("{hosts} {outcome}")).collect();
        let worst = counts.keys().map(|outcome| outcome.status()).max();
        (worst.unwrap_or(Status::Skip), words.join(", "))
    }

    /// The hosts that have no result yet.
    pub fn outstanding(&self) -> NodeSet {
        self.plan.hosts().filter(|host| !self.results.contains_key(host))
    }

    /// How many hosts it has work for.
    pub fn size(&self) -> usize {
        self.plan.groups.iter().map(|group| group.hosts.len()).sum()
    }

    /// Whether it is an undo that reversed its change on all hosts.
    pub fn has_undone(&self, change: &str) -> bool {
        let is_done =
            |ending: &Ending| matches!(ending.outcome, Outcome::Changed | Outcome::Unchanged);
        self.plan.undoes.as_deref() == Some(change)
            && self.endings().iter().all(|(_, ending)| is_done(ending))
    }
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
        let groups = group_by(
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
