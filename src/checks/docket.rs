//! What the checks said last time, so that a change on a few hosts has only those judged again.

use std::collections::{BTreeSet, HashMap};

use super::check::Judge;
use super::gather::{self, Gathered};
use super::{Check, Host, Norms, View};
use crate::inventory::{NodeSet, PeerGroup};
use crate::model::Platform;

/// What has been learnt since the last judgement.
#[derive(Clone, Debug, PartialEq)]
pub enum Changed {
    /// By their positions.
    Hosts(BTreeSet<usize>),
    /// Something that any host's verdicts may rest on.
    Fleet,
}

impl Changed {
    pub fn includes(&self, index: usize) -> bool {
        match self {
            Self::Hosts(hosts) => hosts.contains(&index),
            Self::Fleet => true,
        }
    }

    pub fn and(self, more: Self) -> Self {
        match (self, more) {
            (Self::Hosts(mut hosts), Self::Hosts(more)) => {
                hosts.extend(more);
                Self::Hosts(hosts)
            }
            _ => Self::Fleet,
        }
    }
}

/// All that a check of one host may know of the others.
#[derive(PartialEq)]
struct Company {
    platform: Platform,
    names: NodeSet,
    norms: HashMap<PeerGroup, Norms>,
}

#[derive(Default)]
pub struct Docket {
    company: Option<Company>,
    /// As they were at the last judgement.
    hosts: Vec<Host>,
    /// The changed compute hosts, by their positions, as they were before.
    earlier: Vec<(usize, Host)>,
    /// By check, of those that are asked host by host.
    said: HashMap<&'static str, Gathered>,
}

/// Whether a check answers alike for a host as it was and as it is.
fn is_unmoved(check: &Check, view: &View, then: &Host, now: &Host) -> bool {
    match check.judge {
        Judge::Host(judge) => judge(view, then) == judge(view, now),
        Judge::Parts(judge) => judge(view, then) == judge(view, now),
        _ => false,
    }
}

impl Docket {
    /// Begins a judgement.
    pub(super) fn open(&mut self, view: &View, changed: &Changed) {
        let hosts = &view.survey.hosts;
        let company = Company {
            platform: view.platform,
            names: view.names.clone(),
            norms: view.norms.clone(),
        };
        self.earlier.clear();
        match changed {
            Changed::Hosts(indexes) if self.company.as_ref() == Some(&company) => {
                for &index in indexes {
                    let then = std::mem::replace(&mut self.hosts[index], hosts[index].clone());
                    if view.names.contains(&then.name) {
                        self.earlier.push((index, then));
                    }
                }
            }
            _ => {
                self.said.clear();
                self.hosts.clone_from(hosts);
            }
        }
        self.company = Some(company);
    }

    /// A check is asked about all hosts only if it now answers otherwise for a changed one.
    pub(super) fn run(&mut self, check: &'static Check, view: &View) -> Gathered {
        if !matches!(check.judge, Judge::Host(_) | Judge::Parts(_)) {
            return gather::run(check, view);
        }
        let mut changes = self.earlier.iter().map(|(index, then)| (then, &self.hosts[*index]));
        if !changes.all(|(then, now)| is_unmoved(check, view, then, now)) {
            self.said.remove(check.id);
        }
        self.said.entry(check.id).or_insert_with(|| gather::run(check, view)).clone()
    }
}
