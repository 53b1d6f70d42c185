//! A session as a fold over its events. It is cheap to clone, so the engine can publish it and a replay can keep checkpoints.

mod hello;
mod runs;
pub mod timeline;

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::sync::Arc;

pub use hello::{HelloGroup, RailTest};
pub use runs::Run;

use crate::checks::trees::Allocation;
use crate::checks::{Finding, Platform, Status, Step, Waiver, triage};
use crate::events::{Event, Header, Output, Profile, Summary, Switch};
use crate::facts::bench::Trial;
use crate::inventory::NodeSet;
use crate::plans::{Ending, Outcome, Plan};
use crate::remote::{Failure, Peer};

/// How much the console keeps. The record keeps everything.
const RUNS_KEPT: usize = 20;
const SWEEPS_KEPT: usize = 240;

#[derive(Clone, Debug, PartialEq)]
pub struct Evidence {
    pub script: Arc<str>,
    pub root: bool,
    pub output: Output,
    pub at: u64,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct HostState {
    pub link: Option<Result<Peer, Failure>>,
    pub profile: Profile,
    pub evidence: BTreeMap<String, Arc<Evidence>>,
    pub hello: BTreeMap<String, RailTest>,
    pub owner: Option<Arc<str>>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Change {
    pub id: String,
    pub plan: Arc<Plan>,
    pub how: String,
    pub at: u64,
    /// The hosts that it has been sent to, with their keys at that time.
    pub sent: BTreeMap<Arc<str>, Option<Peer>>,
    /// How many waves have been sent, and the size and time of the last.
    pub waves: (usize, usize, u64),
    pub results: BTreeMap<Arc<str>, Arc<(Ending, String)>>,
    /// None while it runs.
    pub unmended: Option<NodeSet>,
}

/// What is only true now, and so is not recorded.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Live {
    pub activities: BTreeSet<&'static str>,
    /// By host: the step of its change, and that change's last line.
    pub steps: Arc<HashMap<Arc<str>, (String, String)>>,
    /// By host: the last lines of a command that is still running.
    pub partial: Arc<BTreeMap<Arc<str>, String>>,
    pub is_paused: bool,
    pub sweep_seconds: u64,
    pub hello_seconds: u64,
    pub record_error: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct State {
    pub header: Arc<Header>,
    /// The time of the last event.
    pub now: u64,
    pub hosts: Arc<Vec<Arc<HostState>>>,
    pub reached: usize,
    /// How many hosts have each status.
    pub tally: BTreeMap<Option<Status>, usize>,
    /// Each host's status again, packed, so that a map of the whole fleet need not visit the hosts.
    pub statuses: Arc<Vec<Option<Status>>>,
    /// Rises whenever any host's profile or owner changes.
    pub profiles: u64,
    scripts: Arc<HashMap<String, Arc<str>>>,
    /// The last full read of each set of hosts, oldest first.
    reads: Arc<Vec<(NodeSet, u64)>>,
    pub platform: Platform,
    pub findings: Arc<Vec<Arc<Finding>>>,
    pub steps: Arc<Vec<Step>>,
    pub swept: Option<u64>,
    pub subnets: Arc<Vec<Summary>>,
    pub fabric_changes: Arc<(u64, Vec<String>)>,
    pub wiring: Arc<Vec<Vec<Switch>>>,
    pub trees: Arc<Vec<Allocation>>,
    /// Trees in use at each sweep.
    pub tree_use: Arc<VecDeque<u64>>,
    /// By group, how many rails of each host.
    pub hello: Arc<BTreeMap<HelloGroup, BTreeMap<usize, usize>>>,
    pub has_tested: bool,
    pub trials: Arc<Vec<Arc<Trial>>>,
    pub plans: Arc<HashMap<String, Arc<Plan>>>,
    pub offers: Arc<BTreeMap<String, String>>,
    /// How many plans have been asked for, and the latest while it awaits an answer.
    pub proposal: (u64, Option<String>),
    pub changes: Vec<Arc<Change>>,
    pub runs: VecDeque<Arc<Run>>,
    pub notes: Arc<Vec<(NodeSet, String)>>,
    pub waivers: Arc<Vec<Waiver>>,
    pub timeline: Arc<VecDeque<Arc<timeline::Entry>>>,
    pub is_closed: bool,
    pub live: Live,
}

impl Change {
    pub fn hosts_that(&self, outcome: Outcome) -> NodeSet {
        self.results
            .iter()
            .filter(|(_, result)| result.0.outcome == outcome)
            .map(|(host, _)| host.clone())
            .collect()
    }

    /// Every host of the plan by how it ended. One with no result is in doubt if it was sent the change.
    pub fn endings(&self) -> Vec<(NodeSet, Ending)> {
        let ending = |host: &Arc<str>| match self.results.get(host) {
            Some(result) => result.0.clone(),
            None if self.sent.contains_key(host) => {
                Ending::new(Outcome::Unknown, "in_doubt", "sent, with no result yet")
            }
            None => Ending::plain(Outcome::Planned),
        };
        let groups = crate::base::group_by(
            self.plan
                .groups
                .iter()
                .flat_map(|group| group.hosts.names())
                .map(|host| (ending(host), host.clone())),
        );
        groups
            .into_iter()
            .map(|(ending, hosts)| (hosts.into_iter().collect(), ending))
            .chain(self.plan.left.iter().cloned())
            .collect()
    }
}

impl State {
    pub fn names(&self) -> &NodeSet {
        &self.header.hosts
    }

    pub fn host(&self, name: &str) -> Option<&HostState> {
        Some(&self.hosts[self.names().position(name)?])
    }

    pub fn read_at(&self, name: &str) -> Option<u64> {
        self.reads.iter().rfind(|(hosts, _)| hosts.contains(name)).map(|(_, at)| *at)
    }

    pub fn finding(&self, id: &str) -> Option<&Arc<Finding>> {
        self.findings.iter().find(|finding| finding.id == id)
    }

    pub fn offer(&self, finding: &str) -> Option<&Arc<Plan>> {
        self.plans.get(self.offers.get(finding)?)
    }

    /// The hosts that offer a key not seen before, and its fingerprint.
    pub fn new_keys(&self) -> Vec<(Arc<str>, String)> {
        let key = |(name, host): (&Arc<str>, &Arc<HostState>)| {
            Some((
                name.clone(),
                host.link.as_ref()?.as_ref().err()?.key.as_ref()?.fingerprint.clone(),
            ))
        };
        self.names().names().iter().zip(self.hosts.iter()).filter_map(key).collect()
    }

    pub fn notes_on<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        self.notes
            .iter()
            .filter(move |(hosts, _)| hosts.contains(name))
            .map(|(_, note)| note.as_str())
    }

    pub fn owners(&self) -> Vec<(Arc<str>, NodeSet)> {
        let owned = self
            .names()
            .iter()
            .zip(self.hosts.iter())
            .filter_map(|(name, host)| Some((host.owner.clone()?, name)));
        crate::base::group_by(owned)
            .into_iter()
            .map(|(owner, hosts)| (owner, hosts.into_iter().collect()))
            .collect()
    }

    /// The five SHARP steps, which a Google fleet skips for gIB's.
    pub fn sharp_steps(&self) -> Vec<Step> {
        if self.platform == Platform::Google { triage::inapplicable() } else { self.steps.to_vec() }
    }

    fn host_mut(&mut self, name: &str) -> Option<&mut HostState> {
        let index = self.names().position(name)?;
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
        let (count, history) = (
            self.trees.first().map_or(0, |allocation| allocation.trees.len()),
            Arc::make_mut(&mut self.tree_use),
        );
        history.back_mut().into_iter().for_each(|last| *last = count as u64);
    }

    pub fn apply(&mut self, at: u64, event: Event) {
        self.now = at;
        for entry in
            timeline::entries(self, at, &event).into_iter().filter(|entry| entry.is_notable)
        {
            timeline::push(Arc::make_mut(&mut self.timeline), entry);
        }
        match event {
            Event::Opened(header) => {
                (self.hosts, self.tally) = (
                    Arc::new(vec![Arc::default(); header.hosts.len()]),
                    [(None, header.hosts.len())].into(),
                );
                self.statuses = Arc::new(vec![None; header.hosts.len()]);
                self.header = header;
            }
            Event::Connected { host, peer } => self.link(&host, Ok(peer)),
            Event::Unreached { host, failure } => self.link(&host, Err(failure)),
            Event::Script { id, text } => drop(Arc::make_mut(&mut self.scripts).insert(id, text)),
            Event::Fact { host, fact, script, root, output } => {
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
                reads.retain(|(earlier, _)| !earlier.minus(&hosts).is_empty());
                reads.push((hosts, at));
            }
            Event::Profile { host, profile } => {
                if let Some(index) = self.names().position(&host) {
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
            Event::Findings { platform, changed, order, steps } => {
                let known: HashMap<_, _> = self
                    .findings
                    .iter()
                    .chain(&changed)
                    .map(|finding| (&finding.id, finding))
                    .collect();
                self.findings = Arc::new(
                    order.iter().filter_map(|id| known.get(id).copied().cloned()).collect(),
                );
                (self.platform, self.steps) = (platform, steps);
            }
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
            Event::Stale { hosts, with_trials, .. } => {
                hosts.iter().for_each(|host| self.forget_hello(host));
                Arc::make_mut(&mut self.trials).retain(|trial| {
                    !with_trials || !trial.hosts.iter().any(|host| hosts.contains(host))
                });
            }
            Event::Hello { host, rail, streaming, result } => {
                self.store_hello(&host, rail, streaming, result)
            }
            Event::BenchStarted { .. } => self.trials = Arc::default(),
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

fn push_capped<T>(queue: &mut VecDeque<T>, item: T, cap: usize) {
    if queue.len() == cap {
        queue.pop_front();
    }
    queue.push_back(item);
}
