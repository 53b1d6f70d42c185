//! Judging what has been read, and saying what differs from last time.

use std::collections::{BTreeMap, HashSet};
use std::rc::Rc;
use std::sync::Arc;

use super::Engine;
use crate::checks::trees::Allocation;
use crate::checks::{self, Finding, Fix, Site, Status};
use crate::events::{Event, Profile, Summary, Switch, Trend};
use crate::plans::{Plan, fixes};

impl Engine {
    /// Does nothing if nothing has been read since the last time.
    pub fn judge(&self) {
        if !self.is_dirty.replace(false) {
            return;
        }
        let judgement = checks::judge(&self.survey());
        self.say_profiles(&judgement.findings, &judgement.rungs);
        self.say_fabric();
        let (mut seen, steps) = (HashSet::new(), Arc::new(judgement.steps));
        let findings: Vec<_> = judgement
            .findings
            .into_iter()
            .filter(|finding| seen.insert(finding.id.clone()))
            .collect();
        let event = {
            let state = self.state();
            let order: Vec<_> = findings.iter().map(|finding| finding.id.clone()).collect();
            let changed: Vec<_> = findings
                .iter()
                .filter(|finding| state.finding(&finding.id).is_none_or(|old| **old != **finding))
                .cloned()
                .map(Arc::new)
                .collect();
            let is_same = changed.is_empty()
                && state.findings.iter().map(|finding| &finding.id).eq(&order)
                && state.steps == steps
                && state.platform == judgement.platform;
            (!is_same).then_some(Event::Findings {
                platform: judgement.platform,
                changed,
                order,
                steps,
            })
        };
        event.into_iter().for_each(|event| self.emit(event));
        self.say_offers(&findings);
    }

    fn say_profiles(&self, findings: &[Finding], rungs: &[u8]) {
        let survey = self.survey();
        let is_read = |host: &checks::Host| {
            host.facts.libraries.is_some()
                || host.facts.switch.is_some()
                || host.facts.appliance.is_some()
        };
        let mut statuses: Vec<_> = survey
            .hosts
            .iter()
            .map(|host| {
                if matches!(host.link, Some(Err(_))) {
                    Some(Status::Skip)
                } else {
                    is_read(host).then_some(Status::Pass)
                }
            })
            .collect();
        // What is blocked by a step and merely cannot be told is that step's fault, not this host's.
        for finding in findings.iter().filter(|finding| {
            finding.needs_attention()
                && (finding.blocked_by.is_none() || finding.status != Status::Unknown)
        }) {
            self.indexes(&finding.hosts)
                .into_iter()
                .for_each(|index| statuses[index] = statuses[index].max(Some(finding.status)));
        }
        for (index, host) in survey.hosts.iter().enumerate().filter(|(_, host)| host.link.is_some())
        {
            let profile = Profile::new(&survey, host, statuses[index], rungs[index]);
            if self.state().hosts[index].profile != profile {
                self.emit(Event::Profile { host: host.name.clone(), profile });
            }
        }
    }

    fn say_fabric(&self) {
        let survey = self.survey();
        let sites: Vec<_> =
            Site::all(&survey).into_iter().filter(|site| site.subnet.is_some()).collect();
        let (subnets, old): (Vec<_>, _) = (
            sites.iter().filter_map(|site| Summary::of(&survey, site)).collect(),
            self.state().subnets.clone(),
        );
        if *old != subnets {
            let all: Vec<_> = subnets
                .iter()
                .zip(old.iter())
                .flat_map(|(new, old)| new.changes_since(old))
                .collect();
            let repairs = all
                .iter()
                .filter(|(_, trend)| *trend == Trend::Better)
                .map(|(words, _)| words.clone())
                .collect();
            let changes = all.into_iter().map(|(words, _)| words).collect();
            self.emit(Event::Fabric { subnets: Arc::new(subnets), changes, repairs });
        }
        if self.is_rewired.replace(false) {
            self.emit(Event::Wiring { subnets: Arc::new(sites.iter().map(Switch::all).collect()) });
        }
        let trees: Vec<_> = sites.iter().map(Allocation::of).collect();
        if *self.state().trees != trees {
            self.emit(Event::Trees { subnets: Arc::new(trees) });
        }
    }

    /// Makes a plan known and open to approval.
    pub(super) fn publish(&self, plan: Plan) -> Rc<Plan> {
        let known = self.plans.borrow().get(&plan.id).filter(|known| ***known == plan).cloned();
        known.unwrap_or_else(|| {
            self.emit(Event::Planned { plan: Arc::new(plan.clone()) });
            let plan = Rc::new(plan);
            self.plans.borrow_mut().insert(plan.id.clone(), plan.clone());
            plan
        })
    }

    /// Each fix's plan, except installs: those ask the package managers, and are made on request.
    fn say_offers(&self, findings: &[Finding]) {
        let fixable = findings.iter().filter(|finding| {
            finding.fix.as_ref().is_some_and(|fix| !matches!(fix, Fix::Install { .. }))
        });
        let plans: Vec<_> = fixable
            .map(|finding| (finding.id.clone(), fixes::plan(&self.survey(), &[finding])))
            .collect();
        let offers: BTreeMap<_, _> = plans
            .into_iter()
            .filter(|(_, plan)| !plan.groups.is_empty())
            .map(|(finding, plan)| (finding, self.publish(plan).id.clone()))
            .collect();
        if *self.state().offers != offers {
            self.emit(Event::Offers { offers: Arc::new(offers) });
        }
    }
}
