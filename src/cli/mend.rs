//! `--fix`: applying fixes in the order of triage, until none is left to try.

use std::collections::HashSet;
use std::sync::Arc;

use serde_json::{Value, json};

use super::exit::{Stop, status_of};
use super::task::Task;
use crate::engine::planning;
use crate::model::{Finding, Status};
use crate::plans::ending::Cause;
use crate::plans::install::order::Order;
use crate::plans::{Plan, fixes};
use crate::report;
use crate::state::State;

pub struct Mended {
    plans: Vec<Plan>,
    /// How the worst change ended.
    pub worst: Status,
}

impl Mended {
    pub fn json(&self) -> Value {
        json!({ "plans": self.plans })
    }
}

fn is_staged_unasked(finding: &Finding) -> bool {
    finding.fix.as_ref().is_some_and(fixes::shares_a_restart)
}

/// The first fix that is open, with those that can share its restart.
fn next_fix(state: &State, is_open: impl Fn(&Finding) -> bool) -> Vec<Arc<Finding>> {
    let mut open: Vec<_> = state
        .findings
        .iter()
        .filter(|finding| finding.fix.is_some() && is_open(finding))
        .cloned()
        .collect();
    open.sort_by_key(|finding| finding.step.unwrap_or(u8::MAX));
    let Some(first) = open.iter().find(|finding| finding.blocked_by.is_none()).cloned() else {
        return Vec::new();
    };
    if !is_staged_unasked(&first) {
        return vec![first];
    }
    open.retain(|other| is_staged_unasked(other) && other.hosts == first.hosts);
    open
}

impl Task<'_> {
    pub async fn mend(
        &self,
        supply: &Order,
        after_each: impl AsyncFn(),
        wanted: impl Fn(&Finding) -> bool,
    ) -> Result<Mended, Stop> {
        let mut mended = Mended { plans: Vec::new(), worst: Status::Pass };
        let mut tried = HashSet::new();
        let mut replanned = HashSet::new();
        loop {
            let findings = next_fix(&self.engine.state(), |finding| {
                wanted(finding) && !tried.contains(&finding.id)
            });
            if findings.is_empty() || self.is_interrupted.get() {
                return Ok(mended);
            }
            let findings: Vec<_> = findings.iter().map(|finding| &**finding).collect();
            let plan = planning::plan_fix(self.engine, &findings, supply).await?;
            let endings = self.carry_out(&plan).await?;
            // A host that changed under the plan gets a new one, once.
            let is_stale = endings.iter().any(|(_, ending)| ending.is(Cause::Stale));
            if !is_stale || !replanned.insert(findings[0].id.clone()) {
                tried.extend(findings.iter().map(|finding| finding.id.clone()));
                mended.worst = mended.worst.max(status_of(&endings));
            }
            mended.plans.push(self.shown(&plan));
            self.show(report::text::endings(&endings))?;
            if !self.is_interrupted.get() {
                after_each().await;
            }
        }
    }
}
