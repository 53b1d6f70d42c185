//! `sharp_hello` results, grouped by what they mean and not by their bytes.

use std::sync::Arc;

use super::State;
use crate::checks::Status;
use crate::facts::hello::{Hello, TreeType};

/// One rail's two tests.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RailTest {
    pub low_latency: Option<Result<Hello, String>>,
    pub streaming: Option<Result<Hello, String>>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct HelloGroup {
    pub status: Status,
    pub words: String,
    pub osts: Option<u64>,
}

impl RailTest {
    pub fn results(&self) -> impl Iterator<Item = &Result<Hello, String>> {
        self.low_latency.iter().chain(&self.streaming)
    }

    pub fn group(&self) -> Option<HelloGroup> {
        let osts = self.results().next()?.as_ref().ok().and_then(Hello::osts);
        let has_stream = self
            .results()
            .flatten()
            .flat_map(|hello| &hello.trees)
            .any(|tree| tree.kind == TreeType::Sat);
        let (status, words) =
            match self.results().find(|result| !result.as_ref().is_ok_and(|hello| hello.passed)) {
                Some(Ok(failed)) => (Status::Fail, failed.reason()),
                Some(Err(reason)) => (Status::Unknown, reason.as_str()),
                None => (Status::Pass, if has_stream { "LLT+SAT" } else { "LLT" }),
            };
        Some(HelloGroup { status, words: words.into(), osts })
    }
}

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

    pub(super) fn store_hello(
        &mut self,
        name: &str,
        rail: String,
        streaming: bool,
        result: Result<Hello, String>,
    ) {
        let (Some(index), Some(host)) = (self.names().position(name), self.host_mut(name)) else {
            return;
        };
        let test = host.hello.entry(rail).or_default();
        let before = test.group();
        *(if streaming { &mut test.streaming } else { &mut test.low_latency }) = Some(result);
        let after = test.group();
        self.has_tested = true;
        self.count_rail(index, before, false);
        self.count_rail(index, after, true);
    }

    pub(super) fn forget_hello(&mut self, name: &str) {
        let (Some(index), Some(host)) = (self.names().position(name), self.host_mut(name)) else {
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
