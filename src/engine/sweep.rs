//! Sweeping each subnet once, from one port.

use super::Engine;
use crate::checks::Survey;
use crate::checks::cables::bad_links;
use crate::checks::duties::Duties;
use crate::events::Event;
use crate::facts::fabric;
use crate::facts::fabric::Subnet;
use crate::facts::fabric::topology::Kind;
use crate::facts::ports::Port;
use crate::inventory::Role;
use crate::remote::Watch;

/// How many sweeps may fail, or find nothing new, before the rest of the ports are left untried.
const WASTED_SWEEPS: usize = 3;

/// The ports to sweep from, the management hosts' first.
fn vantages(survey: &Survey) -> impl Iterator<Item = (usize, &Port)> {
    let is_linked = |port: &&Port| port.is_infiniband && port.has_link;
    let ports = move |role: Role| {
        let hosts = survey
            .hosts
            .iter()
            .enumerate()
            .filter(move |(_, host)| host.is_reached() && host.role() == role);
        hosts.flat_map(move |(index, host)| {
            let ports: Vec<_> = match role {
                Role::Management => host.sm_port().into_iter().collect(),
                // Until its cards are read, a port may be the bridge to its NVSwitches, which must not be swept.
                _ if host.facts.cards.is_none() => Vec::new(),
                _ => survey.candidate_rails(host).collect(),
            };
            ports.into_iter().filter(is_linked).map(move |port| (index, port))
        })
    };
    ports(Role::Management).chain(ports(Role::Compute))
}

/// All that checks can tell about a sweep. While it stays the same, the fleet need not be judged again.
fn meaning(subnet: &Subnet) -> impl PartialEq {
    let read = (
        &subnet.sm,
        &subnet.topology,
        &subnet.silent,
        &subnet.diagnosis,
        subnet.counters.as_ref().err(),
    );
    (&subnet.host, &subnet.port, read, bad_links(subnet))
}

impl Engine {
    pub(super) fn has_unswept_ports(&self) -> bool {
        let survey = self.survey();
        let is_covered = |port: &Port| {
            survey.subnets().iter().any(|subnet| subnet.topology.is_ok() && subnet.holds(port.guid))
        };
        survey.subnets.is_none() || vantages(&survey).any(|(_, port)| !is_covered(port))
    }

    /// Decides again which subnets carry collectives, from the hosts and sweeps read so far.
    pub(super) fn assign_duties(&self) {
        let duties = Duties::of(&self.survey());
        if self.survey().duties != duties {
            self.survey.borrow_mut().duties = duties;
            self.is_rewired.set(true);
            self.is_dirty.set(true);
        }
    }

    async fn sweep_from(&self, index: usize, port: &Port) -> Subnet {
        let host = self.name(index);
        let requests: Vec<_> =
            fabric::TOOLS.iter().map(|tool| tool.request(port, &self.settings)).collect();
        let replies = self.send(host, &requests, Watch::default()).await;
        let (subnet, changed) = {
            let survey = self.survey();
            let old = survey.subnets().iter().find(|old| old.holds(port.guid));
            let new = Subnet::read(host, port, &replies, old);
            let same_host = old.filter(|old| old.host == new.host);
            let changed: Vec<_> = fabric::TOOLS
                .iter()
                .map(|tool| same_host.is_none_or(|old| (tool.differs)(old, &new)))
                .collect();
            let firmware = |subnet: &Subnet| subnet.report().map(|report| report.firmware.clone());
            self.is_rewired.set(
                self.is_rewired.get() || changed[1] || old.and_then(firmware) != firmware(&new),
            );
            (new, changed)
        };
        for ((request, reply), _) in
            requests.iter().zip(&replies).zip(changed).filter(|(_, changed)| *changed)
        {
            self.record_fact(host, request.operation, request, reply);
        }
        subnet
    }

    /// Never overlaps another. Returns how long it took.
    pub async fn sweep(&self) -> u64 {
        let (_alone, _activity, started) =
            (self.sweeping.lock().await, self.begin("sweeping"), self.clock.elapsed());
        let (mut found, mut wasted) = (Vec::<Subnet>::new(), Vec::<Subnet>::new());
        while wasted.len() < WASTED_SWEEPS {
            let is_new = |(index, port): &(usize, &Port)| {
                !found.iter().any(|subnet| subnet.holds(port.guid))
                    && !wasted.iter().any(|subnet| *subnet.host == **self.name(*index))
            };
            let Some((index, port)) =
                vantages(&self.survey()).find(is_new).map(|(index, port)| (index, port.clone()))
            else {
                break;
            };
            let subnet = self.sweep_from(index, &port).await;
            let is_another = subnet.topology.as_ref().is_ok_and(|topology| {
                let mut switches = topology.of_kind(Kind::Switch).peekable();
                (found.is_empty() || switches.peek().is_some())
                    && !switches.any(|switch| found.iter().any(|known| known.holds(switch.guid)))
            });
            if is_another { found.push(subnet) } else { wasted.push(subnet) }
        }
        let failed = wasted.into_iter().find(|subnet| {
            subnet.topology.is_err() && !found.iter().any(|known| known.holds(subnet.port.guid))
        });
        found.extend(failed);
        let was_swept = !found.is_empty();
        let old = self.survey.borrow_mut().subnets.replace(found);
        self.assign_duties();
        let is_same = old.is_some_and(|old| {
            old.iter().map(meaning).eq(self.survey().subnets().iter().map(meaning))
        });
        let took_ms = self.clock.elapsed() - started;
        if was_swept {
            self.emit(Event::Swept { took_ms });
        }
        self.is_dirty.set(self.is_dirty.get() || !is_same);
        took_ms
    }
}
