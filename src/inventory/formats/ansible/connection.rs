//! From a host's variables to the `ssh` that Ansible would run for it.

use std::collections::BTreeMap;

use crate::base::re;
use crate::inventory::Address;

/// Only those with a plain value.
pub type Variables = BTreeMap<String, String>;

pub enum Reach {
    Ssh(Address),
    /// Locally, through Docker, or the like.
    Otherwise,
}

const ASK_ANSIBLE: &str = "only Ansible can evaluate it; state plain values for this host";
const DEEPEST_TEMPLATE: usize = 8;

struct Host<'a> {
    name: &'a str,
    /// The last wins.
    layers: &'a [&'a Variables],
}

impl Host<'_> {
    fn raw(&self, key: &str) -> Option<&str> {
        match key {
            "inventory_hostname" => Some(self.name),
            "inventory_hostname_short" => self.name.split('.').next(),
            _ => self.layers.iter().rev().find_map(|layer| layer.get(key)).map(String::as_str),
        }
    }

    /// The first of `keys` that is set, with each `{{ variable }}` filled in. More of Jinja is refused.
    fn get(&self, keys: &[&str]) -> Result<Option<String>, String> {
        let Some((key, raw)) = keys.iter().find_map(|key| Some((key, self.raw(key)?))) else {
            return Ok(None);
        };
        let mut value = raw.to_owned();
        for _ in 0..DEEPEST_TEMPLATE {
            let Some(found) = re!(r"\{\{\s*(\w+)\s*\}\}").captures(&value) else { break };
            let Some(inner) = self.raw(&found[1]) else { break };
            value = value.replacen(&found[0], inner, 1);
        }
        if re!(r"\{[{%]|\$ANSIBLE_VAULT").is_match(&value) {
            return Err(format!("{key} uses Jinja or Vault, and {ASK_ANSIBLE}"));
        }
        Ok(Some(value).filter(|value| !value.is_empty()))
    }
}

/// A command line of `ssh`, as `ssh_config` settings in the same order.
fn settings(arguments: &str) -> Result<Vec<(String, String)>, String> {
    let words =
        shlex::split(arguments).ok_or(format!("a quote is never closed in `{arguments}`"))?;
    let mut words = words.into_iter();
    let mut settings = Vec::new();
    while let Some(word) = words.next() {
        let unknown = || format!("`{word}` is not understood among ssh's arguments");
        let flag = re!(r"^-[CqvtTaAxXn]*(?:([46]$|[oJplicmF])(.*))?$")
            .captures(&word)
            .ok_or_else(unknown)?;
        let Some(letter) = flag.get(1).map(|letter| letter.as_str()) else { continue };
        let mut value = || {
            Some(flag[2].to_owned())
                .filter(|own| !own.is_empty())
                .or_else(|| words.next())
                .ok_or_else(unknown)
        };
        let (key, value) = match letter {
            "4" => ("AddressFamily", "inet".into()),
            "6" => ("AddressFamily", "inet6".into()),
            "J" => ("ProxyJump", value()?),
            "p" => ("Port", value()?),
            "l" => ("User", value()?),
            "i" => ("IdentityFile", format!("\"{}\"", value()?)),
            "c" => ("Ciphers", value()?),
            "m" => ("MACs", value()?),
            "F" => ("-F", value()?),
            _ => {
                let option = value()?;
                let parts =
                    re!(r"(?s)^(\w+)(?:\s*=\s*|\s+)(.*)$").captures(&option).ok_or_else(unknown)?;
                settings.push((parts[1].to_owned(), parts[2].to_owned()));
                continue;
            }
        };
        settings.push((key.into(), value));
    }
    Ok(settings)
}

/// `ssh` takes the first value of a setting.
fn apply(address: &mut Address, key: &str, value: &str) -> Result<(), String> {
    match key.to_lowercase().as_str() {
        "user" if address.user.is_none() => address.set("user", value.trim_matches('"'))?,
        "port" if address.port.is_none() => address.set("port", value)?,
        "user" | "port" => {}
        "-f" => address.config = Some(value.into()),
        _ => address.options.push(format!("{key}={value}")),
    }
    Ok(())
}

/// Of two spellings of a variable, the older one with `ssh` in it wins.
pub fn of(name: &str, layers: &[&Variables]) -> Result<Reach, String> {
    let host = Host { name, layers };
    let plugin = host.get(&["ansible_connection"])?;
    if plugin.is_some_and(|plugin| !re!(r"ssh|smart|paramiko|network_cli").is_match(&plugin)) {
        return Ok(Reach::Otherwise);
    }
    let mut address = Address::default();
    if let Some(target) = host.get(&["ansible_ssh_host", "ansible_host"])? {
        address.set("address", &target)?;
    }
    address.identity = host.get(&["ansible_ssh_private_key_file", "ansible_private_key_file"])?;
    let arguments = |key| settings(&host.get(&[key])?.unwrap_or_default());
    let mut all = arguments("ansible_ssh_args")?;
    all.extend(host.get(&["ansible_ssh_port", "ansible_port"])?.map(|port| ("Port".into(), port)));
    all.extend(host.get(&["ansible_ssh_user", "ansible_user"])?.map(|user| ("User".into(), user)));
    all.extend(arguments("ansible_ssh_common_args")?);
    all.extend(arguments("ansible_ssh_extra_args")?);
    for (key, value) in all {
        apply(&mut address, &key, &value)?;
    }
    Ok(Reach::Ssh(address))
}
