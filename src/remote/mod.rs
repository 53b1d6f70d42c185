//! Runs a script on a host, through libssh2, the system `ssh` or this machine's `sh`.

mod frames;
mod hosts;
mod pipe;
mod secrets;
mod shell;
mod ssh;
mod sudo;

use std::path::PathBuf;
use std::time::Duration;

use futures_util::future::LocalBoxFuture;
pub use hosts::{Hosts, Options};
pub use secrets::{Question, Secret, Vault};
use serde::{Deserialize, Serialize};
pub use ssh::{askpass, local_user};

use crate::base::{text, worded};

/// How much of each stream of one request is kept, unless the request says otherwise.
pub const OUTPUT_CAP: usize = 1 << 20;

worded! {
    /// What a request does to the host. A load takes a tree or a GPU for a while.
    pub enum Effect { Read = "read", Load = "load", Change = "change" }
}

worded! {
    #[derive(Default)]
    pub enum Transport { #[default] Auto = "auto", Libssh2 = "libssh2", Openssh = "openssh" }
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
    /// A read, as the login user.
    pub fn new(operation: &'static str, script: impl Into<String>) -> Self {
        let (arguments, deadline) = (serde_json::Value::Null, Duration::from_secs(30));
        Self {
            operation,
            arguments,
            script: script.into(),
            root: false,
            effect: Effect::Read,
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

    pub fn having(self, effect: Effect) -> Self {
        Self { effect, ..self }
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
}

impl Reply {
    pub fn of(outcome: Outcome) -> Self {
        Self { outcome, stdout: String::new(), stderr: String::new(), truncated: false }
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

worded! {
    pub enum Cause {
        Name = "name", Refused = "refused", Timeout = "timeout", NoRoute = "no_route", Auth = "auth",
        NewKey = "new_key", ChangedKey = "changed_key", RevokedKey = "revoked_key", Bastion = "bastion",
        Handshake = "handshake", Shell = "shell", Config = "config", Lost = "lost",
    }
}

/// Why a host was not reached.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    pub cause: Cause,
    pub detail: String,
    /// A key that the operator may choose to trust.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub key: Option<Box<NewKey>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NewKey {
    pub fingerprint: String,
    pub file: PathBuf,
    pub line: String,
}

impl Failure {
    pub fn new(cause: Cause, detail: impl Into<String>) -> Self {
        Self { cause, detail: detail.into(), key: None }
    }

    /// The same words for every host with this cause.
    pub fn summary(&self) -> String {
        match self.cause {
            Cause::Name => "the name does not resolve",
            Cause::Refused => "connection refused",
            Cause::Timeout => "no answer in time",
            Cause::NoRoute => "no route to the host",
            Cause::Auth => "login refused",
            Cause::NewKey => "the host key is not known yet",
            Cause::ChangedKey => "the host key has CHANGED",
            Cause::RevokedKey => "the host key is revoked",
            Cause::Handshake => "the SSH handshake failed",
            Cause::Shell => "logged in, but no shell started",
            Cause::Lost => "the connection was lost",
            Cause::Bastion | Cause::Config => &self.detail,
        }
        .to_owned()
    }

    /// Whether to try again unasked. A refused login is not repeated: that locks accounts.
    pub fn may_pass(&self) -> bool {
        !matches!(
            self.cause,
            Cause::Auth | Cause::Config | Cause::NewKey | Cause::ChangedKey | Cause::RevokedKey
        )
    }
}

/// Who answered, and how we got there.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Peer {
    pub address: String,
    pub user: String,
    pub host_key: Option<String>,
    /// The fingerprint of our key, or the name of another method.
    pub login: Option<String>,
    pub bastion: Option<String>,
    pub transport: String,
    /// Why the system `ssh` was used.
    pub reason: Option<String>,
}

pub type Progress<'a> = &'a dyn Fn(&[u8]);

/// Lets the caller follow and stop a batch.
#[derive(Default)]
pub struct Watch<'a> {
    /// Given all the standard output so far, whenever it grows.
    pub progress: Option<Progress<'a>>,
    pub kill: Option<tokio::sync::watch::Receiver<bool>>,
}

pub trait Remote {
    /// Returns at once when the host is connected, or is backing off from a failure.
    fn connect<'a>(&'a self, host: &'a str) -> LocalBoxFuture<'a, Result<Peer, Failure>>;

    /// One round trip, and one reply for each request. The batch shares the first request's lane.
    fn run<'a>(
        &'a self,
        host: &'a str,
        batch: &'a [Request],
        watch: Watch<'a>,
    ) -> LocalBoxFuture<'a, Vec<Reply>>;

    /// Lets failed hosts be tried again at once.
    fn forgive(&self) {}

    /// Adds a reviewed key to the operator's known hosts.
    fn trust(&self, key: &NewKey) -> Result<(), String> {
        ssh::known_hosts::append(key)
    }

    /// The command that gives the operator a login on the host.
    fn interactive(&self, _host: &str) -> Option<Vec<String>> {
        None
    }
}
