//! How to reach a host.

use crate::base::re;

/// How to reach a host, where that differs from what `ssh NAME` would do.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize)]
pub struct Address {
    #[serde(rename = "address")]
    pub host: Option<String>,
    pub port: Option<u16>,
    pub user: Option<String>,
    pub identity: Option<String>,
    /// More `ssh_config` keywords, as `Keyword value`.
    #[serde(rename = "ssh_options")]
    pub options: Vec<String>,
    /// An `ssh_config` of its own.
    #[serde(rename = "ssh_config")]
    pub config: Option<std::path::PathBuf>,
}

impl Address {
    /// Sets `address`, `port`, `user` or `identity`, refusing what `ssh` could read as an option or
    /// a shell as syntax.
    pub fn set(&mut self, key: &str, value: &str) -> Result<(), String> {
        let word = || match re!(r"^[A-Za-z0-9_:][A-Za-z0-9_.:@%-]*$").is_match(value) {
            true => Ok(Some(value.to_owned())),
            false => Err(format!("`{value}` is not a valid {key}")),
        };
        match key {
            "address" => self.host = word()?,
            "user" => self.user = word()?,
            "port" => {
                self.port = Some(
                    value
                        .parse()
                        .ok()
                        .filter(|&port| port > 0)
                        .ok_or(format!("`{value}` is not a port"))?,
                )
            }
            _ => self.identity = Some(value.to_owned()),
        }
        Ok(())
    }

    pub fn overlay(&mut self, over: &Self) {
        self.host = over.host.clone().or(self.host.take());
        self.port = over.port.or(self.port);
        self.user = over.user.clone().or(self.user.take());
        self.identity = over.identity.clone().or(self.identity.take());
        self.config = over.config.clone().or(self.config.take());
        self.options.splice(0..0, over.options.iter().cloned());
    }
}
