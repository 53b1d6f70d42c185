//! How each rail of each host stands in one measure.

use std::collections::HashMap;
use std::sync::Arc;

use crate::base::{majority, worded};
use crate::events::{Rail, Socket};
use crate::facts::bench::{COLL_TEST, HOST, PAIR};
use crate::facts::trial::Trial;
use crate::inventory::natural;
use crate::model::Status;
use crate::state::{HostState, State};

worded! {
    pub enum Measure { State = "state", Errors = "errors", Rate = "rate", Hello = "hello", Bandwidth = "GB/s" }
}

/// The rails' names and their usual rate come from this many hosts, spread over the fleet.
const SAMPLE: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Level {
    /// The host has no such rail.
    Absent,
    Unmeasured,
    Fine,
    Slight,
    Marked,
    Severe,
    Unknown,
    Failed,
}

pub struct Heat {
    pub measure: Measure,
    pub rails: Vec<Arc<str>>,
    pub usual_rate: Option<u32>,
    usual_osts: Option<u64>,
    /// Errors a minute in the latest sweep. None if it had none before it to compare with.
    errors: Option<Arc<HashMap<Socket, u64>>>,
    /// Of its peers' median bandwidth, by host, and by rail if it was measured on one.
    shares: HashMap<(usize, Option<String>), f64>,
    /// In the fleet's order: whether any of a host's rails stands out.
    pub stands_out: Vec<bool>,
}

/// Each host keeps its best run, since a slow pair may be its partner's doing.
fn shares(state: &State) -> HashMap<(usize, Option<String>), f64> {
    let of_kind = |kind: &str| -> Vec<&Trial> {
        state
            .trials
            .iter()
            .filter(|trial| trial.kind == kind && trial.peak.is_some())
            .map(|trial| &**trial)
            .collect()
    };
    let across =
        Some(of_kind(PAIR)).filter(|pairs| !pairs.is_empty()).unwrap_or_else(|| of_kind(HOST));
    let mut shares = HashMap::new();
    for trials in [across, of_kind(COLL_TEST)] {
        let mut peaks: Vec<_> = trials.iter().filter_map(|trial| trial.peak).collect();
        peaks.sort_by(f64::total_cmp);
        for trial in trials {
            let share = trial.peak.unwrap_or(0.0) / peaks[peaks.len() / 2];
            for index in trial.hosts.iter().filter_map(|name| state.position(name)) {
                let best = shares.entry((index, trial.rail.clone())).or_insert(share);
                *best = share.max(*best);
            }
        }
    }
    shares
}

impl Heat {
    pub fn of(state: &State, measure: Measure) -> Self {
        let sample = state.hosts.iter().step_by(state.hosts.len() / SAMPLE + 1);
        let rails = sample
            .filter(|host| !host.profile.role.is_fabric())
            .flat_map(|host| &host.profile.rails);
        let mut names: Vec<_> =
            crate::base::distinct(rails.clone().map(|rail| rail.name.as_str())).collect();
        names.sort_by(|left, right| natural(left, right));
        let mut heat = Self {
            measure,
            rails: names.into_iter().map(Arc::from).collect(),
            usual_rate: majority(rails.filter(|rail| rail.active).map(|rail| rail.rate)),
            usual_osts: state.usual_osts(),
            errors: state.sweeps.back().and_then(|sweep| sweep.errors.clone()),
            shares: if measure == Measure::Bandwidth { shares(state) } else { HashMap::new() },
            stands_out: Vec::new(),
        };
        heat.stands_out = match measure {
            Measure::Hello => heat.refused_hosts(state),
            _ => (0..state.hosts.len()).map(|index| heat.has_odd_rail(state, index)).collect(),
        };
        heat
    }

    fn has_odd_rail(&self, state: &State, index: usize) -> bool {
        let host = &state.hosts[index];
        let is_odd =
            |rail| !matches!(self.of_rail(index, host, rail), Level::Fine | Level::Unmeasured);
        host.profile.rails.len() < self.rails.len() || host.profile.rails.iter().any(is_odd)
    }

    /// From the groups, as reading every rail's result would take a frame's time.
    fn refused_hosts(&self, state: &State) -> Vec<bool> {
        let mut stands_out = vec![true; state.hosts.len()];
        for (group, hosts) in state.hello.iter() {
            if group.status == Status::Pass && group.osts >= self.usual_osts {
                hosts
                    .iter()
                    .for_each(|(&index, &rails)| stands_out[index] = rails < self.rails.len());
            }
        }
        stands_out
    }

    pub fn errors_on(&self, rail: &Rail) -> Option<u64> {
        Some(self.errors.as_ref()?.get(&rail.leaf?).copied().unwrap_or(0))
    }

    fn of_rail(&self, index: usize, host: &HostState, rail: &Rail) -> Level {
        if !rail.active {
            return Level::Failed;
        }
        match self.measure {
            Measure::State if Some(rail.rate) < self.usual_rate => Level::Marked,
            Measure::State => Level::Fine,
            Measure::Errors => match self.errors_on(rail) {
                None => Level::Unmeasured,
                Some(0) => Level::Fine,
                Some(1..10) => Level::Slight,
                Some(10..100) => Level::Marked,
                Some(_) => Level::Severe,
            },
            Measure::Rate => match self.usual_rate.unwrap_or(0) {
                usual if rail.rate >= usual => Level::Fine,
                usual if rail.rate * 2 >= usual => Level::Marked,
                _ => Level::Severe,
            },
            Measure::Hello => match host.hello.get(&rail.name).and_then(|test| test.group()) {
                None => Level::Unmeasured,
                Some(group) if group.status == Status::Fail => Level::Failed,
                Some(group) if group.status != Status::Pass => Level::Unknown,
                Some(group) if group.osts.is_some() && group.osts < self.usual_osts => {
                    Level::Marked
                }
                Some(_) => Level::Fine,
            },
            Measure::Bandwidth => self.by_bandwidth(index, rail),
        }
    }

    /// The worse of the rail's own run and its host's.
    fn by_bandwidth(&self, index: usize, rail: &Rail) -> Level {
        if self.shares.is_empty() {
            return Level::Unmeasured;
        }
        let runs = [None, Some(rail.name.clone())].into_iter();
        match runs.filter_map(|rail| self.shares.get(&(index, rail)).copied()).reduce(f64::min) {
            None => Level::Unmeasured,
            Some(0.95..) => Level::Fine,
            Some(0.85..) => Level::Slight,
            Some(0.70..) => Level::Marked,
            Some(_) => Level::Severe,
        }
    }

    pub fn level(&self, state: &State, index: usize, name: &str) -> Level {
        let host = &state.hosts[index];
        match (host.profile.rails.iter().find(|rail| rail.name == name), &host.link) {
            (_, Some(Err(_))) => Level::Unknown,
            (Some(rail), _) => self.of_rail(index, host, rail),
            (None, _) if host.profile.status.is_none() => Level::Unmeasured,
            (None, _) => Level::Absent,
        }
    }
}
