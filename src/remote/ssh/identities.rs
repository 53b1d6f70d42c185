//! The keys that `ssh` would offer a host, in its order. They are settled before the host is
//! contacted, as a login that libssh2 cannot finish would still count as a failed one.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine};

use super::agent;
use super::known_hosts::{is_too_short, key_type};
use super::target::Target;

pub enum Identity {
    InAgent {
        socket: PathBuf,
        key: Vec<u8>,
    },
    /// `key` is the public half, where that can be had without a passphrase.
    InFile {
        path: PathBuf,
        key: Option<Vec<u8>>,
        certificate: Option<Public>,
    },
}

#[derive(Clone)]
pub struct Public {
    pub line: String,
    key: Vec<u8>,
}

static HAS_KERBEROS_TICKET: LazyLock<bool> =
    LazyLock::new(|| match std::process::Command::new("klist").arg("-s").output() {
        Ok(output) => output.status.success(),
        Err(_) => {
            let usual = format!("/tmp/krb5cc_{}", rustix::process::getuid().as_raw());
            std::env::var_os("KRB5CCNAME").is_some() || Path::new(&usual).exists()
        }
    });

/// What a `.pub` file holds.
fn public(path: &Path) -> Option<Public> {
    let line = std::fs::read_to_string(path).ok()?;
    let key = BASE64_STANDARD.decode(line.split_whitespace().nth(1)?).ok()?;
    Some(Public { line: line.trim().to_owned(), key })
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
    public(&beside(path, ".pub"))
        .map(|found| found.key)
        .or_else(embedded)
        .or_else(|| Some(public(path)?.key))
}

/// Or is that key itself.
fn certifies(certificate: &[u8], key: &[u8]) -> bool {
    certificate.windows(32).any(|window| key.ends_with(window))
}

fn agent_socket(target: &Target) -> Option<PathBuf> {
    match target.get("identityagent") {
        None if !target.is_default("identityagent") => None,
        None | Some("SSH_AUTH_SOCK") => std::env::var_os("SSH_AUTH_SOCK").map(PathBuf::from),
        Some(name) => {
            name.strip_prefix('$').map_or(Some(name.into()), std::env::var_os).map(PathBuf::from)
        }
    }
}

/// Security keys have a signature format of their own, and libssh2 signs RSA certificates with the
/// wrong hash.
fn check(target: &Target, key: &[u8]) -> Result<(), String> {
    let kind = key_type(key);
    let algorithms: &[&str] = match kind.as_str() {
        "ssh-rsa" => &["rsa-sha2-512", "rsa-sha2-256"],
        own if own.starts_with("ssh-ed25519") || own.starts_with("ecdsa-") => &[own],
        _ => return Err(format!("libssh2 cannot use the {kind} key")),
    };
    let allowed = target.get("pubkeyacceptedalgorithms").or(target.get("pubkeyacceptedkeytypes"));
    let is_allowed =
        |name: &&str| allowed.is_none_or(|list| list.split(',').any(|each| each == *name));
    if !algorithms.iter().all(is_allowed) || is_too_short(target, key) {
        return Err(format!("ssh_config restricts the {kind} key"));
    }
    Ok(())
}

impl Identity {
    fn offered(&self) -> Option<&[u8]> {
        match self {
            Self::InAgent { key, .. } => Some(key),
            Self::InFile { certificate: Some(certificate), .. } => Some(&certificate.key),
            Self::InFile { key, .. } => key.as_deref(),
        }
    }
}

/// An error says why the host is one for the system `ssh`.
pub async fn gather(target: &Target) -> Result<Vec<Identity>, String> {
    if target.is_on("gssapiauthentication") && *HAS_KERBEROS_TICKET {
        return Err("GSSAPI is on, and there is a Kerberos ticket".into());
    } else if target.is_off("pubkeyauthentication") {
        return Ok(Vec::new());
    }
    let files: Vec<_> =
        target.paths("identityfile").into_iter().map(|path| (public_half(&path), path)).collect();
    let beside_keys = files.iter().map(|(_, path)| beside(path, "-cert.pub"));
    let certificates: Vec<_> = target
        .paths("certificatefile")
        .into_iter()
        .chain(beside_keys)
        .filter_map(|path| public(&path))
        .collect();
    let mut identities = Vec::new();
    if let Some(socket) = agent_socket(target) {
        let mut keys = agent::identities(&socket).await;
        let needs_agent = |certificate: &Public| {
            !keys.contains(&certificate.key)
                && keys.iter().any(|key| certifies(&certificate.key, key))
        };
        if certificates.iter().any(needs_agent) {
            return Err("a certificate file goes with a key in the agent".into());
        }
        let is_configured = |key: &[u8]| {
            files
                .iter()
                .filter_map(|(public, _)| public.as_ref())
                .any(|public| certifies(key, public))
        };
        keys.retain(|key| is_configured(key) || !target.is_on("identitiesonly"));
        keys.sort_by_key(|key| !is_configured(key));
        identities
            .extend(keys.into_iter().map(|key| Identity::InAgent { socket: socket.clone(), key }));
    }
    for (key, path) in files.into_iter().filter(|(_, path)| path.exists()) {
        let own = certificates
            .iter()
            .filter(|certificate| key.as_ref().is_none_or(|key| certifies(&certificate.key, key)));
        for certificate in own.cloned().map(Some).chain([None]) {
            let identity = Identity::InFile { path: path.clone(), key: key.clone(), certificate };
            if identity
                .offered()
                .is_none_or(|key| identities.iter().all(|other| other.offered() != Some(key)))
            {
                identities.push(identity);
            }
        }
    }
    identities.iter().filter_map(Identity::offered).try_for_each(|key| check(target, key))?;
    Ok(identities)
}
