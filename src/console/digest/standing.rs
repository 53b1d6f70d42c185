//! The fleet in a few counts.

use crate::inventory::Role;
use crate::model::RUNGS;
use crate::state::State;

pub struct Standing {
    pub compute: usize,
    /// The compute hosts that did not answer.
    pub unreached: usize,
    /// For each rung, how many compute hosts have climbed it.
    pub rungs: [usize; RUNGS.len()],
    pub in_jobs: usize,
    /// In the fleet's order.
    pub is_waived: Vec<bool>,
}

impl Standing {
    pub fn of(state: &State) -> Self {
        let mut standing = Self {
            compute: 0,
            unreached: 0,
            rungs: [0; RUNGS.len()],
            in_jobs: state.slurm.hosts_in_jobs(),
            is_waived: vec![false; state.hosts.len()],
        };
        for host in state.hosts.iter().filter(|host| host.profile.role == Role::Compute) {
            standing.compute += 1;
            standing.unreached += usize::from(matches!(host.link, Some(Err(_))));
            let climbed = standing.rungs.iter_mut().take(host.profile.rung.into());
            climbed.for_each(|hosts| *hosts += 1);
        }
        let waived = state.waived().flat_map(|finding| finding.hosts.iter());
        for index in waived.filter_map(|name| state.position(name)) {
            standing.is_waived[index] = true;
        }
        standing
    }
}
