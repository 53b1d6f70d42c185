//! SSH signatures over a record's last hash, made and checked by `ssh-keygen`, which knows agents
//! and hardware keys.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use crate::base::{re, text};
use crate::facts::capture;

const NAMESPACE: &str = "sharpdeck";

#[derive(Debug, thiserror::Error)]
pub enum SignatureError {
    /// Nothing is known about the signature.
    #[error("cannot run ssh-keygen: {}", text::io_reason(.0))]
    CannotRun(#[from] std::io::Error),
    #[error("{0}")]
    Refused(String),
}

fn keygen(arguments: &[&std::ffi::OsStr], hash: &str) -> Result<String, SignatureError> {
    let mut child = Command::new("ssh-keygen")
        .env("TZ", "UTC")
        .arg("-Y")
        .args(arguments)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()?;
    let _ = child.stdin.take().map(|mut input| writeln!(input, "{hash}"));
    let output = child.wait_with_output()?;
    let said = String::from_utf8_lossy(if output.status.success() {
        &output.stdout
    } else {
        &output.stderr
    });
    if output.status.success() {
        Ok(said.into_owned())
    } else {
        Err(SignatureError::Refused(text::last_line(&said)))
    }
}

/// Finds a key that cannot be read before the session rather than after it.
pub fn check_key(key: &Path) -> Result<(), String> {
    std::fs::File::open(key).map_err(|error| {
        format!("cannot read the signing key {}: {}", key.display(), text::io_reason(&error))
    })?;
    // On a terminal a passphrase can be asked for at the end, and is not asked for twice.
    if !std::io::IsTerminal::is_terminal(&std::io::stdin()) {
        sign(key, "a trial").map_err(|why| format!("cannot sign with {}: {why}", key.display()))?;
    }
    Ok(())
}

pub fn sign(key: &Path, hash: &str) -> Result<String, SignatureError> {
    keygen(
        &[
            "sign".as_ref(),
            "-q".as_ref(),
            "-n".as_ref(),
            NAMESPACE.as_ref(),
            "-f".as_ref(),
            key.as_ref(),
        ],
        hash,
    )
}

/// Who signed: a principal from `signers`, or without that file only the key's fingerprint.
pub fn signer(
    signature: &str,
    hash: &str,
    signers: Option<&Path>,
    started: Option<jiff::Timestamp>,
) -> Result<String, SignatureError> {
    let mut file = tempfile::NamedTempFile::new()?;
    file.write_all(signature.as_bytes())?;
    let common = ["-n".as_ref(), NAMESPACE.as_ref(), "-s".as_ref(), file.path().as_os_str()];
    let good = keygen(&[&["check-novalidate".as_ref()], &common[..]].concat(), hash)?;
    let Some(signers) = signers else {
        return Ok(format!(
            "{}, which nothing here vouches for",
            capture(re!(r"(SHA256:\S+)"), &good).unwrap_or("a key")
        ));
    };
    // `find-principals` stops at the first line with the key, which may be for another namespace.
    let listed = text::read_file(signers).unwrap_or_default();
    let listed = listed.lines().filter_map(|line| capture(re!(r#"^\s*"?([^#\s,"]+)"#), line));
    let vouched = |options: &[&std::ffi::OsStr]| {
        let finding =
            ["find-principals".as_ref(), "-f".as_ref(), signers.as_ref(), common[2], common[3]];
        let found = keygen(&[&finding, options].concat(), hash).ok()?;
        let verifies = |principal: &&str| {
            let verifying = [
                "verify".as_ref(),
                "-f".as_ref(),
                signers.as_os_str(),
                "-I".as_ref(),
                principal.as_ref(),
            ];
            keygen(&[&verifying, &common[..], options].concat(), hash).is_ok()
        };
        found
            .lines()
            .map(str::to_owned)
            .chain(listed.clone().map(str::to_owned))
            .find(|each| verifies(&each.as_str()))
    };
    let at_its_time = || {
        let option = format!("-Overify-time={}", started?.strftime("%Y%m%d%H%M%S"));
        let principal = vouched(&[option.as_ref()])?;
        Some(format!("{principal}, whose key has expired but held at the record's own time"))
    };
    vouched(&[]).or_else(at_its_time).ok_or_else(|| {
        SignatureError::Refused(format!(
            "its key is not in {}, now or at the record's time",
            signers.display()
        ))
    })
}
