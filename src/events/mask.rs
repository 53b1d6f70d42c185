//! Masking secrets: those that were typed, then known shapes. Nothing is guessed from entropy, which would eat GUIDs and checksums.

use std::borrow::Cow;

use serde_json::Value;

use super::Event;
use crate::base::re;
use crate::remote::Secret;

/// Keys whose values are our own words or host names. A password that equals one must not corrupt the record.
const STRUCTURAL: &[&str] = &[
    "type", "host", "hosts", "nodes", "unmended", "status", "check", "outcome", "cause", "op",
    "do", "role", "reach", "platform", "kind", "fault", "manager", "fact", "id", "plan", "change",
    "script", "order", "service", "firewall", "started", "groups", "offers",
];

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

fn walk(value: &mut Value, typed: &[Secret]) {
    match value {
        Value::String(string) => *string = text(string, typed).into_owned(),
        Value::Array(items) => items.iter_mut().for_each(|item| walk(item, typed)),
        Value::Object(fields) => {
            let is_open = |(key, value): &(&String, &mut Value)| {
                !STRUCTURAL.contains(&key.as_str())
                    || (*key == "plan" && value.is_object())
                    || (*key == "groups" && value.is_array())
            };
            fields.iter_mut().filter(is_open).for_each(|(_, value)| walk(value, typed));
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
    walk(&mut value, typed);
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
    fn a_password_that_is_one_of_our_words_leaves_the_event_whole() {
        let note =
            Event::Note { hosts: crate::inventory::NodeSet::one("note"), text: "a note".into() };
        let (_, json) = event(note, &[Secret::new("note".into())]);
        assert_eq!(json, r#"{"type":"note","hosts":"note","text":"a [masked:typed]"}"#);
    }
}
