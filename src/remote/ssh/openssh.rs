//! The system `ssh` as a transport: a process for each channel, sharing one login through a control
//! socket.

use std::cell::{Cell, OnceCell};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::Instant;

use super::askpass;
use super::config::{Config, Target};
use crate::base::{hash, re, text};
use crate::remote::options::Options;
use crate::remote::pipe::Pipe;
use crate::remote::secrets::Dialogue;
use crate::remote::shell::Shell;
use crate::remote::{Cause, Failure, Peer, Vault, pipe, shell};

/// Whatever the configuration says, nothing is forwarded to a host, and a frozen one is noticed.
const ALWAYS: &[&str] = &[
    "ForwardAgent=no",
    "ForwardX11=no",
    "ClearAllForwardings=yes",
    "PermitLocalCommand=no",
    "RemoteCommand=none",
    "ControlPersist=no",
    "ControlMaster=auto",
    "ServerAliveInterval=10",
    "ServerAliveCountMax=3",
    "EscapeChar=none",
];

/// A private folder for control sockets and logs, made on first use.
#[derive(Default)]
pub struct Scratch(OnceCell<std::io::Result<tempfile::TempDir>>);

impl Scratch {
    fn path(&self) -> Result<PathBuf, Failure> {
        use std::os::unix::fs::PermissionsExt;
        // A socket's path is limited to about 100 bytes, so a deep TMPDIR will not do.
        let parent = Some(std::env::temp_dir())
            .filter(|parent| parent.as_os_str().len() < 40)
            .unwrap_or("/tmp".into());
        let make = || {
            tempfile::Builder::new()
                .prefix("sharpdeck-")
                .permissions(PermissionsExt::from_mode(0o700))
                .tempdir_in(parent)
        };
        self.0
            .get_or_init(make)
            .as_ref()
            .map(|folder| folder.path().join(hash::nonce()))
            .map_err(cannot_start)
    }
}

fn cannot_start(error: impl std::borrow::Borrow<std::io::Error>) -> Failure {
    Failure::new(
        Cause::Config,
        format!("cannot run the system ssh: {}", text::io_reason(error.borrow())),
    )
}

/// Dropping it ends its processes.
pub struct Client {
    arguments: Vec<String>,
    name: String,
    user: String,
    patience: Duration,
    asks: bool,
    pub control: PathBuf,
    alive: watch::Sender<()>,
    started: Cell<u32>,
}

impl Client {
    /// `options` come before the configuration, so they win over it.
    pub fn new(means: &Means, target: &Target, options: &[String]) -> Result<Self, Failure> {
        let control = means.scratch.path()?;
        let asks = means.vault.can_ask() && !target.is_on("batchmode");
        let mut all: Vec<String> = ALWAYS.iter().map(|&option| option.to_owned()).collect();
        all.push(format!("ControlPath={}", control.display()));
        all.push(format!("ConnectTimeout={}", target.patience.as_secs().max(1)));
        all.extend((!asks).then(|| "BatchMode=yes".to_owned()));
        // With "no", ssh would go on past a changed key.
        all.extend(
            target
                .is_off("stricthostkeychecking")
                .then(|| "StrictHostKeyChecking=accept-new".to_owned()),
        );
        let arguments = means.config.arguments(&[&all, options, &target.overrides].concat());
        let name = target.name.clone();
        let user = target.user.clone();
        let patience = target.patience;
        Ok(Self {
            arguments,
            name,
            user,
            patience,
            asks,
            control,
            alive: watch::channel(()).0,
            started: Cell::new(0),
        })
    }

    /// `bastion` is the client that holds the connection to the target's `ProxyJump`.
    pub(super) async fn connect(
        means: &Means,
        target: &Target,
        bastion: Option<&Self>,
        reason: String,
        with_shell: bool,
    ) -> Result<(Self, Peer, Option<Shell>), Failure> {
        let mut options = Vec::new();
        if target.word("stricthostkeychecking").is_none_or(|mode| mode == "ask") {
            options.push("StrictHostKeyChecking=yes".to_owned());
        }
        if let Some(bastion) = bastion {
            options.push(format!(
                "ProxyCommand=ssh -F none -S {} -W '[%h]:%p' -oProxyCommand=false bastion",
                bastion.control.display()
            ));
        }
        let client = Self::new(means, target, &options)?;
        let (pipe, log) = client
            .start(&means.vault, &["-T"], Some(if with_shell { shell::START } else { "exit" }))
            .await?;
        let shell =
            if with_shell { Some(Shell::start(pipe, false, target.patience).await?) } else { None };
        let found = |pattern: &regex::Regex| {
            pattern.captures_iter(&log).last().map(|parts| parts[1].to_owned())
        };
        let address = found(re!(r"Authenticated to \S+ \(\[(.*?\]:\d+)"))
            .map_or(target.hostname.clone(), |address| address.replace(']', ""));
        let peer = Peer {
            host_key: found(re!(r"Server host (?:key|certificate): \S+ (SHA256:[\w+/]+)")),
            login: found(re!(r"Server accepts key: .* (SHA256:[\w+/]+)"))
                .or(found(re!(r#"Authenticated to .* using "(.*)""#))),
            reason: Some(reason),
            ..target.peer(address, "openssh")
        };
        Ok((client, peer, shell))
    }

    pub async fn open(
        &self,
        vault: &Vault,
        command: &str,
        terminal: bool,
    ) -> Result<Pipe, Failure> {
        Ok(self.start(vault, &[if terminal { "-tt" } else { "-T" }], Some(command)).await?.0)
    }

    /// Runs `ssh` and answers its prompts until it has logged in. Returns its streams and its log
    /// so far.
    pub async fn start(
        &self,
        vault: &Vault,
        flags: &[&str],
        remote: Option<&str>,
    ) -> Result<(Pipe, String), Failure> {
        let number = self.started.replace(self.started.get() + 1);
        let log = self.control.with_extension(format!("{number}.log"));
        let mut command = tokio::process::Command::new("ssh");
        command
            .args(flags)
            .arg("-vE")
            .arg(&log)
            .args(&self.arguments)
            .args(["--", &self.name])
            .args(remote);
        let socket = self.control.with_extension(format!("{number}.ask"));
        let prompts = self
            .asks
            .then(|| askpass::Listener::attach(&mut command, &socket))
            .transpose()
            .map_err(cannot_start)?;
        let pipe = pipe::spawn(&mut command, self.alive.subscribe()).map_err(cannot_start)?;
        let outcome = self.await_login(vault, &pipe, prompts.as_ref(), &log).await;
        let _ = std::fs::remove_file(&log);
        outcome.map(|log| (pipe, log))
    }

    async fn await_login(
        &self,
        vault: &Vault,
        pipe: &Pipe,
        prompts: Option<&askpass::Listener>,
        log: &Path,
    ) -> Result<String, Failure> {
        let mut dialogue = Dialogue::new(vault, &self.user, &self.name);
        let mut deadline = Instant::now() + 2 * self.patience;
        loop {
            let ended = pipe.output.is_closed();
            let said =
                String::from_utf8_lossy(&std::fs::read(log).unwrap_or_default()).into_owned();
            if said.contains("Entering interactive session")
                || said.contains("mux_client_request_session: master session id")
            {
                dialogue.succeeded();
                return Ok(said);
            } else if ended {
                return Err(classify(
                    &said
                        .lines()
                        .filter(|line| !line.starts_with("debug"))
                        .collect::<Vec<_>>()
                        .join("\n"),
                ));
            } else if Instant::now() > deadline {
                return Err(Failure::new(Cause::Timeout, "connected, but sshd does not answer"));
            }
            tokio::select! {
                Some(stream) = async { prompts?.next().await } => {
                    if let Err(_unanswered) = askpass::serve(stream, &mut dialogue).await {
                        self.alive.send_replace(());
                        tokio::time::sleep(Duration::from_millis(100)).await;
                        return Err(Failure::new(Cause::Auth, "no answer was given"));
                    }
                    deadline = Instant::now() + 4 * self.patience;
                }
                () = tokio::time::sleep(Duration::from_millis(20)) => {}
            }
        }
    }
}

/// The cause in an error from `ssh` or from a socket.
pub fn classify(said: &str) -> Failure {
    let causes = [
        ("revoked", Cause::RevokedKey),
        ("identification has changed", Cause::ChangedKey),
        ("host key verification failed", Cause::NewKey),
        ("permission denied (", Cause::Auth),
        ("too many authentication", Cause::Auth),
        ("could not resolve", Cause::Name),
        ("not known", Cause::Name),
        ("name resolution", Cause::Name),
        ("connection refused", Cause::Refused),
        ("timed out", Cause::Timeout),
        ("no route", Cause::NoRoute),
        ("unreachable", Cause::NoRoute),
        ("bad configuration", Cause::Config),
        ("open files", Cause::Config),
    ];
    let lower = said.to_lowercase();
    match causes.iter().find(|(words, _)| lower.contains(words)) {
        Some((_, cause)) => Failure::new(*cause, text::last_line(said)),
        None if lower.contains("exchange_identification") => {
            Failure::new(Cause::Handshake, "the connection closed before the banner")
        }
        None => Failure::new(Cause::Handshake, text::last_line(said)),
    }
}

/// What every run of the system `ssh` is made from.
pub struct Means {
    pub options: Options,
    pub config: Config,
    pub vault: Rc<Vault>,
    pub scratch: Scratch,
}
