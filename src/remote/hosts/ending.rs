//! Ending a command that is still running on a host.

use std::time::Duration;

use tokio::time::timeout;

use super::{Connection, Hosts};
use crate::remote::shell::Shell;
use crate::remote::sudo::Privilege;
use crate::remote::{Lane, Request, Watch, sudo};

const KILL_PATIENCE: Duration = Duration::from_secs(8);
/// `timeout` and launchers make process groups of their own, so the shell's whole session is ended.
/// A launcher gets two seconds to end its ranks on other hosts.
const END_SESSION: &str = r#"
    members() {
      for f in /proc/[0-9]*/stat; do
        read -r line 2>/dev/null <"$f" || continue; set -- ${line##*") "}
        case $leader in "$3" | "$4") [ "$1" = Z ] || echo "${line%% *}";; esac
      done
    }
    [ "$leader" -gt 1 ] || exit; kill -TERM $(members); n=0
    while left=$(members); [ -n "$left" ] && [ $((n += 1)) -le 20 ]; do sleep 0.1; done
    [ -z "$left" ] || kill -KILL $left"#;

impl Hosts {
    /// Under `MaxSessions 1` there is no second shell, so a command that we stopped gets a new
    /// connection to be ended from.
    pub(super) async fn end_command(
        &self,
        host: &str,
        connection: &Connection,
        privilege: &Privilege,
        shell: Shell,
        was_stopped: bool,
    ) {
        let ending = async {
            if self.kill(host, connection, privilege, shell.group).await {
                return;
            }
            self.hang_up(host, connection).await;
            if was_stopped && let Ok(fresh) = self.connection(host).await {
                self.kill(host, &fresh, privilege, shell.group).await;
            }
        };
        if timeout(KILL_PATIENCE, ending).await.is_err() {
            self.hang_up(host, connection).await;
        }
    }

    /// Closing a channel leaves its command running, so the command's session is ended from another
    /// shell. Returns whether the host answered.
    async fn kill(
        &self,
        host: &str,
        connection: &Connection,
        privilege: &Privilege,
        group: u32,
    ) -> bool {
        let terminal = privilege.needs_terminal();
        let Ok(mut shell) = self.shell(connection, &Lane::Probe, terminal).await else {
            return false;
        };
        let script = format!("leader={group}{END_SESSION}");
        let batch = [Request { root: true, ..Request::change("kill", script) }];
        let privilege =
            if matches!(privilege, Privilege::None(_)) { &Privilege::Root } else { privilege };
        let (replies, spent) =
            sudo::run(&mut shell, &self.access(host, privilege), &batch, &mut Watch::default())
                .await;
        if spent.is_none() {
            connection.rest(&Lane::Probe, shell);
        }
        replies[0].exit().is_some()
    }
}
