//! What there is to do, the worst first: a row for each piece of hardware, and for each other fault.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::sync::Arc;

use crate::base::{distinct, text};
use crate::console::place::Page;
use crate::inventory::NodeSet;
use crate::model::{Culprit, Finding, Status, Subject};
use crate::state::State;

/// In the order of the list.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Turn {
    Now,
    AfterStep(u8),
    Waived,
}

pub struct Item {
    pub page: Page,
    pub turn: Turn,
    pub status: Status,
    pub what: String,
    pub place: String,
    pub hosts: NodeSet,
    /// Seconds since 1970.
    pub since: Option<i64>,
    pub owners: String,
    /// Of hardware, its symptoms, with one that has a fix first.
    pub findings: Vec<Arc<Finding>>,
}

/// Parts without the words that a list can spare: `leaf21/17 ↔ gpu081 mlx5_4`.
pub fn brief(parts: &[Subject]) -> String {
    let names: Vec<_> =
        parts.iter().take(4).map(|part| part.to_string().replace(" port ", "/")).collect();
    match parts.len() {
        0..=2 => names.join(", "),
        count => format!("{}: {}", text::count(count, parts[0].kind()), names.join(", ")),
    }
}

fn place_of(hosts: &NodeSet, parts: &[Subject]) -> String {
    match parts.first() {
        Some(part) if part.is_hardware() && (parts.len() <= 2 || hosts.is_empty()) => brief(parts),
        _ if hosts.is_empty() => "the fleet".into(),
        _ => hosts.to_string(),
    }
}

/// The list has a column for the cable, so the words need not name it.
fn without_subject(words: &str, parts: &[Subject]) -> String {
    let rest = match parts {
        [cable @ Subject::Cable(_)] => words.strip_prefix(&cable.to_string()),
        _ => None,
    };
    rest.map_or(words.into(), |rest| format!("the cable{rest}"))
}

fn owners(state: &State, hosts: &NodeSet) -> String {
    let named = hosts.iter().filter_map(|name| state.host(name)?.owner.as_deref());
    distinct(named).collect::<Vec<_>>().join(", ")
}

fn found_at(state: &State, finding: &Finding) -> Option<i64> {
    state.found_at.get(&finding.id).map(|at| state.header.seconds(*at))
}

fn of_hardware(state: &State, culprit: &Culprit) -> Option<Item> {
    let symptoms = culprit.symptoms.iter().filter_map(|id| state.finding(id));
    let mut findings: Vec<_> = symptoms.filter(|each| each.needs_attention()).cloned().collect();
    findings.sort_by_key(|finding| finding.fix.is_none());
    let own = findings.iter().find(|finding| finding.parts.first() == culprit.parts.first());
    let what = without_subject(own.map_or(&culprit.cause, |own| &own.summary), &culprit.parts);
    let found = findings.iter().filter_map(|finding| found_at(state, finding));
    Some(Item {
        page: Page::Culprit(culprit.parts.first()?.clone()),
        turn: Turn::Now,
        status: findings.iter().map(|finding| finding.status).max()?,
        what,
        place: place_of(&culprit.hosts, &culprit.parts),
        hosts: culprit.hosts.clone(),
        since: found.chain(culprit.first_seen).min(),
        owners: owners(state, &culprit.hosts),
        findings,
    })
}

fn of_finding(state: &State, finding: &Arc<Finding>) -> Item {
    let led_by_it = state.culprits.iter().filter(|each| each.symptoms.first() == Some(&finding.id));
    let first_seen = led_by_it.filter_map(|culprit| culprit.first_seen);
    let turn = match (&finding.waived, finding.blocked_by) {
        (Some(_), _) => Turn::Waived,
        (None, Some(step)) => Turn::AfterStep(step),
        (None, None) => Turn::Now,
    };
    Item {
        page: Page::Finding(finding.id.clone()),
        turn,
        status: finding.status,
        what: without_subject(&finding.summary, &finding.parts),
        place: place_of(&finding.hosts, &finding.parts),
        hosts: finding.hosts.clone(),
        since: first_seen.chain(found_at(state, finding)).min(),
        owners: owners(state, &finding.hosts),
        findings: vec![finding.clone()],
    }
}

pub fn items(state: &State) -> Vec<Item> {
    let hardware = state.culprits.iter().filter(|culprit| culprit.is_hardware());
    let mut items: Vec<_> = hardware.filter_map(|culprit| of_hardware(state, culprit)).collect();
    let explained: HashSet<_> =
        items.iter().flat_map(|item| &item.findings).map(|finding| finding.id.clone()).collect();
    let faults =
        state.findings.iter().filter(|each| each.needs_attention() || each.waived.is_some());
    let others = faults.filter(|finding| !explained.contains(&finding.id));
    items.extend(others.map(|finding| of_finding(state, finding)));
    items.sort_by_key(|item| {
        let step = item.findings.iter().filter_map(|finding| finding.step).min();
        (item.turn, Reverse(item.status), step.unwrap_or(u8::MAX))
    });
    items
}

impl Item {
    pub fn lead(&self) -> &Arc<Finding> {
        &self.findings[0]
    }

    pub fn is_hardware(&self) -> bool {
        matches!(self.page, Page::Culprit(_))
    }
}
