//! `ssh_config` is `ssh`'s own language, so `ssh -G` is asked, once for each kind of host.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::Duration;

use tokio::sync::OnceCell;

use super::honoured::unhonoured;
use super::outline::{Kind, Outline};
use super::target::{Target, Values, tilde};
use crate::base::text;
use crate::inventory::Address;
use crate::remote::{pipe, shell};

const DEFAULT_PATIENCE: Duration = Duration::from_secs(15);

type Answer = Rc<OnceCell<Result<Target, String>>>;

pub struct Config {
    named: Option<PathBuf>,
    outline: Outline,
    defaults: OnceCell<Result<Rc<Values>, String>>,
    /// By kind, and by all that the inventory says but the address.
    answers: RefCell<HashMap<(Kind, Vec<String>), Answer>>,
}

/// Prints the settings, and connects to nothing. `Match` can depend on the command, so one is given.
async fn ask_ssh(arguments: &[String], name: &str) -> Result<Values, String> {
    let mut command = tokio::process::Command::new("ssh");
    command.args(["-G", "-T", "-oRemoteCommand=none"]).args(arguments).args([
        "--",
        name,
        shell::START,
    ]);
    let output = pipe::detach(&mut command).stdin(std::process::Stdio::null()).output().await;
    let output = output.map_err(|error| {
        format!(
            "cannot run ssh, which reads ssh_config; install OpenSSH's client: {}",
            text::io_reason(&error)
        )
    })?;
    if !output.status.success() {
        let said = String::from_utf8_lossy(&output.stderr);
        return Err(format!(
            "ssh refuses: {}",
            text::shorten(said.lines().next().unwrap_or_default().trim(), 200)
        ));
    }
    let mut values = Values::new();
    for (key, value) in
        String::from_utf8_lossy(&output.stdout).lines().filter_map(|line| line.split_once(' '))
    {
        values.entry(key.to_lowercase()).or_default().push(value.into());
    }
    Ok(values)
}

impl Config {
    /// As with `ssh -F`, a named file replaces both the user's and the system's.
    pub fn load(named: Option<&Path>) -> Result<Self, String> {
        let home = PathBuf::from(tilde("~/.ssh"));
        let mut outline = Outline::default();
        match named {
            Some(path) if path == Path::new("none") => {}
            Some(path) => {
                text::read_file(path)?;
                outline.add_file(path, &home, 0);
            }
            None => {
                outline.add_file(&home.join("config"), &home, 0);
                outline.add_file(Path::new("/etc/ssh/ssh_config"), Path::new("/etc/ssh"), 0);
            }
        }
        Ok(Self {
            named: named.map(Path::to_owned),
            outline,
            defaults: OnceCell::new(),
            answers: RefCell::default(),
        })
    }

    /// The arguments that tell `ssh` what the flags and the inventory say.
    pub fn arguments(&self, address: &Address) -> Vec<String> {
        let pairs = [
            ("User", address.user.clone()),
            ("HostName", address.host.as_ref().map(|host| host.replace('%', "%%"))),
            ("Port", address.port.map(|port| port.to_string())),
            ("IdentityFile", address.identity.as_ref().map(|path| format!("\"{path}\""))),
        ];
        let stated = pairs.into_iter().filter_map(|(key, value)| Some(format!("{key}={}", value?)));
        let options =
            stated.chain(address.options.iter().cloned()).map(|option| format!("-o{option}"));
        let file = self.named.as_ref().or(address.config.as_ref());
        file.map(|path| format!("-F{}", path.display())).into_iter().chain(options).collect()
    }

    async fn ask(&self, name: &str, address: &Address) -> Result<Target, String> {
        let defaults = self
            .defaults
            .get_or_init(async || ask_ssh(&["-Fnone".into()], "host").await.map(Rc::new));
        let defaults = defaults.await.clone()?;
        let arguments = self.arguments(address);
        let values = ask_ssh(&arguments, name).await?;
        let word = |key: &str| values.get(key).map_or("", |all| &all[0]);
        let seconds = word("connecttimeout").parse().ok().filter(|&seconds| seconds > 0);
        Ok(Target {
            name: name.into(),
            hostname: word("hostname").into(),
            port: word("port").parse().map_err(|_| "ssh -G names no port")?,
            user: word("user").into(),
            patience: seconds.map_or(DEFAULT_PATIENCE, Duration::from_secs),
            arguments,
            unhonoured: unhonoured(&values, &defaults),
            values: Rc::new(values),
            own: HashMap::new(),
            defaults,
        })
    }

    /// None where the outline does not cover what the inventory adds.
    fn shared_answer(&self, name: &str, address: &Address) -> Option<Answer> {
        let is_plain = |option: &String| {
            !option.contains('%') || option.to_lowercase().starts_with("proxycommand")
        };
        let is_covered = address.config.is_none()
            && address.options.iter().all(|option| {
                is_plain(option)
                    && !crate::base::re!("(?i)^(hostname|canonicalize)").is_match(option)
            });
        let kind = self.outline.kind(name, address.host.as_deref()).filter(|_| is_covered)?;
        let rest = self.arguments(&Address {
            host: address.host.as_ref().map(|_| String::new()),
            ..address.clone()
        });
        Some(self.answers.borrow_mut().entry((kind, rest)).or_default().clone())
    }

    pub async fn resolve(&self, name: &str, address: &Address) -> Result<Target, String> {
        if let Some(answer) = self.shared_answer(name, address) {
            let known = answer.get_or_init(|| self.ask(name, address)).await.as_ref()?;
            if known.name == name {
                return Ok(known.clone());
            } else if let Some(target) = self.outline.adapt(known, name, address.host.as_deref()) {
                return Ok(Target { arguments: self.arguments(address), ..target });
            }
        }
        self.ask(name, address).await
    }
}

#[cfg(test)]
mod tests;
