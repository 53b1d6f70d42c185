//! What `ssh` would use to reach one host, as `ssh -G` prints it.

use std::collections::HashMap;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::LazyLock;
use std::time::Duration;

use sha1::Digest;
use wildmatch::WildMatch;

use crate::base::re;
use crate::remote::Peer;

/// By keyword in lower case. Some have several values.
pub type Values = HashMap<String, Vec<String>>;

#[derive(Clone, Default)]
pub struct Target {
    pub name: String,
    pub hostname: String,
    pub port: u16,
    pub user: String,
    pub patience: Duration,
    /// What the flags and the inventory add to the command line of `ssh`.
    pub arguments: Vec<String>,
    /// A setting in force that libssh2 is not known to honour.
    pub unhonoured: Option<String>,
    /// Shared by the hosts of one kind.
    pub(super) values: Rc<Values>,
    /// Those in which this host's name stands.
    pub(super) own: HashMap<String, String>,
    /// What `ssh` uses when nothing is configured.
    pub(super) defaults: Rc<Values>,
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

pub fn tilde(path: &str) -> String {
    path.strip_prefix("~/").map_or(path.to_owned(), |rest| format!("{}/{rest}", ACCOUNT.1))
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

impl Target {
    /// `none` is no value.
    pub fn get(&self, key: &str) -> Option<&str> {
        let value = self.own.get(key).or_else(|| self.values.get(key)?.first())?;
        Some(value.as_str()).filter(|value| !value.eq_ignore_ascii_case("none"))
    }

    pub fn is_on(&self, key: &str) -> bool {
        self.get(key).is_some() && !self.is_off(key)
    }

    pub fn is_off(&self, key: &str) -> bool {
        self.get(key).is_some_and(|word| ["no", "false"].contains(&word))
    }

    pub fn is_default(&self, key: &str) -> bool {
        self.values.get(key) == self.defaults.get(key)
    }

    /// The files of a keyword that has a line for each. `ssh` fills in their tokens only when it
    /// uses them.
    pub fn paths(&self, key: &str) -> Vec<PathBuf> {
        let variable = |parts: &regex::Captures| std::env::var(&parts[1]).unwrap_or_default();
        let expand = |path: &String| {
            self.expand(&tilde(&re!(r"\$\{(\w+)\}").replace_all(path, variable))).into()
        };
        self.values
            .get(key)
            .into_iter()
            .flatten()
            .filter(|path| *path != "none")
            .map(expand)
            .collect()
    }

    /// The files of a keyword that has them all on one line. A space in a name is not marked, so
    /// only a slash or a tilde after one begins the next.
    pub fn listed_paths(&self, key: &str) -> Vec<PathBuf> {
        let lines = re!(r" ([/~])").replace_all(self.get(key).unwrap_or_default(), "\n$1");
        lines.lines().map(|path| tilde(path).into()).collect()
    }

    pub fn expand(&self, template: &str) -> String {
        let machine = || rustix::system::uname().nodename().to_string_lossy().into_owned();
        let token = |parts: &regex::Captures| match &parts[1] {
            "h" => self.hostname.clone(),
            "n" => self.name.clone(),
            "k" => self.get("hostkeyalias").unwrap_or(&self.name).into(),
            "j" => self.get("proxyjump").unwrap_or_default().into(),
            "p" => self.port.to_string(),
            "r" => self.user.clone(),
            "u" => local_user(),
            "d" => ACCOUNT.1.clone(),
            "i" => rustix::process::getuid().as_raw().to_string(),
            "l" => machine(),
            "L" => machine().split('.').next().unwrap_or_default().to_owned(),
            "C" => base16ct::lower::encode_string(&sha1::Sha1::digest(self.expand("%l%h%p%r"))),
            other => other.to_owned(),
        };
        re!(r"%(.)").replace_all(template, token).into_owned()
    }

    /// The socket of a ControlMaster that the operator has open to this host.
    pub fn live_master(&self) -> Option<&str> {
        self.get("controlpath").filter(|path| std::os::unix::net::UnixStream::connect(path).is_ok())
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
