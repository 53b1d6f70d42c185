//! Asking the operator for secrets: once for the whole fleet, and proven on one host before any
//! other sees them.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use tokio::sync::{Mutex, OwnedMutexGuard, mpsc, oneshot};
use zeroize::Zeroizing;

use crate::base::re;

const TRIES: u8 = 3;

/// Cannot be printed or serialised, and is wiped when dropped.
#[derive(Clone)]
pub struct Secret(Zeroizing<String>);

impl Secret {
    pub fn new(text: String) -> Self {
        Self(Zeroizing::new(text))
    }

    pub fn expose(&self) -> &str {
        &self.0
    }
}

pub struct Question {
    pub prompt: String,
    /// Whether the answer may be shown while it is typed.
    pub echo: bool,
    /// Dropping it declines.
    pub answer: oneshot::Sender<Secret>,
}

#[derive(Default)]
struct Gate {
    proven: RefCell<Option<Secret>>,
    trial: Arc<Mutex<()>>,
    failures: Cell<u8>,
}

#[derive(Default)]
pub struct Vault {
    questions: Option<mpsc::UnboundedSender<Question>>,
    gates: RefCell<HashMap<String, Rc<Gate>>>,
    /// Every secret that was typed, right or wrong, for the masking of records.
    typed: RefCell<Vec<Secret>>,
}

/// One use of a shared secret. While the secret is unproven, no other host can start one.
pub struct Attempt {
    pub secret: Secret,
    gate: Rc<Gate>,
    trial: Option<OwnedMutexGuard<()>>,
}

impl Attempt {
    pub fn accepted(self) {
        self.gate.proven.replace(Some(self.secret.clone()));
    }

    /// Returns whether asking again makes sense. It does not if the secret works on other hosts.
    pub fn rejected(self) -> bool {
        if self.trial.is_some() {
            self.gate.failures.set(self.gate.failures.get() + 1);
        }
        self.trial.is_some()
    }
}

impl Vault {
    /// Without a channel for questions, nothing is ever asked.
    pub fn new(questions: Option<mpsc::UnboundedSender<Question>>) -> Self {
        Self { questions, ..Self::default() }
    }

    pub fn can_ask(&self) -> bool {
        self.questions.is_some()
    }

    pub fn typed(&self) -> std::cell::Ref<'_, Vec<Secret>> {
        self.typed.borrow()
    }

    /// Lets declined and failed secrets be asked for again.
    pub fn forgive(&self) {
        self.gates.borrow().values().for_each(|gate| gate.failures.set(0));
    }

    pub async fn ask(&self, prompt: &str, echo: bool) -> Option<Secret> {
        let (answer, answered) = oneshot::channel();
        self.questions.as_ref()?.send(Question { prompt: prompt.to_owned(), echo, answer }).ok()?;
        let secret = answered.await.ok()?;
        if !echo {
            self.typed.borrow_mut().push(secret.clone());
        }
        Some(secret)
    }

    /// The secret called `name`, asking for it if no host has accepted one yet.
    pub async fn attempt(&self, name: &str, prompt: &str) -> Option<Attempt> {
        let gate = self.gates.borrow_mut().entry(name.to_owned()).or_default().clone();
        let trial = gate.trial.clone().lock_owned().await;
        let proven = gate.proven.borrow().clone();
        if let Some(secret) = proven {
            return Some(Attempt { secret, gate, trial: None });
        }
        let answer = match gate.failures.get() {
            TRIES.. => None,
            0 => self.ask(prompt, false).await,
            _ => self.ask(&format!("That was refused. {prompt}"), false).await,
        };
        if answer.is_none() {
            gate.failures.set(TRIES);
        }
        Some(Attempt { secret: answer?, gate, trial: Some(trial) })
    }
}

/// The system `ssh` puts `user@host` in its prompts, and either may be named `new` or `old`.
fn asks_to_change_password(prompt: &str) -> bool {
    re!(r"(?i)(^|[\s(])(current|old|new)\)?\s[^@]*password").is_match(prompt)
}

/// The free-form prompts of one login. Passwords and passphrases are shared across the fleet; codes
/// are not.
pub struct Dialogue<'a> {
    vault: &'a Vault,
    user: String,
    host: String,
    open: HashMap<String, Attempt>,
    /// This host refused what others accept, or wants what cannot be given.
    is_over: bool,
    /// What the server has said besides its prompts.
    heard: String,
}

impl<'a> Dialogue<'a> {
    pub fn new(vault: &'a Vault, user: &str, host: &str) -> Self {
        Self {
            vault,
            user: user.to_owned(),
            host: host.to_owned(),
            open: HashMap::new(),
            is_over: false,
            heard: String::new(),
        }
    }

    fn password_name(&self) -> String {
        format!("login {}", self.user)
    }

    pub fn can_answer(&self) -> bool {
        let gates = self.vault.gates.borrow();
        let is_given_up =
            gates.get(&self.password_name()).is_some_and(|gate| gate.failures.get() >= TRIES);
        !self.is_over && !is_given_up
    }

    pub fn hear(&mut self, words: &str) {
        self.heard += &format!("{words}\n");
    }

    pub fn last_words(&self) -> String {
        self.heard.clone()
    }

    /// The answers so far were refused.
    pub fn failed(&mut self) {
        self.is_over |= self.open.drain().any(|(_, attempt)| !attempt.rejected());
    }

    pub async fn answer(&mut self, prompt: &str, echo: bool) -> Option<Secret> {
        let prompt = prompt.trim();
        if asks_to_change_password(prompt) {
            self.hear("the password has expired; change it with ssh");
            // The one that was given is right, though no login has proven it.
            self.is_over = true;
            self.open.clear();
            return None;
        }
        let (name, question) = if prompt.contains("passphrase for") {
            (prompt.to_owned(), prompt.to_owned())
        } else if re!(r"(?i)password").is_match(prompt)
            && !re!(r"(?i)one.?time|otp|token|code").is_match(prompt)
        {
            (
                self.password_name(),
                format!("Password for {} (tried on {} first):", self.user, self.host),
            )
        } else {
            return self.vault.ask(&format!("{}: {prompt}", self.host), echo).await;
        };
        // Being asked again means that the last answer was wrong.
        self.is_over |= self.open.remove(&name).is_some_and(|attempt| !attempt.rejected());
        if self.is_over {
            return None;
        }
        let attempt = self.vault.attempt(&name, &question).await?;
        let secret = attempt.secret.clone();
        self.open.insert(name, attempt);
        Some(secret)
    }

    pub fn succeeded(&mut self) {
        self.open.drain().for_each(|(_, attempt)| attempt.accepted());
    }
}

impl Drop for Dialogue<'_> {
    fn drop(&mut self) {
        self.failed();
    }
}

#[test]
fn a_name_in_a_prompt_is_not_taken_for_an_expired_password() {
    for prompt in ["Current password:", "(current) UNIX password:", "(ops@a) Retype new password:"]
    {
        assert!(asks_to_change_password(prompt), "{prompt}");
    }
    for prompt in ["ops@new-gpu01's password:", "(ops@old) Password:", "new@gpu01's password:"] {
        assert!(!asks_to_change_password(prompt), "{prompt}");
    }
}
