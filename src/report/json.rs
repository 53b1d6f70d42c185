//! The `--json` output. Fields may be added; none is renamed or removed. So no type that the record
//! stores is printed whole where the manual names its fields.

use serde::Serialize;
use serde_json::{Value, json};

use super::blame;
use super::blame::Blame;
use crate::events::{Header, Switch};
use crate::explain::Explanation;
use crate::inventory::NodeSet;
use crate::model::acceptance::{Acceptance, Conclusion};
use crate::model::{Basis, Culprit, Finding, Fix, Measure, Metric, Status, Step, Subject};
use crate::plans::{Ending, Plan, ending};
use crate::state::standing::Shift;
use crate::state::{Change, Run, State};

/// Adds `more`'s fields to an object.
pub fn with(mut object: Value, more: Value) -> Value {
    if let (Value::Object(fields), Value::Object(more)) = (&mut object, more) {
        fields.extend(more);
    }
    object
}

#[derive(Serialize)]
struct Named {
    kind: &'static str,
    name: String,
}

impl Named {
    fn of(subject: &Subject) -> Self {
        Self { kind: subject.kind(), name: subject.to_string() }
    }
}

#[derive(Serialize)]
struct Measured {
    #[serde(flatten)]
    subject: Named,
    metric: Metric,
    value: f64,
    unit: &'static str,
}

#[derive(Serialize)]
struct Found<'a> {
    id: &'a str,
    check: &'a str,
    status: Status,
    #[serde(skip_serializing_if = "str::is_empty")]
    code: &'a str,
    hosts: &'a NodeSet,
    subjects: Vec<Named>,
    summary: &'a str,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    details: &'a [String],
    #[serde(skip_serializing_if = "Option::is_none")]
    advice: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    fix: Option<&'a Fix>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    values: Vec<Measured>,
    #[serde(skip_serializing_if = "Option::is_none")]
    against: Option<Basis>,
    #[serde(skip_serializing_if = "Option::is_none")]
    step: Option<u8>,
    #[serde(skip_serializing_if = "Option::is_none")]
    blocked_by: Option<u8>,
    #[serde(skip_serializing_if = "Option::is_none")]
    waived: Option<&'a str>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    evidence: &'a [String],
}

#[derive(Serialize)]
struct Blamed<'a> {
    #[serde(flatten)]
    subject: Named,
    status: Status,
    hosts: &'a str,
    cause: &'a str,
    action: String,
    symptoms: Vec<&'a str>,
}

/// Hosts that need no attention are named together, or a large fleet would be listed again for
/// every check.
fn subjects(finding: &Finding) -> Vec<Named> {
    if finding.parts.is_empty() && !finding.hosts.is_empty() && !finding.needs_attention() {
        return vec![Named { kind: "host", name: finding.hosts.to_string() }];
    }
    finding.subjects().iter().map(Named::of).collect()
}

fn found<'a>(finding: &'a Finding, values: Vec<(&Subject, Measure)>) -> Found<'a> {
    let values = values.into_iter().map(|(subject, Measure { metric, value })| Measured {
        subject: Named::of(subject),
        metric,
        value,
        unit: metric.unit(),
    });
    Found {
        id: &finding.id,
        check: &finding.check,
        status: finding.status,
        code: &finding.code,
        hosts: &finding.hosts,
        subjects: subjects(finding),
        summary: &finding.summary,
        details: &finding.details,
        advice: finding.advice.as_deref(),
        fix: finding.fix.as_ref(),
        values: values.collect(),
        against: finding.against,
        step: finding.step,
        blocked_by: finding.blocked_by,
        waived: finding.waived.as_deref(),
        evidence: &finding.evidence,
    }
}

/// One for each subject.
fn culprits(culprits: &[Culprit], findings: &[Finding]) -> Vec<Value> {
    let mut all = Vec::new();
    for Blame { culprit, symptoms } in blame::among(culprits, findings) {
        for subject in culprit.subjects() {
            all.push(json!(Blamed {
                subject: Named::of(&subject),
                status: culprit.status,
                hosts: subject.host().map_or("", |host| host),
                cause: &culprit.cause,
                action: blame::action(culprit),
                symptoms: symptoms.iter().map(|symptom| symptom.id.as_str()).collect(),
            }));
        }
    }
    all
}

pub fn findings(state: &State, findings: &[Finding]) -> Value {
    let listed: Vec<_> =
        findings.iter().map(|finding| found(finding, state.values_of(finding))).collect();
    json!({ "platform": state.platform, "culprits": culprits(&state.culprits, findings), "findings": listed })
}

pub fn acceptance(acceptance: &Acceptance, conclusion: &Conclusion) -> Value {
    let hosts = acceptance.hosts.iter().map(|host| {
        let decision = conclusion.hosts.iter().find(|(_, hosts)| hosts.contains(host));
        json!({ "host": host, "verdict": decision.map(|(decision, _)| decision) })
    });
    json!({
        "verdict": conclusion.decision,
        "level": acceptance.level,
        "rounds": acceptance.rounds,
        "hosts": Vec::from_iter(hosts),
    })
}

/// Findings on saved text, which belong to no session.
pub fn explained(findings: &[Finding]) -> Value {
    let failures = findings.iter().filter(|finding| finding.status == Status::Fail);
    let blamed: Vec<_> = failures.map(Culprit::of).collect();
    let listed: Vec<_> = findings.iter().map(|finding| found(finding, Vec::new())).collect();
    json!({ "culprits": culprits(&blamed, findings), "findings": listed })
}

pub fn explanation(explanation: &Explanation) -> Value {
    let Explanation { file, kind, kinds, status, facts, findings } = explanation;
    with(
        json!({ "file": file, "kind": kind, "kinds": kinds, "status": status, "facts": facts }),
        explained(findings),
    )
}

pub fn shift(shift: &Shift) -> Value {
    json!({
        "event": shift.turn,
        "what": shift.what,
        "code": shift.code,
        "status": shift.status,
        "hosts": shift.hosts(),
        "subjects": shift.subjects.iter().map(Named::of).collect::<Vec<_>>(),
        "summary": shift.summary,
        "text": shift.to_string(),
    })
}

/// `now` is in seconds since 1970.
pub fn hook_event(header: &Header, now: i64, own: &Shift) -> Value {
    let time = jiff::Timestamp::from_second(now).unwrap_or_default().to_string();
    let session = json!({
        "schema": 1,
        "time": time,
        "fleet": header.fleet,
        "session": header.session,
        "demo": header.demo,
    });
    with(session, shift(own))
}

pub fn hosts(state: &State) -> Value {
    let hosts = state.names().iter().zip(state.hosts.iter()).map(|(name, host)| {
        let profile = &host.profile;
        json!({
            "host": name,
            "role": profile.role,
            "status": profile.status.unwrap_or(Status::Unknown),
            "rung": profile.proof(),
            "facts": profile.attributes,
        })
    });
    json!({ "hosts": hosts.collect::<Vec<_>>() })
}

fn step(step: &Step) -> Value {
    let status = step.status.unwrap_or(Status::Unknown);
    json!({ "step": step.step, "status": status, "title": step.title, "summary": step.summary })
}

fn change(change: &Change) -> Value {
    let own =
        json!({ "change": change.id, "title": change.plan.title, "unmended": change.unmended });
    with(own, endings(&change.endings(), None))
}

pub fn steps(steps: &[Step]) -> Value {
    let first = steps.iter().find(|step| step.status == Some(Status::Fail));
    json!({
        "steps": steps.iter().map(step).collect::<Vec<_>>(),
        "first_failing_step": first.map(|step| step.step),
    })
}

pub fn triage(state: &State) -> Value {
    with(
        steps(&state.sharp_steps()),
        json!({
            "gib_steps": state.gib_steps().iter().map(step).collect::<Vec<_>>(),
            "changes": state.changes.iter().map(|each| change(each)).collect::<Vec<_>>(),
        }),
    )
}

fn switch(switch: &Switch) -> Value {
    json!({
        "name": switch.name,
        "guid": switch.guid,
        "lid": switch.lid,
        "level": switch.level,
        "generation": switch.generation,
        "firmware": switch.firmware,
        "aggregation_node": switch.aggregation_node,
    })
}

fn subnet(state: &State, index: usize) -> Value {
    let summary = state.subnets.get(index).cloned().unwrap_or_default();
    let allocation = state.trees.get(index).cloned().unwrap_or_default();
    let switches: Vec<_> = state.wiring.get(index).into_iter().flatten().map(switch).collect();
    json!({
        "summary": summary.counts,
        "links": summary.links,
        "roots": summary.roots,
        "shape": summary.shape,
        "carries": summary.duty,
        "trees": allocation.trees,
        "tree_limit": allocation.limit,
        "trees_unknown": allocation.gap,
        "dynamic": allocation.is_dynamic,
        "jobs": allocation.jobs,
        "host": summary.host,
        "port": summary.port,
        "source": summary.source,
        "error": summary.error,
        "master": summary.master,
        "standbys": summary.standbys,
        "engine": summary.engine,
        "stages": summary.stages,
        "bad_links": summary.bad_links,
        "switches": switches,
    })
}

pub fn fabric(state: &State) -> Value {
    let subnets: Vec<_> = (0..state.subnets.len()).map(|index| subnet(state, index)).collect();
    with(subnet(state, 0), json!({ "subnets": subnets }))
}

pub fn hello(state: &State) -> Value {
    let mut rails = Vec::new();
    for (name, host) in state.names().iter().zip(state.hosts.iter()) {
        for (rail, test) in &host.hello {
            let Some(group) = test.group() else { continue };
            let result = test.results().flatten().last().map_or(json!({}), |hello| json!(hello));
            let own = json!({ "host": name, "rail": rail, "status": group.status, "summary": group.words });
            rails.push(with(result, own));
        }
    }
    json!({ "rails": rails })
}

pub fn run(run: &Run) -> Value {
    let hosts = run
        .hosts
        .iter()
        .zip(&run.outputs)
        .map(|(host, output)| with(json!({ "host": host }), json!(output)));
    json!({ "hosts": hosts.collect::<Vec<_>>() })
}

pub fn endings(endings: &[(NodeSet, Ending)], plan: Option<&Plan>) -> Value {
    let hosts = ending::by_host(endings)
        .into_iter()
        .map(|(host, ending)| with(json!({ "host": host }), json!(ending)));
    let hosts = json!({ "hosts": hosts.collect::<Vec<_>>() });
    with(hosts, plan.map_or(Value::Null, |plan| json!({ "plan": plan })))
}
