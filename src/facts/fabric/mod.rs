//! One sweep of one subnet, from one port of one host.

pub mod counters;
pub mod diagnosis;
pub mod history;
pub mod sm_state;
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
    pub fn read(host: &str, port: &Port, [sm, topology, counters, diagnosis]: &[Reply; 4], old: Option<&Self>) -> Self {
        let (mut history, mut hasher) = (old.map(|old| old.history.clone()).unwrap_or_default(), DefaultHasher::new());
        topology.stdout.lines().filter(|line| !line.starts_with('#')).for_each(|line| line.hash(&mut hasher));
        let digest = hasher.finish();
        let kept = old.filter(|old| old.digest == digest).and_then(|old| old.topology.clone().ok());
        let mut parse = |text| topology::Topology::read(text).inspect(|new| history.rewire(new)).map(Rc::new);
        let topology = topology.success().and_then(|text| kept.map_or_else(|| parse(text), Ok));
        let counters = counters.whole().and_then(counters::read);
        if let Ok(topology) = &topology {
            history.count(topology, counters.as_ref().ok());
        }
        let (sm, diagnosis) = (
            sm.whole().and_then(sm_state::SmState::read),
            diagnosis.whole().and_then(diagnosis::Diagnosis::from_sweep),
        );
        Self { host: host.into(), port: port.clone(), sm, topology, digest, diagnosis, counters, history }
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
