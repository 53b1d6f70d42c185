//! What is known of a session at one moment.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::sync::Arc;

use compact_str::CompactString;
use litemap::LiteMap;

use super::evidence::Sample;
use super::past::{Glimpse, Software};
use super::runs::Run;
use super::{Change, Evidence, HelloGroup, Live, RailTest, Slurm, entry};
use crate::checks::allocation::Allocation;
use crate::checks::rail::cabling;
use crate::checks::triage;
use crate::events::{Header, Profile, Socket, Summary, Switch, Versions};
use crate::facts::trial::Trial;
use crate::inventory::{NodeSet, Places};
use crate::model::acceptance::Acceptance;
use crate::model::{
    Cable, Culprit, Finding, Measure, Note, Platform, Status, Step, Subject, Waiver,
};
use crate::plans::Plan;
use crate::remote::{Cause, Failure, NewKey, Peer};

/// What the trends keep of one sweep.
#[derive(Clone, Debug, PartialEq)]
pub struct Sweep {
    pub at: u64,
    /// In use.
    pub trees: usize,
    /// Errors a minute, on the worst cables. None if there was nothing to compare with.
    pub errors: Option<Arc<HashMap<Socket, u64>>>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct HostState {
    pub link: Option<Result<Peer, Failure>>,
    pub profile: Profile,
    pub evidence: LiteMap<CompactString, Arc<Evidence>>,
    pub hello: BTreeMap<String, RailTest>,
    pub owner: Option<Arc<str>>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct State {
    pub(super) positions: Arc<HashMap<Arc<str>, usize>>,
    pub header: Arc<Header>,
    /// The time of the last event.
    pub now: u64,
    pub hosts: Arc<Vec<Arc<HostState>>>,
    pub places: Arc<Places>,
    pub reached: usize,
    /// How many hosts have each status.
    pub tally: BTreeMap<Option<Status>, usize>,
    /// Each host's status again, packed, so that a map of the whole fleet need not visit the hosts.
    pub statuses: Arc<Vec<Option<Status>>>,
    /// Packed likewise, so that a glimpse can keep it.
    pub(super) software: Arc<Vec<Software>>,
    /// Each set of versions once.
    pub(super) kinds: Arc<HashSet<Versions>>,
    /// When the first round of reads ended.
    pub surveyed: Option<u64>,
    pub(super) past: Arc<Vec<Arc<Glimpse>>>,
    /// Rises whenever any host's profile, owner or state in Slurm changes.
    pub profiles: u64,
    pub(super) scripts: Arc<HashMap<String, Arc<str>>>,
    /// By fact, what its evidence is packed against.
    pub(super) samples: Arc<HashMap<String, Sample>>,
    /// The last full read of each set of hosts, oldest first.
    pub(super) reads: Arc<Vec<(NodeSet, u64)>>,
    pub platform: Platform,
    pub findings: Arc<Vec<Arc<Finding>>>,
    /// When each finding that needs attention began to, by its id.
    pub found_at: Arc<HashMap<String, u64>>,
    pub steps: Arc<Vec<Step>>,
    pub culprits: Arc<Vec<Culprit>>,
    /// By check.
    pub values: BTreeMap<String, Arc<HashMap<Subject, Measure>>>,
    pub swept: Option<u64>,
    pub subnets: Arc<Vec<Summary>>,
    pub fabric_changes: Arc<(u64, Vec<String>)>,
    pub wiring: Arc<Vec<Vec<Switch>>>,
    pub trees: Arc<Vec<Allocation>>,
    /// The latest ones, the oldest first.
    pub sweeps: Arc<VecDeque<Sweep>>,
    pub slurm: Arc<Slurm>,
    /// By recipe: the versions on offer, or why they are not known.
    pub offered: Arc<BTreeMap<String, Result<Vec<String>, String>>>,
    /// By group, how many rails of each host.
    pub hello: Arc<BTreeMap<HelloGroup, BTreeMap<usize, usize>>>,
    /// Whether `sharp_hello` has been started in this session.
    pub has_tested: bool,
    /// Those of `sharp_hello` are kept by host and rail instead.
    pub trials: Arc<Vec<Arc<Trial>>>,
    /// The latest.
    pub acceptance: Option<Arc<Acceptance>>,
    pub plans: Arc<HashMap<String, Arc<Plan>>>,
    pub offers: Arc<BTreeMap<String, String>>,
    /// How many plans have been asked for, and the latest while it awaits an answer.
    pub proposal: (u64, Option<String>),
    pub changes: Vec<Arc<Change>>,
    pub runs: VecDeque<Arc<Run>>,
    pub notes: Arc<Vec<Note>>,
    /// The session that this one has taken over from.
    pub resumed: Option<String>,
    pub waivers: Arc<Vec<Waiver>>,
    pub timeline: Arc<VecDeque<Arc<entry::Entry>>>,
    pub is_closed: bool,
    pub live: Live,
}

impl State {
    pub fn names(&self) -> &NodeSet {
        &self.header.hosts
    }

    /// Among the hosts. Nearly every event needs it, so it is a lookup and no search.
    pub fn position(&self, name: &str) -> Option<usize> {
        self.positions.get(name).copied()
    }

    pub fn host(&self, name: &str) -> Option<&HostState> {
        Some(&self.hosts[self.position(name)?])
    }

    /// How things stand now.
    pub fn glimpse(&self) -> Glimpse {
        let faults =
            self.findings.iter().filter(|each| each.needs_attention() || each.waived.is_some());
        Glimpse {
            until: self.now,
            hosts: self.names().clone(),
            faults: faults.cloned().collect(),
            software: self.software.clone(),
            subnets: self.subnets.clone(),
            out_of_service: self.slurm.has_answered().then(|| self.slurm.out_of_service.clone()),
        }
    }

    /// How things stood at a moment, or if that was before the first survey, after it. None if
    /// nothing has changed since.
    pub fn glimpse_at(&self, moment: u64) -> Option<&Glimpse> {
        self.past.iter().map(|glimpse| &**glimpse).find(|glimpse| glimpse.until > moment)
    }

    pub fn change(&self, id: &str) -> Option<&Arc<Change>> {
        self.changes.iter().rfind(|change| change.id == id)
    }

    pub fn unfinished_change(&self) -> Option<&Arc<Change>> {
        self.changes.last().filter(|change| change.unmended.is_none())
    }

    /// The hosts that cannot use SHARP until an earlier step of triage is mended.
    pub fn behind_a_failed_step(&self) -> NodeSet {
        let blocked = self
            .findings
            .iter()
            .filter(|finding| finding.step == Some(5) && finding.blocked_by.is_some());
        blocked.flat_map(|finding| finding.hosts.names()).cloned().collect()
    }

    pub fn waived(&self) -> impl Iterator<Item = &Arc<Finding>> {
        self.findings.iter().filter(|finding| finding.waived.is_some())
    }

    pub fn read_at(&self, name: &str) -> Option<u64> {
        self.reads.iter().rfind(|(hosts, _)| hosts.contains(name)).map(|(_, at)| *at)
    }

    /// [`Self::read_at`] for every host, in the fleet's order.
    pub fn read_times(&self) -> Vec<Option<u64>> {
        let mut times = vec![None; self.hosts.len()];
        for (hosts, at) in self.reads.iter() {
            for index in hosts.iter().filter_map(|name| self.position(name)) {
                times[index] = Some(*at);
            }
        }
        times
    }

    pub fn finding(&self, id: &str) -> Option<&Arc<Finding>> {
        self.findings.iter().find(|finding| finding.id == id)
    }

    /// What was measured on a finding's subjects, or where it is folded, on its hosts and their
    /// parts.
    pub fn values_of(&self, finding: &Finding) -> Vec<(&Subject, Measure)> {
        let Some(values) = self.values.get(&finding.check).filter(|_| finding.unrun.is_none())
        else {
            return Vec::new();
        };
        let mut own: Vec<_> =
            finding.subjects().iter().filter_map(|subject| values.get_key_value(subject)).collect();
        if own.is_empty() && finding.status == Status::Pass {
            let faulted: HashSet<_> = self
                .findings
                .iter()
                .filter(|other| other.check == finding.check)
                .flat_map(|other| &other.parts)
                .collect();
            own.extend(values.iter().filter(|(subject, _)| {
                subject.host().is_some_and(|host| finding.hosts.contains(host))
                    && !faulted.contains(subject)
            }));
            own.sort_by_key(|(subject, _)| *subject);
        }
        own.into_iter().map(|(subject, measure)| (subject, *measure)).collect()
    }

    pub fn offer(&self, finding: &str) -> Option<&Arc<Plan>> {
        self.plans.get(self.offers.get(finding)?)
    }

    /// The hosts that offer a key not seen before, and its fingerprint.
    pub fn new_keys(&self) -> Vec<(Arc<str>, String)> {
        let keys = self.offered_keys(Cause::NewKey);
        keys.map(|(name, key)| (name.clone(), key.fingerprint.clone())).collect()
    }

    /// The keys of the hosts that were refused for one cause.
    pub fn offered_keys(&self, cause: Cause) -> impl Iterator<Item = (&Arc<str>, &NewKey)> {
        self.names().names().iter().zip(self.hosts.iter()).filter_map(move |(name, host)| {
            let failure =
                host.link.as_ref()?.as_ref().err().filter(|failure| failure.cause == cause)?;
            Some((name, failure.key.as_deref()?))
        })
    }

    pub fn notes_on<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Note> {
        self.notes.iter().filter(move |note| note.hosts.contains(name))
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
        if self.platform == Platform::Google {
            triage::skipped(Platform::InfiniBand, "this fleet has no InfiniBand")
        } else {
            self.steps.to_vec()
        }
    }

    pub fn gib_steps(&self) -> Vec<Step> {
        if self.platform == Platform::Google {
            self.steps.to_vec()
        } else {
            triage::skipped(Platform::Google, "not a Google fleet")
        }
    }

    /// The cables that lead to another rail's leaf, or differ from the plan.
    pub fn miscabled(&self) -> Vec<(&Cable, &Finding)> {
        let mut cables = Vec::new();
        for finding in self
            .findings
            .iter()
            .filter(|finding| {
                finding.check == cabling::CHECK.id || finding.check.starts_with("cabling.")
            })
            .filter(|finding| finding.needs_attention())
        {
            for part in &finding.parts {
                if let Subject::Cable(cable) = part {
                    cables.push((&**cable, &**finding));
                }
            }
        }
        cables
    }
}
