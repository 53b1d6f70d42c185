//! How the operator asked for hosts to be reached.

use std::path::PathBuf;
use std::time::Duration;

use crate::base::worded;

worded! {
    #[derive(Default)]
    pub enum Transport { #[default] Auto = "auto", Libssh2 = "libssh2", Openssh = "openssh" }
}

#[derive(Clone, Debug)]
pub struct Options {
    pub config: Option<PathBuf>,
    pub user: Option<String>,
    pub transport: Transport,
    pub fanout: usize,
    pub connect_timeout: Option<Duration>,
    /// Run on this machine instead of over SSH.
    pub local: bool,
    /// Fetch a key that the system `ssh` refuses, so that it can be trusted.
    pub reviews_keys: bool,
}
