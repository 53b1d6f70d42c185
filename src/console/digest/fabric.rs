//! Where on the wiring the faults lie, and each switch's ports.

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use super::wiring::Wiring;
use crate::events::{Socket, Switch};
use crate::model::{End, Finding, Guid, Status, Subject};
use crate::state::State;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Direction {
    Down,
    Up,
}

pub struct Port {
    pub number: u16,
    pub direction: Direction,
    pub far: End,
    /// None if the link is down.
    pub speed: Option<String>,
}

#[derive(Default)]
pub struct Fabric {
    pub wiring: Rc<Wiring>,
    /// By either end: the other end, and the findings on the cable.
    cables: HashMap<Socket, (End, Vec<Arc<Finding>>)>,
    own_faults: HashMap<Guid, Vec<Arc<Finding>>>,
    statuses: HashMap<Guid, Status>,

    /// The switches that findings name and the sweep did not see.
    pub missing: Vec<(Guid, Arc<str>)>,
}

impl Fabric {
    pub fn of(state: &State, wiring: Rc<Wiring>) -> Self {
        let mut fabric = Self { wiring, ..Self::default() };
        for finding in state.findings.iter().filter(|finding| finding.marks_its_hosts()) {
            finding.parts.iter().for_each(|part| fabric.place_fault(state, finding, part));
        }
        fabric
    }

    fn mark(&mut self, guid: Guid, name: &Arc<str>, status: Status) {
        let is_new = !self.statuses.contains_key(&guid);
        if is_new && self.switch(guid).is_none() {
            self.missing.push((guid, name.clone()));
        }
        let worst = self.statuses.entry(guid).or_insert(status);
        *worst = status.max(*worst);
    }

    fn fault_cable(&mut self, near: &End, far: &End, finding: &Arc<Finding>) {
        self.mark(near.guid, &near.node, finding.status);
        let cable = self.cables.entry(Socket(near.guid, near.port));
        cable.or_insert_with(|| (far.clone(), Vec::new())).1.push(finding.clone());
    }

    /// A rail's fault counts against its leaf only while its link is down: most are the host's own.
    fn place_fault(&mut self, state: &State, finding: &Arc<Finding>, part: &Subject) {
        match part {
            Subject::Switch { name, guid } => {
                self.mark(*guid, name, finding.status);
                self.own_faults.entry(*guid).or_default().push(finding.clone());
            }
            Subject::Cable(cable) => {
                let [lower, other] = &cable.ends;
                for (near, far) in [(lower, other), (other, lower)] {
                    if near.is_switch {
                        self.fault_cable(near, far, finding);
                    }
                }
            }
            Subject::Rail { host, port } => {
                let mut rails = state.host(host).into_iter().flat_map(|host| &host.profile.rails);
                let down = rails.find(|rail| rail.short_name() == &**port && !rail.active);
                let Some(Socket(guid, number)) = down.and_then(|rail| rail.leaf) else { return };
                let Some(leaf) = self.switch(guid) else { return };
                let near =
                    End { node: leaf.name.as_str().into(), guid, port: number, is_switch: true };
                let far =
                    End { node: part.to_string().into(), guid: Guid(0), port: 1, is_switch: false };
                self.fault_cable(&near, &far, finding);
            }
            _ => {}
        }
    }

    pub fn switch(&self, guid: Guid) -> Option<&Switch> {
        self.wiring.switch(guid)
    }

    pub fn name(&self, guid: Guid) -> &str {
        let missing = || Some(&*self.missing.iter().find(|(each, _)| *each == guid)?.1);
        self.switch(guid).map(|switch| switch.name.as_str()).or_else(missing).unwrap_or("a switch")
    }

    /// The worst fault of the switch or of a cable in it.
    pub fn status(&self, guid: Guid) -> Option<Status> {
        self.statuses.get(&guid).copied()
    }

    pub fn faults_of(&self, guid: Guid) -> &[Arc<Finding>] {
        self.own_faults.get(&guid).map_or(&[], Vec::as_slice)
    }

    pub fn faults_on(&self, socket: Socket) -> &[Arc<Finding>] {
        self.cables.get(&socket).map_or(&[], |(_, findings)| findings)
    }

    pub fn status_on(&self, socket: Socket) -> Option<Status> {
        self.faults_on(socket).iter().map(|finding| finding.status).max()
    }

    /// Those with a link, and those whose cable is known to be down, by number.
    pub fn ports(&self, guid: Guid) -> Vec<Port> {
        let own = self.switch(guid);
        let mut ports = Vec::new();
        for cabled in own.iter().flat_map(|switch| &switch.below) {
            let is_switch = self.switch(cabled.guid).is_some();
            let far = End {
                node: cabled.name.as_str().into(),
                guid: cabled.guid,
                port: cabled.far_port,
                is_switch,
            };
            let speed = Some(cabled.speed.clone());
            ports.push(Port { number: cabled.port, direction: Direction::Down, far, speed });
        }
        for (upper, cabled) in self.wiring.uplinks(guid) {
            let far = End {
                node: upper.name.as_str().into(),
                guid: upper.guid,
                port: cabled.port,
                is_switch: true,
            };
            let speed = Some(cabled.speed.clone());
            ports.push(Port { number: cabled.far_port, direction: Direction::Up, far, speed });
        }
        for (Socket(_, number), (far, _)) in
            self.cables.iter().filter(|(socket, _)| socket.0 == guid)
        {
            if ports.iter().any(|port| port.number == *number) {
                continue;
            }
            let level = |guid| self.switch(guid).map(|switch| switch.level);
            let leads_up =
                far.is_switch && (level(far.guid) > level(guid) || level(guid) == Some(0));
            let direction = if leads_up { Direction::Up } else { Direction::Down };
            ports.push(Port { number: *number, direction, far: far.clone(), speed: None });
        }
        ports.sort_by_key(|port| port.number);
        ports
    }
}
