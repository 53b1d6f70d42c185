//! OpenSSH's verdict on a host key. libssh2's own reader accepts revoked keys and negated patterns,
//! so it is not used.

use std::cell::RefCell;
use std::collections::HashMap;
use std::io::Write;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD, Engine};
use hmac::{KeyInit, Mac};
use sha2::Digest;
use ssh_key::encoding::{Decode, Decoder};
use ssh_key::known_hosts::{self, Entry, HostPatterns};

use super::target::{Target, matches};
use crate::base::text;
use crate::remote::{Cause, Failure, NewKey, OldKey};

#[derive(Clone, Copy, PartialEq)]
enum Marker {
    Plain,
    Revoked,
    Authority,
}

struct Line {
    marker: Marker,
    key: Vec<u8>,
    number: usize,
}

enum Names {
    Patterns(String),
    Hashed(hmac::Hmac<sha1::Sha1>, [u8; 20]),
}

/// Plain names are indexed, so a lookup does not grow with the fleet.
#[derive(Default)]
struct File {
    exact: HashMap<String, Vec<Rc<Line>>>,
    others: Vec<(Names, Rc<Line>)>,
}

#[derive(Default)]
pub struct KnownHosts(RefCell<HashMap<PathBuf, File>>);

pub fn fingerprint(key: &[u8]) -> String {
    format!("SHA256:{}", BASE64_STANDARD_NO_PAD.encode(sha2::Sha256::digest(key)))
}

pub fn key_type(key: &[u8]) -> String {
    Decoder::from_bytes(key).and_then(|mut fields| String::decode(&mut fields)).unwrap_or_default()
}

/// An RSA key with fewer bits than `RequiredRSASize`.
pub fn is_too_short(target: &Target, key: &[u8]) -> bool {
    let least = target.get("requiredrsasize").and_then(|bits| bits.parse().ok()).unwrap_or(1024);
    let modulus = Decoder::from_bytes(key)
        .ok()
        .filter(|_| key_type(key) == "ssh-rsa")
        .and_then(|mut fields| (0..3).map(|_| Vec::<u8>::decode(&mut fields).ok()).last()?);
    modulus.is_some_and(|bytes| {
        let zeros = bytes.iter().position(|byte| *byte != 0).unwrap_or(0);
        (bytes.len() - zeros) * 8
            - bytes.get(zeros).map_or(0, |first| first.leading_zeros() as usize)
            < least
    })
}

impl File {
    fn read(path: &Path) -> Self {
        let mut file = Self::default();
        for (index, line) in
            text::decode(&std::fs::read(path).unwrap_or_default()).lines().enumerate()
        {
            file.add(line, index + 1);
        }
        file
    }

    /// A line that cannot be read is skipped, as OpenSSH skips it.
    fn add(&mut self, text: &str, number: usize) -> Option<()> {
        let entry: Entry = known_hosts::KnownHosts::new(text).next()?.ok()?;
        let marker = match entry.marker() {
            Some(known_hosts::Marker::Revoked) => Marker::Revoked,
            Some(known_hosts::Marker::CertAuthority) => Marker::Authority,
            None => Marker::Plain,
        };
        let line = Rc::new(Line { marker, key: entry.public_key().to_bytes().ok()?, number });
        match entry.host_patterns() {
            HostPatterns::HashedName { salt, hash } => {
                self.others.push((Names::Hashed(KeyInit::new_from_slice(salt).ok()?, *hash), line));
            }
            HostPatterns::Patterns(names) if names.concat().contains(['*', '?', '!']) => {
                self.others.push((Names::Patterns(names.join(",").to_lowercase()), line));
            }
            HostPatterns::Patterns(names) => {
                for name in names {
                    self.exact.entry(name.to_lowercase()).or_default().push(line.clone());
                }
            }
        }
        Some(())
    }

    fn lines(&self, name: &str) -> impl Iterator<Item = &Rc<Line>> {
        let others = self.others.iter().filter(move |(names, _)| match names {
            Names::Patterns(patterns) => matches(patterns.split(','), name),
            Names::Hashed(mac, hash) => mac.clone().chain_update(name).verify_slice(hash).is_ok(),
        });
        self.exact.get(name).into_iter().flatten().chain(others.map(|(_, line)| line))
    }
}

fn own_files(target: &Target) -> Vec<PathBuf> {
    target.listed_paths("userknownhostsfile")
}

fn lookup_name(target: &Target) -> String {
    match (target.get("hostkeyalias"), target.port) {
        (Some(alias), _) => alias.to_lowercase(),
        (None, 22) => target.hostname.clone(),
        (None, port) => format!("[{}]:{port}", target.hostname),
    }
}

impl KnownHosts {
    pub fn forget(&self) {
        self.0.borrow_mut().clear();
    }

    fn lines(&self, target: &Target, name: &str) -> Vec<(PathBuf, Rc<Line>)> {
        let shared = target.listed_paths("globalknownhostsfile");
        let mut files = self.0.borrow_mut();
        let mut found = Vec::new();
        for path in own_files(target).into_iter().chain(shared) {
            let file = files.entry(path.clone()).or_insert_with(|| File::read(&path));
            found.extend(file.lines(name).map(|line| (path.clone(), line.clone())));
        }
        found
    }

    /// Host-key algorithms, those of the keys we know first: otherwise a host with two keys would
    /// seem to have changed.
    pub fn algorithms(&self, target: &Target) -> String {
        let lines = self.lines(target, &lookup_name(target));
        let known = |algorithm: &str| {
            let kind = if algorithm.starts_with("rsa-") { "ssh-rsa" } else { algorithm };
            lines
                .iter()
                .any(|(_, line)| line.marker == Marker::Plain && key_type(&line.key) == kind)
        };
        let mut list: Vec<_> = target
            .get("hostkeyalgorithms")
            .unwrap_or_default()
            .split(',')
            .filter(|name| !name.contains("-cert-"))
            .collect();
        if target.is_default("hostkeyalgorithms") {
            list.sort_by_key(|algorithm| !known(algorithm));
        }
        list.join(",")
    }

    /// Only `ssh` can weigh an authority or a revoked key against the host's certificate.
    pub fn has_marked_line(&self, target: &Target) -> bool {
        let lines =
            [lookup_name(target), target.hostname.clone()].map(|name| self.lines(target, &name));
        lines.iter().flatten().any(|(_, line)| line.marker != Marker::Plain)
    }

    /// What trusting a key would add, and which keys it would replace.
    pub fn proposal(&self, target: &Target, key: &[u8]) -> NewKey {
        let name = lookup_name(target);
        let names = if target.is_on("hashknownhosts") { hashed(&name) } else { name.clone() };
        let own = own_files(target);
        let old =
            self.lines(target, &name).into_iter().filter(|(_, line)| line.marker == Marker::Plain);
        NewKey {
            fingerprint: format!("{} {}", key_type(key), fingerprint(key)),
            file: own.first().cloned().unwrap_or("/dev/null".into()),
            line: format!("{names} {} {}", key_type(key), BASE64_STANDARD.encode(key)),
            old: old
                .map(|(file, line)| OldKey {
                    is_own: own.contains(&file),
                    file,
                    fingerprint: fingerprint(&line.key),
                })
                .collect(),
            name,
        }
    }

    /// For a host without [marked lines](Self::has_marked_line).
    pub fn judge(&self, target: &Target, key: &[u8]) -> Result<(), Failure> {
        if is_too_short(target, key) {
            return Err(Failure::new(
                Cause::Config,
                "the host's RSA key is shorter than RequiredRSASize",
            ));
        }
        let name = lookup_name(target);
        let lines = self.lines(target, &name);
        let has_key = |lines: &[(PathBuf, Rc<Line>)]| lines.iter().any(|(_, line)| line.key == key);
        // With no entry for the port, OpenSSH accepts a match under the bare name, but not a
        // mismatch as a change.
        let is_known_without_port = || {
            lines.is_empty()
                && name.starts_with('[')
                && has_key(&self.lines(target, &target.hostname))
        };
        if has_key(&lines) || is_known_without_port() {
            return Ok(());
        }
        let entry = self.proposal(target, key);
        let offered = format!("{name} offered {}", entry.fingerprint);
        let failure = match (lines.first(), target.get("stricthostkeychecking")) {
            (Some((path, line)), _) => Failure::new(
                Cause::ChangedKey,
                format!("{offered}; see {}:{}", path.display(), line.number),
            ),
            (None, Some("no" | "false" | "accept-new")) => {
                let _ = append(&entry);
                self.0.borrow_mut().entry(entry.file).or_default().add(&entry.line, 0);
                return Ok(());
            }
            (None, _) => Failure::new(Cause::NewKey, offered),
        };
        Err(Failure { key: Some(Box::new(entry)), ..failure })
    }
}

/// A line without one host's name. Other names on it stay, and so does a wildcard, which other hosts
/// may need.
fn without_name(line: &str, name: &str) -> String {
    let mut file = File::default();
    file.add(line, 0);
    let Some((names, rest)) = line.trim_start().split_once([' ', '\t']) else { return line.into() };
    if !file.lines(name).any(|found| found.marker == Marker::Plain) {
        return line.into();
    }
    let others: Vec<_> = names
        .split(',')
        .filter(|each| !each.starts_with('|') && !each.eq_ignore_ascii_case(name))
        .collect();
    if others.is_empty() { String::new() } else { format!("{} {rest}", others.join(",")) }
}

/// In one rename.
fn forget_name(path: &Path, name: &str) -> std::io::Result<()> {
    let path = path.canonicalize()?;
    let old = std::fs::read_to_string(&path)?;
    let mut new = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(Path::new(".")))?;
    new.write_all(
        old.split_inclusive('\n')
            .map(|line| without_name(line, name))
            .collect::<String>()
            .as_bytes(),
    )?;
    new.as_file().set_permissions(path.metadata()?.permissions())?;
    new.as_file().sync_all()?;
    new.persist(&path).map(drop).map_err(|error| error.error)
}

/// Adds a key, in place of those that the operator's own files have under that name.
pub fn trust(key: &NewKey) -> Result<(), String> {
    for old in key.old.iter().filter(|old| old.is_own) {
        forget_name(&old.file, &key.name).map_err(|error| {
            format!("cannot write {}: {}", old.file.display(), text::io_reason(&error))
        })?;
    }
    append(key)
}

fn hashed(name: &str) -> String {
    let salt: [u8; 20] = std::array::from_fn(|_| fastrand::u8(..));
    let mac = <hmac::Hmac<sha1::Sha1> as KeyInit>::new_from_slice(&salt)
        .expect("HMAC takes a key of any length");
    format!(
        "|1|{}|{}",
        BASE64_STANDARD.encode(salt),
        BASE64_STANDARD.encode(mac.chain_update(name).finalize().into_bytes())
    )
}

fn append(key: &NewKey) -> Result<(), String> {
    let write = || {
        std::fs::DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(key.file.parent().unwrap_or(Path::new(".")))?;
        let unfinished =
            std::fs::read(&key.file).is_ok_and(|old| old.last().is_some_and(|&byte| byte != b'\n'));
        let mut file =
            std::fs::OpenOptions::new().append(true).create(true).mode(0o600).open(&key.file)?;
        file.write_all(format!("{}{}\n", if unfinished { "\n" } else { "" }, key.line).as_bytes())
    };
    write().map_err(|error| {
        format!("cannot write {}: {}", key.file.display(), text::io_reason(&error))
    })
}
