//! After a technician's visit: testing just the parts that were mended, and accepting a rewiring.

use super::Engine;
use super::judge::judge;
use super::knowledge::Reading;
use super::read::read_hosts;
use super::sweep::{remember, sweep};
use crate::base::concurrent::pause;
use crate::base::text;
use crate::facts::Pace;
use crate::facts::rises::Probation;
use crate::inventory::NodeSet;
use crate::model::{Status, Subject};
use crate::state::Activity;

/// How long a part's counters are watched, unless the operator says.
pub const SECONDS: u64 = 10;

async fn read_parts(engine: &Engine, parts: &[Subject]) {
    let hosts: NodeSet = parts.iter().filter_map(Subject::host).cloned().collect();
    let is_on_the_fabric = parts.iter().any(|part| !matches!(part, Subject::Gpu { .. }));
    let mut indexes = engine.indexes(&hosts);
    if is_on_the_fabric {
        indexes.extend(
            engine.managers().into_iter().filter(|&index| !hosts.contains(engine.name(index))),
        );
    }
    read_hosts(engine, indexes, Pace::Full).await;
    if is_on_the_fabric {
        sweep(engine).await;
    }
}

fn is_in_doubt(engine: &Engine, parts: &[Subject]) -> bool {
    let is_swept = engine
        .survey()
        .subnets()
        .iter()
        .all(|subnet| subnet.whole().is_some() && subnet.counters.is_ok());
    let state = engine.state();
    let mut unknown = state.findings.iter().filter(|finding| finding.status == Status::Unknown);
    !is_swept
        || unknown.any(|finding| {
            parts.iter().filter_map(Subject::host).any(|host| finding.hosts.contains(host))
        })
}

/// The parts' old faults are forgotten, unless they have happened again since their probation began.
pub(super) fn end_probation(engine: &Engine, parts: &[Subject]) {
    engine.knowledge.learn(Reading::Probation(parts, Probation::Ends));
    remember(engine);
    let hosts = parts.iter().filter_map(|part| engine.fleet.hosts.position(part.host()?));
    hosts.for_each(|index| engine.memory.keep_host(engine.name(index), &engine.host(index).rises));
    judge(engine);
}

/// Reseating a cable is a drop and some errors too, so the parts start from a new baseline.
pub async fn retest(engine: &Engine, parts: &[Subject], seconds: u64) {
    let names = text::some_of(&Vec::from_iter(parts.iter().map(Subject::to_string)), 2);
    engine.recorder.notice(format!("testing {names} again, for {seconds} s"));
    let _shown = engine.recorder.show(Activity::Reading);
    read_parts(engine, parts).await;
    engine.knowledge.learn(Reading::Probation(parts, Probation::Begins));
    pause(seconds * 1000).await;
    read_parts(engine, parts).await;
    end_probation(engine, parts);
    let blamed: Vec<_> =
        engine.state().culprits.iter().flat_map(|culprit| culprit.subjects()).collect();
    let verdict = if parts.iter().any(|part| blamed.contains(part)) {
        "still a culprit"
    } else if is_in_doubt(engine, parts) {
        "no fault was found, but not all could be read"
    } else {
        engine.memory.forget_culprits(parts.iter());
        "no fault was found"
    };
    engine.recorder.notice(format!("{names}: {verdict}"));
}

/// The cables that are down now were removed on purpose.
pub fn accept_wiring(engine: &Engine) {
    let mut subnets = engine.survey().subnets().to_vec();
    let gone: usize = subnets.iter_mut().map(|subnet| subnet.history.accept()).sum();
    engine.knowledge.learn(Reading::Subnets(subnets));
    remember(engine);
    engine
        .recorder
        .notice(format!("accepted the wiring as it is, without {}", text::count(gone, "cable")));
}
