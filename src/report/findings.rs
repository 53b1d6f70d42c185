//! Culprits, findings and the steps of triage, as lines of text.

use std::collections::HashSet;
use std::fmt;

use super::blame;
use super::blame::Blame;
use crate::base::text;
use crate::checks::container::notes;
use crate::inventory::NodeSet;
use crate::model::{Culprit, Finding, Platform, Status, Step};
use crate::plans::fixes;
use crate::state::State;

const DETAILS_SHOWN: usize = 8;
const INDENT: &str = "    ";

/// What is listed besides what needs attention or was waived.
#[derive(Clone, Copy, PartialEq)]
pub enum Rest {
    /// Passes, but where there are culprits only their number, so that those stay on screen.
    Brief,
    Passes,
    All,
}

pub fn marked(status: Status, text: impl fmt::Display) -> String {
    format!("{} {status:<7} {text}", status.glyph())
}

pub fn worst<'a>(findings: impl IntoIterator<Item = &'a Finding>) -> Status {
    findings.into_iter().map(|finding| finding.status).max().unwrap_or(Status::Unknown)
}

fn indented(lines: impl IntoIterator<Item = String>) -> impl Iterator<Item = String> {
    lines.into_iter().map(|line| format!("{INDENT}{line}"))
}

fn head(finding: &Finding, hosts: &NodeSet) -> String {
    marked(finding.status, format!("{:<24} {}  {hosts}", finding.check, finding.summary).trim_end())
}

/// `told` is advice that stands just above.
fn body(finding: &Finding, told: &str) -> Vec<String> {
    let mut below = Vec::new();
    if finding.needs_attention() || finding.check == notes::CHECK.id {
        below.extend(finding.details.iter().take(DETAILS_SHOWN).cloned());
        if finding.details.len() > DETAILS_SHOWN {
            below.push(format!("and {} more", finding.details.len() - DETAILS_SHOWN));
        }
    }
    below.extend(finding.fix.as_ref().map(|fix| format!("fix (--fix): {}", fixes::title(fix))));
    below.extend(finding.advice.clone().filter(|advice| advice != told));
    below.into_iter().map(|line| format!("          {line}")).collect()
}

fn whole(finding: &Finding) -> Vec<String> {
    [vec![head(finding, &finding.hosts)], body(finding, "")].concat()
}

fn heading(blame: &Blame) -> String {
    let culprit = blame.culprit;
    format!("{} {}: {}", culprit.status.glyph(), culprit.title(), blame::action(culprit))
}

/// What needs attention comes last, nearest the prompt.
pub fn list<'a>(findings: impl IntoIterator<Item = &'a Finding>, rest: Rest) -> Vec<String> {
    let mut shown: Vec<_> = findings
        .into_iter()
        .filter(|finding| {
            rest == Rest::All || finding.status != Status::Skip || finding.waived.is_some()
        })
        .collect();
    shown.sort_by_key(|finding| finding.status);
    shown.into_iter().flat_map(whole).collect()
}

/// Each culprit with its symptoms beneath, and then the other findings.
pub fn by_culprit(culprits: &[Culprit], findings: &[Finding], rest: Rest) -> Vec<String> {
    let blames = blame::among(culprits, findings);
    if blames.is_empty() {
        return list(findings, rest);
    }
    let mut lines = vec!["To mend".to_owned()];
    for blame in &blames {
        lines.push(heading(blame));
        for symptom in &blame.symptoms {
            lines.extend(indented([head(symptom, &blame.hosts_of(symptom))]));
            lines.extend(indented(body(symptom, &blame::action(blame.culprit))));
        }
    }
    let explained: HashSet<_> =
        blames.iter().flat_map(|blame| &blame.symptoms).map(|symptom| &symptom.id).collect();
    let others = findings.iter().filter(|finding| !explained.contains(&finding.id));
    let (counted, listed): (Vec<_>, Vec<_>) =
        others.partition(|finding| rest == Rest::Brief && finding.status == Status::Pass);
    let mut also = list(listed, rest);
    if !counted.is_empty() {
        also.push(marked(
            Status::Pass,
            format!("{}, which --all lists", text::count(counted.len(), "more finding")),
        ));
    }
    if !also.is_empty() {
        lines.push("Also".into());
    }
    lines.extend(also);
    lines
}

/// Of saved output, the worst first. What passes has its details too, as they explain its fields.
pub fn explained(findings: &[Finding]) -> Vec<String> {
    let told = |finding: &Finding| match finding.status {
        Status::Pass => {
            let details = finding.details.iter().map(|line| format!("          {line}"));
            whole(finding).into_iter().chain(details).collect()
        }
        _ => whole(finding),
    };
    findings.iter().flat_map(told).collect()
}

pub fn step_line(step: &Step, findings: &[Finding]) -> String {
    let summary = if step.status.is_none() { "not answered" } else { &step.summary };
    let is_repeated =
        findings.iter().any(|finding| finding.needs_attention() && finding.summary == summary);
    let told = if is_repeated { String::new() } else { format!(": {summary}") };
    marked(step.status.unwrap_or(Status::Unknown), format!("{} {}{told}", step.step, step.title))
}

fn under_step(findings: &[Finding], step: Option<u8>) -> Vec<String> {
    let own = findings.iter().filter(|finding| finding.step == step && finding.needs_attention());
    indented(own.flat_map(whole)).collect()
}

/// The culprits, and then the steps with all their findings.
pub fn triage(state: &State, findings: &[Finding]) -> Vec<String> {
    let mut lines = Vec::new();
    for blame in blame::among(&state.culprits, findings) {
        if lines.is_empty() {
            lines.push("To mend".to_owned());
        }
        lines.push(heading(&blame));
        lines.extend(indented(blame.symptoms.iter().map(|symptom| symptom.summary.clone())));
    }
    lines.push(
        if state.platform == Platform::Google {
            "gIB (the SHARP steps do not apply)"
        } else {
            "SHARP"
        }
        .into(),
    );
    for step in state.steps.iter() {
        lines.push(step_line(step, findings));
        lines.extend(under_step(findings, Some(step.step)));
    }
    let others = under_step(findings, None);
    if !others.is_empty() {
        lines.push("Also".into());
    }
    lines.extend(others);
    lines
}
