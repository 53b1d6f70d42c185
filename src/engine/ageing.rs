//! What has not been read again in time stops counting.

use super::Engine;
use super::knowledge::Reading;
use super::read::expire;
use crate::base::concurrent::pause;
use crate::inventory::NodeSet;

/// For a host's facts and for a sweep. The timers read both again well before.
pub const OLDEST_READ_MILLIS: u64 = 3_600_000;
/// For a load's results, which no timer need repeat.
pub const OLDEST_TRIAL_MILLIS: u64 = 24 * OLDEST_READ_MILLIS;
const LOOK_MILLIS: u64 = 60_000;
const TOO_OLD: &str = "it was last read over an hour ago";

fn expire_facts(engine: &Engine, now: u64) {
    let times = engine.state().read_times();
    for (index, read_at) in times.into_iter().enumerate() {
        if read_at.is_some_and(|at| now - at > OLDEST_READ_MILLIS) {
            expire(engine, index, TOO_OLD);
        }
    }
}

fn expire_sweep(engine: &Engine, now: u64) {
    if engine.state().swept.is_some_and(|at| now - at > OLDEST_READ_MILLIS) {
        let subnets = engine.survey().subnets().iter().map(|old| old.expired(TOO_OLD)).collect();
        engine.knowledge.learn(Reading::Subnets(subnets));
    }
}

fn expire_trials(engine: &Engine, now: u64) {
    let survey = engine.survey();
    let trials = survey.hosts.iter().flat_map(|host| &host.trials).chain(&survey.joint_trials);
    let old = trials.filter(|trial| trial.age(now) > OLDEST_TRIAL_MILLIS);
    let hosts: NodeSet = old.flat_map(|trial| trial.hosts.iter()).collect();
    drop(survey);
    engine.forget_trials(&hosts, "they are over a day old");
}

/// Never returns.
pub async fn keep_expiring(engine: &Engine) {
    loop {
        pause(LOOK_MILLIS).await;
        let now = engine.clock.elapsed();
        expire_facts(engine, now);
        expire_sweep(engine, now);
        expire_trials(engine, now);
        super::waivers::expire(engine);
    }
}
