//! What the runner asks of a load.

use std::fmt;
use std::sync::Arc;

use crate::checks::{Host, Survey};
use crate::facts::trial::Trial;
use crate::inventory::NodeSet;
use crate::remote::{Reply, Request};

/// Trials that are yet to be made.
#[derive(Default)]
pub struct Round {
    /// Those of one queue run one after another.
    pub queues: Vec<Vec<Trial>>,
    /// How many queues run side by side.
    pub at_once: usize,
    /// A trial that does not pass is not kept, as a later round tries it again.
    pub is_provisional: bool,
}

impl Round {
    /// All its queues at once, unless it is meant to run one at a time.
    pub fn hastened(self) -> Self {
        Self { at_once: if self.at_once > 1 { usize::MAX } else { 1 }, ..self }
    }

    /// How many trials run one after another.
    pub fn depth(&self) -> usize {
        let lengths = self.queues.iter().map(Vec::len);
        let longest = lengths.clone().max().unwrap_or(0);
        longest.max(lengths.sum::<usize>().div_ceil(self.at_once.max(1)))
    }

    pub fn of(trials: impl IntoIterator<Item = Trial>, at_once: usize) -> Self {
        Self {
            queues: trials.into_iter().map(|trial| vec![trial]).collect(),
            at_once,
            is_provisional: false,
        }
    }
}

/// A trial that runs on its host without us, and is asked about until it has ended.
pub struct Detached {
    /// Whether a reply leaves open that it still runs.
    pub may_go_on: fn(&Reply) -> bool,
    pub most_seconds: u64,
    /// Ends it, and tidies up.
    pub end: Request,
    pub outlives_the_terminal: bool,
}

/// Every process of a load has this variable, by which a later session finds what a crash left.
pub const MARK: &str = "SHARPDECK_LOAD";

pub trait Load: fmt::Debug + Send {
    /// As its trials and the checks that wait for it name it.
    fn name(&self) -> &'static str;

    /// What is refused, in "refused to …".
    fn purpose(&self) -> &'static str;

    /// If so, they are asked before each round, and one that is busy is left out from then on.
    fn needs_idle_hosts(&self) -> bool;

    /// Why a compute host cannot take part.
    fn obstacle(&self, _host: &Host) -> Option<&'static str> {
        None
    }

    /// `done` has the trials of each earlier round. None ends the load.
    fn next_round(
        &self,
        survey: &Survey,
        hosts: &NodeSet,
        done: &[Vec<Arc<Trial>>],
    ) -> Option<Round>;

    /// For the trial's receiver, beside its own request and for no longer.
    fn partner(&self, _trial: &Trial) -> Option<Request> {
        None
    }

    fn detached(&self) -> Option<Detached> {
        None
    }

    /// For the host that the trial runs on.
    fn request(&self, survey: &Survey, trial: &Trial) -> Request;

    fn read(&self, trial: Trial, reply: &Reply) -> Trial;

    /// What the raw output is filed under.
    fn evidence_name(&self, trial: &Trial) -> String;
}
