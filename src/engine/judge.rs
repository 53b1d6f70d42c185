//! Judging what has been read, and saying what differs from last time.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::{Engine, planning};
use crate::checks::allocation::Allocation;
use crate::checks::{Changed, Host, Judgement, Site};
use crate::events::{Event, Profile, Summary, Switch, Trend};
use crate::model::{Measure, Measurement, Status, Subject};
use crate::plans::fixes;

/// Does nothing if nothing has been read since the last time.
pub fn judge(engine: &Engine) {
    let Some((judgement, changed)) = engine.knowledge.judge_anew() else { return };
    say_profiles(engine, &judgement, &changed);
    say_fabric(engine);
    for (check, values) in &judgement.values {
        say_values(engine, check, values);
    }
    say_findings(engine, judgement);
    say_offers(engine);
}

fn say_findings(engine: &Engine, judgement: Judgement) {
    let Judgement { platform, findings, mut culprits, steps, .. } = judgement;
    let times = engine.memory.first_seen(&culprits, &findings, engine.clock.now());
    culprits.iter_mut().zip(times).for_each(|(culprit, time)| culprit.first_seen = Some(time));
    let state = engine.state();
    let known: HashMap<_, _> =
        state.findings.iter().map(|finding| (&finding.id, &**finding)).collect();
    let order: Vec<_> = findings.iter().map(|finding| finding.id.clone()).collect();
    let changed = findings.into_iter().filter(|finding| known.get(&finding.id) != Some(&finding));
    let changed: Vec<_> = changed.map(Arc::new).collect();
    let is_same = changed.is_empty()
        && state.findings.iter().map(|finding| &finding.id).eq(&order)
        && *state.steps == steps
        && *state.culprits == culprits
        && state.platform == platform;
    drop(state);
    if !is_same {
        engine.recorder.emit(Event::Findings {
            platform,
            changed,
            order,
            steps: Arc::new(steps),
            culprits: Arc::new(culprits),
        });
    }
}

fn say_values(engine: &Engine, check: &str, now: &[(Subject, Measure)]) {
    let before = engine.state().values.get(check).cloned().unwrap_or_default();
    let latest: HashMap<_, _> = now.iter().map(|(subject, measure)| (subject, measure)).collect();
    let new = now.iter().filter(|(subject, measure)| {
        latest[subject] == measure && before.get(subject) != Some(measure)
    });
    let mut values: Vec<_> = new
        .map(|(subject, measure)| Measurement { subject: subject.clone(), measure: Some(*measure) })
        .collect();
    let gone = before.keys().filter(|subject| !latest.contains_key(subject));
    values.extend(gone.map(|subject| Measurement { subject: subject.clone(), measure: None }));
    if !values.is_empty() {
        engine.recorder.emit(Event::Measured { check: check.into(), values });
    }
}

/// Before its findings are counted. None until it has been read.
fn base_status(host: &Host) -> Option<Status> {
    if matches!(host.link, Some(Err(_))) {
        return Some(Status::Skip);
    }
    let facts = &host.facts;
    (facts.libraries.is_some() || facts.switch.is_some() || facts.appliance.is_some())
        .then_some(Status::Pass)
}

fn say_profiles(engine: &Engine, judgement: &Judgement, changed: &Changed) {
    let survey = engine.survey();
    let mut statuses: Vec<_> = survey.hosts.iter().map(base_status).collect();
    for finding in judgement.findings.iter().filter(|finding| finding.marks_its_hosts()) {
        for index in survey.indexes(&finding.hosts) {
            statuses[index] = statuses[index].max(Some(finding.status));
        }
    }
    for (index, host) in survey.hosts.iter().enumerate().filter(|(_, host)| host.link.is_some()) {
        let standing = (statuses[index], judgement.rungs[index]);
        let said = engine.state().hosts[index].clone();
        if !changed.includes(index) && standing == (said.profile.status, said.profile.rung) {
            continue;
        }
        let profile = Profile::new(&survey, host, standing.0, standing.1);
        if said.profile != profile {
            engine.recorder.emit(Event::Profile { host: host.name.clone(), profile });
        }
    }
}

fn say_fabric(engine: &Engine) {
    let survey = engine.survey();
    let sites: Vec<_> =
        Site::all(&survey).into_iter().filter(|site| site.subnet.is_some()).collect();
    let subnets: Vec<_> = sites.iter().filter_map(|site| Summary::of(&survey, site)).collect();
    let old = engine.state().subnets.clone();
    if *old != subnets {
        let all: Vec<_> =
            subnets.iter().zip(old.iter()).flat_map(|(new, old)| new.changes_since(old)).collect();
        let repairs = all
            .iter()
            .filter(|(_, trend)| *trend == Trend::Better)
            .map(|(words, _)| words.clone())
            .collect();
        let changes = all.into_iter().map(|(words, _)| words).collect();
        engine.recorder.emit(Event::Fabric { subnets: Arc::new(subnets), changes, repairs });
    }
    if engine.knowledge.take_rewired() {
        engine
            .recorder
            .emit(Event::Wiring { subnets: Arc::new(sites.iter().map(Switch::all).collect()) });
    }
    let trees: Vec<_> = sites.iter().map(Allocation::of).collect();
    if *engine.state().trees != trees {
        engine.recorder.emit(Event::Trees { subnets: Arc::new(trees) });
    }
}

/// Each fix's plan, except installs: those ask the package managers, and are made on request.
fn say_offers(engine: &Engine) {
    let findings = engine.state().findings.clone();
    let mut offers = BTreeMap::new();
    for finding in findings
        .iter()
        .filter(|finding| finding.fix.as_ref().is_some_and(|fix| !fixes::is_install(fix)))
    {
        let plan = fixes::plan(&engine.survey(), &[finding]);
        if !plan.groups.is_empty() {
            offers.insert(finding.id.clone(), planning::publish(engine, plan).id.clone());
        }
    }
    if *engine.state().offers != offers {
        engine.recorder.emit(Event::Offers { offers: Arc::new(offers) });
    }
}
