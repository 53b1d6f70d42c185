//! What the checks of `sharp_am` share.

use crate::base::re;
use crate::checks::target::Host;
use crate::facts::value;
use crate::model::{Fix, Verdict};

pub fn restart(host: &Host) -> Option<Fix> {
    value(&host.facts.services)
        .filter(|services| services.ufm.is_some() || services.has_unit("sharp_am"))
        .map(|_| Fix::named("start_am"))
}

pub fn is_stable(host: &Host) -> bool {
    host.is_am_stable() == Some(true)
}

/// Offers to set a key, in the syntax that real files have. A file written with `=` is left to its
/// author.
pub fn set(verdict: Verdict, host: &Host, key: &str, setting: impl ToString) -> Verdict {
    let setting = setting.to_string();
    if value(&host.facts.configs)
        .is_some_and(|configs| re!(r"(?m)^\s*\w+\s*=").is_match(&configs.am.text))
    {
        return verdict
            .advise(format!("Set {key} to {setting} in sharp_am.cfg, and restart sharp_am."));
    }
    verdict.fix(Fix::named("set_am_key").with("key", key).with("value", setting))
}
