//! Which job holds which trees.
//!
//! `sharp_am` numbers jobs its own way and does not log Slurm's ids. A tree is given to a Slurm job
//! only if it is the one job whose hosts lie in exactly the units that the tree's leaves serve.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use super::fabric::Fabric;
use super::strips::unit_of;
use crate::base::group_by;
use crate::checks::allocation::Tree;
use crate::console::place::Holder;
use crate::facts::slurm::Job;
use crate::state::State;

pub struct Holding {
    pub holder: Holder,
    /// The holder, or the Slurm jobs that it could be.
    pub jobs: Vec<Arc<Job>>,
    /// Each by its subnet and its position there.
    pub trees: Vec<(usize, usize)>,
}

impl Holding {
    pub fn trees<'a>(&'a self, state: &'a State) -> impl Iterator<Item = &'a Tree> + Clone {
        self.trees.iter().map(|&(subnet, tree)| &state.trees[subnet].trees[tree])
    }

    /// The least that `sharp_am` granted it.
    pub fn quota(&self, state: &State) -> Option<u64> {
        let granted = self.trees.iter().flat_map(|&(subnet, tree)| {
            let allocation = &state.trees[subnet];
            allocation.jobs.iter().filter(move |job| allocation.trees[tree].jobs.contains(&job.id))
        });
        granted.filter_map(|job| job.osts).min()
    }
}

/// A job that began after the last sweep holds none of the trees that it listed.
pub fn was_swept(state: &State, job: &Job) -> bool {
    state.swept.is_some_and(|at| job.began <= state.header.seconds(at))
}

pub fn of(state: &State, fabric: &Fabric) -> Vec<Holding> {
    let mut by_units = HashMap::<BTreeSet<usize>, Vec<Arc<Job>>>::new();
    for job in state.slurm.jobs.values().filter(|job| was_swept(state, job)) {
        let units =
            job.hosts.iter().filter_map(|name| unit_of(state, fabric, state.position(name)?));
        by_units.entry(units.collect()).or_default().push(job.clone());
    }
    by_units.remove(&BTreeSet::new());
    let mut held = Vec::new();
    for (subnet, allocation) in state.trees.iter().enumerate() {
        for (position, tree) in allocation.trees.iter().enumerate() {
            let units = tree.nodes.iter().filter_map(|(_, name)| fabric.wiring.named(name)?.unit);
            let fitting =
                by_units.get(&units.collect()).filter(|_| allocation.is_dynamic != Some(false));
            let jobs = fitting.cloned().unwrap_or_default();
            let holder = match (&jobs[..], tree.jobs.first()) {
                ([only], _) => Holder::Slurm(only.id.clone()),
                (_, Some(&job)) => Holder::Sharp { subnet, job },
                (_, None) => Holder::Nobody { subnet, tree: position },
            };
            held.push((holder, (jobs, (subnet, position))));
        }
    }
    let holding = |(holder, trees): (Holder, Vec<(Vec<_>, _)>)| Holding {
        holder,
        jobs: trees[0].0.clone(),
        trees: trees.into_iter().map(|(_, tree)| tree).collect(),
    };
    let mut holdings: Vec<_> = group_by(held).into_iter().map(holding).collect();
    let named: BTreeSet<_> =
        holdings.iter().flat_map(|each| &each.jobs).map(|job| job.id.clone()).collect();
    let without = state.slurm.jobs.values().filter(|job| !named.contains(&job.id));
    holdings.extend(without.map(|job| Holding {
        holder: Holder::Slurm(job.id.clone()),
        jobs: vec![job.clone()],
        trees: Vec::new(),
    }));
    holdings
}
