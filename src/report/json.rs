//! The `--json` output. Fields may be added; none is renamed or removed.

use serde_json::{Value, json};

use crate::checks::{Finding, Platform, RUNGS, Status, Step, triage};
use crate::inventory::NodeSet;
use crate::plans::{Ending, Plan};
use crate::state::{Run, State};

/// Adds `more`'s fields to an object.
pub fn with(mut object: Value, more: Value) -> Value {
    if let (Value::Object(fields), Value::Object(more)) = (&mut object, more) {
        fields.extend(more);
    }
    object
}

pub fn findings(state: &State, findings: &[Finding]) -> Value {
    json!({ "platform": state.platform, "findings": findings })
}

pub fn hosts(state: &State) -> Value {
    let host = |(name, host): (&str, &std::sync::Arc<crate::state::HostState>)| {
        let profile = &host.profile;
        let rung = profile.rung.checked_sub(1).and_then(|rung| RUNGS.get(usize::from(rung)));
        json!({ "host": name, "role": profile.role, "status": profile.status.unwrap_or(Status::Unknown), "rung": rung, "facts": profile.attributes })
    };
    json!({ "hosts": state.names().iter().zip(state.hosts.iter()).map(host).collect::<Vec<_>>() })
}

pub fn triage(state: &State) -> Value {
    let list = |steps: &[Step]| -> Vec<_> {
        steps.iter().map(|step| json!({ "step": step.step, "status": step.status.unwrap_or(Status::Unknown), "title": step.title, "summary": step.summary })).collect()
    };
    let steps = state.sharp_steps();
    let first = steps.iter().find(|step| step.status == Some(Status::Fail)).map(|step| step.step);
    let skipped = || {
        (1..).zip(triage::titles(Platform::Google)).map(|(step, (title, _))| json!({ "step": step, "status": Status::Skip, "title": title, "summary": "not a Google fleet" })).collect()
    };
    let changes: Vec<_> = state
        .changes
        .iter()
        .map(|change| {
            with(
                json!({ "change": change.id, "title": change.plan.title, "unmended": change.unmended }),
                endings(&change.endings(), None),
            )
        })
        .collect();
    json!({ "steps": list(&steps), "first_failing_step": first, "gib_steps": if state.platform == Platform::Google { list(&state.steps) } else { skipped() }, "changes": changes })
}

pub fn fabric(state: &State) -> Value {
    let subnet = |index: usize| {
        let (summary, allocation) = (
            state.subnets.get(index).cloned().unwrap_or_default(),
            state.trees.get(index).cloned().unwrap_or_default(),
        );
        let switches = state.wiring.get(index).into_iter().flatten();
        let switches: Vec<_> = switches.map(|switch| json!({ "name": switch.name, "guid": switch.guid, "lid": switch.lid, "level": switch.level, "generation": switch.generation, "firmware": switch.firmware, "aggregation_node": switch.aggregation_node })).collect();
        json!({
            "summary": summary.counts, "links": summary.links, "roots": summary.roots, "shape": summary.shape, "carries": summary.duty,
            "trees": allocation.trees, "tree_limit": allocation.limit, "trees_unknown": allocation.gap, "dynamic": allocation.is_dynamic,
            "jobs": allocation.jobs, "host": summary.host, "port": summary.port, "source": summary.source, "error": summary.error, "master": summary.master,
            "standbys": summary.standbys, "engine": summary.engine, "stages": summary.stages, "bad_links": summary.bad_links, "switches": switches,
        })
    };
    with(subnet(0), json!({ "subnets": (0..state.subnets.len()).map(subnet).collect::<Vec<_>>() }))
}

pub fn hello(state: &State) -> Value {
    let mut rails = Vec::new();
    for (name, host) in state.names().iter().zip(state.hosts.iter()) {
        for (rail, test) in &host.hello {
            let result = test.results().flatten().last().map_or(json!({}), |hello| json!(hello));
            rails.extend(test.group().map(|group| {
                with(result, json!({ "host": name, "rail": rail, "status": group.status, "summary": group.words }))
            }));
        }
    }
    json!({ "rails": rails })
}

pub fn run(run: &Run) -> Value {
    json!({ "hosts": run.hosts.iter().zip(&run.outputs).map(|(host, output)| with(json!({ "host": host }), json!(output))).collect::<Vec<_>>() })
}

pub fn endings(endings: &[(NodeSet, Ending)], plan: Option<&Plan>) -> Value {
    let hosts: Vec<_> = super::by_host(endings)
        .into_iter()
        .map(|(host, ending)| with(json!({ "host": host }), json!(ending)))
        .collect();
    with(json!({ "hosts": hosts }), plan.map_or(json!({}), |plan| json!({ "plan": plan })))
}
