//! Who answered on a host, or why nobody did.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::base::{text, worded};

worded! {
    pub enum Cause {
        Name = "name", Refused = "refused", Timeout = "timeout", NoRoute = "no_route", Auth = "auth",
        NewKey = "new_key", ChangedKey = "changed_key", RevokedKey = "revoked_key", Bastion = "bastion",
        Handshake = "handshake", Shell = "shell", Config = "config", Lost = "lost", Proxy = "proxy",
    }
}

pub const HUNG_UP: &str = "the server hung up during the login";

/// Why a host was not reached.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    pub cause: Cause,
    pub detail: String,
    /// The server's own words on a refused login.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub words: String,
    /// A key that the operator may choose to trust.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub key: Option<Box<NewKey>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NewKey {
    pub fingerprint: String,
    pub file: PathBuf,
    pub line: String,
    /// The host as `known_hosts` names it, and the keys that it has there now.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub name: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub old: Vec<OldKey>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OldKey {
    pub fingerprint: String,
    pub file: PathBuf,
    /// The file is the operator's, and not the whole machine's.
    pub is_own: bool,
}

impl Failure {
    pub fn new(cause: Cause, detail: impl Into<String>) -> Self {
        Self { cause, detail: detail.into(), words: String::new(), key: None }
    }

    /// A refused login. A long banner may come before the reason, so the end of `said` is kept.
    pub fn refusal(detail: impl Into<String>, said: &str) -> Self {
        let lines: Vec<_> = said.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
        let words = text::shorten(&lines[lines.len().saturating_sub(2)..].join(" "), 200);
        Self { words, ..Self::new(Cause::Auth, detail) }
    }

    /// A login that the server left without a word: PAM may have refused the account, or sshd died.
    pub fn is_silent_hang_up(&self) -> bool {
        self.cause == Cause::Auth && self.detail == HUNG_UP && self.words.is_empty()
    }

    /// The same words for every host with this cause.
    pub fn summary(&self) -> String {
        match self.cause {
            Cause::Name => "the name does not resolve",
            Cause::Refused => "connection refused",
            Cause::Timeout => "no answer in time",
            Cause::NoRoute => "no route to the host",
            Cause::Auth if self.words.is_empty() => "login refused",
            Cause::Auth => return format!("login refused: {}", self.words),
            Cause::NewKey => "the host key is not known yet",
            Cause::ChangedKey => "the host key has CHANGED",
            Cause::RevokedKey => "the host key is revoked",
            Cause::Handshake => "the SSH handshake failed",
            Cause::Shell => "logged in, but no shell started",
            Cause::Lost => "the connection was lost",
            Cause::Bastion | Cause::Config | Cause::Proxy => &self.detail,
        }
        .to_owned()
    }

    /// Whether to try again unasked. A refused login is not repeated: that locks accounts.
    pub fn may_pass(&self) -> bool {
        !matches!(
            self.cause,
            Cause::Auth
                | Cause::Proxy
                | Cause::Config
                | Cause::NewKey
                | Cause::ChangedKey
                | Cause::RevokedKey
        )
    }
}

/// Who answered, and how we got there.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Peer {
    pub address: String,
    pub user: String,
    pub host_key: Option<String>,
    /// The fingerprint of our key, or the name of another method.
    pub login: Option<String>,
    pub bastion: Option<String>,
    pub transport: String,
    /// Why the system `ssh` was used.
    pub reason: Option<String>,
}
