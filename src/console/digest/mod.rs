//! What the panels work out from a state. Each is made when it is first drawn, and kept until its
//! inputs change, so that a key costs no walk over the fleet.

pub mod fabric;
pub mod heat;
pub mod holdings;
pub mod kinds;
pub mod rollout;
pub mod standing;
pub mod strips;
pub mod todo;
pub mod wiring;

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use crate::inventory::NodeSet;
use crate::report::net::{self, Shift};
use crate::state::{Glimpse, State};

/// The session and the moment that changes count from.
type Since = (String, u64);

#[derive(Default)]
struct OfHosts {
    standing: OnceCell<standing::Standing>,
    strips: [OnceCell<Vec<strips::Strip>>; 3],
    kinds: OnceCell<kinds::Kinds>,
    heat: [OnceCell<heat::Heat>; 5],
    todo: OnceCell<Vec<todo::Item>>,
    net: RefCell<Vec<(Since, Rc<Vec<Shift>>)>>,
}

#[derive(Default)]
pub struct Digests {
    shown_names: OnceCell<NodeSet>,
    hosts: OfHosts,
    wiring: OnceCell<Rc<wiring::Wiring>>,
    fabric: OnceCell<fabric::Fabric>,
    holdings: OnceCell<Vec<holdings::Holding>>,
    rollout: OnceCell<Vec<rollout::Group>>,
}

impl Digests {
    pub fn outdate(&mut self, old: &State, new: &State) {
        let has_same_wiring = Arc::ptr_eq(&old.wiring, &new.wiring);
        let has_same_fabric = has_same_wiring
            && Arc::ptr_eq(&old.subnets, &new.subnets)
            && Arc::ptr_eq(&old.findings, &new.findings);
        let has_same_hosts = has_same_fabric
            && old.profiles == new.profiles
            && Arc::ptr_eq(&old.places, &new.places)
            && Arc::ptr_eq(&old.hello, &new.hello)
            && Arc::ptr_eq(&old.trials, &new.trials)
            && Arc::ptr_eq(&old.sweeps, &new.sweeps);
        if !has_same_wiring {
            self.wiring.take();
        }
        if !has_same_fabric {
            self.fabric.take();
        }
        if !has_same_hosts {
            self.hosts = OfHosts::default();
        }
        if !has_same_hosts || !Arc::ptr_eq(&old.trees, &new.trees) {
            self.holdings.take();
        }
        self.rollout.take();
    }
}

#[derive(Clone, Copy)]
pub struct Digest<'a> {
    pub state: &'a State,
    pub shown: &'a [usize],
    pub kept: &'a Digests,
}

impl<'a> Digest<'a> {
    pub fn shown_names(self) -> &'a NodeSet {
        let names = self.state.names().names();
        self.kept
            .shown_names
            .get_or_init(|| self.shown.iter().map(|&index| names[index].clone()).collect())
    }

    pub fn standing(self) -> &'a standing::Standing {
        self.kept.hosts.standing.get_or_init(|| standing::Standing::of(self.state))
    }

    pub fn todo(self) -> &'a [todo::Item] {
        self.kept.hosts.todo.get_or_init(|| todo::items(self.state))
    }

    pub fn fabric(self) -> &'a fabric::Fabric {
        let wiring =
            self.kept.wiring.get_or_init(|| Rc::new(wiring::Wiring::of(&self.state.wiring)));
        self.kept.fabric.get_or_init(|| fabric::Fabric::of(self.state, wiring.clone()))
    }

    pub fn strips(self, grouping: strips::Grouping) -> &'a [strips::Strip] {
        let make = || strips::of(self.state, self.shown, self.fabric(), grouping);
        self.kept.hosts.strips[grouping as usize].get_or_init(make)
    }

    pub fn kinds(self) -> &'a kinds::Kinds {
        self.kept.hosts.kinds.get_or_init(|| kinds::Kinds::of(self.state, self.shown))
    }

    pub fn heat(self, measure: heat::Measure) -> &'a heat::Heat {
        self.kept.hosts.heat[measure as usize].get_or_init(|| heat::Heat::of(self.state, measure))
    }

    pub fn holdings(self) -> &'a [holdings::Holding] {
        self.kept.holdings.get_or_init(|| holdings::of(self.state, self.fabric()))
    }

    pub fn rollout(self) -> &'a [rollout::Group] {
        self.kept.rollout.get_or_init(|| rollout::groups(self.state))
    }

    fn net(self, key: (String, u64), then: impl FnOnce() -> Glimpse) -> Rc<Vec<Shift>> {
        let mut known = self.kept.hosts.net.borrow_mut();
        if let Some((_, shifts)) = known.iter().find(|(each, _)| *each == key) {
            return shifts.clone();
        }
        let shifts = Rc::new(net::since(&then(), self.state));
        known.push((key, shifts.clone()));
        shifts
    }

    /// What differs from a moment of this session.
    pub fn since(self, moment: u64) -> Rc<Vec<Shift>> {
        let Some(then) = self.state.glimpse_at(moment) else { return Rc::default() };
        self.net((String::new(), then.until), || then.clone())
    }

    /// What differs from the end of an earlier session.
    pub fn since_session(self, earlier: &State) -> Rc<Vec<Shift>> {
        self.net((earlier.header.session.clone(), earlier.now), || earlier.glimpse())
    }
}
