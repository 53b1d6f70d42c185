//! A site's own copy of the vendors' repositories.

use std::path::Path;

use base64::Engine;
use serde::{Deserialize, Serialize};

use crate::base::{re, text};

const LARGEST_KEY: usize = 1 << 16;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Mirror {
    pub url: Option<String>,
    /// In base64.
    pub key: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Mirrors {
    pub apt: Mirror,
    pub dnf: Mirror,
}

impl Mirror {
    /// The error follows the name of the flag or key.
    pub fn check_url(url: &str) -> Result<String, String> {
        if re!(r"^(https?://[^\s/@]+|file://?)(/[^\s]*)?$").is_match(url) {
            return Ok(url.into());
        }
        Err("must be an http, https or file URL without a user or password, which belong in \
             apt's auth.conf or the hosts' dnf settings"
            .into())
    }

    pub fn read_key(path: &Path) -> Result<String, String> {
        let key = text::read_bytes(path)?;
        let words = String::from_utf8_lossy(&key);
        let is_binary = key.first() >= Some(&0x80);
        let is_public =
            (is_binary || words.contains("PGP PUBLIC KEY")) && !words.contains("PRIVATE KEY");
        if key.len() > LARGEST_KEY || !is_public {
            return Err(format!("{} is not an OpenPGP public key", path.display()));
        }
        Ok(base64::engine::general_purpose::STANDARD.encode(key))
    }
}
