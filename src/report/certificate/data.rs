//! The certificate for programs and spreadsheets.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::content::{Certificate, NOT_TESTED};
use crate::report::{csv, json as shared};

impl Certificate<'_> {
    pub fn json(&self) -> Value {
        let header = &self.state.header;
        let findings: Vec<_> = self
            .acceptance
            .findings(self.state)
            .map(|each| self.acceptance.accounted(each))
            .collect();
        let own = json!({
            "demo": header.demo,
            "session": header.session,
            "concluded": header.time(self.state.now, "%FT%TZ"),
            "record": self.verification,
            "criteria": self.criteria(),
            "equipment": self.conclusion.equipment,
            "waivers": self.state.waivers,
            "not_tested": NOT_TESTED,
        });
        let verdicts = shared::acceptance(self.acceptance, self.conclusion);
        shared::with(shared::with(shared::findings(self.state, &findings), verdicts), own)
    }

    /// A row for each criterion and subject, with what was measured there.
    pub fn csv(&self) -> String {
        let header = &self.state.header;
        let session = if self.is_demo() {
            format!("DEMO {}", header.session)
        } else {
            header.session.clone()
        };
        let decisions = self.conclusion.hosts.iter();
        let decisions: HashMap<_, _> = decisions
            .flat_map(|(decision, hosts)| hosts.iter().map(move |host| (host, decision)))
            .collect();
        let mut rows = Vec::new();
        for criterion in self.criteria() {
            let subjects: Vec<_> = match &criterion.values[..] {
                [] => criterion
                    .finding
                    .subjects()
                    .into_iter()
                    .map(|subject| (subject, None))
                    .collect(),
                values => values
                    .iter()
                    .map(|(subject, measure)| ((*subject).clone(), Some(*measure)))
                    .collect(),
            };
            for (subject, measure) in subjects {
                let host = subject.host().map_or("", |host| host);
                rows.push([
                    host.into(),
                    decisions.get(host).map(ToString::to_string).unwrap_or_default(),
                    format!("{} {subject}", subject.kind()),
                    criterion.check.into(),
                    criterion.status.to_string(),
                    measure.map(|measure| measure.value.to_string()).unwrap_or_default(),
                    measure.map_or("", |measure| measure.metric.unit()).into(),
                    criterion.mark.clone().unwrap_or_default(),
                    criterion.summary.clone(),
                    session.clone(),
                ]);
            }
        }
        let titles = [
            "host", "verdict", "subject", "check", "status", "measured", "unit", "mark", "summary",
            "session",
        ];
        csv::table(titles, rows)
    }
}
