//! Taking over from an earlier session.

use std::sync::Arc;

use super::ageing::OLDEST_TRIAL_MILLIS;
use super::judge::judge;
use super::knowledge::Reading;
use super::{Engine, waivers};
use crate::events::Event;
use crate::facts::trial::Trial;
use crate::model::Note;
use crate::state::State;

/// Its notes, owners and waivers, each with its first author and time.
pub fn inherit(engine: &Engine, earlier: &State) {
    let recorder = &engine.recorder;
    recorder.emit(Event::Resumed { session: earlier.header.session.clone() });
    for Note { hosts, text, given } in earlier.notes.iter().cloned() {
        recorder.emit(Event::Note { hosts, text, given: Some(given) });
    }
    for (owner, hosts) in earlier.owners() {
        recorder.emit(Event::Assigned { hosts, owner });
    }
    // The fleet file may have dropped one of its own since.
    earlier
        .waivers
        .iter()
        .filter(|waiver| !waiver.is_from_file)
        .for_each(|waiver| waivers::give(engine, waiver.clone()));
    waivers::expire(engine);
}

/// The same boot, software and rails.
fn is_unchanged(earlier: &State, now: &State, name: &str) -> bool {
    let (Some(then), Some(now)) = (earlier.host(name), now.host(name)) else { return false };
    let [then, now] = [&then.profile, &now.profile];
    then.boot.is_some()
        && (&then.boot, &then.attributes, &then.recipes, &then.rails)
            == (&now.boot, &now.attributes, &now.recipes, &now.rails)
}

/// Those of some of its trials that would still count, had it stayed open. The hosts must have been
/// read.
pub fn adopt_trials<'a>(
    engine: &Engine,
    earlier: &State,
    trials: impl Iterator<Item = &'a Arc<Trial>>,
) {
    judge(engine);
    let state = engine.state().clone();
    let between = state.header.origin().duration_since(earlier.header.origin()).as_millis();
    let Ok(between) = u64::try_from(between) else { return };
    let is_same_fabric = state.subnets.len() == earlier.subnets.len()
        && state
            .subnets
            .iter()
            .zip(earlier.subnets.iter())
            .all(|(now, then)| now.figures_since(then).is_empty());
    if !is_same_fabric || !state.trials.is_empty() {
        return;
    }
    for trial in trials {
        let trial = Trial { at: 0, earlier_by: Some(trial.age(between)), ..(**trial).clone() };
        let is_fresh = trial.age(engine.clock.elapsed()) < OLDEST_TRIAL_MILLIS;
        if is_fresh && trial.hosts.iter().all(|name| is_unchanged(earlier, &state, name)) {
            let trial = Arc::new(trial);
            engine.knowledge.learn(Reading::Trial(trial.clone()));
            engine.recorder.emit(Event::Trial { trial });
        }
    }
}
