//! Masking secrets: those that were typed, then known shapes. Nothing is guessed from entropy,
//! which would eat GUIDs and checksums.

use std::borrow::Cow;
use std::sync::LazyLock;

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
         jobs.hosts ended errors subnets.guid subnets.below.guid profile.rails.leaf \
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

/// The names under which a secret is given.
const NAMES: &str = r"(?:password|passwd|passphrase|token|secret|api[_-]?key|(?:secret|access)_key|_pass|_pwd|storagepass)";
/// A quoted value whole, or else a word. One that is masked already is left.
const VALUE: &str =
    r#"(?:"[^"\n]*"|'[^'\n]*'|(?:[^\s"'&\[]|\[(?:[^m\s]|m[^a\s]|ma[^s\s]))[^\s"']*)"#;

/// Each shape, and what it is replaced by.
static RULES: LazyLock<Vec<(regex::Regex, &str)>> = LazyLock::new(|| {
    let rules = [
        (
            r"(?s)-----BEGIN [A-Z0-9 ]*PRIVATE KEY.*?(?:-----END [A-Z0-9 ]*-----|\z)",
            "[masked:private key]",
        ),
        (r"(://)[^/\s]+@", "$1[masked:credentials]@"),
        (r"(?i)\b(bearer|authorization: (?:basic|token)) +[\w.~+/=-]{8,}", "$1 [masked:token]"),
        (
            r"\b(?:nvapi-[\w-]{16,}|hf_[A-Za-z0-9]{16,}|(?:gh[pousr]|github_pat)_\w{20,}|AKIA[A-Z0-9]{16})",
            "[masked:token]",
        ),
        (
            r"(?i)(\b(?:(?:m|sm|sa|am|vs|cc|n2n|service)_key(?:_seed)?|key_mgr_seed|smkey)\b[ \t=:.]+)(?:0x[0-9a-f]+|\d+)",
            "$1[masked:management key]",
        ),
        (
            r#"(?i)(NAMES[ \t]*=[ \t]*|(?:NAMES|"auth)["'][ \t]*[:=][ \t]*)VALUE"#,
            "$1[masked:password]",
        ),
        (r#"(?i)(NAMES:[ \t]*)(?:"[^"\n]*"|'[^'\n]*')"#, "$1[masked:password]"),
        (
            r#"(?im)((?:^[ \t]*(?:- )?|-H ["'])[\w.-]*NAMES:[ \t]+)[^\s\[][^\n"']*"#,
            "$1[masked:password]",
        ),
        (r"(?i)(--[\w-]*NAMES[ \t]+|\blogin \S+\s+password[ \t]+)VALUE", "$1[masked:password]"),
        (
            r"(\b(?:ipmitool\b[^\n|;]*? -P|sshpass\b[^\n|;]*? -p|(?:docker|podman) login\b[^\n|;]*? -p) ?)VALUE",
            "$1[masked:password]",
        ),
        (r#"(\bcurl\b[^\n|;]*? (?:-u|--user) ?["']?[^\s:]+:)VALUE"#, "$1[masked:password]"),
        (r"(\becho +[^\s:]+:)[^\n|]*?(\s*\|\s*(?:sudo +)?chpasswd)", "$1[masked:password]$2"),
    ];
    let compiled = rules.map(|(shape, mask)| {
        (
            regex::Regex::new(&shape.replace("NAMES", NAMES).replace("VALUE", VALUE))
                .expect("the shapes are valid"),
            mask,
        )
    });
    compiled.into()
});

/// Nearly all text has none of these, and is spared the rules.
fn may_hold_one(text: &str) -> bool {
    let words = re!(
        r"(?i-u:passw|passphrase|[_eh]pass|_pwd|token|secret|(?:m|sa|vs|cc|n2n|access|service)_key|_seed|smkey)"
    );
    let shapes = re!(
        r#"(?i-u:api[_-]?key|PRIVATE KEY|bearer |basic |"auth\\?")|://[^/ ]*@|nvapi-|hf_|gh[pousr]_|_pat_|AKIA|ipmitool|curl|(?:docker|podman) login"#
    );
    words.is_match(text) || shapes.is_match(text)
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
    for (pattern, replacement) in RULES.iter() {
        if let Cow::Owned(masked) = pattern.replace_all(&text, *replacement) {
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
            "ldap.password: tr0ub",
            "  - password: tr0ub",
            r#"password: "a tr0ub""#,
            r#"{"password": "a tr0ub"}"#,
            "password=[tr0ub",
            "X-Api-Key: tr0ub",
            "PRIVATE-TOKEN: tr0ub",
            "Authorization: token tr0ub4abc",
            "machine m login me password tr0ub",
            "BMC_PASS=tr0ub",
            "StoragePass=tr0ub",
            "MYSQL_PWD=tr0ub",
            r#"{"auth":"tr0ub"}"#,
            "http://me:a@tr0ub@proxy",
            "github_pat_tr0ub_aaaaaaaaaaaaaaaaaaaa",
            "ipmitool -U me -P tr0ub sdr",
            "curl -su x -u me:tr0ub https://ufm",
            "sshpass -p tr0ub ssh x",
            "docker login -u me -p tr0ub",
            "ngc --api-key tr0ub",
            "echo root:tr0ub | chpasswd",
            "opensm --smkey 0xtr0",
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
            "PWD=/root",
            "curl -fsSL https://mirror:8080/key",
            "password=[masked:password]",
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
        let note = Event::Note {
            hosts: crate::inventory::NodeSet::one("note"),
            text: "a note".into(),
            given: None,
        };
        let (_, json) = event(note, &[Secret::new("note".into())]);
        assert_eq!(json, r#"{"type":"note","hosts":"note","text":"a [masked:typed]"}"#);
    }
}
