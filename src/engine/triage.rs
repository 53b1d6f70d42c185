//! Step 5 of triage, which needs a load.

use super::Engine;
use super::judge::judge;
use crate::base::concurrent::pause;
use crate::facts::hello::{HELLO, LOW_LATENCY};
use crate::inventory::NodeSet;
use crate::loads::hello::SharpHello;
use crate::loads::rails;
use crate::model::Platform;
use crate::state::Activity;

/// The hosts that steps 1 to 4 let through and that have rails not tested yet.
fn ready_for_hello(engine: &Engine) -> NodeSet {
    let state = engine.state();
    let survey = engine.survey();
    if state.platform != Platform::InfiniBand {
        return NodeSet::default();
    }
    let blocked = state.behind_a_failed_step();
    let open = survey.hosts.iter().filter(|host| !blocked.contains(&host.name));
    let untested = open.filter(|host| {
        rails::testable(&survey, host)
            .iter()
            .any(|port| host.trial(LOW_LATENCY, &port.spec()).is_none())
    });
    untested.map(|host| host.name.clone()).collect()
}

/// Under a guard the step stays unanswered.
pub async fn finish_triage(engine: &Engine, streaming: bool) {
    while engine.state().live.activities.contains(&Activity::Load(HELLO)) {
        pause(200).await;
    }
    judge(engine);
    let hosts = ready_for_hello(engine);
    if !hosts.is_empty()
        && super::load::run(engine, &SharpHello { streaming }, &hosts).await.is_ok()
    {
        judge(engine);
    }
}
