//! `ssh_config`. We resolve `Host`, `Include` and the static forms of `Match`, and ask `ssh -G`
//! about anything else.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::Duration;

use wildmatch::WildMatch;

use crate::base::{re, text};
use crate::inventory::Address;
use crate::remote::Peer;

/// Keywords whose every occurrence counts. For the rest, the first wins.
const CUMULATIVE: &[&str] = &["identityfile", "certificatefile"];
const ALGORITHM_LISTS: &[&str] = &[
    "kexalgorithms",
    "ciphers",
    "macs",
    "hostkeyalgorithms",
    "pubkeyacceptedalgorithms",
    "pubkeyacceptedkeytypes",
];
const SYSTEM_ONLY: &[&str] = &[
    "pkcs11provider",
    "hostbasedauthentication",
    "knownhostscommand",
    "revokedhostkeys",
    "verifyhostkeydns",
    "bindaddress",
    "bindinterface",
    "proxyusefdpass",
];

enum Entry {
    Setting(String, String),
    Host(Vec<String>),
    Match(Vec<String>),
    Include(Vec<Entry>),
}

pub struct Config {
    named: Option<PathBuf>,
    files: Vec<Vec<Entry>>,
}

/// Everything that `ssh` would use to reach one host.
#[derive(Clone, Default)]
pub struct Target {
    pub name: String,
    pub hostname: String,
    pub port: u16,
    pub user: String,
    pub patience: Duration,
    pub overrides: Vec<String>,
    values: HashMap<String, Vec<String>>,
}

/// Our user's name and home folder. Like `ssh`, it trusts the password database over the
/// environment.
static ACCOUNT: LazyLock<(String, String)> = LazyLock::new(|| {
    let uid = rustix::process::getuid().as_raw().to_string();
    let output = std::process::Command::new("getent")
        .args(["passwd", &uid])
        .output()
        .map(|output| output.stdout);
    let line = String::from_utf8_lossy(&output.unwrap_or_default()).into_owned();
    let field = |index, variable| {
        line.split(':')
            .nth(index)
            .filter(|field| !field.is_empty())
            .map(str::to_owned)
            .or(std::env::var(variable).ok())
    };
    (field(0, "USER").unwrap_or(uid), field(5, "HOME").unwrap_or_default())
});

pub fn local_user() -> String {
    ACCOUNT.0.clone()
}

fn tilde(path: &str) -> String {
    path.strip_prefix("~/").map_or(path.to_owned(), |rest| format!("{}/{rest}", ACCOUNT.1))
}

fn words(value: &str) -> Vec<String> {
    shlex::split(value).unwrap_or_else(|| value.split_whitespace().map(str::to_owned).collect())
}

fn split_line(line: &str) -> Option<(String, String)> {
    let parts = re!(r"^\s*([A-Za-z0-9]+)(?:\s*=\s*|\s+)(.*?)\s*$").captures(line)?;
    Some((parts[1].to_lowercase(), parts[2].to_owned()))
}

/// What the flags and the inventory say, as `ssh -o` options.
pub fn overrides(user: Option<&str>, address: Option<&Address>) -> Vec<String> {
    let Address { host, port, user: own, identity, options } = address.cloned().unwrap_or_default();
    let pairs = [
        ("User", own.or(user.map(str::to_owned))),
        ("HostName", host),
        ("Port", port.map(|port| port.to_string())),
        ("IdentityFile", identity.map(|path| format!("\"{path}\""))),
    ];
    pairs
        .into_iter()
        .filter_map(|(key, value)| Some(format!("{key}={}", value?)))
        .chain(options)
        .collect()
}

/// A list of patterns matches if one does and no negated one does.
pub fn matches<'a>(patterns: impl IntoIterator<Item = &'a str>, name: &str) -> bool {
    let mut found = false;
    for pattern in patterns {
        match pattern.strip_prefix('!') {
            Some(negated) if WildMatch::new(negated).matches(name) => return false,
            Some(_) => {}
            None => found |= WildMatch::new(pattern).matches(name),
        }
    }
    found
}

fn read(path: &Path, folder: &Path, depth: u8) -> Result<Vec<Entry>, String> {
    let mut entries = Vec::new();
    for (index, line) in text::read_file(path)?.lines().enumerate() {
        let fail = |cause: &str| format!("{}:{}: {cause}", path.display(), index + 1);
        let Some((key, value)) = split_line(line) else {
            match line.trim().chars().next() {
                None | Some('#') => continue,
                _ => {
                    return Err(fail(&format!(
                        "expected a keyword and a value, found `{}`",
                        line.trim()
                    )));
                }
            }
        };
        match key.as_str() {
            "host" => entries.push(Entry::Host(words(&value))),
            "match" => entries.push(Entry::Match(words(&value))),
            "include" if depth > 16 => return Err(fail("Include is nested too deeply")),
            "include" => {
                for pattern in words(&value) {
                    let found = glob::glob(&folder.join(tilde(&pattern)).to_string_lossy())
                        .map_err(|error| fail(error.msg))?;
                    for file in found.flatten().filter(|file| file.is_file()) {
                        entries.push(Entry::Include(read(&file, folder, depth + 1)?));
                    }
                }
            }
            "port" if words(&value).concat().parse::<u16>().is_err() => {
                return Err(fail(&format!("`{value}` is not a port")));
            }
            _ => entries.push(Entry::Setting(key, value)),
        }
    }
    Ok(entries)
}

impl Config {
    /// As with `ssh -F`, a named file replaces both the user's and the system's.
    pub fn load(named: Option<&Path>) -> Result<Self, String> {
        let home = PathBuf::from(tilde("~/.ssh"));
        let files = match named {
            Some(path) if path == Path::new("none") => vec![],
            Some(path) => vec![read(path, &home, 0)?],
            None => [
                (home.join("config"), home.as_path()),
                ("/etc/ssh/ssh_config".into(), Path::new("/etc/ssh")),
            ]
            .iter()
            .filter(|(path, _)| path.exists())
            .map(|(path, folder)| read(path, folder, 0))
            .collect::<Result<_, _>>()?,
        };
        Ok(Self { named: named.map(Path::to_owned), files })
    }

    /// The arguments that make the system `ssh` see the same configuration.
    pub fn arguments(&self, overrides: &[String]) -> Vec<String> {
        let file = self.named.iter().flat_map(|path| ["-F".to_owned(), path.display().to_string()]);
        file.chain(overrides.iter().map(|option| format!("-o{option}"))).collect()
    }

    pub async fn resolve(&self, name: &str, overrides: Vec<String>) -> Result<Target, String> {
        let mut target = Target { name: name.to_owned(), ..Target::default() };
        overrides
            .iter()
            .filter_map(|line| split_line(line))
            .for_each(|(key, value)| target.set(&key, &value));
        let understood = self.files.iter().all(|file| target.apply(file).is_some());
        if !understood || target.is_on("canonicalizehostname") {
            let output = tokio::process::Command::new("ssh")
                .arg("-G")
                .args(self.arguments(&overrides))
                .args(["--", name])
                .output()
                .await;
            let output = output.map_err(|error| {
                format!("ssh_config needs the system ssh to be read: {}", text::io_reason(&error))
            })?;
            if !output.status.success() {
                return Err(text::last_line(&String::from_utf8_lossy(&output.stderr)));
            }
            target.values.clear();
            for (key, value) in
                String::from_utf8_lossy(&output.stdout).lines().filter_map(split_line)
            {
                let is_one_path = CUMULATIVE.contains(&key.as_str());
                target.set(&key, &if is_one_path { text::quote(&value) } else { value });
            }
        }
        target.hostname = target.current_hostname();
        target.user = target.current_user();
        target.port = target.word("port").and_then(|port| port.parse().ok()).unwrap_or(22);
        let seconds = target
            .word("connecttimeout")
            .and_then(|seconds| seconds.parse().ok())
            .filter(|&seconds| seconds > 0);
        target.patience = Duration::from_secs(seconds.unwrap_or(15));
        target.overrides = overrides;
        Ok(target)
    }
}

impl Target {
    fn set(&mut self, key: &str, value: &str) {
        let rival = match key {
            "proxyjump" => "proxycommand",
            "proxycommand" => "proxyjump",
            _ => key,
        };
        if CUMULATIVE.contains(&key)
            || !(self.values.contains_key(key) || self.values.contains_key(rival))
        {
            self.values.entry(key.to_owned()).or_default().push(value.to_owned());
        }
    }

    /// None where a `Match` needs `ssh` itself.
    fn apply(&mut self, entries: &[Entry]) -> Option<()> {
        let mut active = true;
        for entry in entries {
            match entry {
                Entry::Host(patterns) => {
                    active = matches(patterns.iter().map(String::as_str), &self.name)
                }
                Entry::Match(criteria) => active = self.satisfies(criteria)?,
                Entry::Setting(key, value) if active => self.set(key, value),
                Entry::Include(inner) if active => self.apply(inner)?,
                _ => {}
            }
        }
        Some(())
    }

    fn satisfies(&self, criteria: &[String]) -> Option<bool> {
        let mut words = criteria.iter();
        let mut all = true;
        while let Some(word) = words.next() {
            let subject = match word.trim_start_matches('!').to_lowercase().as_str() {
                "all" => None,
                "host" => Some(self.current_hostname()),
                "originalhost" => Some(self.name.clone()),
                "user" => Some(self.current_user()),
                "localuser" => Some(local_user()),
                _ => return None,
            };
            let holds = match subject {
                Some(subject) => matches(words.next()?.split(','), &subject),
                None => true,
            };
            all &= holds != word.starts_with('!');
        }
        Some(all)
    }

    fn current_hostname(&self) -> String {
        self.word("hostname")
            .map_or(self.name.clone(), |name| name.replace("%h", &self.name).replace("%%", "%"))
            .to_lowercase()
    }

    fn current_user(&self) -> String {
        self.word("user").unwrap_or_else(local_user)
    }

    /// The rest of the keyword's line. `none` is no value.
    pub fn get(&self, key: &str) -> Option<&str> {
        self.values
            .get(key)
            .map(|values| values[0].as_str())
            .filter(|value| !value.eq_ignore_ascii_case("none"))
    }

    pub fn word(&self, key: &str) -> Option<String> {
        words(&self.values.get(key)?[0]).into_iter().next()
    }

    pub fn is_on(&self, key: &str) -> bool {
        self.get(key).is_some() && !self.is_off(key)
    }

    pub fn is_off(&self, key: &str) -> bool {
        self.word(key)
            .is_some_and(|word| ["no", "false", "off"].contains(&word.to_lowercase().as_str()))
    }

    /// The files that a keyword names, or its defaults.
    pub fn paths(&self, key: &str, defaults: &[&str]) -> Vec<PathBuf> {
        let named = match self.values.get(key) {
            Some(values) => values.iter().flat_map(|value| words(value)).collect(),
            None => defaults.iter().map(|&path| path.to_owned()).collect::<Vec<_>>(),
        };
        let variable = |parts: &regex::Captures| std::env::var(&parts[1]).unwrap_or_default();
        let expand = |path: &String| {
            self.expand(&tilde(&re!(r"\$\{(\w+)\}").replace_all(path, variable))).into()
        };
        named.iter().filter(|path| *path != "none").map(expand).collect()
    }

    pub fn expand(&self, template: &str) -> String {
        let machine = || rustix::system::uname().nodename().to_string_lossy().into_owned();
        let token = |parts: &regex::Captures| match &parts[1] {
            "h" => self.hostname.clone(),
            "n" => self.name.clone(),
            "k" => self.word("hostkeyalias").unwrap_or(self.name.clone()),
            "p" => self.port.to_string(),
            "r" => self.user.clone(),
            "u" => local_user(),
            "d" => ACCOUNT.1.clone(),
            "i" => rustix::process::getuid().as_raw().to_string(),
            "l" => machine(),
            "L" => machine().split('.').next().unwrap_or_default().to_owned(),
            other => other.to_owned(),
        };
        re!(r"%(.)").replace_all(template, token).into_owned()
    }

    /// What in this configuration libssh2 cannot honour.
    pub fn beyond_libssh2(&self) -> Option<String> {
        let relative =
            |key: &&&str| self.get(key).is_some_and(|list| list.starts_with(['+', '-', '^']));
        let hashed = |key: &&&str| {
            self.values.get(**key).is_some_and(|paths| {
                paths.iter().any(|path| path.contains("%C") || path.contains("%j"))
            })
        };
        let paths = ["identityfile", "certificatefile", "userknownhostsfile", "identityagent"];
        let key = SYSTEM_ONLY
            .iter()
            .find(|key| self.is_on(key))
            .or(ALGORITHM_LISTS.iter().find(relative))
            .or(paths.iter().find(hashed))?;
        Some(format!("ssh_config sets {key}"))
    }

    pub fn peer(&self, address: String, transport: &str) -> Peer {
        let bastion = self.get("proxyjump").map(str::to_owned);
        Peer {
            address,
            user: self.user.clone(),
            bastion,
            transport: transport.to_owned(),
            ..Peer::default()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn answers_agree_with_ssh_itself() {
        let folder = tempfile::tempdir().unwrap();
        let main = folder.path().join("config");
        let inner = folder.path().join("a.conf");
        std::fs::write(&inner, "Port 2201\nHost db*\n  User dba\n").unwrap();
        let text = format!(
            "Host gpu* !gpu9 db1\n  HostName %h.Example.test\n  Include {}/*.conf\n  \
             IdentityFile /k/a\nMatch host gpu2.example.test !user dba\n  user=ops\n  ProxyJump \
             gate\nMatch originalhost x,y\n Port \"2202\" # c\nHost *\n  User all\n  \
             ProxyCommand nc %h %p\n  IdentityFile /k/b\n",
            folder.path().display()
        );
        for text in [text.clone(), format!("Match exec true host y\n  User run\n{text}")] {
            std::fs::write(&main, text).unwrap();
            let config = Config::load(Some(&main)).unwrap();
            for host in ["gpu1", "gpu2", "gpu9", "db1", "db2", "y"] {
                let ours = config.resolve(host, vec![]).await.unwrap();
                let Ok(output) =
                    std::process::Command::new("ssh").arg("-GF").arg(&main).arg(host).output()
                else {
                    return;
                };
                let output = String::from_utf8(output.stdout).unwrap();
                let theirs = |key: &str| {
                    output
                        .lines()
                        .filter_map(|line| line.strip_prefix(&format!("{key} ")))
                        .collect::<Vec<_>>()
                        .join(" ")
                };
                let files = ours
                    .paths("identityfile", &[])
                    .iter()
                    .map(|path| path.display().to_string())
                    .collect::<Vec<_>>()
                    .join(" ");
                let proxy = |key| ours.get(key).unwrap_or_default().to_owned();
                assert_eq!(
                    [
                        ours.hostname.clone(),
                        ours.user.clone(),
                        ours.port.to_string(),
                        files,
                        proxy("proxyjump"),
                        proxy("proxycommand")
                    ],
                    ["hostname", "user", "port", "identityfile", "proxyjump", "proxycommand"]
                        .map(theirs),
                );
            }
        }
    }
}
