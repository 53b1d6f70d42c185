//! The real [`Remote`]: a connection and its idle shells for each host, made again with back-off
//! when it drops.

mod ending;
mod watcher;

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use futures_util::future::LocalBoxFuture;
use tokio::sync::{Mutex, Semaphore, watch};
use tokio::time::Instant;

use super::pipe::Pipe;
use super::shell::Shell;
use super::ssh::{Carrier, Connector};
use super::sudo::{Access, Privilege, Spent};
use super::{
    Cause, Failure, Lane, NewKey, Options, Outcome, Peer, Remote, Reply, Request, Vault, Watch,
    pipe, shell, sudo,
};
use crate::base::{re, text};
use crate::inventory::Fleet;

/// sshd allows ten channels a connection by default.
const SHELLS_PER_HOST: usize = 5;

pub struct Hosts {
    fleet: Rc<Fleet>,
    /// None for this machine.
    connector: Option<Connector>,
    vault: Rc<Vault>,
    slots: Vec<Mutex<Slot>>,
    /// In the same order. See [`Access`].
    sudo_refusals: Vec<Mutex<Option<String>>>,
}

#[derive(Default)]
struct Slot {
    connection: Option<Rc<Connection>>,
    failure: Option<(Failure, Instant)>,
    failures: u32,
    /// The host has let us in, so its next silent hang-up is taken for a lost connection.
    has_credit: bool,
}

impl Slot {
    fn fail(&mut self, mut failure: Failure) -> Failure {
        if failure.is_silent_hang_up() && std::mem::take(&mut self.has_credit) {
            failure.cause = Cause::Lost;
        }
        let until = Instant::now() + Duration::from_secs(2 << self.failures.min(5));
        self.failure = Some((failure.clone(), until));
        self.failures += 1;
        failure
    }
}

enum Way {
    Local(watch::Sender<()>),
    Ssh(Carrier),
}

struct Connection {
    way: Way,
    peer: Peer,
    /// At most one idle shell for each lane. A shell that has run nothing belongs to none yet.
    idle: RefCell<Vec<(Option<Lane>, Shell)>>,
    room: Semaphore,
    privilege: RefCell<Option<Privilege>>,
}

impl Hosts {
    pub fn new(fleet: Rc<Fleet>, options: Options, vault: Rc<Vault>) -> Result<Self, String> {
        let mut files = rustix::process::getrlimit(rustix::process::Resource::Nofile);
        files.current = Some(files.maximum.unwrap_or(u64::MAX).min(1 << 20));
        let _ = rustix::process::setrlimit(rustix::process::Resource::Nofile, files);
        let connector = if options.local {
            None
        } else {
            Some(Connector::new(options, fleet.clone(), vault.clone())?)
        };
        Ok(Self {
            slots: fleet.hosts.iter().map(|_| Mutex::default()).collect(),
            sudo_refusals: fleet.hosts.iter().map(|_| Mutex::default()).collect(),
            fleet,
            connector,
            vault,
        })
    }

    fn slot(&self, host: &str) -> Result<&Mutex<Slot>, Failure> {
        let index = self.fleet.hosts.position(host);
        index
            .map(|index| &self.slots[index])
            .ok_or(Failure::new(Cause::Config, "not one of this session's hosts"))
    }

    fn access<'a>(&'a self, host: &'a str, privilege: &'a Privilege) -> Access<'a> {
        let index = self.fleet.hosts.position(host).expect("it has a connection");
        Access { host, privilege, vault: &self.vault, refusal: &self.sudo_refusals[index] }
    }

    async fn connection(&self, host: &str) -> Result<Rc<Connection>, Failure> {
        let mut slot = self.slot(host)?.lock().await;
        match (&slot.connection, &slot.failure) {
            (Some(connection), _) if connection.is_alive() => return Ok(connection.clone()),
            (_, Some((failure, until))) if !failure.may_pass() || Instant::now() < *until => {
                return Err(failure.clone());
            }
            _ => slot.connection = None,
        }
        let opened = Box::pin(self.establish(host)).await;
        let connection = Rc::new(opened.map_err(|failure| slot.fail(failure))?);
        *slot = Slot { connection: Some(connection.clone()), has_credit: true, ..Slot::default() };
        Ok(connection)
    }

    async fn establish(&self, host: &str) -> Result<Connection, Failure> {
        let (way, peer, shell) = match &self.connector {
            Some(connector) => {
                let with_shell = self.fleet.roles.get(host).is_none_or(|role| role.has_shell());
                let (carrier, peer, shell) = connector.connect(host, with_shell).await?;
                (Way::Ssh(carrier), peer, shell)
            }
            None => {
                let peer = Peer {
                    address: "this machine".into(),
                    user: super::ssh::local_user(),
                    transport: "local".into(),
                    ..Peer::default()
                };
                (Way::Local(watch::channel(()).0), peer, None)
            }
        };
        let idle = RefCell::new(shell.into_iter().map(|shell| (None, shell)).collect());
        Ok(Connection {
            way,
            peer,
            idle,
            room: Semaphore::new(SHELLS_PER_HOST),
            privilege: RefCell::new(None),
        })
    }

    async fn open(
        &self,
        connection: &Connection,
        command: &str,
        terminal: bool,
    ) -> Result<Pipe, Failure> {
        match (&connection.way, &self.connector) {
            (Way::Ssh(carrier), Some(connector)) => {
                Box::pin(connector.channel(carrier, command, terminal)).await
            }
            (Way::Local(alive), _) if !terminal => {
                let spawned = pipe::spawn(
                    tokio::process::Command::new("sh").args(["-c", command]),
                    alive.subscribe(),
                );
                spawned.map_err(|error| Failure::new(Cause::Shell, text::io_reason(&error)))
            }
            _ => Err(Failure::new(
                Cause::Config,
                "sudo needs a terminal here; run sharpdeck itself under sudo",
            )),
        }
    }

    async fn shell(
        &self,
        connection: &Connection,
        lane: &Lane,
        terminal: bool,
    ) -> Result<Shell, Failure> {
        connection.idle.borrow_mut().retain(|(_, shell)| shell.is_quiet());
        let fits = |(owner, shell): &(Option<Lane>, Shell)| {
            shell.on_terminal == terminal && owner.as_ref().is_none_or(|owner| owner == lane)
        };
        let found = connection.idle.borrow().iter().position(fits);
        if let Some(index) = found {
            return Ok(connection.idle.borrow_mut().swap_remove(index).1);
        }
        self.new_shell(connection, terminal).await
    }

    async fn new_shell(&self, connection: &Connection, terminal: bool) -> Result<Shell, Failure> {
        let command = if terminal { shell::START_ON_TERMINAL } else { shell::START };
        let pipe = self.open(connection, command, terminal).await?;
        Box::pin(Shell::start(pipe, terminal, Duration::from_secs(20))).await
    }

    async fn privilege(&self, connection: &Connection, lane: &Lane) -> Result<Privilege, Outcome> {
        let known = connection.privilege.borrow().clone();
        if let Some(known) = known {
            return Ok(known);
        }
        let mut shell = self.shell(connection, lane, false).await.map_err(Outcome::Unreachable)?;
        let mut privilege = Privilege::probe(&mut shell).await?;
        connection.rest(lane, shell);
        if privilege.needs_terminal() {
            let mut shell =
                self.shell(connection, lane, true).await.map_err(Outcome::Unreachable)?;
            privilege = Privilege::probe(&mut shell).await?.on_terminal();
            connection.rest(lane, shell);
        }
        connection.privilege.replace(Some(privilege.clone()));
        Ok(privilege)
    }

    async fn exchange(
        &self,
        host: &str,
        connection: &Connection,
        batch: &[Request],
        watch: &mut Watch<'_>,
    ) -> Result<Vec<Reply>, Outcome> {
        let first = &batch[0];
        let lane = &batch[0].lane;
        if *lane == Lane::Watcher {
            return Ok(vec![Box::pin(self.run_watcher(host, connection, first, watch)).await?]);
        }
        let _room = connection.room.acquire().await;
        match lane {
            Lane::Cli => {
                let mut replies = Vec::new();
                for request in batch {
                    let pipe = self
                        .open(connection, &request.script, false)
                        .await
                        .map_err(Outcome::Unreachable)?;
                    replies.push(Box::pin(shell::drain(pipe, request)).await);
                }
                return Ok(replies);
            }
            Lane::Upload(file) => {
                let mut shell =
                    self.shell(connection, lane, false).await.map_err(Outcome::Unreachable)?;
                return Ok(vec![Box::pin(shell.upload(first, file)).await]);
            }
            Lane::Probe | Lane::Command | Lane::Watcher => {}
        }
        let needs_root = batch.iter().any(|request| request.root);
        loop {
            let privilege = if needs_root {
                Box::pin(self.privilege(connection, lane)).await?
            } else {
                Privilege::Root
            };
            let terminal = privilege.needs_terminal();
            let mut shell =
                self.shell(connection, lane, terminal).await.map_err(Outcome::Unreachable)?;
            let (replies, spent) =
                sudo::run(&mut shell, &self.access(host, &privilege), batch, watch).await;
            match spent {
                Some(Spent::AskAgain) => continue,
                Some(Spent::Refused(reason)) => {
                    drop(connection.privilege.replace(Some(Privilege::None(reason))))
                }
                Some(Spent::Running) => {
                    let was_stopped = replies.iter().any(|reply| {
                        matches!(reply.outcome, Outcome::Timeout | Outcome::Cancelled)
                    });
                    Box::pin(self.end_command(host, connection, &privilege, shell, was_stopped))
                        .await;
                }
                // A background job would write into the next command's output.
                None if *lane == Lane::Command
                    && re!(r"(^|[^&>|<])&($|[^&])").is_match(&first.script) => {}
                None => connection.rest(lane, shell),
            }
            return Ok(replies);
        }
    }

    /// A server may have closed an idle connection unnoticed, so one that cannot even open a channel
    /// is made again, once. Nothing has been sent by then.
    async fn send(
        &self,
        host: &str,
        batch: &[Request],
        mut watch: Watch<'_>,
    ) -> Result<Vec<Reply>, Outcome> {
        let mut may_repeat = batch[0].lane != Lane::Cli || batch.len() == 1;
        loop {
            let connection = self.connection(host).await.map_err(Outcome::Unreachable)?;
            let outcome = match self.exchange(host, &connection, batch, &mut watch).await {
                Ok(replies) => return Ok(replies),
                Err(outcome) => outcome,
            };
            self.hang_up(host, &connection).await;
            match &outcome {
                Outcome::Unreachable(failure) if !failure.may_pass() => {
                    let mut slot = self.slot(host).map_err(Outcome::Unreachable)?.lock().await;
                    return Err(Outcome::Unreachable(slot.fail(failure.clone())));
                }
                Outcome::Lost | Outcome::Unreachable(Failure { cause: Cause::Lost, .. })
                    if may_repeat =>
                {
                    may_repeat = false
                }
                _ => return Err(outcome),
            }
        }
    }

    async fn hang_up(&self, host: &str, connection: &Connection) {
        if let Ok(slot) = self.slot(host) {
            slot.lock().await.connection.take_if(|held| std::ptr::eq(&**held, connection));
        }
    }
}

impl Connection {
    fn is_alive(&self) -> bool {
        match &self.way {
            Way::Local(_) => true,
            Way::Ssh(carrier) => carrier.is_alive(),
        }
    }

    fn rest(&self, lane: &Lane, shell: Shell) {
        let mut idle = self.idle.borrow_mut();
        if !idle.iter().any(|(owner, other)| {
            owner.as_ref() == Some(lane) && other.on_terminal == shell.on_terminal
        }) {
            idle.push((Some(lane.clone()), shell));
        }
    }
}

impl Remote for Hosts {
    fn connect<'a>(&'a self, host: &'a str) -> LocalBoxFuture<'a, Result<Peer, Failure>> {
        Box::pin(async move { Ok(self.connection(host).await?.peer.clone()) })
    }

    fn run<'a>(
        &'a self,
        host: &'a str,
        batch: &'a [Request],
        watch: Watch<'a>,
    ) -> LocalBoxFuture<'a, Vec<Reply>> {
        Box::pin(async move {
            self.send(host, batch, watch)
                .await
                .unwrap_or_else(|outcome| vec![Reply::of(outcome); batch.len()])
        })
    }

    fn can_watch(&self) -> bool {
        true
    }

    fn forgive(&self) {
        self.vault.forgive();
        self.connector.iter().for_each(Connector::forgive);
        for mut refusal in self.sudo_refusals.iter().filter_map(|refusal| refusal.try_lock().ok()) {
            *refusal = None;
        }
        for mut slot in self.slots.iter().filter_map(|slot| slot.try_lock().ok()) {
            slot.failure = None;
            slot.failures = 0;
            if let Some(connection) = &slot.connection {
                connection
                    .privilege
                    .borrow_mut()
                    .take_if(|privilege| matches!(privilege, Privilege::None(_)));
            }
        }
    }

    fn trust(&self, key: &NewKey) -> Result<(), String> {
        super::ssh::known_hosts::trust(key).inspect(|()| self.forgive())
    }

    fn interactive(&self, host: &str) -> Option<Vec<String>> {
        Some(
            self.connector
                .as_ref()
                .map_or(vec![std::env::var("SHELL").unwrap_or("sh".into())], |connector| {
                    connector.interactive(host)
                }),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::inventory::NodeSet;
    use crate::remote::Transport;

    fn local<F: Future<Output = ()>>(test: impl FnOnce(Rc<Hosts>) -> F) {
        let fleet = Rc::new(Fleet { hosts: NodeSet::one("here"), ..Fleet::default() });
        let options = Options {
            config: None,
            user: None,
            transport: Transport::Auto,
            fanout: 1,
            connect_timeout: None,
            local: true,
            reviews_keys: false,
        };
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        tokio::task::LocalSet::new()
            .block_on(&runtime, test(Rc::new(Hosts::new(fleet, options, Rc::default()).unwrap())));
    }

    async fn run(hosts: &Hosts, script: &str, seconds: u64) -> Reply {
        let request =
            Request { lane: Lane::Command, ..Request::read("test", script).within(seconds) };
        hosts.run("here", &[request], Watch::default()).await.remove(0)
    }

    #[test]
    fn awkward_commands_do_not_disturb_the_held_shell() {
        local(|hosts| async move {
            for (script, exit, stdout) in [
                ("printf 'no newline'", 0, "no newline"),
                ("cat; exit 3", 3, ""),
                ("printf '\\377\\000x'", 0, "\u{fffd}\0x"),
                ("if then", 2, ""),
                ("(sleep 0.2; echo late) & echo now", 0, "now\n"),
                ("sleep 0.4; echo mine", 0, "mine\n"),
            ] {
                let reply = run(&hosts, script, 20).await;
                assert_eq!((reply.exit(), reply.stdout.as_str()), (Some(exit), stdout), "{script}");
            }
            assert_eq!(run(&hosts, "kill -9 $$", 20).await.outcome, Outcome::Lost);
            let flood = run(&hosts, "yes | head -c 9000000; yes | head -c 9000000 >&2", 60).await;
            assert!(
                flood.truncated
                    && flood.exit() == Some(0)
                    && flood.stdout.len() <= crate::remote::OUTPUT_CAP
            );
        });
    }

    #[test]
    fn a_long_command_blocks_no_probe_and_dies_at_its_deadline() {
        local(|hosts| async move {
            let (long, probe) = tokio::join!(
                run(&hosts, "timeout 300 sh -c 'echo $$; exec sleep 300'", 2),
                run(&hosts, "echo quick", 20)
            );
            assert_eq!((long.outcome, probe.stdout.as_str()), (Outcome::Timeout, "quick\n"));
            let state = std::fs::read_to_string(format!("/proc/{}/stat", long.stdout.trim()))
                .unwrap_or_default();
            assert!(state.is_empty() || state.contains(") Z "), "{state}");
        });
    }
}
