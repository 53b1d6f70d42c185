//! What a fabric plan interrupts.

use super::Plan;
use super::ops::Op;
use crate::checks::allocation::Allocation;
use crate::checks::{Site, Survey};

/// What a fabric plan interrupts.
pub fn interruption(survey: &Survey, plan: &Plan) -> Vec<String> {
    let Some(host) = plan.confirmation().and_then(|name| survey.host(name)) else {
        return Vec::new();
    };
    let what = effect_on_traffic(plan);
    let jobs = match Allocation::of(&Site::of(survey, host)).running() {
        Some(count) => format!("SHARP jobs running: {count}."),
        None => "How many SHARP jobs are running is not known.".into(),
    };
    vec![format!("{what} {jobs}")]
}

fn effect_on_traffic(plan: &Plan) -> &'static str {
    let stops = |daemon| {
        plan.ops().any(|op| matches!(op, Op::Stop { service } if service.daemon() == daemon))
    };
    if plan.ops().any(|op| matches!(op, Op::SwitchSm { .. })) {
        "The subnet changes its master and is routed again; traffic may pause."
    } else if stops("opensm") {
        "The subnet manager stops for a while: no port can come up, and routes may change when \
         it returns."
    } else if stops("sharp_am") {
        "sharp_am stops for a while, and running SHARP jobs may end."
    } else if plan
        .ops()
        .any(|op| matches!(op, Op::Revive { service } if service.daemon() == "opensm"))
    {
        "The subnet is routed again; traffic may pause."
    } else {
        "Traffic is not interrupted, but every SHARP job depends on this host."
    }
}
