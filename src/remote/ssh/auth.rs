//! Logging in with libssh2: agent keys, key files and certificates, then keyboard-interactive and
//! passwords.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use ed25519_dalek::ed25519::SignatureEncoding;
use ed25519_dalek::{Signer, SigningKey};
use tokio::sync::{Mutex, mpsc};

use super::identities::Identity;
use super::known_hosts::fingerprint;
use super::link::Link;
use super::target::Target;
use super::{agent, link, signing};
use crate::remote::peer::HUNG_UP;
use crate::remote::secrets::Dialogue;
use crate::remote::{Cause, Failure, Secret, Vault};

/// Key files, each read and decrypted once: decrypting costs 300 ms.
#[derive(Default)]
pub struct Keys(Mutex<HashMap<PathBuf, Rc<Unlocked>>>);

struct Unlocked {
    pem: Secret,
    /// Only for the old PEM formats, which libssh2 decrypts itself.
    passphrase: Option<Secret>,
    /// With its public half as SSH sends it. We sign with such a key ourselves, as libssh2 would
    /// parse it twice for every host.
    ed25519: Option<(SigningKey, Vec<u8>)>,
}

fn ed25519_in(pem: &Secret) -> Option<(SigningKey, Vec<u8>)> {
    let key = ssh_key::PrivateKey::from_openssh(pem.expose()).ok()?;
    Some((key.key_data().ed25519()?.try_into().ok()?, key.public_key().to_bytes().ok()?))
}

impl Unlocked {
    fn new(pem: Secret, passphrase: Option<Secret>) -> Self {
        Self { ed25519: ed25519_in(&pem), pem, passphrase }
    }

    async fn log_in(
        &self,
        link: &Link,
        user: &str,
        certificate: Option<&str>,
    ) -> Result<(), Failure> {
        if let Some((key, public)) = self.ed25519.as_ref().filter(|_| certificate.is_none()) {
            let sign = async |data: &[u8]| Some(key.sign(data).to_vec());
            return signing::log_in(link, user, public, sign).await;
        }
        let pem = self.pem.expose();
        let passphrase = self.passphrase.as_ref().map(Secret::expose);
        link.drive(|session| session.userauth_pubkey_memory(user, certificate, pem, passphrase))
            .await
    }
}

impl Keys {
    async fn unlock(&self, path: &Path, vault: Option<&Vault>) -> Option<Rc<Unlocked>> {
        let mut keys = self.0.lock().await;
        if let Some(key) = keys.get(path) {
            return Some(key.clone());
        }
        let pem = Secret::new(
            std::fs::read_to_string(path).ok().filter(|pem| pem.contains("PRIVATE KEY"))?,
        );
        let sealed = ssh_key::PrivateKey::from_openssh(pem.expose())
            .ok()
            .filter(ssh_key::PrivateKey::is_encrypted);
        let prompt = format!("Passphrase for {}:", path.display());
        let unlocked = match sealed {
            Some(sealed) => loop {
                let attempt = vault?.attempt(&prompt, &prompt).await?;
                if let Ok(pem) = sealed
                    .decrypt(attempt.secret.expose())
                    .and_then(|key| key.to_openssh(ssh_key::LineEnding::LF))
                {
                    break Unlocked::new(Secret::new(pem.to_string()), None);
                }
                attempt.rejected();
            },
            None if pem.expose().contains("ENCRYPTED") => {
                Unlocked::new(pem, Some(vault?.attempt(&prompt, &prompt).await?.secret))
            }
            None => Unlocked::new(pem, None),
        };
        Some(keys.entry(path.to_owned()).insert_entry(Rc::new(unlocked)).get().clone())
    }
}

/// Whether the login succeeded. A refusal is not an error: the next key or method may do.
fn accepted(result: Result<(), Failure>) -> Result<bool, Failure> {
    result
        .map(|()| true)
        .or_else(|failure| if failure.cause == Cause::Auth { Ok(false) } else { Err(failure) })
}

struct Login<'a> {
    link: &'a Link,
    target: &'a Target,
    identities: &'a [Identity],
    keys: &'a Keys,
    /// None in batch mode, or with nobody to ask.
    vault: Option<&'a Vault>,
}

/// Returns the fingerprint of the key that was accepted, or the method's name.
pub(super) async fn log_in(
    link: &Link,
    target: &Target,
    identities: &[Identity],
    keys: &Keys,
    vault: &Vault,
) -> Result<String, Failure> {
    let mut dialogue = Dialogue::new(vault, &target.user, &target.name);
    let vault = Some(vault).filter(|vault| vault.can_ask() && !target.is_on("batchmode"));
    let login = Login { link, target, identities, keys, vault };
    let offered = login.methods().await?;
    let banner = || link.session.userauth_banner().ok().flatten().unwrap_or_default().to_owned();
    let greeting = banner();
    let detail = match login.try_methods(offered.clone(), &mut dialogue).await {
        Ok(Some(how)) => return Ok(how),
        Ok(None) => format!("{}: permission denied ({offered})", target.user),
        // sshd hangs up after too many tries, or when PAM refuses the account.
        Err(failure) if failure.cause == Cause::Lost => HUNG_UP.into(),
        Err(failure) => failure.detail,
    };
    let read = Some(banner()).filter(|words| *words != greeting).unwrap_or_default();
    Err(Failure::refusal(detail, &[dialogue.last_words(), read, link.late_banners()].concat()))
}

impl Login<'_> {
    async fn methods(&self) -> Result<String, Failure> {
        self.link.drive(|session| session.auth_methods(&self.target.user).map(str::to_owned)).await
    }

    async fn try_methods(
        &self,
        mut offered: String,
        dialogue: &mut Dialogue<'_>,
    ) -> Result<Option<String>, Failure> {
        let preferred = self.target.get("preferredauthentications");
        for method in preferred.unwrap_or("publickey,keyboard-interactive,password").split(',') {
            if self.link.session.authenticated() {
                return Ok(Some("none".into()));
            }
            let keyword =
                if method == "publickey" { "pubkey" } else { &method.replace("keyboard-", "kbd") };
            if self.target.is_off(&format!("{keyword}authentication"))
                || !offered.split(',').any(|each| each == method)
            {
                continue;
            }
            let outcome = match method {
                "publickey" => self.with_keys().await?,
                _ => {
                    Box::pin(self.with_answers(method, dialogue)).await?.then(|| method.to_owned())
                }
            };
            if outcome.is_some() {
                return Ok(outcome);
            }
            // A method that was accepted in part changes the list.
            offered = self.methods().await?;
        }
        Ok(None)
    }

    async fn with_keys(&self) -> Result<Option<String>, Failure> {
        let Self { link, target: Target { user, .. }, .. } = self;
        for identity in self.identities {
            let (result, name) = match identity {
                Identity::InAgent { socket, key } => {
                    let sign = async |data: &[u8]| agent::sign(socket, key, data).await;
                    (signing::log_in(link, user, key, sign).await, fingerprint(key))
                }
                Identity::InFile { path, key, certificate } => {
                    let Some(unlocked) = self.keys.unlock(path, self.vault).await else { continue };
                    let certificate = certificate.as_ref().map(|public| public.line.as_str());
                    (
                        unlocked.log_in(link, user, certificate).await,
                        key.as_deref().map_or(path.display().to_string(), fingerprint),
                    )
                }
            };
            if accepted(result)? {
                return Ok(Some(name));
            }
        }
        Ok(None)
    }

    async fn with_answers(
        &self,
        method: &str,
        dialogue: &mut Dialogue<'_>,
    ) -> Result<bool, Failure> {
        let tries = self.target.get("numberofpasswordprompts").and_then(|count| count.parse().ok());
        for _ in 0..tries.unwrap_or(3) {
            // To begin an exchange and then leave it would count as one more failure.
            if self.vault.is_none() || !dialogue.can_answer() {
                break;
            }
            let result = match method {
                "password" => match dialogue.answer("password", false).await {
                    Some(password) => Some(
                        self.link
                            .drive(|session| {
                                session.userauth_password(&self.target.user, password.expose())
                            })
                            .await,
                    ),
                    None => None,
                },
                "keyboard-interactive" => self.converse(dialogue).await,
                _ => None,
            };
            let Some(result) = result else { break };
            if accepted(result)? {
                dialogue.succeeded();
                return Ok(true);
            }
            dialogue.failed();
        }
        Ok(false)
    }

    /// libssh2 wants the answers from a callback that cannot wait, so this one exchange borrows a
    /// thread. None if the host asked nothing, or the operator declined.
    async fn converse(&self, dialogue: &mut Dialogue<'_>) -> Option<Result<(), Failure>> {
        let session = self.link.session.clone();
        let user = self.target.user.clone();
        let patience = self.link.patience;
        let (sender, mut prompts) = mpsc::unbounded_channel();
        let exchange = tokio::task::spawn_blocking(move || {
            session.set_blocking(true);
            session.set_timeout(patience.as_millis() as u32 + 300_000);
            let result = session.userauth_keyboard_interactive(&user, &mut Relay(sender));
            session.set_blocking(false);
            result.map_err(|error| link::failure(&error))
        });
        let mut answered = false;
        loop {
            match tokio::time::timeout(4 * patience, prompts.recv()).await {
                Ok(Some(Said::Words(words))) => dialogue.hear(&words),
                Ok(Some(Said::Prompt(prompt, echo, reply))) => {
                    let Some(answer) = dialogue.answer(&prompt, echo).await else {
                        // Any reply, even an empty one, would count as a failed login.
                        self.link.shut_down();
                        return Some(Err(Failure::new(Cause::Auth, "no answer was given")));
                    };
                    answered = reply.send(answer).is_ok();
                }
                Ok(None) => return exchange.await.ok().filter(|result| answered || result.is_ok()),
                Err(_) => self.link.shut_down(),
            }
        }
    }
}

enum Said {
    Words(String),
    /// With whether the answer may be shown, and where it goes.
    Prompt(String, bool, std::sync::mpsc::Sender<Secret>),
}

struct Relay(mpsc::UnboundedSender<Said>);

impl ssh2::KeyboardInteractivePrompt for Relay {
    fn prompt(
        &mut self,
        _user: &str,
        instructions: &str,
        prompts: &[ssh2::Prompt<'_>],
    ) -> Vec<String> {
        let _ = self.0.send(Said::Words(instructions.into()));
        let ask = |prompt: &ssh2::Prompt| {
            let (reply, answer) = std::sync::mpsc::channel();
            let _ = self.0.send(Said::Prompt(prompt.text.to_string(), prompt.echo, reply));
            answer.recv().map(|secret| secret.expose().to_owned()).unwrap_or_default()
        };
        prompts.iter().map(ask).collect()
    }
}
