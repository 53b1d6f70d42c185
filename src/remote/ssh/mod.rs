//! Reaching a host as `ssh` would: libssh2 for what we fully understand, the system `ssh` for the
//! rest.

mod agent;
pub mod askpass;
mod auth;
mod bastion;
mod channels;
mod config;
pub mod known_hosts;
mod link;
mod openssh;

use std::cell::RefCell;
use std::collections::HashMap;
use std::os::fd::OwnedFd;
use std::rc::Rc;
use std::time::Duration;

use auth::Stop;
pub use config::local_user;
use config::{Config, Target};
use known_hosts::{KnownHosts, Verdict};
use link::Link;
use ssh2::MethodType;
use tokio::sync::Semaphore;

use super::pipe::Pipe;
use super::shell::Shell;
use super::{Cause, Failure, Options, Peer, Transport, Vault, pipe, shell};
use crate::base::text;
use crate::inventory::Fleet;

/// sshd starts to drop connections at ten that have not yet logged in.
const HANDSHAKES_PER_SERVER: usize = 8;

pub enum Carrier {
    Libssh2(channels::Channels),
    Openssh(Box<openssh::Client>),
}

impl Carrier {
    pub fn is_alive(&self) -> bool {
        match self {
            Self::Libssh2(channels) => channels.is_alive(),
            Self::Openssh(_) => true,
        }
    }
}

type Connected = (Carrier, Peer, Option<Shell>);

pub struct Connector {
    means: openssh::Means,
    fleet: Rc<Fleet>,
    known_hosts: KnownHosts,
    keys: auth::Keys,
    bastions: bastion::Bastions,
    handshakes: Semaphore,
    servers: RefCell<HashMap<String, Rc<Semaphore>>>,
}

impl Connector {
    pub fn new(options: Options, fleet: Rc<Fleet>, vault: Rc<Vault>) -> Result<Self, String> {
        let config = Config::load(options.config.as_deref())?;
        Ok(Self {
            handshakes: Semaphore::new(options.fanout),
            means: openssh::Means { options, config, vault, scratch: openssh::Scratch::default() },
            fleet,
            known_hosts: KnownHosts::default(),
            keys: auth::Keys::default(),
            bastions: bastion::Bastions::default(),
            servers: RefCell::default(),
        })
    }

    pub fn forgive(&self) {
        self.known_hosts.forget();
        self.bastions.forgive();
    }

    fn overrides(&self, host: &str) -> Vec<String> {
        config::overrides(self.means.options.user.as_deref(), self.fleet.addresses.get(host))
    }

    pub fn interactive(&self, host: &str) -> Vec<String> {
        [
            vec!["ssh".into()],
            self.means.config.arguments(&self.overrides(host)),
            vec!["--".into(), host.to_owned()],
        ]
        .concat()
    }

    pub async fn connect(&self, host: &str, with_shell: bool) -> Result<Connected, Failure> {
        let _turn = self.handshakes.acquire().await;
        Box::pin(self.connect_now(host, with_shell)).await
    }

    async fn connect_now(&self, host: &str, with_shell: bool) -> Result<Connected, Failure> {
        let mut target = self
            .means
            .config
            .resolve(host, self.overrides(host))
            .await
            .map_err(|cause| Failure::new(Cause::Config, cause))?;
        target.patience = self.means.options.connect_timeout.unwrap_or(target.patience);
        let server = format!("{}:{}", target.hostname, target.port);
        let pace = self
            .servers
            .borrow_mut()
            .entry(server)
            .or_insert_with(|| Rc::new(Semaphore::new(HANDSHAKES_PER_SERVER)))
            .clone();
        let _turn = pace.acquire().await;
        let mut pause = Duration::from_millis(150);
        loop {
            match self.choose(&target, with_shell).await {
                // An sshd over its MaxStartups closes the connection before its banner.
                Err(failure)
                    if failure.cause == Cause::Handshake
                        && failure.detail.contains("banner")
                        && pause.as_secs() < 2 =>
                {
                    tokio::time::sleep(pause.mul_f32(0.5 + fastrand::f32())).await;
                    pause *= 2;
                }
                result => return result,
            }
        }
    }

    async fn choose(&self, target: &Target, with_shell: bool) -> Result<Connected, Failure> {
        let reason = match self.means.options.transport {
            Transport::Openssh => "--transport openssh".to_owned(),
            transport => match self.native(target, with_shell).await {
                Ok(connected) => return Ok(connected),
                Err(Stop::Beyond(reason, _)) if transport == Transport::Auto => reason,
                Err(Stop::Failed(failure) | Stop::Beyond(_, failure)) => return Err(failure),
            },
        };
        let master = match target.get("proxyjump") {
            Some(_) => Some(Box::pin(self.bastions.master(&self.means, target)).await?),
            None => None,
        };
        let bastion = master.as_ref().map(|master| &master.client);
        let connecting = openssh::Client::connect(&self.means, target, bastion, reason, with_shell);
        let (client, peer, shell) = Box::pin(connecting).await?;
        Ok((Carrier::Openssh(Box::new(client)), peer, shell))
    }

    pub async fn channel(
        &self,
        carrier: &Carrier,
        command: &str,
        terminal: bool,
    ) -> Result<Pipe, Failure> {
        match carrier {
            Carrier::Libssh2(channels) => channels.open(command, terminal).await,
            Carrier::Openssh(client) => client.open(&self.means.vault, command, terminal).await,
        }
    }

    async fn native(&self, target: &Target, with_shell: bool) -> Result<Connected, Stop> {
        if let Some(reason) = target.beyond_libssh2() {
            return Err(Stop::Beyond(
                reason.clone(),
                Failure::new(Cause::Config, format!("{reason}, which needs the system ssh")),
            ));
        }
        let (link, address) = self.dial(target).await?;
        let preferences = [
            (MethodType::Kex, target.get("kexalgorithms").map(str::to_owned)),
            (MethodType::CryptCs, target.get("ciphers").map(str::to_owned)),
            (MethodType::CryptSc, target.get("ciphers").map(str::to_owned)),
            (MethodType::MacCs, target.get("macs").map(str::to_owned)),
            (MethodType::MacSc, target.get("macs").map(str::to_owned)),
            (MethodType::HostKey, Some(self.known_hosts.algorithms(target))),
        ];

        for (method, list) in
            preferences.iter().filter_map(|(method, list)| Some((*method, list.as_ref()?)))
        {
            link.session
                .method_pref(method, list)
                .map_err(|error| no_algorithm(Failure::new(Cause::Handshake, error.message())))?;
        }
        link.drive(|session| session.clone().handshake()).await.map_err(failed_handshake)?;
        let key = link.session.host_key().map(|(key, _)| key.to_vec()).unwrap_or_default();
        match self.known_hosts.judge(target, &key) {
            Verdict::Trusted => {}
            Verdict::Refused(failure) => return Err(failure.into()),
            Verdict::Authority(failure) => {
                return Err(Stop::Beyond(
                    "a certificate authority vouches for this host".into(),
                    failure,
                ));
            }
        }
        let login = auth::log_in(&link, target, &self.keys, &self.means.vault).await?;
        let channels = channels::Channels::serve(link);
        let shell = match with_shell {
            true => Some(
                Shell::start(channels.open(shell::START, false).await?, false, target.patience)
                    .await?,
            ),
            false => None,
        };
        let peer = Peer {
            host_key: Some(known_hosts::fingerprint(&key)),
            login: Some(login),
            ..target.peer(address, "libssh2")
        };
        Ok((Carrier::Libssh2(channels), peer, shell))
    }

    /// A socket to the host's sshd, and the address that it reaches.
    async fn dial(&self, target: &Target) -> Result<(Link, String), Failure> {
        let named = format!("{}:{}", target.hostname, target.port);
        let local = |error: std::io::Error| {
            Failure::new(Cause::Config, format!("on this machine: {}", text::io_reason(&error)))
        };
        let link = |socket: OwnedFd, keep: Box<dyn std::any::Any>| {
            Link::new(socket, keep, target.patience).map_err(local)
        };
        if target.get("proxyjump").is_some() {
            let (socket, control) = Box::pin(self.bastions.tunnel(&self.means, target)).await?;
            return Ok((link(socket, Box::new(control))?, named));
        }
        if let Some(command) = target.get("proxycommand") {
            let (ours, theirs) = std::os::unix::net::UnixStream::pair().map_err(local)?;
            let mut proxy = tokio::process::Command::new("sh");
            proxy
                .args(["-c", &format!("exec {}", target.expand(command))])
                .stderr(std::process::Stdio::null());
            proxy
                .stdin(OwnedFd::from(theirs.try_clone().map_err(local)?))
                .stdout(OwnedFd::from(theirs));
            let child = pipe::detach(&mut proxy).spawn().map_err(local)?;
            return Ok((link(ours.into(), Box::new(child))?, named));
        }
        let connecting = async {
            let found = tokio::net::lookup_host((target.hostname.as_str(), target.port)).await;
            let addresses: Vec<_> =
                found.map_err(|error| Failure::new(Cause::Name, error.to_string()))?.collect();
            tokio::net::TcpStream::connect(&addresses[..])
                .await
                .map_err(|error| openssh::classify(&text::io_reason(&error)))
        };
        let late = |_| Failure::new(Cause::Timeout, format!("{named} did not accept a connection"));
        let stream = tokio::time::timeout(target.patience, connecting).await.map_err(late)??;
        stream.set_nodelay(true).map_err(local)?;
        let address = stream.peer_addr().map_or(named, |address| address.to_string());
        Ok((link(stream.into_std().map_err(local)?.into(), Box::new(()))?, address))
    }
}

fn no_algorithm(failure: Failure) -> Stop {
    Stop::Beyond("libssh2 has no algorithm in common with this host".into(), failure)
}

fn failed_handshake(failure: Failure) -> Stop {
    if failure.cause == Cause::Timeout {
        return Stop::Failed(failure);
    }
    let failure = Failure { cause: Cause::Handshake, ..failure };
    if failure.detail.contains("exchange encryption keys") {
        no_algorithm(failure)
    } else {
        Stop::Failed(failure)
    }
}
