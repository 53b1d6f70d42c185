//! What a console can ask of the engine.

use std::sync::Arc;

use crate::inventory::NodeSet;
use crate::loads::Load;
use crate::model::{Finding, Subject, Waiver};
use crate::plans::Plan;
use crate::plans::install::order::Options;
use crate::state::{Activity, Change, State};

/// What a plan is wanted for.
#[derive(Clone, Debug)]
pub enum Intent {
    Fix(Vec<String>),
    Install {
        recipes: Vec<String>,
        remove: bool,
        options: Box<Options>,
        hosts: NodeSet,
        is_named: bool,
    },
    Drain {
        hosts: NodeSet,
        reason: Option<String>,
    },
    Reboot(NodeSet),
    /// One change, of this session or an earlier one; or else the latest that can be undone.
    Undo(Option<Arc<Change>>),
    /// What an earlier session's rollout did not come to.
    Rest(Arc<Plan>),
    /// The last intent, on the hosts that it did not reach.
    Retry,
}

#[derive(Debug)]
pub enum Command {
    Recheck(NodeSet),
    Retest(Vec<Subject>),
    Sweep,
    AcceptWiring,
    Load(Box<dyn Load>, NodeSet),
    Accept(Box<crate::loads::acceptance::Options>, NodeSet),
    Image(Option<String>),
    Run {
        hosts: NodeSet,
        text: String,
        sudo: bool,
    },
    /// The reply is the command line to run.
    Shell(Arc<str>, std::sync::mpsc::Sender<Vec<String>>),
    /// One task, or the newest.
    Cancel(Option<Activity>),
    Pause,
    Propose(Intent),
    Apply {
        plan: String,
        how: String,
        holds_after_canary: bool,
    },
    Decline(String),
    Note(NodeSet, String),
    Assign(NodeSet, Arc<str>),
    Waive(Waiver),
    Lift(Waiver),
    /// Lifts whatever waives this.
    Unwaive(Box<Finding>),
    /// Takes over from an earlier session.
    Resume(Arc<State>),
    /// Asks one of these hosts which versions it is offered.
    Offers(NodeSet),
    ExplainJob(String),
    Trust(Vec<(Arc<str>, String)>),
    /// The terminal is gone. A change that runs goes on to its end.
    HangUp,
    SweepTimer(u64),
    HelloTimer(u64),
}
