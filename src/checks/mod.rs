//! Facts in, findings out. Nothing here does I/O.

pub mod bench;
pub mod cables;
pub mod container;
mod drift;
pub mod duties;
pub mod fabric;
pub mod finding;
pub mod gib;
mod gpu;
mod host;
pub mod ipoib;
pub mod manager;
pub mod nccl;
mod rail;
pub mod routing;
pub mod sharp;
mod sharp_am;
pub mod sm;
pub mod survey;
#[cfg(test)]
mod tests;
pub mod trees;
pub mod triage;
pub mod view;

use std::sync::Arc;

use duties::Duty;
pub use finding::{Finding, Fix, Status};
use finding::{Gap, Judged, Verdict, fail, pass, skip, unknown};
pub use survey::{Host, Survey, Waiver};
pub use triage::Step;
pub use view::{Platform, Site, View};

use crate::assets;
use crate::base::group_by;
use crate::facts::fabric::topology;
use crate::inventory::{NodeSet, Role};

/// The ladder of proof, from the first rung.
pub const RUNGS: [&str; 6] =
    ["installed", "link up", "job created", "data aggregated", "used by NCCL", "fast enough"];

type Verdicts = Vec<(Arc<str>, Judged)>;

#[derive(Clone, Copy)]
enum Judge {
    /// Each compute host that was reached.
    Host(fn(&View, &Host) -> Judged),
    /// Each subnet.
    Subnet(fn(&View, &Site) -> Judged),
    /// Any hosts, where a verdict on one depends on the others.
    Fleet(fn(&View) -> Verdicts),
}

#[derive(Clone, Copy)]
pub struct Check {
    pub id: &'static str,
    pub rule: &'static str,
    /// Where the rule comes from.
    pub source: &'static str,
    /// What its one-key fix does, if it has one.
    pub remedy: &'static str,
    pub facts: &'static [&'static str],
    /// It is skipped on other platforms.
    pub platform: Option<Platform>,
    /// Among the SHARP steps, or on Google among gIB's.
    pub step: Option<u8>,
    rung: Option<usize>,
    /// It also holds for a subnet that carries no collectives.
    is_for_every_subnet: bool,
    judge: Judge,
}

impl Check {
    const fn new(
        id: &'static str,
        facts: &'static [&'static str],
        judge: Judge,
        source: &'static str,
        rule: &'static str,
    ) -> Self {
        Self {
            id,
            rule,
            source,
            remedy: "",
            facts,
            platform: None,
            step: None,
            rung: None,
            is_for_every_subnet: false,
            judge,
        }
    }

    const fn on(mut self, platform: Platform) -> Self {
        self.platform = Some(platform);
        self
    }

    const fn infiniband(self) -> Self {
        self.on(Platform::InfiniBand)
    }

    const fn on_every_subnet(mut self) -> Self {
        self.is_for_every_subnet = true;
        self
    }

    const fn step(mut self, step: u8) -> Self {
        self.step = Some(step);
        self
    }

    const fn rung(mut self, rung: usize) -> Self {
        self.rung = Some(rung);
        self
    }

    const fn remedy(mut self, remedy: &'static str) -> Self {
        self.remedy = remedy;
        self
    }

    fn verdicts(&self, view: &View) -> Verdicts {
        match self.judge {
            Judge::Host(judge) => {
                view.compute.iter().map(|host| (host.name.clone(), judge(view, host))).collect()
            }
            Judge::Subnet(judge) => {
                let filed_under = |site: &Site| {
                    site.hosts()
                        .names()
                        .first()
                        .or(view.survey.fleet.hosts.names().first())
                        .cloned()
                };
                let judged = |site: &Site| match judge(view, site)? {
                    verdict if site.duty == Duty::Doubtful && !self.is_for_every_subnet => {
                        Ok(in_doubt(verdict))
                    }
                    verdict => Ok(verdict),
                };
                let others = view.other_sites.iter().filter(|_| self.is_for_every_subnet);
                view.sites
                    .iter()
                    .chain(others)
                    .filter_map(|site| Some((filed_under(site)?, judged(site))))
                    .collect()
            }
            Judge::Fleet(judge) => judge(view),
        }
    }
}

/// On a subnet that may be for storage, a lack of SHARP may be just what the site wants.
fn in_doubt(verdict: Verdict) -> Verdict {
    match verdict.status {
        Status::Fail => {
            unknown(format!("on a subnet that may be for storage: {}", verdict.summary))
                .advise(duties::LIST_THE_RAILS)
        }
        _ => verdict.fix(None),
    }
}

const SHARP_SETUP: &str = "NVIDIA SHARP manual, Setting up the environment";
const SHARP_MANUAL: &str = "NVIDIA SHARP manual";
const GIB_GUIDE: &str = "Google, Install gIB NCCL plugins";
const NCCL_GUIDE: &str = "NCCL user guide, Troubleshooting";
const NGC_NOTES: &str = "NVIDIA NGC release notes";
const PRACTICE: &str = "sharpdeck";

pub fn catalogue() -> impl Iterator<Item = &'static Check> + Clone {
    let stack = [
        host::CHECKS,
        gpu::CHECKS,
        rail::CHECKS,
        ipoib::CHECKS,
        nccl::CHECKS,
        gib::CHECKS,
        drift::CHECKS,
    ];
    let fabric = [
        sm::CHECKS,
        routing::CHECKS,
        duties::CHECKS,
        fabric::CHECKS,
        cables::CHECKS,
        sharp_am::CHECKS,
        sharp::CHECKS,
        trees::CHECKS,
    ];
    stack.into_iter().chain(fabric).chain([container::CHECKS, bench::CHECKS]).flatten()
}

pub struct Judgement {
    pub platform: Platform,
    pub findings: Vec<Finding>,
    pub steps: Vec<Step>,
    /// How many rungs each host has climbed, in the fleet's order.
    pub rungs: Vec<u8>,
}

fn gather(check: &str, facts: &[&str], verdicts: Verdicts) -> Vec<Finding> {
    let given = verdicts.into_iter().filter_map(|(host, judged)| match judged {
        Ok(verdict) => Some((host, verdict)),
        Err(Gap::Unknown(reason)) => Some((host, unknown(reason))),
        Err(Gap::Skip(reason)) => Some((host, skip(reason))),
        Err(Gap::Pending) => None,
    });
    let groups = group_by(given.map(|(host, mut verdict)| {
        ((verdict.status, std::mem::take(&mut verdict.summary)), (host, verdict))
    }));
    let finding = |summary: String, members: Vec<(Arc<str>, Verdict)>| {
        let details = group_by(
            members.iter().flat_map(|(_, verdict)| &verdict.details).map(|line| (line, ())),
        );
        let details = details.into_iter().map(|(line, _)| line.clone()).collect();
        let verdict = Verdict { summary, details, ..members[0].1.clone() };
        let evidence = facts.iter().map(|&fact| fact.into()).collect();
        Finding {
            evidence,
            ..Finding::new(check, members.into_iter().map(|(host, _)| host).collect(), verdict)
        }
    };
    groups.into_iter().map(|((_, summary), members)| finding(summary, members)).collect()
}

fn site_checks(survey: &Survey) -> impl Iterator<Item = Finding> {
    assets::get().check.iter().flat_map(|check| {
        let verdicts = survey.of_role(check.role).filter_map(|host| {
            let verdict = match host.facts.site.get(&check.id)? {
                Ok(true) => pass(&check.summary),
                Ok(false) => fail(format!("not so: {}", check.summary))
                    .fix(check.fix.as_ref().map(|_| Fix::Site { id: check.id.clone() })),
                Err(reason) => unknown(reason),
            };
            Some((host.name.clone(), Ok(verdict)))
        });
        let id = format!("site.{}", check.id);
        gather(&id, &[&id], verdicts.collect())
    })
}

/// Splits the waived hosts off a finding.
fn waive(mut finding: Finding, waivers: &[Waiver]) -> Vec<Finding> {
    let mut parts = Vec::new();
    for waiver in waivers
        .iter()
        .filter(|waiver| waiver.check == finding.check && finding.status > Status::Pass)
    {
        let hosts = finding.hosts.intersection(&waiver.hosts);
        finding.hosts = finding.hosts.minus(&hosts);
        let waived = Finding::new(
            &finding.check,
            hosts,
            skip(format!("waived ({}): {}", waiver.reason, finding.summary)),
        );
        parts.push(Finding {
            waived: Some(waiver.reason.clone()),
            evidence: finding.evidence.clone(),
            step: finding.step,
            ..waived
        });
    }
    parts.push(finding);
    parts.retain(|part| !part.hosts.is_empty());
    parts
}

/// A rung is climbed when one of its checks passes and none fails or cannot tell. Without InfiniBand there are no SHARP rungs.
fn climb(view: &View, findings: &[Finding]) -> Vec<u8> {
    let hosts = &view.survey.fleet.hosts;
    let mut best = vec![[Status::Skip; RUNGS.len()]; hosts.len()];
    for finding in findings {
        let Some(rung) =
            catalogue().find(|check| check.id == finding.check).and_then(|check| check.rung)
        else {
            continue;
        };
        for index in finding.hosts.iter().filter_map(|host| hosts.position(host)) {
            best[index][rung - 1] = best[index][rung - 1].max(finding.status);
        }
    }
    let is_moot = |rung: usize| view.platform != Platform::InfiniBand && [2, 3].contains(&rung);
    let height = |statuses: &[Status; RUNGS.len()]| {
        let climbed = (0..RUNGS.len())
            .filter(|&rung| !is_moot(rung))
            .take_while(|&rung| matches!(statuses[rung], Status::Pass | Status::Warn));
        climbed.last().map_or(0, |rung| rung as u8 + 1)
    };
    best.iter().map(height).collect()
}

pub fn judge(survey: &Survey) -> Judgement {
    let view = View::new(survey);
    let (mut findings, mut pending) = (Vec::new(), Vec::new());
    let step_of = |check: &Check| {
        check.step.filter(|_| check.platform.unwrap_or(Platform::InfiniBand) == view.platform)
    };
    let is_answerable = |check: &&Check| !survey.fleet.is_saved || check.facts == [topology::ID];
    for check in catalogue().filter(is_answerable) {
        let verdicts = match check.platform {
            Some(_) if view.platform == Platform::Unknown => continue,
            Some(platform) if platform != view.platform => {
                let reason = if platform == Platform::Google {
                    "gIB is for Google's GPU machines"
                } else {
                    "this fleet has no InfiniBand"
                };
                view.compute
                    .iter()
                    .map(|host| (host.name.clone(), Err(Gap::Skip(reason))))
                    .collect()
            }
            _ => check.verdicts(&view),
        };
        let waiting = verdicts
            .iter()
            .filter(|(_, judged)| matches!(judged, Err(Gap::Pending)))
            .map(|(host, _)| host.clone());
        pending.extend(step_of(check).map(|step| (step, waiting.collect::<NodeSet>())));
        findings.extend(
            gather(check.id, check.facts, verdicts)
                .into_iter()
                .map(|finding| Finding { step: step_of(check), ..finding }),
        );
    }
    findings.extend(site_checks(survey));
    let findings: Vec<_> =
        findings.into_iter().flat_map(|finding| waive(finding, &survey.waivers)).collect();
    let rungs = climb(&view, &findings);
    let compute = survey.of_role(Role::Compute).map(|host| host.name.clone()).collect();
    let (findings, steps) = triage::order(&view, &compute, findings, &pending);
    Judgement { platform: view.platform, findings, steps, rungs }
}
