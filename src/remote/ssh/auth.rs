//! Logging in with libssh2: agent keys, key files and certificates, then keyboard-interactive and
//! passwords.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use base64::prelude::{BASE64_STANDARD, Engine};
use tokio::sync::{Mutex, mpsc};

use super::config::Target;
use super::known_hosts::{fingerprint, key_type};
use super::link::Link;
use super::{agent, link};
use crate::remote::secrets::Dialogue;
use crate::remote::{Cause, Failure, Secret, Vault};

const DEFAULT_KEYS: &[&str] = &[
    "~/.ssh/id_rsa",
    "~/.ssh/id_ecdsa",
    "~/.ssh/id_ecdsa_sk",
    "~/.ssh/id_ed25519",
    "~/.ssh/id_ed25519_sk",
];

/// Key files, each read and decrypted once: decrypting costs 300 ms.
#[derive(Default)]
pub struct Keys(Mutex<HashMap<PathBuf, Rc<Unlocked>>>);

struct Unlocked {
    pem: Secret,
    /// Only for the old PEM formats, which libssh2 decrypts itself.
    passphrase: Option<Secret>,
}

/// The key in a `.pub` file.
fn public_key(path: &Path) -> Option<(String, Vec<u8>)> {
    let line = std::fs::read_to_string(path).ok()?;
    let key = BASE64_STANDARD.decode(line.split_whitespace().nth(1)?).ok()?;
    Some((line.trim().to_owned(), key))
}

fn beside(path: &Path, suffix: &str) -> PathBuf {
    format!("{}{suffix}", path.display()).into()
}

fn public_half(path: &Path) -> Option<Vec<u8>> {
    let embedded = || {
        ssh_key::PrivateKey::from_openssh(std::fs::read(path).ok()?)
            .ok()?
            .public_key()
            .to_bytes()
            .ok()
    };
    public_key(&beside(path, ".pub"))
        .map(|(_, key)| key)
        .or_else(embedded)
        .or_else(|| Some(public_key(path)?.1))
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
                    break Unlocked { pem: Secret::new(pem.to_string()), passphrase: None };
                }
                attempt.rejected();
            },
            None if pem.expose().contains("ENCRYPTED") => {
                Unlocked { pem, passphrase: Some(vault?.attempt(&prompt, &prompt).await?.secret) }
            }
            None => Unlocked { pem, passphrase: None },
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
    keys: &'a Keys,
    /// None in batch mode, or with nobody to ask.
    vault: Option<&'a Vault>,
    /// Why the system `ssh` might get in where we did not.
    beyond: Option<&'static str>,
}

/// Returns the fingerprint of the key that was accepted, or the method's name.
pub(super) async fn log_in(
    link: &Link,
    target: &Target,
    keys: &Keys,
    vault: &Vault,
) -> Result<String, Stop> {
    let vault = Some(vault).filter(|vault| vault.can_ask() && !target.is_on("batchmode"));
    let mut login = Login { link, target, keys, vault, beyond: None };
    let preferred =
        target.get("preferredauthentications").unwrap_or("publickey,keyboard-interactive,password");
    let mut offered = String::new();
    for method in preferred.split(',') {
        let keyword =
            if method == "publickey" { "pubkey" } else { &method.replace("keyboard-", "kbd") };
        if target.is_off(&format!("{keyword}authentication")) {
            continue;
        }
        // Asked before each method, because a key that was accepted in part changes the list.
        offered =
            link.drive(|session| session.auth_methods(&target.user).map(str::to_owned)).await?;
        if offered.contains("gssapi") && target.is_on("gssapiauthentication") {
            login.beyond = Some("the host offers GSSAPI");
        }
        if link.session.authenticated() {
            return Ok("none".into());
        }
        if !offered.split(',').any(|each| each == method) {
            continue;
        }
        if method != "publickey" && login.beyond.is_some() {
            break;
        }
        let outcome = match method {
            "publickey" => match login.with_keys().await {
                // sshd hangs up after MaxAuthTries refusals.
                Err(failure) if failure.cause == Cause::Lost => {
                    return Err(Failure::new(Cause::Auth, failure.detail).into());
                }
                outcome => outcome?,
            },

            _ => Box::pin(login.with_answers(method)).await?.then(|| method.to_owned()),
        };
        if let Some(how) = outcome {
            return Ok(how);
        }
    }
    let failure =
        Failure::new(Cause::Auth, format!("{}: permission denied ({offered})", target.user));
    Err(match login.beyond {
        Some(reason) => Stop::Beyond(reason.into(), failure),
        None => failure.into(),
    })
}

impl Login<'_> {
    fn agent(&self) -> Option<PathBuf> {
        match self.target.word("identityagent").as_deref() {
            None | Some("SSH_AUTH_SOCK") => std::env::var_os("SSH_AUTH_SOCK").map(PathBuf::from),
            Some(variable) if variable.starts_with('$') && !variable.contains('{') => {
                std::env::var_os(&variable[1..]).map(PathBuf::from)
            }
            Some(_) => self.target.paths("identityagent", &[]).pop(),
        }
    }

    /// Security keys have a signature format of their own, and libssh2 signs RSA certificates with
    /// the wrong hash.
    fn can_use(&mut self, key: &[u8]) -> bool {
        let usable = !key_type(key).starts_with("sk-");
        if !usable {
            self.beyond = Some("a security key is configured");
        } else if key_type(key).starts_with("ssh-rsa-cert") {
            self.beyond = Some("an RSA certificate is configured");
        }
        usable
    }

    async fn with_keys(&mut self) -> Result<Option<String>, Failure> {
        let link = self.link;
        let user = &self.target.user;
        let files: Vec<_> = self
            .target
            .paths("identityfile", DEFAULT_KEYS)
            .into_iter()
            .map(|path| (public_half(&path), path))
            .collect();
        let named = self.target.paths("certificatefile", &[]);
        let beside_keys = files.iter().map(|(_, path)| beside(path, "-cert.pub"));
        let certificates: Vec<_> =
            named.into_iter().chain(beside_keys).filter_map(|path| public_key(&path)).collect();
        let certifies = |certificate: &[u8], key: &[u8]| {
            certificate.windows(32).any(|window| key.ends_with(window))
        };
        let mut tried = Vec::new();
        if let Some(socket) = self.agent() {
            let configured = |key: &[u8]| {
                files
                    .iter()
                    .filter_map(|(public, _)| public.as_ref())
                    .any(|public| certifies(key, public))
            };
            let mut keys = agent::identities(&socket).await;
            keys.retain(|key| configured(key) || !self.target.is_on("identitiesonly"));
            keys.sort_by_key(|key| !configured(key));
            if certificates.iter().any(|(_, certificate)| !keys.contains(certificate))
                && !keys.is_empty()
            {
                self.beyond = Some("a certificate file goes with a key in the agent");
            }
            for key in keys {
                if self.can_use(&key) && accepted(agent::log_in(link, &socket, user, &key).await)? {
                    return Ok(Some(fingerprint(&key)));
                }
                tried.push(key);
            }
        }
        for (public, path) in &files {
            let own = certificates.iter().filter(|(_, certificate)| {
                public.as_ref().is_none_or(|key| certifies(certificate, key))
            });
            for (certificate, key) in own
                .map(|(line, key)| (Some(line.as_str()), Some(key)))
                .chain([(None, public.as_ref())])
            {
                if key.is_some_and(|key| tried.contains(key) || !self.can_use(key)) {
                    continue;
                }
                let Some(unlocked) = self.keys.unlock(path, self.vault).await else { break };
                let passphrase = unlocked.passphrase.as_ref().map(Secret::expose);
                let call = |session: &ssh2::Session| {
                    session.userauth_pubkey_memory(
                        user,
                        certificate,
                        unlocked.pem.expose(),
                        passphrase,
                    )
                };
                if accepted(link.drive(call).await)? {
                    return Ok(Some(
                        public.as_deref().map_or(path.display().to_string(), fingerprint),
                    ));
                }
            }
        }
        Ok(None)
    }

    async fn with_answers(&self, method: &str) -> Result<bool, Failure> {
        let Some(vault) = self.vault else { return Ok(false) };
        let user = &self.target.user;
        let mut dialogue = Dialogue::new(vault, user, &self.target.name);
        for _ in 0..3 {
            let result = match method {
                "password" => match dialogue.answer("password", false).await {
                    Some(password) => Some(
                        self.link
                            .drive(|session| session.userauth_password(user, password.expose()))
                            .await,
                    ),
                    None => None,
                },
                "keyboard-interactive" => self.converse(&mut dialogue).await,
                _ => None,
            };
            let Some(result) = result else { break };
            if accepted(result)? {
                dialogue.succeeded();
                return Ok(true);
            }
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
                Ok(Some((prompt, echo, reply))) => {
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

struct Relay(mpsc::UnboundedSender<(String, bool, std::sync::mpsc::Sender<Secret>)>);

impl ssh2::KeyboardInteractivePrompt for Relay {
    fn prompt(
        &mut self,
        _user: &str,
        _instructions: &str,
        prompts: &[ssh2::Prompt<'_>],
    ) -> Vec<String> {
        let ask = |prompt: &ssh2::Prompt| {
            let (reply, answer) = std::sync::mpsc::channel();
            let _ = self.0.send((prompt.text.to_string(), prompt.echo, reply));
            answer.recv().map(|secret| secret.expose().to_owned()).unwrap_or_default()
        };
        prompts.iter().map(ask).collect()
    }
}

/// Why libssh2 stopped.
pub enum Stop {
    Failed(Failure),
    /// It cannot serve this host, for this reason, but the system `ssh` may. Without that, the
    /// failure stands.
    Beyond(String, Failure),
}

impl From<Failure> for Stop {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}
