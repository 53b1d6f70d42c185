//! Holding packages at their versions.

use super::task::manager;
use crate::checks::Host;
use crate::facts::system::Manager;
use crate::plans::Ending;
use crate::plans::ending::read;
use crate::plans::ops::Op;

const DNF_CONF: &str = "/etc/dnf/dnf.conf";

/// dnf keeps all its holds in one key, so a plan places a host's in one go.
pub fn place(host: &Host, mut names: Vec<String>) -> Result<Vec<Op>, Ending> {
    names.retain(|name| !host.holds(name));
    names.sort();
    names.dedup();
    if names.is_empty() {
        return Ok(Vec::new());
    }
    if manager(host)? == Manager::Apt {
        return Ok(vec![Op::Hold { names, on: true }]);
    }
    let packages = read(&host.facts.packages)?;
    let key = if packages.has_short_exclude_key { "exclude" } else { "excludepkgs" }.into();
    let value = [&packages.held[..], &names].concat().join(",");
    Ok(vec![
        Op::ExpectFile { path: DNF_CONF.into(), sha256: packages.dnf_conf_hash.clone() },
        Op::SetKey { path: DNF_CONF.into(), section: Some("main".into()), key, value },
    ])
}
