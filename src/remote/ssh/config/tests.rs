//! Generated `ssh_config` files: what we use for each host must be what `ssh` says of that very host.
//! `CASES` is how many, from 50.

use fastrand::Rng;

use super::*;

const HOSTS: [&str; 8] = ["gpu01", "gpu02", "gpu03", "gpu11", "gpu12", "GPU21", "db1", "db2"];
const PATTERNS: [&str; 12] = [
    "*",
    "gpu*",
    "gpu0?",
    "gpu01",
    "db1",
    "db*",
    "*1",
    "GPU*",
    "*.example.test",
    "gpu02.example.test",
    "10.0.*",
    "gpu??",
];
const SETTINGS: [&str; 30] = [
    "HostName %h.Example.test",
    "HostName fixed.test",
    "HostName gpu01",
    "hostname=\"%h-mgmt\"",
    "User ops",
    "USER = dba # a remark",
    "Port 2201",
    "Port \"2202\"",
    "IdentityFile /keys/%h",
    "IdentityFile \"/keys/two words\"",
    "IdentitiesOnly yes",
    "ProxyJump gate",
    "ProxyJump none",
    "ProxyJump %h-gate",
    "ProxyCommand nc %h %p",
    "ControlPath /run/%r@%h:%p",
    "ControlPath ~/.ssh/%C",
    "ControlPath none",
    "UserKnownHostsFile /k/%h /k/all",
    "UserKnownHostsFile /dev/null",
    "IdentityAgent /run/agent-%n",
    "HostKeyAlias one",
    "StrictHostKeyChecking accept-new",
    "PreferredAuthentications publickey # only",
    "Ciphers -chacha20*",
    "AddressFamily inet",
    "ConnectTimeout 7",
    "BindAddress 127.0.0.1",
    "PubkeyAcceptedKeyTypes ssh-ed25519",
    "ForwardAgent yes",
];

fn pick<'a>(chance: &mut Rng, all: &[&'a str]) -> &'a str {
    all[chance.usize(..all.len())]
}

fn patterns(chance: &mut Rng, separator: &str) -> String {
    let mut one = |_| format!("{}{}", pick(chance, &["", "", "", "!"]), pick(chance, &PATTERNS));
    (0..2).map(&mut one).collect::<Vec<_>>().join(separator)
}

fn heading(chance: &mut Rng) -> String {
    match chance.u8(..20) {
        0..10 => format!("Host {}", patterns(chance, " ")),
        10..14 => {
            format!("Match {}host {}", pick(chance, &["", "!", "final "]), patterns(chance, ","))
        }
        14..17 => format!("Match originalhost {} user ops,root", patterns(chance, ",")),
        17 => "Match exec \"test %n = gpu02\"".into(),
        _ => pick(chance, &["Match all", "Match user dba", "Match final all"]).into(),
    }
}

fn file(chance: &mut Rng, include: &str) -> String {
    let mut text = String::new();
    for _ in 0..chance.u8(1..5) {
        text += &format!("{}\n", heading(chance));
        for _ in 0..chance.u8(1..4) {
            let line = if chance.u8(..12) == 0 { include } else { pick(chance, &SETTINGS) };
            text += &format!("  {line}\n");
        }
    }
    text
}

fn summary(target: &Target) -> String {
    let mut keys: Vec<_> =
        target.values.keys().filter(|key| !["host", "hostname"].contains(&key.as_str())).collect();
    keys.sort();
    let values: Vec<_> = keys
        .into_iter()
        .filter(|key| !target.is_default(key))
        .map(|key| (key, target.get(key)))
        .collect();
    format!("{} {:?} {values:?}", target.hostname, target.paths("identityfile"))
}

#[tokio::test]
async fn each_host_gets_what_ssh_says_of_it() {
    let folder = tempfile::tempdir().unwrap();
    let [main, inner] = ["config", "inner.conf"].map(|name| folder.path().join(name));
    let cases = std::env::var("CASES").map_or(50, |cases| cases.parse().unwrap());
    let mut shared = 0;
    for seed in 0..cases {
        let chance = &mut Rng::with_seed(seed);
        let text = file(chance, &format!("Include {}/*.conf", folder.path().display()));
        std::fs::write(&main, &text).unwrap();
        std::fs::write(&inner, file(chance, "Compression yes")).unwrap();
        let config = Config::load(Some(&main)).unwrap();
        let has_addresses = chance.u8(..4) == 0;
        for (number, host) in HOSTS.into_iter().enumerate() {
            let address = Address {
                host: has_addresses.then(|| format!("10.{}.0.{number}", number % 2)),
                ..Address::default()
            };
            let ours = config.resolve(host, &address).await.unwrap();
            let was_asked = ours.get("host") == Some(host);
            if !was_asked {
                shared += 1;
                let theirs = config.ask(host, &address).await.unwrap();
                assert_eq!(summary(&ours), summary(&theirs), "seed {seed}, {host}:\n{text}");
            }
        }
    }
    println!("{cases} files agree; {shared} answers were another host's, redone");
    assert!(shared > cases);
}

#[tokio::test]
async fn a_fleet_of_one_kind_is_asked_about_once_and_a_misspelt_keyword_is_refused() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "Host gpu*\nHostName %h.test\nControlPath /run/%C\nSetEnv A=1\n")
        .unwrap();
    let config = Config::load(Some(file.path())).unwrap();
    for host in ["gpu1", "gpu2"] {
        let target = config.resolve(host, &Address::default()).await.unwrap();
        assert_eq!(
            (target.get("host"), target.unhonoured.as_deref()),
            (Some("gpu1"), Some("setenv"))
        );
        assert_eq!(target.hostname, format!("{host}.test"));
    }
    std::fs::write(&file, "StrictHostKeyCheking yes\n").unwrap();
    let refusal =
        Config::load(Some(file.path())).unwrap().resolve("a", &Address::default()).await.err();
    assert!(refusal.unwrap().contains("line 1"));
}
