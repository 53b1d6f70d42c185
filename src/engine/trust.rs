//! Trusting the keys that hosts have offered.

use std::sync::Arc;

use super::Engine;
use crate::events::Event;

/// Puts the keys that were shown into the operator's known hosts, each recorded first.
pub fn trust(engine: &Engine, keys: &[(Arc<str>, String)]) -> Result<(), String> {
    for (host, fingerprint) in keys {
        let offered = engine.survey().host(host).and_then(|host| host.link.clone()?.err()?.key);
        let key = offered
            .filter(|key| key.fingerprint == *fingerprint)
            .ok_or(format!("{host} no longer offers the key that was shown"))?;
        let replaces = key.old.iter().map(|old| old.fingerprint.clone()).collect();
        let event =
            Event::Trusted { host: host.clone(), fingerprint: fingerprint.clone(), replaces };
        engine.recorder.commit(event).map_err(|why| why.to_string())?;
        engine.gate.trust(&key)?;
    }
    Ok(())
}
