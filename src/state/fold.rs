//! What each event does to the state.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::entry::push_capped;
use super::evidence::Sample;
use super::past::{self, GRAIN_MILLIS, Glimpse, Software};
use super::runs::Run;
use super::{Change, Evidence, HostState, Slurm, State, Sweep, entry, timeline};
use crate::events::{Event, Output, Profile, Versions, overlap};
use crate::facts::hello::HELLO;
use crate::inventory::NodeSet;
use crate::model::{Finding, Measurement, Note};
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
        if let Some(last) = Arc::make_mut(&mut self.sweeps).back_mut() {
            last.trees = count;
        }
    }

    fn shared(&mut self, versions: Versions) -> Versions {
        if let Some(known) = self.kinds.get(&versions) {
            return known.clone();
        }
        Arc::make_mut(&mut self.kinds).insert(versions.clone());
        versions
    }

    fn sample(&mut self, fact: &str, output: &Output) -> Sample {
        if let Some(known) = self.samples.get(fact) {
            return known.clone();
        }
        let sample = Sample::of(output);
        Arc::make_mut(&mut self.samples).insert(fact.into(), sample.clone());
        sample
    }

    fn set_profile(&mut self, index: usize, mut profile: Profile) {
        profile.attributes = self.shared(profile.attributes);
        profile.recipes = self.shared(profile.recipes);
        let before =
            std::mem::replace(&mut Arc::make_mut(&mut self.statuses)[index], profile.status);
        self.tally.entry(before).and_modify(|count| *count -= 1);
        *self.tally.entry(profile.status).or_default() += 1;
        let software =
            Software { versions: profile.attributes.clone(), boot: profile.boot.clone() };
        // A host that is lost keeps what it was last seen to run.
        if self.software[index] != software && !software.versions.is_empty() {
            Arc::make_mut(&mut self.software)[index] = software;
        }
        Arc::make_mut(&mut Arc::make_mut(&mut self.hosts)[index]).profile = profile;
        self.profiles += 1;
    }

    /// A fault keeps its age when only its words change.
    fn date_findings(&mut self, earlier: &[Arc<Finding>]) {
        let began = |finding: &Finding| {
            self.found_at.get(&finding.id).or_else(|| {
                let old = earlier.iter().find(|old| {
                    old.is_same_fault(finding)
                        && old.parts == finding.parts
                        && old.hosts == finding.hosts
                });
                self.found_at.get(&old?.id)
            })
        };
        let faults = self.findings.iter().filter(|finding| finding.needs_attention());
        let dated =
            faults.map(|finding| (finding.id.clone(), began(finding).map_or(self.now, |at| *at)));
        self.found_at = Arc::new(dated.collect());
    }

    /// Called before anything that a glimpse holds is changed. The first survey's last verdicts are
    /// no change.
    fn glance(&mut self, at: u64) {
        let Some(last) = self.past.last().map(|glimpse| glimpse.until).or(self.surveyed) else {
            return;
        };
        if at >= last.saturating_add(GRAIN_MILLIS) {
            let glimpse = Glimpse { until: at, ..self.glimpse() };
            past::keep(Arc::make_mut(&mut self.past), glimpse);
        }
    }

    fn moves_a_host_out_or_in(&self, event: &Event) -> bool {
        let Event::Slurm { nodes, .. } = event else { return false };
        nodes.iter().any(|(hosts, node)| {
            let mut out = self.slurm.out_of_service.iter();
            node.as_ref().is_some_and(|node| node.is_out_of_service())
                || out.any(|(earlier, _)| earlier.iter().any(|name| hosts.contains(name)))
        })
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
        if matches!(event, Event::Profile { .. } | Event::Findings { .. } | Event::Fabric { .. })
            || self.moves_a_host_out_or_in(&event)
        {
            self.glance(at);
        }
        match event {
            Event::Opened(header) => {
                self.software = Arc::new(vec![Software::default(); header.hosts.len()]);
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
                    && let Some(old) = self.host(&host).and_then(|host| host.evidence.get(&*fact))
                {
                    output.stdout = overlap::join(&old.stdout(), &output.stdout, &kept);
                }
                let script = self.scripts.get(&script).cloned().unwrap_or_default();
                let sample = self.sample(&fact, &output);
                let evidence = Arc::new(Evidence::new(script, root, at, output, sample));
                self.host_mut(&host).map(|host| host.evidence.insert(fact.into(), evidence));
            }
            Event::Read { hosts, full: true } => {
                let hosts = hosts.filter(|name| {
                    self.host(name).is_some_and(|host| matches!(host.link, Some(Ok(_))))
                });
                let reads = Arc::make_mut(&mut self.reads);
                reads.retain(|(earlier, _)| earlier.iter().any(|name| !hosts.contains(name)));
                reads.push((hosts, at));
                self.surveyed.get_or_insert(at);
            }
            Event::Profile { host, profile } => {
                if let Some(index) = self.position(&host) {
                    self.set_profile(index, profile);
                }
            }
            Event::Findings { platform, changed, order, steps, culprits } => {
                let known: HashMap<_, _> = self
                    .findings
                    .iter()
                    .chain(&changed)
                    .map(|finding| (&finding.id, finding))
                    .collect();
                let standing = order.iter().filter_map(|id| known.get(id).copied().cloned());
                let standing = Arc::new(standing.collect());
                let earlier = std::mem::replace(&mut self.findings, standing);
                self.date_findings(&earlier);
                self.platform = platform;
                self.steps = steps;
                self.culprits = culprits;
            }
            Event::Measured { check, values } => self.measure(check, values),
            Event::Swept { errors, .. } => {
                self.swept = Some(at);
                let errors = errors.map(|errors| Arc::new(errors.into_iter().collect()));
                let sweep = Sweep { at, trees: 0, errors };
                push_capped(Arc::make_mut(&mut self.sweeps), sweep, SWEEPS_KEPT);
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
            Event::Slurm { gap: Some(why), .. } => {
                self.slurm = Arc::new(Slurm::unknown(why));
                self.profiles += 1;
            }
            Event::Slurm { gap: None, nodes, jobs, ended } => {
                let slurm = Arc::make_mut(&mut self.slurm);
                slurm.set_nodes(&self.header.hosts, nodes);
                ended.iter().for_each(|id| drop(slurm.jobs.remove(id)));
                slurm.jobs.extend(jobs.into_iter().map(|job| (job.id.clone(), job)));
                self.profiles += 1;
            }
            Event::Offered { recipe, versions, .. } => {
                Arc::make_mut(&mut self.offered).insert(recipe, versions);
            }
            Event::Stale { hosts, .. } => self.forget_trials(&hosts, None),
            Event::LoadStarted { load, hosts } => {
                self.has_tested |= load == HELLO;
                self.forget_trials(&hosts, Some(&load));
            }
            Event::Trial { trial } if trial.load == HELLO => self.store_hello(trial),
            Event::Trial { trial } => Arc::make_mut(&mut self.trials).push(trial),
            Event::Acceptance(acceptance) => self.acceptance = Some(acceptance),
            Event::Planned { plan } => {
                drop(Arc::make_mut(&mut self.plans).insert(plan.id.clone(), plan))
            }
            Event::Offers { offers } => self.offers = offers,
            Event::Proposed { plan } => self.proposal = (self.proposal.0 + 1, Some(plan)),
            Event::Declined { .. } => self.proposal.1 = None,
            Event::Approved { plan, change, how, cadence } => {
                self.proposal.1.take_if(|proposed| *proposed == plan);
                let change = |plan: &Arc<Plan>| Change {
                    id: change,
                    plan: plan.clone(),
                    how,
                    at,
                    cadence,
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
            Event::Note { hosts, text, given } => {
                let given = given.unwrap_or_else(|| self.header.stamp(at));
                Arc::make_mut(&mut self.notes).push(Note { hosts, text, given });
            }
            Event::Resumed { session } => self.resumed = Some(session),
            Event::Assigned { hosts, owner } => {
                for name in hosts.iter() {
                    if let Some(host) = self.host_mut(name) {
                        host.owner = (!owner.is_empty()).then(|| owner.clone());
                    }
                }
                self.profiles += 1;
            }
            Event::Waived(mut waiver) => {
                waiver.given.get_or_insert_with(|| self.header.stamp(at));
                let waivers = Arc::make_mut(&mut self.waivers);
                waivers.retain(|old| !old.has_scope_of(&waiver));
                waivers.push(waiver);
                self.profiles += 1;
            }
            Event::Unwaived(waiver) => {
                Arc::make_mut(&mut self.waivers).retain(|old| !old.has_scope_of(&waiver));
                self.profiles += 1;
            }
            Event::TakenOver { by, .. } => {
                Arc::make_mut(&mut self.header).successors.push((at, by))
            }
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
