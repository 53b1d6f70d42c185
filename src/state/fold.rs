//! What each event does to the state.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::entry::push_capped;
use super::runs::Run;
use super::session::Evidence;
use super::{Change, HostState, State, entry, timeline};
use crate::events::{Event, overlap};
use crate::facts::hello::HELLO;
use crate::inventory::NodeSet;
use crate::model::Measurement;
use crate::plans::Plan;
use crate::remote::{Failure, Peer};

/// How much the console keeps. The record keeps everything.
const RUNS_KEPT: usize = 20;

const SWEEPS_KEPT: usize = 240;

impl State {
    pub(super) fn host_mut(&mut self, name: &str) -> Option<&mut HostState> {
        let index = self.position(name)?;
        Some(Arc::make_mut(&mut Arc::make_mut(&mut self.hosts)[index]))
    }

    fn change_mut(&mut self, id: &str) -> Option<&mut Change> {
        self.changes.iter_mut().rfind(|change| change.id == id).map(Arc::make_mut)
    }

    fn link(&mut self, name: &str, link: Result<Peer, Failure>) {
        let is_reached = link.is_ok();
        if let Some(before) = self.host_mut(name).map(|host| host.link.replace(link)) {
            self.reached =
                self.reached + usize::from(is_reached) - usize::from(matches!(before, Some(Ok(_))));
        }
    }

    fn count_trees(&mut self) {
        let count = self.trees.first().map_or(0, |allocation| allocation.trees.len());
        let history = Arc::make_mut(&mut self.tree_use);
        history.back_mut().into_iter().for_each(|last| *last = count as u64);
    }

    fn measure(&mut self, check: String, values: Vec<Measurement>) {
        let known = Arc::make_mut(self.values.entry(check).or_default());
        for Measurement { subject, measure } in values {
            match measure {
                Some(measure) => known.insert(subject, measure),
                None => known.remove(&subject),
            };
        }
    }

    /// Those of one load, or of all.
    fn forget_trials(&mut self, hosts: &NodeSet, load: Option<&str>) {
        if load.is_none_or(|load| load == HELLO) {
            hosts.iter().for_each(|host| self.forget_hello(host));
        }
        Arc::make_mut(&mut self.trials).retain(|trial| !trial.is_outdated_by(hosts, load));
    }

    pub fn apply(&mut self, at: u64, event: Event) {
        self.now = at;
        for entry in
            timeline::entries(self, at, &event).into_iter().filter(|entry| entry.is_notable)
        {
            entry::push(Arc::make_mut(&mut self.timeline), entry);
        }
        match event {
            Event::Opened(header) => {
                self.hosts = Arc::new(vec![Arc::default(); header.hosts.len()]);
                self.tally = [(None, header.hosts.len())].into();
                self.statuses = Arc::new(vec![None; header.hosts.len()]);
                self.positions = Arc::new(header.hosts.names().iter().cloned().zip(0..).collect());
                self.header = header;
            }
            Event::Placed { places } => self.places = places,
            Event::Connected { host, peer } => self.link(&host, Ok(peer)),
            Event::Unreached { host, failure } => self.link(&host, Err(failure)),
            Event::Script { id, text } => _ = Arc::make_mut(&mut self.scripts).insert(id, text),
            Event::Fact { host, fact, script, root, mut output, kept } => {
                if !kept.is_empty()
                    && let Some(old) = self.host(&host).and_then(|host| host.evidence.get(&fact))
                {
                    output.stdout = overlap::join(&old.output.stdout, &output.stdout, &kept);
                }
                let evidence = Arc::new(Evidence {
                    script: self.scripts.get(&script).cloned().unwrap_or_default(),
                    root,
                    output,
                    at,
                });
                self.host_mut(&host).map(|host| host.evidence.insert(fact, evidence));
            }
            Event::Read { hosts, full: true } => {
                let hosts = hosts.filter(|name| {
                    self.host(name).is_some_and(|host| matches!(host.link, Some(Ok(_))))
                });
                let reads = Arc::make_mut(&mut self.reads);
                reads.retain(|(earlier, _)| earlier.iter().any(|name| !hosts.contains(name)));
                reads.push((hosts, at));
            }
            Event::Profile { host, profile } => {
                if let Some(index) = self.position(&host) {
                    let before = std::mem::replace(
                        &mut Arc::make_mut(&mut self.statuses)[index],
                        profile.status,
                    );
                    self.tally.entry(before).and_modify(|count| *count -= 1);
                    *self.tally.entry(profile.status).or_default() += 1;
                    Arc::make_mut(&mut Arc::make_mut(&mut self.hosts)[index]).profile = profile;
                    self.profiles += 1;
                }
            }
            Event::Findings { platform, changed, order, steps, culprits } => {
                let known: HashMap<_, _> = self
                    .findings
                    .iter()
                    .chain(&changed)
                    .map(|finding| (&finding.id, finding))
                    .collect();
                self.findings = Arc::new(
                    order.iter().filter_map(|id| known.get(id).copied().cloned()).collect(),
                );
                self.platform = platform;
                self.steps = steps;
                self.culprits = culprits;
            }
            Event::Measured { check, values } => self.measure(check, values),
            Event::Swept { .. } => {
                self.swept = Some(at);
                push_capped(Arc::make_mut(&mut self.tree_use), 0, SWEEPS_KEPT);
                self.count_trees();
            }
            Event::Fabric { subnets, changes, .. } => {
                self.subnets = subnets;
                if !changes.is_empty() {
                    self.fabric_changes = Arc::new((at, changes));
                }
            }
            Event::Wiring { subnets } => self.wiring = subnets,
            Event::Trees { subnets } => {
                self.trees = subnets;
                self.count_trees();
            }
            Event::Stale { hosts, .. } => self.forget_trials(&hosts, None),
            Event::LoadStarted { load, hosts } => {
                self.has_tested |= load == HELLO;
                self.forget_trials(&hosts, Some(&load));
            }
            Event::Trial { trial } if trial.load == HELLO => self.store_hello(trial),
            Event::Trial { trial } => Arc::make_mut(&mut self.trials).push(trial),
            Event::Planned { plan } => {
                drop(Arc::make_mut(&mut self.plans).insert(plan.id.clone(), plan))
            }
            Event::Offers { offers } => self.offers = offers,
            Event::Proposed { plan } => self.proposal = (self.proposal.0 + 1, Some(plan)),
            Event::Declined { .. } => self.proposal.1 = None,
            Event::Approved { plan, change, how } => {
                self.proposal.1.take_if(|proposed| *proposed == plan);
                let change = |plan: &Arc<Plan>| Change {
                    id: change,
                    plan: plan.clone(),
                    how,
                    at,
                    sent: BTreeMap::new(),
                    waves: (0, 0, at),
                    results: BTreeMap::new(),
                    unmended: None,
                };
                self.changes.extend(self.plans.get(&plan).map(change).map(Arc::new));
            }
            Event::Intent { change, hosts } => {
                let sent: Vec<_> = hosts
                    .names()
                    .iter()
                    .map(|name| {
                        (name.clone(), self.host(name).and_then(|host| host.link.clone()?.ok()))
                    })
                    .collect();
                if let Some(change) = self.change_mut(&change) {
                    change.waves = (change.waves.0 + 1, sent.len(), at);
                    change.sent.extend(sent);
                }
            }
            Event::Result { change, host, ending, log } => drop(
                self.change_mut(&change)
                    .map(|change| change.results.insert(host, Arc::new((ending, log)))),
            ),
            Event::Rechecked { change, unmended } => {
                drop(self.change_mut(&change).map(|change| change.unmended.replace(unmended)))
            }
            Event::Command { run, hosts, text, sudo } => push_capped(
                &mut self.runs,
                Arc::new(Run::new(run, hosts, text, sudo, at)),
                RUNS_KEPT,
            ),
            Event::Output { run, host, output } => {
                if let Some(run) = self.runs.iter_mut().rfind(|each| each.id == run) {
                    Arc::make_mut(run).add(host, output);
                }
            }
            Event::Note { hosts, text } => Arc::make_mut(&mut self.notes).push((hosts, text)),
            Event::Assigned { hosts, owner } => {
                for name in hosts.iter() {
                    if let Some(host) = self.host_mut(name) {
                        host.owner = (!owner.is_empty()).then(|| owner.clone());
                    }
                }
                self.profiles += 1;
            }
            Event::Waived(waiver) => Arc::make_mut(&mut self.waivers).push(waiver),
            Event::Closed { .. } => self.is_closed = true,
            Event::Read { .. }
            | Event::Refused { .. }
            | Event::Recovered { .. }
            | Event::ShellOpened { .. }
            | Event::Trusted { .. }
            | Event::Notice { .. }
            | Event::Other => {}
        }
    }
}
