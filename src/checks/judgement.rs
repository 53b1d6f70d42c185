//! Every check on the whole survey, and what follows from their findings.

use std::collections::BTreeMap;

use super::check::Judge;
use super::gap::Gap;
use super::{Changed, Check, Docket, Host, Survey, View, catalogue, culprits, gather, triage};
use crate::assets;
use crate::assets::SiteCheck;
use crate::facts::fabric::topology;
use crate::model::verdict::{fail, pass};
use crate::model::{Culprit, Finding, Fix, Lack, Platform, RUNGS, Status, Step};

#[derive(PartialEq)]
pub struct Judgement {
    pub platform: Platform,
    pub findings: Vec<Finding>,
    pub culprits: Vec<Culprit>,
    /// By check.
    pub values: BTreeMap<&'static str, gather::Values>,
    pub steps: Vec<Step>,
    /// How many rungs each host has climbed, in the fleet's order.
    pub rungs: Vec<u8>,
}

fn site_check(own: &SiteCheck, view: &View) -> Vec<Finding> {
    let judge = |host: &Host| match host.facts.site.get(&own.id) {
        Some(Ok(true)) => Ok(pass(&own.summary)),
        Some(Ok(false)) => {
            let fix = own.fix.as_ref().map(|_| Fix::named("site").with("id", own.id.as_str()));
            Ok(fail("not_so", format!("not so: {}", own.summary)).fix(fix))
        }
        Some(Err(reason)) => Err(Gap::Unknown(reason.clone())),
        None => Err(Gap::Pending),
    };
    let hosts = view.survey.of_role(own.role).filter(|host| host.is_reached());
    let observations = hosts.map(|host| (host.subject(), judge(host))).collect();
    let id = format!("site.{}", own.id);
    let like = Check::new("site", &[], Judge::Host(|_, _| Err(Gap::Pending)), "", "");
    let findings = gather::gather(&like, &id, view, observations).findings;
    findings.into_iter().map(|finding| Finding { evidence: vec![id.clone()], ..finding }).collect()
}

/// A rung is climbed when one of its checks passes and none fails or cannot tell. Without
/// InfiniBand there are no SHARP rungs.
fn height(statuses: &[Status; RUNGS.len()], platform: Platform) -> u8 {
    let rungs = platform.rungs();
    let climbed = rungs.take_while(|&rung| matches!(statuses[rung], Status::Pass | Status::Warn));
    climbed.last().map_or(0, |rung| rung as u8 + 1)
}

fn climb(view: &View, findings: &[Finding]) -> Vec<u8> {
    let hosts = &view.survey.fleet.hosts;
    let mut worst = vec![[Status::Skip; RUNGS.len()]; hosts.len()];
    for finding in findings.iter().filter(|finding| finding.status != Status::Skip) {
        let Some(rung) =
            catalogue().find(|check| check.id == finding.check).and_then(|check| check.rung)
        else {
            continue;
        };
        for index in finding.hosts.iter().filter_map(|host| hosts.position(host)) {
            worst[index][rung - 1] = worst[index][rung - 1].max(finding.status);
        }
    }
    worst.iter().map(|statuses| height(statuses, view.platform)).collect()
}

/// Whether the check would be asked about a compute host, if that answered.
fn concerns_compute_hosts(check: &Check, view: &View) -> bool {
    let applies = check.platform.is_none_or(|platform| platform == view.platform);
    applies
        && !check.facts.is_empty()
        && matches!(check.judge, Judge::Host(_) | Judge::Parts(_) | Judge::Fleet(_))
}

pub fn judge(survey: &Survey) -> Judgement {
    judge_again(survey, &mut Docket::default(), &Changed::Fleet)
}

pub fn judge_again(survey: &Survey, docket: &mut Docket, changed: &Changed) -> Judgement {
    let view = View::new(survey);
    docket.open(&view, changed);
    let mut findings = Vec::new();
    let mut values = BTreeMap::new();
    let mut pending = Vec::new();
    for check in catalogue() {
        if survey.fleet.is_saved && check.facts != [topology::ID] {
            findings.push(gather::left_out(
                check,
                &survey.fleet.hosts,
                Lack::Hosts,
                "a saved topology holds only the wiring",
            ));
            continue;
        }
        if !view.lost.is_empty() && check.is_required && concerns_compute_hosts(check, &view) {
            findings.push(gather::left_out(
                check,
                &view.lost,
                Lack::Connection,
                "the host was not reached",
            ));
        }
        if check.platform.is_some() && view.platform == Platform::Unknown {
            continue;
        }
        let gathered = docket.run(check, &view);
        let step =
            check.step.filter(|_| check.platform.unwrap_or(Platform::InfiniBand) == view.platform);
        pending.extend(step.map(|step| (step, gathered.pending)));
        findings.extend(gathered.findings.into_iter().map(|finding| Finding { step, ..finding }));
        values.insert(check.id, gathered.values);
    }
    findings.extend(assets::get().check.iter().flat_map(|own| site_check(own, &view)));
    let rungs = climb(&view, &findings);
    let (findings, steps) = triage::order(&view, findings, &pending);
    let culprits = culprits::find(&view, &findings);
    Judgement { platform: view.platform, findings, culprits, values, steps, rungs }
}
