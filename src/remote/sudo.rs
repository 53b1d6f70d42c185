//! Running a batch on a shell, with the requests that need root under one `sudo`.
//!
//! Scripts reach root's `sh` on its standard input, so they appear in no argument list.

use std::time::Duration;

use super::frames::Frames;
use super::shell::{Shell, Stopped};
use super::{Outcome, Reply, Request, Vault, Watch};
use crate::base::{hash, text};

const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Clone, Debug, PartialEq)]
pub enum Privilege {
    Root,
    Sudo,
    /// sudo will ask for a password.
    Asks,
    /// `requiretty`: only a shell on a terminal may use sudo.
    NeedsTerminal,
    None(String),
}

impl Privilege {
    pub async fn probe(shell: &mut Shell) -> Result<Self, Stopped> {
        let script = "[ \"$(id -u)\" = 0 ] && exit 40; command -v sudo >/dev/null || exit 41; \
                 LC_ALL=C sudo -n -k sh -c :";
        let reply = shell.ask(script, PATIENCE).await;
        Ok(match reply.exit().ok_or(reply.outcome.clone())? {
            0 => Self::Sudo,
            40 => Self::Root,
            41 => Self::None("needs root, and sudo is not installed".into()),
            _ => Self::after_refusal(&reply.stderr),
        })
    }

    fn after_refusal(words: &str) -> Self {
        if words.contains("must have a tty") {
            return Self::NeedsTerminal;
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
    /// sudo holds it, waiting for another password.
    AskAgain,
    /// sudo will not let us in on this host.
    Refused(String),
}

/// Starts root's `sh` on the shell's own input, and sends the password only if sudo asks for it.
async fn elevate(
    shell: &mut Shell,
    vault: &Vault,
    host: &str,
    after: &str,
) -> Result<Result<(), Spent>, Stopped> {
    let [ask, go, gone] = [(); 3].map(|()| hash::nonce());
    shell
        .send(format!(
            "sudo -S -p {ask} sh -c 'printf {go}; exec sh' || printf {gone} >&2; {after}"
        ))
        .await?;
    let mut attempt = None;
    loop {
        let (which, said) = shell.expect(&[&go, &ask, &gone], PATIENCE).await?;
        match (which, attempt.take()) {
            (0, attempt) => {
                attempt.into_iter().for_each(super::secrets::Attempt::accepted);
                return Ok(Ok(()));
            }
            (1, None) => {
                let Some(next) =
                    vault.attempt("sudo", &format!("sudo password (tried on {host} first):")).await
                else {
                    return Ok(Err(Spent::Refused(
                        "needs root: sudo wants a password, and none was given".into(),
                    )));
                };
                shell.send(format!("{}\n", next.secret.expose())).await?;
                attempt = Some(next);
            }
            (1, Some(attempt)) => {
                let refused = Spent::Refused("needs root: sudo refused the password".into());
                return Ok(Err(if attempt.rejected() { Spent::AskAgain } else { refused }));
            }
            (_, attempt) => {
                // sudo asks again after a wrong password, so here the password was right and the
                // policy said no.
                attempt.into_iter().for_each(super::secrets::Attempt::accepted);
                return Ok(Err(Spent::Refused(format!("needs root: {}", text::last_line(&said)))));
            }
        }
    }
}

/// The replies, and whether the shell is still usable.
pub async fn run(
    shell: &mut Shell,
    (host, privilege, vault): (&str, &Privilege, &Vault),
    batch: &[Request],
    watch: &mut Watch<'_>,
) -> (Vec<Reply>, Option<Spent>) {
    let outer = batch.len();
    let mut frames = Frames::new(
        outer + 1,
        batch.iter().map(|request| request.cap).max().unwrap_or(0),
        shell.on_terminal,
    );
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
            if let Err(why) = elevate(shell, vault, host, &frames.end(outer)).await? {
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
