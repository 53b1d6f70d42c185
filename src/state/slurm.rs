//! What Slurm last said of the fleet's hosts.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::base::group_by;
use crate::facts::slurm::{Job, Node};
use crate::inventory::NodeSet;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Slurm {
    /// Why it could not be asked.
    pub gap: Option<String>,
    /// In the fleet's order. Empty until it has answered.
    nodes: Vec<Option<Arc<Node>>>,
    /// The hosts that take no jobs, by their state and its reason.
    pub out_of_service: Arc<Vec<(NodeSet, Node)>>,
    pub jobs: BTreeMap<String, Arc<Job>>,
}

impl Slurm {
    pub fn unknown(why: String) -> Self {
        Self { gap: Some(why), ..Self::default() }
    }

    pub fn has_answered(&self) -> bool {
        !self.nodes.is_empty()
    }

    pub fn node(&self, index: usize) -> Option<&Node> {
        self.nodes.get(index)?.as_deref()
    }

    pub fn hosts_in_jobs(&self) -> usize {
        self.nodes.iter().flatten().filter(|node| node.is_in_a_job()).count()
    }

    pub fn hosts_out_of_service(&self) -> usize {
        self.out_of_service.iter().map(|(hosts, _)| hosts.len()).sum()
    }

    pub fn jobs_on<'a>(&'a self, host: &'a str) -> impl Iterator<Item = &'a Arc<Job>> {
        self.jobs.values().filter(move |job| job.hosts.contains(host))
    }

    pub(super) fn set_nodes(&mut self, fleet: &NodeSet, changed: Vec<(NodeSet, Option<Node>)>) {
        self.gap = None;
        self.nodes.resize(fleet.len(), None);
        for (hosts, node) in changed {
            let node = node.map(Arc::new);
            for index in hosts.iter().filter_map(|name| fleet.position(name)) {
                self.nodes[index].clone_from(&node);
            }
        }
        let out = self.nodes.iter().zip(fleet.names()).filter_map(|(node, name)| {
            Some((node.as_deref().filter(|node| node.is_out_of_service())?, name.clone()))
        });
        let groups = group_by(out).into_iter();
        self.out_of_service = Arc::new(
            groups.map(|(node, names)| (names.into_iter().collect(), node.clone())).collect(),
        );
    }
}
