//! Glimpses of how things stood earlier in a session, to hold the present against.

use std::sync::Arc;

use crate::events::{Summary, Versions};
use crate::facts::slurm::Node;
use crate::inventory::NodeSet;
use crate::model::Finding;

/// Changes that follow one another more closely than this share a glimpse.
pub const GRAIN_MILLIS: u64 = 5000;
/// With more, every other one of the older half is dropped.
const KEPT: usize = 400;

/// What a host runs.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Software {
    pub versions: Versions,
    pub boot: Option<Arc<str>>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Glimpse {
    /// Things stood like this until this moment of the session.
    pub until: u64,
    pub hosts: NodeSet,
    pub faults: Vec<Arc<Finding>>,
    /// In the order of the hosts.
    pub software: Arc<Vec<Software>>,
    pub subnets: Arc<Vec<Summary>>,
    /// None if Slurm had not answered.
    pub out_of_service: Option<Arc<Vec<(NodeSet, Node)>>>,
}

pub(super) fn keep(past: &mut Vec<Arc<Glimpse>>, glimpse: Glimpse) {
    if past.len() == KEPT {
        let mut position = 0;
        past.retain(|_| {
            position += 1;
            position % 2 == 1 || position > KEPT / 2
        });
    }
    past.push(Arc::new(glimpse));
}
