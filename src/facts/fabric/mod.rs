//! One sweep of one subnet, from one port of one host.

pub mod counters;
pub mod diagnosis;
pub mod discovery;
pub mod history;
mod node;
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
    /// The routes on which a node did not answer. With any, the topology is only a part of the
    /// subnet.
    pub silent: Vec<String>,
    /// Of the topology's text, without the comment that holds its date.
    digest: u64,
    /// None without NVIDIA's ibdiagnet.
    pub diagnosis: Result<Option<diagnosis::Diagnosis>, String>,
    pub counters: Result<counters::Counters, String>,
    pub history: history::History,
}

/// One tool of a sweep.
pub struct Tool {
    pub id: &'static str,
    /// It needs `ca` and `port`.
    pub script: fn(&Settings) -> String,
    /// Whether what it said differs between two sweeps.
    pub differs: fn(&Subnet, &Subnet) -> bool,
}

pub const TOOLS: &[Tool] = &[
    Tool {
        id: sm_state::ID,
        script: |_| sm_state::SCRIPT.into(),
        differs: |old, new| old.sm != new.sm,
    },
    Tool {
        id: topology::ID,
        script: |_| r#"t 300 ibnetdiscover -C "$ca" -P "$port""#.into(),
        differs: |old, new| old.topology != new.topology || old.silent != new.silent,
    },
    Tool {
        id: counters::ID,
        script: |_| r#"t 300 ibqueryerrors -C "$ca" -P "$port""#.into(),
        differs: |old, new| old.counters != new.counters,
    },
    Tool {
        id: diagnosis::ID,
        script: diagnosis::script,
        differs: |old, new| old.diagnosis != new.diagnosis,
    },
];

impl Tool {
    /// The port is always named, or the tool may open a RoCE one.
    pub fn request(&self, port: &Port, settings: &Settings) -> Request {
        let script =
            format!("ca={} port={}\n{}", quote(&port.device), port.number, (self.script)(settings));
        Request {
            cap: SWEEP_CAP,
            ..probe(self.id, &script).with(port.spec()).by_root().within(330)
        }
    }
}

fn reply_of<'a>(id: &str, replies: &'a [Reply]) -> &'a Reply {
    let mut pairs = TOOLS.iter().zip(replies);
    pairs.find(|(tool, _)| tool.id == id).expect("each tool has a reply").1
}

impl Subnet {
    /// Reads the replies of [`TOOLS`], in their order. `old` is this subnet's last sweep, whose
    /// history is taken over, and whose topology is kept if it reads the same.
    pub fn read(host: &str, port: &Port, replies: &[Reply], old: Option<&Self>) -> Self {
        let topology = reply_of(topology::ID, replies);
        let history = old.map(|old| old.history.clone()).unwrap_or_default();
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

        let parse = |text| {
            discovery::read(text)
                .map(Rc::new)
                .map_err(|flaw| format!("ibnetdiscover's output: {flaw}"))
        };
        let topology = topology.success().and_then(|text| kept.map_or_else(|| parse(text), Ok));
        let counters = reply_of(counters::ID, replies).whole().and_then(counters::read);
        Self {
            host: host.into(),
            port: port.clone(),
            sm: reply_of(sm_state::ID, replies).whole().and_then(sm_state::SmState::read),
            topology,
            silent,
            digest,
            diagnosis: reply_of(diagnosis::ID, replies)
                .whole()
                .and_then(diagnosis::Diagnosis::from_sweep),
            counters,
            history,
        }
    }

    /// None if any node did not answer.
    pub fn whole(&self) -> Option<&topology::Topology> {
        self.topology.as_deref().ok().filter(|_| self.silent.is_empty())
    }

    /// Adds this sweep to the history, which `recall` begins. A cable that an incomplete sweep did
    /// not see is not down.
    pub fn compare(
        &mut self,
        old: Option<&Self>,
        recall: impl FnOnce(&topology::Topology) -> history::History,
        now: i64,
    ) {
        let Some(whole) = self.topology.as_deref().ok().filter(|_| self.silent.is_empty()) else {
            return;
        };
        if self.history.is_empty() {
            self.history = recall(whole);
        }
        self.history.begin_sweep(now);
        if !old.and_then(Self::whole).is_some_and(|old| std::ptr::eq(old, whole)) {
            self.history.rewire(whole);
        }
        self.counters.iter().for_each(|counters| self.history.count(whole, counters));
    }

    /// The same subnet, with nothing known of it but its history.
    pub fn expired(&self, why: &str) -> Self {
        Self {
            sm: Err(why.into()),
            topology: Err(why.into()),
            diagnosis: Err(why.into()),
            counters: Err(why.into()),
            ..self.clone()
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
