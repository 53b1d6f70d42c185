//! Running a batch on a shell, with the requests that need root under one `sudo`.
//!
//! Scripts reach root's `sh` on its standard input, so they appear in no argument list.

use std::time::Duration;

use tokio::sync::Mutex;

use super::frames::Frames;
use super::secrets::Attempt;
use super::shell::{Shell, Stopped};
use super::{Lane, Outcome, Reply, Request, Vault, Watch};
use crate::base::{hash, re, text};

const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Clone, Debug, PartialEq)]
pub enum Privilege {
    Root,
    Sudo,
    /// sudo will ask for a password.
    Asks,
    /// `requiretty`: only a shell on a terminal may use sudo, and there it may ask too.
    NeedsTerminal {
        asks: bool,
    },
    None(String),
}

impl Privilege {
    pub fn needs_terminal(&self) -> bool {
        matches!(self, Self::NeedsTerminal { .. })
    }

    /// What a probe on a terminal has found.
    pub fn on_terminal(self) -> Self {
        match self {
            Self::Sudo | Self::Asks => Self::NeedsTerminal { asks: self == Self::Asks },
            other => other,
        }
    }

    /// It gives no password, so it counts as no attempt.
    pub async fn probe(shell: &mut Shell) -> Result<Self, Stopped> {
        let script = "[ \"$(id -u)\" = 0 ] && exit 40; command -v sudo >/dev/null || exit 41; \
                 LC_ALL=C sudo -n -k sh -c :";
        let reply = shell.ask(script, PATIENCE).await;
        Ok(match reply.exit().ok_or(reply.outcome.clone())? {
            0 => Self::Sudo,
            40 => Self::Root,
            41 => Self::None("needs root, and sudo is not installed".into()),
            _ => Self::after_refusal(&reply.merged()),
        })
    }

    fn after_refusal(words: &str) -> Self {
        if words.contains("must have a tty") {
            return Self::NeedsTerminal { asks: true };
        }
        if words.contains("is required") {
            return Self::Asks;
        }
        Self::None(format!("needs root: {}", text::last_line(words)))
    }
}

/// Why a shell can no longer be used.
pub enum Spent {
    /// A command may still be running on it.
    Running,
    /// sudo gave up after a wrong password, and the operator may try another.
    AskAgain,
    /// sudo will not let us in on this host.
    Refused(String),
}

/// One host's way to root.
pub struct Access<'a> {
    pub host: &'a str,
    pub privilege: &'a Privilege,
    pub vault: &'a Vault,
    /// Why sudo has refused, if it has. It is held during an attempt, so that a host never has two,
    /// and it outlives the connection.
    pub refusal: &'a Mutex<Option<String>>,
}

fn refused(why: &str) -> Spent {
    Spent::Refused(format!("needs root: {why}"))
}

/// Starts root's `sh` on the shell's own input. PAM counts a prompt that is left unanswered as a
/// failure, so the password is had first, and a second prompt is answered on the same shell.
async fn converse(
    shell: &mut Shell,
    access: &Access<'_>,
    after: &str,
) -> Result<Result<(), Spent>, Stopped> {
    let question = format!("sudo password (tried on {} first):", access.host);
    let none_given = || Ok(Err(refused("sudo wants a password, and none was given")));
    let mut ready = None;
    if *access.privilege != (Privilege::NeedsTerminal { asks: false }) {
        ready = access.vault.attempt("sudo", &question).await;
        if ready.is_none() {
            return none_given();
        }
    }
    let [ask, go, gone] = [(); 3].map(|()| hash::nonce());
    shell.send(format!("LC_MESSAGES=C sudo -S -p {ask} sh -c 'printf {go}; exec sh' || printf {gone} >&2; {after}")).await?;
    let mut sent: Option<Attempt> = None;
    loop {
        let (which, said) = shell.expect(&[&go, &ask, &gone], PATIENCE).await?;
        if which == 0 {
            sent.into_iter().for_each(Attempt::accepted);
            return Ok(Ok(()));
        }
        // Nothing but success proves a password: sudo may end without asking again.
        let may_retry = sent.take().map(Attempt::rejected);
        let was_wrong = re!(r"(?i)incorrect|try again|authentication fail").is_match(&said);
        match (which, may_retry) {
            (1, Some(false)) => return Ok(Err(refused("sudo refused the password"))),
            (1, _) => {
                sent = match ready.take() {
                    Some(attempt) => Some(attempt),
                    None => access.vault.attempt("sudo", &question).await,
                };
                let Some(attempt) = &sent else { return none_given() };
                shell.send(format!("{}\n", attempt.secret.expose())).await?;
            }
            (_, Some(true)) if was_wrong => return Ok(Err(Spent::AskAgain)),
            _ => return Ok(Err(refused(&text::last_line(&said)))),
        }
    }
}

async fn elevate(
    shell: &mut Shell,
    access: &Access<'_>,
    after: &str,
) -> Result<Result<(), Spent>, Stopped> {
    let mut refusal = access.refusal.lock().await;
    if let Some(reason) = &*refusal {
        return Ok(Err(Spent::Refused(reason.clone())));
    }
    let outcome = converse(shell, access, after).await;
    *refusal = match &outcome {
        Ok(Err(Spent::Refused(reason))) => Some(reason.clone()),
        Err(Outcome::Timeout) => Some("needs root: sudo did not answer".into()),
        _ => None,
    };
    outcome
}

/// The replies, and whether the shell is still usable.
pub async fn run(
    shell: &mut Shell,
    access: &Access<'_>,
    batch: &[Request],
    watch: &mut Watch<'_>,
) -> (Vec<Reply>, Option<Spent>) {
    let privilege = access.privilege;
    let outer = batch.len();
    let mut frames = Frames::new(
        outer + 1,
        batch.iter().map(|request| request.cap).max().unwrap_or(0),
        shell.on_terminal,
    );
    frames.is_streamed = batch[0].lane == Lane::Watcher;
    let (raised, plain): (Vec<_>, Vec<_>) =
        (0..outer).partition(|&index| batch[index].root && *privilege != Privilege::Root);
    let script = |frames: &Frames, indexes: &[usize]| -> String {
        indexes.iter().map(|&index| frames.command(index, &batch[index].script, false)).collect()
    };
    let timed = |indexes: &[usize]| -> Vec<_> {
        indexes.iter().map(|&index| (index, batch[index].deadline)).collect()
    };
    let mut refusal =
        if let Privilege::None(reason) = privilege { Some(reason.clone()) } else { None };
    let mut spent = None;
    let exchange = async {
        let mut text = script(&frames, &plain);
        let with_sudo = !raised.is_empty() && refusal.is_none();
        if with_sudo && *privilege == Privilege::Sudo {
            text += &format!(
                "printf %s {} | sudo -n sh; {}",
                text::quote(&script(&frames, &raised)),
                frames.end(outer)
            );
        }
        shell.send(text).await?;
        shell.collect(&mut frames, &timed(&plain), watch).await?;
        if !with_sudo {
            return Ok(());
        }
        if *privilege != Privilege::Sudo {
            if let Err(why) = elevate(shell, access, &frames.end(outer)).await? {
                refusal = Some(if let Spent::Refused(reason) = &why {
                    reason.clone()
                } else {
                    String::new()
                });
                spent = Some(why);
                return Ok(());
            }
            shell.send(format!("{}exit 0\n", script(&frames, &raised))).await?;
        }
        shell.collect(&mut frames, &[timed(&raised), vec![(outer, PATIENCE)]].concat(), watch).await
    };
    let stopped = exchange.await.err();
    let mut otherwise = stopped.clone().unwrap_or_else(|| {
        let said = || {
            format!("needs root: {}", text::last_line(&frames.take(outer, &Outcome::Lost).merged()))
        };
        Outcome::NotRun(refusal.unwrap_or_else(said))
    });
    let mut replies = vec![Reply::of(Outcome::Lost); outer];
    for index in plain.into_iter().chain(raised) {
        replies[index] = frames.take(index, &otherwise);
        if replies[index].outcome == Outcome::Timeout {
            otherwise = Outcome::NotRun("an earlier command on this host timed out".into());
        }
    }
    (replies, spent.or(stopped.map(|_| Spent::Running)))
}
