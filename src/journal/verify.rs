//! Checking a record's chain and seal, in one pass and constant memory.

use std::path::Path;

use serde::Serialize;

use super::chain::{NO_HASH, link, seal};
use super::reader::Lines;
use super::signature;
use super::signature::SignatureError;
use crate::base::{hash, re, worded};

worded! {
    pub enum Verdict { Intact = "intact", Unfinished = "unfinished", Broken = "broken" }
}

#[derive(Debug, Serialize)]
pub struct Verification {
    pub verdict: Verdict,
    pub lines: u64,
    /// The first line that is wrong.
    pub line: Option<u64>,
    pub detail: String,
    /// The hash that was printed when the session ended.
    pub last_hash: Option<String>,
    pub signer: Option<String>,
}

fn broken(line: u64, detail: impl Into<String>) -> Verification {
    Verification {
        verdict: Verdict::Broken,
        lines: line,
        line: Some(line),
        detail: detail.into(),
        last_hash: None,
        signer: None,
    }
}

fn unfinished(lines: u64, detail: &str) -> Verification {
    Verification { verdict: Verdict::Unfinished, line: None, ..broken(lines, detail) }
}

/// Line `seq` does not name the line before. Either may be the changed one: the next line tells
/// which.
fn blame(lines: &mut Lines, seq: u64) -> Result<Verification, String> {
    if !lines.line().starts_with(format!("{{\"seq\":{seq},").as_bytes()) {
        return Ok(broken(seq, "it was changed or moved, or a line before it was removed"));
    }
    let own = hash::sha256(lines.line());
    let is_seal = lines.line().ends_with(b"\"type\":\"seal\"}");
    let is_vouched_for = if lines.advance()? {
        lines.line().starts_with(link(seq + 1, &own).as_bytes())
    } else {
        is_seal
    };
    Ok(broken(if is_vouched_for && seq > 1 { seq - 1 } else { seq }, "it was changed"))
}

fn check_seal(
    lines: &mut Lines,
    seq: u64,
    last: String,
    is_signed: bool,
    signers: Option<&Path>,
) -> Result<Verification, String> {
    let line = String::from_utf8_lossy(lines.line()).into_owned();
    let signature = serde_json::from_str::<serde_json::Value>(&line)
        .ok()
        .and_then(|seal| Some(seal.get("signature")?.as_str()?.to_owned()));
    let is_well_formed = signature.as_ref().is_none_or(|text| {
        re!(r"^-----BEGIN SSH SIGNATURE-----\n([A-Za-z0-9+/=]+\n)+-----END SSH SIGNATURE-----\n$").is_match(text)
    });
    if line != seal(seq, &last, signature.as_deref())
        || signature.is_some() != is_signed
        || !is_well_formed
    {
        return Ok(if lines.is_torn() && signature.is_none() {
            unfinished(seq - 1, "its seal is torn")
        } else {
            broken(seq, "the seal was changed")
        });
    }
    while lines.advance()? {
        if !lines.line().is_empty() {
            return Ok(broken(seq + 1, "it follows the seal"));
        }
    }
    let started = || super::header(&lines.path).map(|header| header.origin());
    Ok(
        match (
            signature.map(|text| signature::signer(&text, &last, signers, started())).transpose(),
            signers,
        ) {
            (Err(error @ SignatureError::CannotRun(_)), _) => return Err(error.to_string()),
            (Err(reason), _) => broken(seq, format!("the signature is not good: {reason}")),
            (Ok(None), Some(_)) => broken(seq, "it is not signed"),
            (Ok(signer), _) => Verification {
                verdict: Verdict::Intact,
                line: None,
                last_hash: Some(last),
                signer,
                ..broken(seq, "")
            },
        },
    )
}

/// If this is the line that ends a session, whether the seal after it is signed.
fn closes(line: &[u8]) -> Option<bool> {
    const LONGEST: usize = 256;
    let line = str::from_utf8(Some(line).filter(|line| line.len() < LONGEST)?).ok()?;
    let parts =
        re!(r#","type":"closed","signed":(true|false)(,"changes":\d+)?\}$"#).captures(line)?;
    Some(&parts[1] == "true")
}

pub fn verify(path: &Path, signers: Option<&Path>) -> Result<Verification, String> {
    let mut lines = Lines::open(path)?;
    let mut seq = 0;
    let mut previous = NO_HASH.to_owned();
    let mut closing = None;
    while lines.advance()? {
        seq += 1;
        let line = lines.line();
        let expected = link(seq, &previous);
        if lines.is_torn() && closing.is_none()
            || lines.is_torn() && expected.as_bytes().starts_with(line)
        {
            return Ok(unfinished(seq - 1, "its last line is torn, and only that line is lost"));
        } else if !line.starts_with(expected.as_bytes()) {
            return blame(&mut lines, seq);
        } else if let Some(is_signed) = closing {
            return check_seal(&mut lines, seq, previous, is_signed, signers);
        }
        closing = closes(line);
        previous = hash::sha256(line);
    }
    Ok(unfinished(
        seq,
        "it was never closed: the session is still open, or it crashed, or the end was cut off",
    ))
}
