//! A script for a host, and its reply.

use std::path::PathBuf;
use std::time::Duration;

use serde::Serialize;

use super::Failure;
use crate::base::{text, worded};

/// How much of each stream of one request is kept, unless the request says otherwise.
pub const OUTPUT_CAP: usize = 1 << 20;
const UNCAPTURED: &str = "not run: the capture does not hold it";

worded! {
    /// What a request does to the host. A load takes a tree or a GPU for a while.
    pub enum Effect { Read = "read", Load = "load", Change = "change" }
}

/// Which shell a request may share.
#[derive(Clone, Debug, PartialEq)]
pub enum Lane {
    /// The held shell that runs only our own scripts.
    Probe,
    /// A held shell for the operator's commands, whose leftovers must not reach a probe's output.
    Command,
    /// A shell of its own, whose script reads this file on its standard input.
    Upload(PathBuf),
    /// A shell of its own, for a script that runs for as long as its connection. Its output goes to
    /// the progress piece by piece, and is not kept. It must end when it can no longer write.
    Watcher,
    /// No shell: the script is the remote command of a switch or an appliance.
    Cli,
}

/// A real transport runs the script; a simulated one answers from the operation and its arguments.
#[derive(Clone, Debug)]
pub struct Request {
    pub operation: &'static str,
    pub arguments: serde_json::Value,
    pub script: String,
    pub root: bool,
    pub effect: Effect,
    pub deadline: Duration,
    pub cap: usize,
    pub lane: Lane,
}

impl Request {
    pub fn read(operation: &'static str, script: impl Into<String>) -> Self {
        Self::new(Effect::Read, operation, script)
    }

    pub fn load(operation: &'static str, script: impl Into<String>) -> Self {
        Self::new(Effect::Load, operation, script)
    }

    pub fn change(operation: &'static str, script: impl Into<String>) -> Self {
        Self::new(Effect::Change, operation, script)
    }

    /// As the login user.
    fn new(effect: Effect, operation: &'static str, script: impl Into<String>) -> Self {
        let arguments = serde_json::Value::Null;
        let deadline = Duration::from_secs(30);
        Self {
            operation,
            arguments,
            script: script.into(),
            root: false,
            effect,
            deadline,
            cap: OUTPUT_CAP,
            lane: Lane::Probe,
        }
    }

    pub fn with(self, arguments: impl Serialize) -> Self {
        Self { arguments: serde_json::to_value(arguments).unwrap_or_default(), ..self }
    }

    pub fn by_root(mut self) -> Self {
        self.root = true;
        self
    }

    pub fn within(self, seconds: u64) -> Self {
        Self { deadline: Duration::from_secs(seconds), ..self }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    Exited(i32),
    Timeout,
    Cancelled,
    /// The connection ended before the command did.
    Lost,
    /// It never started, for this reason.
    NotRun(String),
    Unreachable(Failure),
}

#[derive(Clone, Debug)]
pub struct Reply {
    pub outcome: Outcome,
    pub stdout: String,
    pub stderr: String,
    pub truncated: bool,
    /// A hash of all that was printed, where the text is not that: it was cut, or is not UTF-8.
    pub fingerprint: Option<String>,
}

impl Reply {
    pub fn of(outcome: Outcome) -> Self {
        Self {
            outcome,
            stdout: String::new(),
            stderr: String::new(),
            truncated: false,
            fingerprint: None,
        }
    }

    /// What a capture answers to a request that it does not hold.
    pub fn uncaptured() -> Self {
        Self::of(Outcome::NotRun(UNCAPTURED.into()))
    }

    pub fn is_uncaptured(&self) -> bool {
        matches!(&self.outcome, Outcome::NotRun(why) if why == UNCAPTURED)
    }

    pub fn exit(&self) -> Option<i32> {
        if let Outcome::Exited(code) = self.outcome { Some(code) } else { None }
    }

    pub fn merged(&self) -> String {
        format!("{}{}", self.stdout, self.stderr)
    }

    /// The output, if the command ran to its end and all of it was kept.
    pub fn whole(&self) -> Result<&str, String> {
        match &self.outcome {
            Outcome::Exited(_) if self.truncated => {
                Err("the output was too long and was cut".into())
            }
            Outcome::Exited(_) => Ok(&self.stdout),
            Outcome::Timeout => Err("the command timed out".into()),
            Outcome::Cancelled => Err("the command was cancelled".into()),
            Outcome::Lost => Err("the connection was lost".into()),
            Outcome::NotRun(reason) => Err(reason.clone()),
            Outcome::Unreachable(failure) => Err(failure.summary()),
        }
    }

    /// The output, if the command also succeeded.
    pub fn success(&self) -> Result<&str, String> {
        let output = self.whole()?;
        if self.exit() == Some(0) { Ok(output) } else { Err(text::last_line(&self.merged())) }
    }
}

pub type Progress<'a> = &'a dyn Fn(&[u8]);

/// Lets the caller follow and stop a batch.
#[derive(Default)]
pub struct Watch<'a> {
    /// Given all the standard output so far, whenever it grows.
    pub progress: Option<Progress<'a>>,
    pub kill: Option<tokio::sync::watch::Receiver<bool>>,
}
