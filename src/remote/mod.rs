//! Runs a script on a host, through libssh2, the system `ssh` or this machine's `sh`.

mod frames;
mod hosts;
mod options;
mod peer;
mod pipe;
mod request;
mod secrets;
mod shell;
mod ssh;
mod sudo;

use futures_util::future::LocalBoxFuture;
pub use hosts::Hosts;
pub use options::{Options, Transport};
pub use peer::{Cause, Failure, NewKey, OldKey, Peer};
pub use request::{Effect, Lane, OUTPUT_CAP, Outcome, Reply, Request, Watch};
pub use secrets::{Question, Secret, Vault};
pub use ssh::{askpass, local_user};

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

    /// Whether the hosts are real, so that a watcher can run on them.
    fn can_watch(&self) -> bool {
        false
    }

    /// Lets failed hosts be tried again at once.
    fn forgive(&self) {}

    /// Adds a reviewed key to the operator's known hosts.
    fn trust(&self, _key: &NewKey) -> Result<(), String> {
        Err("these hosts have no keys".into())
    }

    /// The command that gives the operator a login on the host.
    fn interactive(&self, _host: &str) -> Option<Vec<String>> {
        None
    }
}
