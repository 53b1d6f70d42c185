//! Running a script for as long as its connection lasts.

use super::{Connection, Hosts};
use crate::remote::sudo::Privilege;
use crate::remote::{Lane, Outcome, Reply, Request, Watch, sudo};

/// A shell gives this and the signal's number as the status of what a signal has ended.
const SIGNALLED: i32 = 128;

impl Hosts {
    /// It takes no idle shell, and a server that gives no more sessions keeps its connection: the
    /// other work on a host matters more.
    pub(super) async fn run_watcher(
        &self,
        host: &str,
        connection: &Connection,
        request: &Request,
        watch: &mut Watch<'_>,
    ) -> Result<Reply, Outcome> {
        let privilege = match request.root {
            true => Box::pin(self.privilege(connection, &Lane::Probe)).await?,
            false => Privilege::Root,
        };
        let mut shell = match self.new_shell(connection, privilege.needs_terminal()).await {
            Ok(shell) => shell,
            Err(failure) if failure.may_pass() => {
                return Ok(Reply::of(Outcome::Unreachable(failure)));
            }
            Err(refusal) => return Err(Outcome::Unreachable(refusal)),
        };
        let batch = std::slice::from_ref(request);
        let (mut replies, _) =
            sudo::run(&mut shell, &self.access(host, &privilege), batch, watch).await;
        let reply = replies.remove(0);
        // One that was killed could not end its own children.
        if reply.exit().is_some_and(|status| status > SIGNALLED) {
            Box::pin(self.end_command(host, connection, &privilege, shell, false)).await;
        }
        Ok(reply)
    }
}
