//! The system `ssh` as a transport: a process for each channel, sharing one login through a control
//! socket.

use std::cell::{Cell, OnceCell};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use tokio::sync::watch;
use tokio::time::Instant;

use super::askpass;
use super::config::Config;
use super::target::Target;
use crate::base::{hash, re, text};
use crate::remote::options::Options;
use crate::remote::peer::HUNG_UP;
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
    "ServerAliveInterval=10",
    "ServerAliveCountMax=3",
    "EscapeChar=none",
];

/// Where it cannot use the control socket, `ssh` logs in by itself. This leaves it no way to.
const NO_LOGIN: &str = "-oProxyCommand=false";
/// What `ssh` says when the control socket's server gives no more sessions.
const SESSION_REFUSED: &str = "Session open refused by peer";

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
    /// False for a switch, where no shell holds the login between commands.
    holds_login: bool,
    pub control: PathBuf,
    /// What its own files' names begin with.
    stem: PathBuf,
    alive: watch::Sender<()>,
    started: Cell<u32>,
}

impl Client {
    /// `options` come before the configuration, so they win over it.
    pub fn new(means: &Means, target: &Target, options: &[String]) -> Result<Self, Failure> {
        let stem = means.scratch.path()?;
        let live_master = target.live_master();
        let control = live_master.map_or(stem.clone(), PathBuf::from);
        let asks = means.vault.can_ask() && !target.is_on("batchmode");
        let mut all: Vec<String> = ALWAYS.iter().map(|&option| option.to_owned()).collect();
        all.push(format!("ControlPath=\"{}\"", control.display().to_string().replace('%', "%%")));
        all.push(format!("ControlMaster={}", if live_master.is_some() { "no" } else { "auto" }));
        all.push(format!("ConnectTimeout={}", target.patience.as_secs().max(1)));
        all.extend((!asks).then(|| "BatchMode=yes".to_owned()));
        // With "no", ssh would go on past a changed key.
        all.extend(
            target
                .is_off("stricthostkeychecking")
                .then(|| "StrictHostKeyChecking=accept-new".to_owned()),
        );
        let ours = options.iter().chain(&all).map(|option| format!("-o{option}"));
        let arguments = ours.chain(target.arguments.iter().cloned()).collect();
        let name = target.name.clone();
        let user = target.user.clone();
        let patience = target.patience;
        Ok(Self {
            arguments,
            name,
            user,
            patience,
            asks,
            holds_login: true,
            control,
            stem,
            alive: watch::channel(()).0,
            started: Cell::new(0),
        })
    }

    fn through(bastion: Option<&Self>) -> Vec<String> {
        let proxy = |bastion: &Self| {
            let socket = text::quote(&bastion.control.to_string_lossy().replace('%', "%%%%"));
            format!(
                "ProxyCommand=ssh -F none -S {socket} -W '[%h]:%p' -oProxyCommand=false bastion"
            )
        };
        Vec::from_iter(bastion.map(proxy))
    }

    /// The key that a host offers, for review. No credential is offered in return.
    pub(super) async fn fetch_key(
        means: &Means,
        target: &Target,
        bastion: Option<&Self>,
    ) -> Option<Vec<u8>> {
        let file = means.scratch.path().ok()?;
        let options = [
            &format!("UserKnownHostsFile={}", file.display()),
            "GlobalKnownHostsFile=/dev/null",
            "StrictHostKeyChecking=accept-new",
            "PreferredAuthentications=none",
        ];
        let client = Self::new(
            means,
            target,
            &[Self::through(bastion), options.map(String::from).into()].concat(),
        )
        .ok()?;
        let _refused = client.start(&means.vault, &["-N"], None).await;
        BASE64_STANDARD.decode(std::fs::read_to_string(file).ok()?.split_whitespace().nth(2)?).ok()
    }

    /// `bastion` is the client that holds the connection to the target's `ProxyJump`.
    pub(super) async fn connect(
        means: &Means,
        target: &Target,
        bastion: Option<&Self>,
        reason: String,
        with_shell: bool,
    ) -> Result<(Self, Peer, Option<Shell>), Failure> {
        let mut options = Self::through(bastion);
        if target.get("stricthostkeychecking") == Some("ask") {
            options.push("StrictHostKeyChecking=yes".to_owned());
        }
        let client = Self { holds_login: with_shell, ..Self::new(means, target, &options)? };
        let (pipe, log) = client
            .start(&means.vault, &["-T"], Some(if with_shell { shell::START } else { "exit" }))
            .await?;
        let shell =
            if with_shell { Some(Shell::start(pipe, false, target.patience).await?) } else { None };
        let found = |pattern: &regex::Regex| {
            pattern.captures_iter(&log).last().map(|parts| parts[1].to_owned())
        };
        let address = found(re!(r"Authenticated to \S+ \(\[(.*?\]:\d+)"))
            .map_or(format!("{}:{}", target.hostname, target.port), |address| {
                address.replace(']', "")
            });
        let peer = Peer {
            host_key: found(re!(r"Server host (?:key|certificate): \S+ (SHA256:[\w+/]+)")),
            login: found(re!(r"Server accepts key: .* (SHA256:[\w+/]+)"))
                .or(found(re!(r#"Authenticated to .* using "(.*)""#))),
            reason: Some(reason),
            ..target.peer(address, "openssh")
        };
        Ok((client, peer, shell))
    }

    /// A login that has gone is a lost connection, and the caller makes a new one. If each channel
    /// logged in by itself, a host that now refuses us would count several failures at once.
    pub async fn open(
        &self,
        vault: &Vault,
        command: &str,
        terminal: bool,
    ) -> Result<Pipe, Failure> {
        let mode = if terminal { "-tt" } else { "-T" };
        if self.holds_login {
            match self.start(vault, &[mode, NO_LOGIN], Some(command)).await {
                Ok((pipe, _)) => return Ok(pipe),
                Err(failure) if failure.detail == SESSION_REFUSED => {}
                Err(failure) if [Cause::Timeout, Cause::Config].contains(&failure.cause) => {
                    return Err(failure);
                }
                Err(_) => return Err(Failure::new(Cause::Lost, "the connection closed")),
            }
        }
        Ok(self.start(vault, &[mode], Some(command)).await?.0)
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
        let log = self.stem.with_extension(format!("{number}.log"));
        let mut command = tokio::process::Command::new("ssh");
        command
            .args(flags)
            .arg("-vE")
            .arg(&log)
            .args(&self.arguments)
            .args(["--", &self.name])
            .args(remote);
        let socket = self.stem.with_extension(format!("{number}.ask"));
        let prompts = self
            .asks
            .then(|| askpass::Listener::attach(&mut command, &socket))
            .transpose()
            .map_err(cannot_start)?;
        let mut pipe = pipe::spawn(&mut command, self.alive.subscribe()).map_err(cannot_start)?;
        let outcome = self.await_login(vault, &mut pipe, prompts.as_ref(), &log).await;
        let _ = std::fs::remove_file(&log);
        outcome.map(|log| (pipe, log))
    }

    async fn await_login(
        &self,
        vault: &Vault,
        pipe: &mut Pipe,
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
                return Err(why_it_ended(&said, pipe));
            } else if Instant::now() > deadline {
                return Err(Failure::new(Cause::Timeout, "connected, but sshd does not answer"));
            }
            tokio::select! {
                Some(stream) = async { prompts?.next().await } => {
                    if let Err(_unanswered) = askpass::serve(stream, &mut dialogue).await {
                        self.alive.send_replace(());
                        tokio::time::sleep(Duration::from_millis(100)).await;
                        return Err(Failure::refusal("no answer was given", &dialogue.last_words()));
                    }
                    deadline = Instant::now() + 4 * self.patience;
                }
                () = tokio::time::sleep(Duration::from_millis(20)) => {}
            }
        }
    }
}

/// Its own words are in `log`. The server's banners and a proxy's words are on its error output.
fn why_it_ended(log: &str, pipe: &mut Pipe) -> Failure {
    let chunks = std::iter::from_fn(|| pipe.output.try_recv().ok()).flat_map(|(_, bytes)| bytes);
    let relayed = String::from_utf8_lossy(&chunks.collect::<Vec<_>>()).into_owned();
    let own: Vec<_> = log.lines().filter(|line| !line.starts_with("debug")).collect();
    let failure = classify(&own.join("\n"));
    if log.contains("Authentications that can continue") {
        let has_hung_up = re!("^Connection (closed|reset) by").is_match(&failure.detail);
        Failure::refusal(if has_hung_up { HUNG_UP } else { &failure.detail }, &relayed)
    } else if log.contains("Remote protocol version") {
        failure
    } else if let Some(of_proxy) = of_proxy(&relayed) {
        of_proxy
    } else if log.contains(SESSION_REFUSED) {
        Failure::new(Cause::Lost, SESSION_REFUSED)
    } else {
        failure
    }
}

/// A proxy that was refused its own login must not be run again.
pub fn of_proxy(said: &str) -> Option<Failure> {
    let failure = classify(said);
    match failure.cause {
        Cause::Handshake => None,
        _ if failure.may_pass() => Some(failure),
        _ => Some(Failure::new(
            Cause::Proxy,
            format!("the ProxyCommand is refused: {}", failure.detail),
        )),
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
        ("no matching", Cause::Config),
        ("invalid key length", Cause::Config),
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
