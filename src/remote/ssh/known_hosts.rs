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

use super::config::{Target, matches};
use crate::base::text;
use crate::remote::{Cause, Failure, NewKey};

const ALGORITHMS: &str = "ssh-ed25519,ecdsa-sha2-nistp256,ecdsa-sha2-nistp384,ecdsa-sha2-nistp521,rsa-sha2-512,rsa-sha2-256";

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

pub enum Verdict {
    Trusted,
    Refused(Failure),
    /// Only a certificate can settle it, and libssh2 cannot check one.
    Authority(Failure),
}

pub fn fingerprint(key: &[u8]) -> String {
    format!("SHA256:{}", BASE64_STANDARD_NO_PAD.encode(sha2::Sha256::digest(key)))
}

pub fn key_type(key: &[u8]) -> String {
    Decoder::from_bytes(key).and_then(|mut fields| String::decode(&mut fields)).unwrap_or_default()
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
    target.paths("userknownhostsfile", &["~/.ssh/known_hosts", "~/.ssh/known_hosts2"])
}

fn lookup_name(target: &Target) -> String {
    match (target.word("hostkeyalias"), target.port) {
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
        let shared = target.paths(
            "globalknownhostsfile",
            &["/etc/ssh/ssh_known_hosts", "/etc/ssh/ssh_known_hosts2"],
        );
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
            .unwrap_or(ALGORITHMS)
            .split(',')
            .filter(|name| !name.contains("-cert-"))
            .collect();
        list.sort_by_key(|algorithm| !known(algorithm));
        list.join(",")
    }

    pub fn judge(&self, target: &Target, key: &[u8]) -> Verdict {
        let name = lookup_name(target);
        let mut lines = self.lines(target, &name);
        // With no entry for the port, OpenSSH accepts a match under the bare name, but not a
        // mismatch as a change.
        if !lines.iter().any(|(_, line)| line.marker == Marker::Plain) && name.starts_with('[') {
            lines.extend(
                self.lines(target, &target.hostname)
                    .into_iter()
                    .filter(|(_, line)| line.key == key || line.marker == Marker::Authority),
            );
        }
        let find = |marker, same: bool| {
            lines.iter().find(|(_, line)| line.marker == marker && (line.key == key) == same)
        };
        let offered = format!("{} {}", key_type(key), fingerprint(key));
        let refuse = |cause, (path, line): &(PathBuf, Rc<Line>)| {
            Verdict::Refused(Failure::new(
                cause,
                format!("{name} offered {offered}; see {}:{}", path.display(), line.number),
            ))
        };
        let mut new = Failure::new(Cause::NewKey, format!("{name} offered {offered}"));
        if let Some(entry) = find(Marker::Revoked, true) {
            return refuse(Cause::RevokedKey, entry);
        } else if find(Marker::Plain, true).is_some() {
            return Verdict::Trusted;
        } else if let Some(entry) = find(Marker::Plain, false) {
            return refuse(Cause::ChangedKey, entry);
        } else if find(Marker::Authority, false).is_some() {
            return Verdict::Authority(new);
        }
        let names = if target.is_on("hashknownhosts") { hashed(&name) } else { name.clone() };
        let line = format!("{names} {} {}", key_type(key), BASE64_STANDARD.encode(key));
        let file = own_files(target).into_iter().next().unwrap_or("/dev/null".into());
        let entry = NewKey { fingerprint: offered, file, line };
        match target.word("stricthostkeychecking").unwrap_or_default().to_lowercase().as_str() {
            "no" | "off" | "false" | "accept-new" => {
                let _ = append(&entry);
                self.0.borrow_mut().entry(entry.file).or_default().add(&entry.line, 0);
                return Verdict::Trusted;
            }
            "yes" | "true" => {
                new.detail += "; StrictHostKeyChecking is yes, so add it to known_hosts yourself"
            }
            _ => new.key = Some(Box::new(entry)),
        }
        Verdict::Refused(new)
    }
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

pub fn append(key: &NewKey) -> Result<(), String> {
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
