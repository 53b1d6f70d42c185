//! One sweep of one subnet, from one port of one host.

pub mod counters;
pub mod diagnosis;
pub mod discovery;
pub mod history;
pub mod sm_state;
#[cfg(test)]
pub mod tests;
mod tiers;
pub mod topology;
pub mod trees;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::rc::Rc;

use super::ports::Port;
use super::probe;
use crate::base::text::quote;
use crate::remote::{Reply, Request};
use crate::settings::Settings;

/// A topology of 100,000 ports is about 50 MB.
const SWEEP_CAP: usize = 256 << 20;

#[derive(Clone)]
pub struct Subnet {
    pub host: String,
    pub port: Port,
    pub sm: Result<sm_state::SmState, String>,
    pub topology: Result<Rc<topology::Topology>, String>,
    /// The routes on which a node did not answer. With any, the topology is only a part of the subnet.
    pub silent: Vec<String>,
    /// Of the topology's text, without the comment that holds its date.
    digest: u64,
    /// None without NVIDIA's ibdiagnet.
    pub diagnosis: Result<Option<diagnosis::Diagnosis>, String>,
    pub counters: Result<counters::Counters, String>,
    pub history: history::History,
}

/// The requests of a sweep. The port is always named, or a tool may open a RoCE one.
pub fn requests(port: &Port, settings: &Settings) -> [Request; 4] {
    let setup = format!("ca={} port={}\n", quote(&port.device), port.number);
    let scripts = [
        (sm_state::ID, sm_state::SCRIPT.to_owned()),
        (topology::ID, "t 300 ibnetdiscover -C \"$ca\" -P \"$port\"".to_owned()),
        (counters::ID, "t 300 ibqueryerrors -C \"$ca\" -P \"$port\"".to_owned()),
        (diagnosis::ID, diagnosis::script(settings)),
    ];
    scripts.map(|(id, script)| Request {
        cap: SWEEP_CAP,
        ..probe(id, &format!("{setup}{script}")).with(port.spec()).by_root().within(330)
    })
}

impl Subnet {
    /// Reads the replies to [`requests`]. `old` is this subnet's last sweep, whose topology is kept if it reads the same.
    pub fn read(
        host: &str,
        port: &Port,
        [sm, topology, counters, diagnosis]: &[Reply; 4],
        old: Option<&Self>,
    ) -> Self {
        let mut history = old.map(|old| old.history.clone()).unwrap_or_default();
        let silent = discovery::silent_routes(&topology.stderr);
        let mut hasher = DefaultHasher::new();
        topology
            .stdout
            .lines()
            .filter(|line| !line.starts_with('#'))
            .for_each(|line| line.hash(&mut hasher));
        let digest = hasher.finish();
        let same = old.filter(|old| old.digest == digest && old.silent == silent);
        let kept = same.and_then(|old| old.topology.clone().ok());
        let is_new = kept.is_none();
        let parse = |text| {
            discovery::read(text)
                .map(Rc::new)
                .map_err(|flaw| format!("ibnetdiscover's output: {flaw}"))
        };
        let topology = topology.success().and_then(|text| kept.map_or_else(|| parse(text), Ok));
        let counters = counters.whole().and_then(counters::read);
        // A cable that an incomplete sweep did not see is not down.
        if let Some(whole) = topology.as_ref().ok().filter(|_| silent.is_empty()) {
            if is_new {
                history.rewire(whole);
            }
            history.count(whole, counters.as_ref().ok());
        }
        Self {
            host: host.into(),
            port: port.clone(),
            sm: sm.whole().and_then(sm_state::SmState::read),
            topology,
            silent,
            digest,
            diagnosis: diagnosis.whole().and_then(diagnosis::Diagnosis::from_sweep),
            counters,
            history,
        }
    }

    pub fn report(&self) -> Option<&diagnosis::Diagnosis> {
        self.diagnosis.as_ref().ok()?.as_ref()
    }

    /// Whether a port is, or was, part of this subnet.
    pub fn holds(&self, guid: u64) -> bool {
        self.port.guid == guid
            || self.history.leaf_of(guid).is_some()
            || self.topology.as_ref().is_ok_and(|topology| topology.by_port(guid).is_some())
    }
}
