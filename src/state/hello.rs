//! Keeping the groups of `sharp_hello` results as trials come and go.

use std::sync::Arc;

use super::{HelloGroup, State};
use crate::facts::hello::STREAMING;
use crate::facts::trial::Trial;

impl State {
    fn count_rail(&mut self, index: usize, group: Option<HelloGroup>, is_added: bool) {
        let Some(group) = group else { return };
        let groups = Arc::make_mut(&mut self.hello);
        let hosts = groups.entry(group.clone()).or_default();
        let rails = hosts.entry(index).or_default();
        *rails = if is_added { *rails + 1 } else { rails.saturating_sub(1) };
        if *rails == 0 && hosts.remove(&index).is_some() && hosts.is_empty() {
            groups.remove(&group);
        }
    }

    pub(super) fn store_hello(&mut self, trial: Arc<Trial>) {
        let Some(index) = trial.hosts.iter().next().and_then(|name| self.position(name)) else {
            return;
        };
        let host = Arc::make_mut(&mut Arc::make_mut(&mut self.hosts)[index]);
        let test = host.hello.entry(trial.rail.clone().unwrap_or_default()).or_default();
        let before = test.group();
        if trial.kind == STREAMING {
            test.streaming = Some(trial)
        } else {
            test.low_latency = Some(trial)
        }
        let after = test.group();
        self.has_tested = true;
        self.count_rail(index, before, false);
        self.count_rail(index, after, true);
    }

    pub(super) fn forget_hello(&mut self, name: &str) {
        let (Some(index), Some(host)) = (self.position(name), self.host_mut(name)) else {
            return;
        };
        std::mem::take(&mut host.hello)
            .values()
            .for_each(|test| self.count_rail(index, test.group(), false));
    }

    /// The quota that most rails were granted.
    pub fn usual_osts(&self) -> Option<u64> {
        self.hello
            .iter()
            .filter(|(group, _)| group.osts.is_some())
            .max_by_key(|(_, hosts)| hosts.len())
            .and_then(|(group, _)| group.osts)
    }
}
