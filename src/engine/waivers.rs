//! Giving waivers, and taking them back.

use super::Engine;
use super::knowledge::Reading;
use crate::events::Event;
use crate::model::{Finding, Waiver};

/// It replaces one of the same scope.
pub fn give(engine: &Engine, waiver: Waiver) {
    engine.knowledge.learn(Reading::Unwaived(&waiver));
    engine.knowledge.learn(Reading::Waiver(waiver.clone()));
    engine.recorder.emit(Event::Waived(waiver));
}

/// One that has ended is only told of.
pub fn give_the_fleet_files(engine: &Engine) {
    for stated in &engine.fleet.waivers {
        if stated.until > engine.time_at_site() {
            give(engine, stated.clone().into());
        } else {
            engine.recorder.notice(format!(
                "the fleet file's waiver of {} on {} has ended: {}",
                stated.check, stated.hosts, stated.reason
            ));
        }
    }
}

fn take_back(engine: &Engine, is_meant: impl Fn(&Waiver) -> bool) -> Vec<Waiver> {
    let meant: Vec<_> =
        engine.state().waivers.iter().filter(|each| is_meant(each)).cloned().collect();
    for waiver in &meant {
        engine.knowledge.learn(Reading::Unwaived(waiver));
        engine.recorder.emit(Event::Unwaived(waiver.clone()));
    }
    meant
}

pub fn lift(engine: &Engine, waiver: &Waiver) {
    take_back(engine, |each| each.has_scope_of(waiver));
}

/// A waiver that covers more than the finding stays for the rest.
pub fn lift_from(engine: &Engine, finding: &Finding) {
    for waiver in take_back(engine, |each| each.covers_any_of(finding)) {
        waiver.without(finding).into_iter().for_each(|rest| give(engine, rest));
    }
}

pub fn expire(engine: &Engine) {
    take_back(engine, |waiver| waiver.has_ended(engine.time_at_site()));
}
