//! Masking secrets: those that were typed, then known shapes. Nothing is guessed from entropy,
//! which would eat GUIDs and checksums.

use std::borrow::Cow;

use serde_json::Value;

use super::Event;
use crate::base::re;
use crate::remote::Secret;

/// The places that hold only our own words, ids and host names, by their whole path in an event. A
/// password that equals one of those must not corrupt the record. Every other place is masked, so a
/// new field is too.
const STRUCTURAL: &str = "type host hosts started groups id script fact platform order offers plan change \
         unmended check code parts load failure.cause output.outcome ending.outcome ending.cause \
         profile.role profile.status steps.status changed.id changed.check changed.status \
         changed.code changed.hosts changed.parts changed.dependents changed.fix.do \
         changed.against changed.unrun changed.suspect culprits.status culprits.hosts \
         culprits.parts culprits.fix.do culprits.symptoms values subnets.host subnets.duty \
         subnets.bad_links.fault subnets.trees.type trial.load trial.kind trial.hosts \
         trial.hello.cause trial.hello.trees plan.id plan.reach plan.findings plan.checks \
         plan.faults plan.undoes plan.left.outcome plan.left.cause plan.groups.hosts \
         plan.groups.via plan.groups.ops.op plan.groups.ops.change plan.groups.ops.nodes \
         plan.groups.ops.service plan.groups.ops.firewall plan.groups.ops.manager";

fn is_structural(path: &str, value: &Value) -> bool {
    match (path, value) {
        // In one event it is an id, and in another the plan itself.
        ("plan", Value::Object(_)) => false,
        // A string in these lists is a node set, or the name of a variant.
        ("plan.left" | "plan.groups.ops.key", Value::String(word)) => {
            path == "plan.left" || word == "unsigned"
        }
        _ => STRUCTURAL.split(' ').any(|each| each == path),
    }
}

fn may_hold_one(text: &str) -> bool {
    re!(r"(?i-u:passw|passphrase|token|secret|(?:m|sa|vs|cc|n2n|access)_key|api[_-]?key|PRIVATE KEY|bearer |basic )|://[^/ ]*@|nvapi-|hf_|gh[pousr]_|AKIA").is_match(text)
}

pub fn text<'a>(text: &'a str, typed: &[Secret]) -> Cow<'a, str> {
    let mut text = Cow::Borrowed(text);
    let mut typed: Vec<_> =
        typed.iter().map(Secret::expose).filter(|secret| !secret.is_empty()).collect();
    typed.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
    for secret in typed {
        if text.contains(secret) {
            text = text.replace(secret, "[masked:typed]").into();
        }
    }
    if !may_hold_one(&text) {
        return text;
    }
    let rules = [
        (
            re!(r"(?s)-----BEGIN [A-Z0-9 ]*PRIVATE KEY.*?(?:-----END [A-Z0-9 ]*-----|\z)"),
            "[masked:private key]",
        ),
        (re!(r"(://)[^/\s@]+@"), "$1[masked:credentials]@"),
        (re!(r"(?i)\b(bearer|authorization: basic) +[\w.~+/=-]{8,}"), "$1 [masked:token]"),
        (
            re!(r"\b(?:nvapi-[\w-]{16,}|hf_[A-Za-z0-9]{16,}|gh[pousr]_\w{20,}|AKIA[A-Z0-9]{16})"),
            "[masked:token]",
        ),
        (
            re!(r"(?i)\b((?:m|sm|sa|am|vs|cc|n2n)_key(?:_seed)?\b[ \t=:.]+)(?:0x[0-9a-f]+|\d+)"),
            "$1[masked:management key]",
        ),
        (
            re!(
                r#"(?i)((?:password|passwd|passphrase|token|secret|api[_-]?key|(?:secret|access)_key)["']?[ \t]*(?:=[ \t]*|:[ \t]*["']))(?:"[^"\n]*"|'[^'\n]*'|[^\s"'&\[][^\s"']*)"#
            ),
            "$1[masked:password]",
        ),
        (
            re!(
                r"(?im)(--(?:password|token|secret)[ \t]+|^[ \t]*\w*(?:password|token|secret):[ \t]+)[^\s\[]\S*"
            ),
            "$1[masked:password]",
        ),
    ];
    for (pattern, replacement) in rules {
        if let Cow::Owned(masked) = pattern.replace_all(&text, replacement) {
            text = masked.into();
        }
    }
    text
}

fn walk(path: &str, value: &mut Value, typed: &[Secret]) {
    if is_structural(path, value) {
        return;
    }
    match value {
        Value::String(string) => *string = text(string, typed).into_owned(),
        Value::Array(items) => items.iter_mut().for_each(|item| walk(path, item, typed)),
        Value::Object(fields) => {
            for (key, value) in fields {
                walk(format!("{path}.{key}").trim_start_matches('.'), value, typed);
            }
        }
        _ => {}
    }
}

/// The event with its secrets masked, and its JSON.
pub fn event(event: Event, typed: &[Secret]) -> (Event, String) {
    let json = serde_json::to_string(&event).expect("events have string keys");
    let escaped = |secret: &Secret| serde_json::to_string(secret.expose()).unwrap_or_default();
    if !may_hold_one(&json)
        && !typed.iter().map(escaped).any(|secret| json.contains(&secret[1..secret.len() - 1]))
    {
        return (event, json);
    }
    let mut value: Value = serde_json::from_str(&json).expect("it was just written");
    walk("", &mut value, typed);
    let masked = serde_json::from_value(value).unwrap_or(Event::Notice {
        text: "an event was dropped: a typed secret is one of its own words".into(),
    });
    let json = serde_json::to_string(&masked).expect("events have string keys");
    (masked, json)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_go_and_evidence_stays() {
        let typed = [Secret::new("tr0ub4dor".into())];
        for secret in [
            "it is tr0ub4dor.",
            "deb https://me:tr0ub@mirror/x",
            "m_key 0xtr0",
            "proxy_password = tr0ub",
            "NGC_API_KEY=tr0ub",
            r#"{"token": "tr0ub"}"#,
            "Authorization: Bearer tr0ub.abcdef",
            "-----BEGIN RSA PRIVATE KEY-----\ntr0ub",
            "mysql --password tr0ub",
            "password: tr0ub",
            "PASSWORD='a tr0ub'",
        ] {
            let secret = secret.replace("0xtr0", "0xabc0123");
            let masked = text(&secret, &typed);
            assert!(
                masked.contains("[masked:")
                    && !masked.contains("tr0")
                    && !masked.contains("abc0123"),
                "{masked}"
            );
        }
        for evidence in [
            "port guid:0x0002c90300a00001 resv_key: tree_type:LLT",
            "m_key_lease_period 60",
            "sudo: a password is required",
            "host_key SHA256:abc",
        ] {
            assert_eq!(text(evidence, &typed), evidence);
        }
    }

    #[test]
    fn no_password_breaks_an_event_and_no_new_field_escapes() {
        let typed: Vec<_> = vec![Secret::new("a".into())];
        let mut old = crate::journal::Reader::open(
            concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/format-1.jsonl").as_ref(),
        )
        .unwrap();
        while let Some((_, each)) = old.next().unwrap() {
            let (masked, json) = event(each.clone(), &typed);
            assert_eq!(
                std::mem::discriminant(&masked),
                std::mem::discriminant(&each),
                "{json} from {each:?}"
            );
        }
        let mut new = serde_json::json!({ "new": { "id": "a", "kind": "a" } });
        walk("", &mut new, &typed);
        assert_eq!(new.to_string().matches("[masked:typed]").count(), 2);
    }

    #[test]
    fn a_password_that_is_one_of_our_words_leaves_the_event_whole() {
        let note =
            Event::Note { hosts: crate::inventory::NodeSet::one("note"), text: "a note".into() };
        let (_, json) = event(note, &[Secret::new("note".into())]);
        assert_eq!(json, r#"{"type":"note","hosts":"note","text":"a [masked:typed]"}"#);
    }
}
