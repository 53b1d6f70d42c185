//! Reaching a host as `ssh` would: libssh2 for what we fully understand, the system `ssh` for the
//! rest.

mod agent;
pub mod askpass;
mod auth;
mod bastion;
mod channels;
mod config;
mod dial;
mod honoured;
mod identities;
pub mod known_hosts;
mod link;
mod openssh;
mod outline;
mod signing;
mod target;

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::time::Duration;

use config::Config;
use dial::Dialled;
use known_hosts::KnownHosts;
use ssh2::MethodType;
use target::Target;
pub use target::local_user;
use tokio::sync::{Mutex, Semaphore};

use super::pipe::Pipe;
use super::shell::Shell;
use super::{Cause, Failure, Options, Peer, Transport, Vault, shell};
use crate::inventory::{Address, Fleet};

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

/// Why libssh2 stopped.
enum Stop {
    Failed(Failure),
    /// It cannot serve this host, for this reason, and has offered it no credential.
    Beyond(String),
}

impl From<Failure> for Stop {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}

/// None until a `ProxyCommand` has been run once; then its refusal, if it was refused.
type ProxyTrial = Rc<Mutex<Option<Result<(), Failure>>>>;

pub struct Connector {
    means: openssh::Means,
    fleet: Rc<Fleet>,
    known_hosts: KnownHosts,
    keys: auth::Keys,
    bastions: bastion::Bastions,
    proxies: RefCell<HashMap<String, ProxyTrial>>,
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
            proxies: RefCell::default(),
            servers: RefCell::default(),
        })
    }

    pub fn forgive(&self) {
        self.known_hosts.forget();
        self.bastions.forgive();
        self.proxies.borrow_mut().clear();
    }

    fn address(&self, host: &str) -> Address {
        let mut address = self.fleet.addresses.get(host).cloned().unwrap_or_default();
        address.user = address.user.or(self.means.options.user.clone());
        address
    }

    pub fn interactive(&self, host: &str) -> Vec<String> {
        [
            vec!["ssh".into()],
            self.means.config.arguments(&self.address(host)),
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
            .resolve(host, &self.address(host))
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
            match self.try_proxy_once(&target, with_shell).await {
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

    /// A proxy logs in somewhere itself, so one host goes first, and its refusal stands for all.
    async fn try_proxy_once(
        &self,
        target: &Target,
        with_shell: bool,
    ) -> Result<Connected, Failure> {
        if let Some(command) = target.get("proxycommand") {
            let trial = self.proxies.borrow_mut().entry(command.into()).or_default().clone();
            let mut trial = trial.lock().await;
            let Some(known) = &*trial else {
                let result = Box::pin(self.choose(target, with_shell)).await;
                let refusal = result.as_ref().err().filter(|failure| failure.cause == Cause::Proxy);
                *trial = Some(refusal.cloned().map_or(Ok(()), Err));
                return result;
            };
            known.clone()?;
        }
        self.choose(target, with_shell).await
    }

    async fn choose(&self, target: &Target, with_shell: bool) -> Result<Connected, Failure> {
        let reason = match self.means.options.transport {
            Transport::Openssh => "--transport openssh".to_owned(),
            transport => match self.native(target, with_shell).await {
                Ok(connected) => return Ok(connected),
                Err(Stop::Beyond(reason)) if transport == Transport::Auto => reason,
                Err(Stop::Beyond(reason)) => {
                    return Err(Failure::new(
                        Cause::Config,
                        format!("{reason}, which needs the system ssh"),
                    ));
                }
                Err(Stop::Failed(failure)) => return Err(failure),
            },
        };
        let master = match target.get("proxyjump").filter(|_| target.live_master().is_none()) {
            Some(_) => Some(Box::pin(self.bastions.master(&self.means, target)).await?),
            None => None,
        };
        let bastion = master.as_ref().map(|master| &master.client);
        let connecting = openssh::Client::connect(&self.means, target, bastion, reason, with_shell);
        match Box::pin(connecting).await {
            Ok((client, peer, shell)) => Ok((Carrier::Openssh(Box::new(client)), peer, shell)),
            Err(failure)
                if self.means.options.reviews_keys
                    && [Cause::NewKey, Cause::ChangedKey].contains(&failure.cause) =>
            {
                let key = Box::pin(openssh::Client::fetch_key(&self.means, target, bastion)).await;
                Err(Failure {
                    key: key.map(|key| Box::new(self.known_hosts.proposal(target, &key))),
                    ..failure
                })
            }
            Err(failure) => Err(failure),
        }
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

    /// All that can be known before the host is contacted.
    fn beyond_libssh2(&self, target: &Target) -> Option<String> {
        if let Some(key) = &target.unhonoured {
            return Some(format!("ssh_config sets {key}"));
        } else if self.known_hosts.has_marked_line(target) {
            return Some("known_hosts has an authority or a revoked key for this host".into());
        }
        target.live_master().map(|_| "a ControlMaster is open to this host".into())
    }

    async fn native(&self, target: &Target, with_shell: bool) -> Result<Connected, Stop> {
        self.beyond_libssh2(target).map_or(Ok(()), |reason| Err(Stop::Beyond(reason)))?;
        let identities = identities::gather(target).await.map_err(Stop::Beyond)?;
        let preferences = [
            (MethodType::Kex, target.get("kexalgorithms").map(str::to_owned)),
            (MethodType::CryptCs, target.get("ciphers").map(str::to_owned)),
            (MethodType::CryptSc, target.get("ciphers").map(str::to_owned)),
            (MethodType::MacCs, target.get("macs").map(str::to_owned)),
            (MethodType::MacSc, target.get("macs").map(str::to_owned)),
            (MethodType::HostKey, Some(self.known_hosts.algorithms(target))),
        ];

        let mut dialled = self.dial(target).await?;
        for (method, list) in preferences {
            dialled
                .link
                .session
                .method_pref(method, &list.unwrap_or_default())
                .map_err(|_| no_algorithm())?;
        }
        if let Err(failure) = dialled.link.drive(|session| session.clone().handshake()).await {
            return Err(dialled
                .proxy_failure()
                .await
                .map_or_else(|| failed_handshake(failure), Stop::Failed));
        }
        let Dialled { link, address, complaints } = dialled;
        // A proxy whose complaints nobody read would stall, or die.
        if let Some(mut complaints) = complaints {
            tokio::task::spawn_local(async move {
                tokio::io::copy(&mut complaints, &mut tokio::io::sink()).await
            });
        }
        let key = link.session.host_key().map(|(key, _)| key.to_vec()).unwrap_or_default();
        self.known_hosts.judge(target, &key)?;
        let login = auth::log_in(&link, target, &identities, &self.keys, &self.means.vault).await?;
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

    async fn dial(&self, target: &Target) -> Result<Dialled, Failure> {
        if target.get("proxyjump").is_some() {
            let (socket, control) = Box::pin(self.bastions.tunnel(&self.means, target)).await?;
            return Dialled::new(target, socket, Box::new(control));
        }
        match target.get("proxycommand") {
            Some(command) => dial::through_proxy(target, command),
            None => dial::directly(target).await,
        }
    }
}

fn no_algorithm() -> Stop {
    Stop::Beyond("libssh2 has no algorithm in common with this host".into())
}

fn failed_handshake(failure: Failure) -> Stop {
    if failure.cause == Cause::Timeout {
        return Stop::Failed(failure);
    }
    let failure = Failure { cause: Cause::Handshake, ..failure };
    if failure.detail.contains("exchange encryption keys") {
        no_algorithm()
    } else {
        Stop::Failed(failure)
    }
}
