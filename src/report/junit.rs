//! Findings as JUnit XML: a test case for each check, so that a CI server can follow it over runs.

use maud::{Markup, html};

use super::findings::{self, Rest};
use crate::base::{group_by, text};
use crate::model::{Finding, Status};
use crate::state::State;

struct Case<'a> {
    check: &'a str,
    status: Status,
    findings: Vec<&'a Finding>,
}

impl Case<'_> {
    fn write(&self) -> Markup {
        let worst = self.findings.iter().filter(|finding| finding.status == self.status);
        let message: Vec<_> =
            worst.map(|each| format!("{} {}", each.summary, each.hosts)).collect();
        let message = text::printable(&text::some_of(&message, 3)).into_owned();
        let lines = findings::list(self.findings.iter().copied(), Rest::All).join("\n");
        let lines = text::printable(&lines);
        let family = self.check.split('.').next().unwrap_or_default();
        html! {
            testcase classname={ "sharpdeck." (family) } name=(self.check) {
                @match self.status {
                    Status::Fail => failure message=(message) { (lines) },
                    Status::Unknown => error message=(message) { (lines) },
                    Status::Skip => skipped message=(message) {},
                    Status::Pass | Status::Warn => system-out { (lines) },
                }
            }
            "\n"
        }
    }
}

pub fn write(state: &State, all: &[Finding]) -> String {
    let by_check = group_by(all.iter().map(|finding| (finding.check.as_str(), finding)));
    let cases: Vec<_> = by_check
        .into_iter()
        .map(|(check, own)| Case {
            check,
            status: findings::worst(own.iter().copied()),
            findings: own,
        })
        .collect();
    let count = |status| cases.iter().filter(|case| case.status == status).count();
    let header = &state.header;
    let mark = if header.demo.is_some() { "DEMO " } else { "" };
    let name = text::printable(header.fleet.as_deref().unwrap_or("fleet"));
    let suites = html! {
        testsuites {
            testsuite name={ (mark) (name) } timestamp=(header.time(0, "%FT%T")) tests=(cases.len())
                failures=(count(Status::Fail)) errors=(count(Status::Unknown)) skipped=(count(Status::Skip))
                time=(state.now as f64 / 1000.0)
            {
                "\n"
                @for case in &cases { (case.write()) }
            }
        }
    };
    format!("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n{}\n", suites.into_string())
}
