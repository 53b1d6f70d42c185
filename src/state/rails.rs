//! `sharp_hello` results, grouped by what they mean and not by their bytes.

use std::sync::Arc;

use crate::facts::hello::Hello;
use crate::facts::trial::Trial;
use crate::model::Status;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct HelloGroup {
    pub status: Status,
    pub words: String,
    pub osts: Option<u64>,
}

/// One rail's two tests.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RailTest {
    pub low_latency: Option<Arc<Trial>>,
    pub streaming: Option<Arc<Trial>>,
}

impl RailTest {
    pub fn results(&self) -> impl Iterator<Item = Result<&Hello, &str>> {
        self.low_latency.iter().chain(&self.streaming).map(|trial| trial.granted())
    }

    pub fn can_stream(&self) -> bool {
        self.results().flatten().any(Hello::can_stream)
    }

    pub fn group(&self) -> Option<HelloGroup> {
        let osts = self.results().next()?.ok().and_then(Hello::osts);
        let (status, words) =
            match self.results().find(|result| !result.is_ok_and(|hello| hello.passed)) {
                Some(Ok(failed)) => (Status::Fail, failed.reason()),
                Some(Err(reason)) => (Status::Unknown, reason),
                None => (Status::Pass, if self.can_stream() { "LLT+SAT" } else { "LLT" }),
            };
        Some(HelloGroup { status, words: words.into(), osts })
    }
}
