//! Port error counters, from `ibqueryerrors`. They are only read, never cleared.

use std::collections::BTreeMap;

use crate::base::{re, text};
use crate::facts::number;

pub const ID: &str = "ibqueryerrors";

/// Counters that point at a cable. Discards and waits come from congestion and rerouting.
const PHYSICAL: &[&str] = &[
    "SymbolErrorCounter",
    "LinkErrorRecoveryCounter",
    "LinkDownedCounter",
    "PortRcvErrors",
    "LocalLinkIntegrityErrors",
];

/// By GUID, port and counter.
pub type Counters = BTreeMap<(u64, u16, &'static str), u64>;

pub fn physical(name: &str) -> Option<&'static str> {
    PHYSICAL.iter().copied().find(|known| *known == name)
}

pub fn read(output: &str) -> Result<Counters, String> {
    if !output.contains("## Summary") {
        return Err(format!("ibqueryerrors did not finish: {}", text::last_line(output)));
    }
    if re!(r"\s0 ports checked").is_match(output) {
        return Err("ibqueryerrors could read no port".into());
    }
    Ok(listed(output))
}

/// Of an output that may be a part of one.
pub fn listed(output: &str) -> Counters {
    let mut counters = Counters::new();
    for line in re!(r"GUID (0x\w+) port (\d+): (.*)").captures_iter(output) {
        for counter in re!(r"\[(\w+) == (\d+)").captures_iter(&line[3]) {
            let name = physical(&counter[1]);
            if let (Some(guid), Ok(port), Some(name), Ok(count)) =
                (number(&line[1]), line[2].parse(), name, counter[2].parse())
            {
                counters.insert((guid, port, name), count);
            }
        }
    }
    counters
}
