//! `trust`: taking the keys of new hosts, and of hosts that were made anew.

use std::sync::Arc;

use serde_json::json;

use super::ask;
use super::exit::{Exit, Stop};
use super::task::Task;
use crate::engine::read;
use crate::remote::{Cause, NewKey};
use crate::report;
use crate::report::findings::Rest;

/// Whether a line of the file has both the host and its key, as a fingerprint or in full.
fn is_vouched_for(fingerprints: &str, host: &str, key: &NewKey) -> bool {
    let proofs =
        [&key.fingerprint, &key.line].map(|text| text.rsplit(' ').next().unwrap_or_default());
    fingerprints.lines().filter(|line| !line.trim_start().starts_with('#')).any(|line| {
        let mut words = line.split(|c: char| c.is_whitespace() || ",;\"".contains(c));
        let is_host = |word: &str| {
            [host, &key.name]
                .iter()
                .any(|name| name.eq_ignore_ascii_case(word.trim_end_matches(':')))
        };
        words.clone().any(is_host) && words.any(|word| proofs.contains(&word))
    })
}

fn describe(host: &str, key: &NewKey) -> String {
    let old: String = key
        .old
        .iter()
        .map(|old| format!("\n    in place of {} in {}", old.fingerprint, old.file.display()))
        .collect();
    format!("{host}  {}{old}", key.fingerprint)
}

impl Task<'_> {
    fn offered(&self, cause: Cause) -> Vec<(Arc<str>, NewKey)> {
        self.engine
            .state()
            .offered_keys(cause)
            .map(|(host, key)| (host.clone(), key.clone()))
            .collect()
    }

    pub async fn trust(&self, replaces: bool, fingerprints: Option<&str>) -> Result<Exit, Stop> {
        let engine = self.engine;
        read::connect_all(engine).await;
        let mut offered = self.offered(Cause::NewKey);
        let mut changed = self.offered(Cause::ChangedKey);
        if replaces {
            // An inventory's management hosts come along unasked, and keep their keys.
            offered
                .extend(changed.extract_if(.., |(host, _)| !engine.fleet.implied.contains(host)));
        }
        let (taken, doubted): (Vec<_>, Vec<_>) = offered.into_iter().partition(|(host, key)| {
            fingerprints.is_none_or(|file| is_vouched_for(file, host, key))
        });
        let mut lines: Vec<_> = taken.iter().map(|(host, key)| describe(host, key)).collect();
        lines.extend(doubted.iter().map(|(host, key)| {
            format!(
                "{host}  {} is NOT in the file of fingerprints, and is refused",
                key.fingerprint
            )
        }));
        lines.extend(
            changed.iter().map(|(host, _)| {
                format!("{host}  has another key than is known; --replace takes it")
            }),
        );
        if lines.is_empty() {
            lines.push("No host offers a new key.".into());
        }
        self.show(lines)?;
        for (host, _) in &doubted {
            engine.recorder.notice(format!("{host}'s key is not in the file of fingerprints"));
        }
        let keys: Vec<_> = taken.into_iter().map(|(host, key)| (host, key.fingerprint)).collect();
        if !keys.is_empty() && !self.common.dry_run {
            ask::consent(self.common, None)
                .await
                .map_err(|why| engine.recorder.refuse("trust these keys", why))?;
            crate::engine::trust::trust(engine, &keys)?;
            read::connect_all(engine).await;
        }
        let findings = self.findings(|finding| finding.check == "ssh.reach");
        let exit = self.report(
            &findings,
            |_| json!({ "keys": keys }),
            |_| report::findings::list(&findings, Rest::Passes),
        )?;
        Ok(if doubted.is_empty() { exit } else { Exit::Refused })
    }
}
