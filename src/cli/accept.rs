//! `accept`, and the certificate that is made from its record.

use std::path::Path;

use serde_json::json;

use super::args::Accept;
use super::exit::{Exit, Stop};
use super::task::Task;
use super::{ask, output};
use crate::base::{clock, text};
use crate::engine::accept::{self, PURPOSE, Programme};
use crate::model::Finding;
use crate::model::acceptance::{Conclusion, Stage};
use crate::remote::Effect;
use crate::report::certificate::Certificate;
use crate::report::findings::{Rest, by_culprit, marked};
use crate::state::State;
use crate::{journal, report};

#[derive(Clone, Copy)]
pub enum Form {
    Page,
    Json,
    Csv,
}

impl Form {
    fn for_file(path: &Path) -> Self {
        match path.extension().and_then(|extension| extension.to_str()) {
            Some("json") => Self::Json,
            Some("csv") => Self::Csv,
            _ => Self::Page,
        }
    }
}

pub fn certificate(
    record: &Path,
    verification: &journal::Verification,
    form: Form,
) -> Result<String, String> {
    let state = journal::load_as_accepted(record)?;
    let name = record.file_name().unwrap_or_default().to_string_lossy();
    let certificate = state.as_ref().and_then(|state| Certificate::of(state, verification, &name));
    let certificate = certificate
        .ok_or(format!("{} holds no acceptance that came to its end", record.display()))?;
    Ok(match form {
        Form::Page => certificate.page(),
        Form::Csv => certificate.csv(),
        Form::Json => output::json_text(certificate.json()),
    })
}

/// The record must have been sealed.
pub fn write_certificate(record: &Path, path: &Path) -> Result<(), String> {
    let text = certificate(record, &journal::verify(record, None)?, Form::for_file(path))?;
    output::new_file(path, &text)
}

fn verdict_lines(conclusion: &Conclusion) -> Vec<String> {
    let standings = conclusion.hosts.iter().filter(|(_, hosts)| !hosts.is_empty());
    let standings =
        standings.map(|(decision, hosts)| format!("  {} {decision}: {hosts}", hosts.len()));
    let decision = conclusion.decision;
    [String::new(), marked(decision.status(), decision.word().to_uppercase())]
        .into_iter()
        .chain(standings)
        .collect()
}

impl Task<'_> {
    fn programme_lines(&self, programme: &Programme) -> Vec<String> {
        let span = |seconds: u64| clock::span(seconds * 1000);
        let acceptance = &programme.acceptance;
        let mut lines = vec![format!(
            "Accept {} at the level {}: about {}",
            text::shorten(acceptance.hosts.folded(), 60),
            acceptance.level,
            span(programme.seconds_from(Stage::Read))
        )];
        lines.extend(
            programme.tests.iter().map(|test| {
                format!("  {:<6} {:>7}  {}", test.stage, span(test.seconds), test.title)
            }),
        );
        lines.push(
            "  Hosts and counters are read after each stage. Only idle hosts are loaded.".into(),
        );
        let proven = acceptance.hosts.minus(&programme.anew);
        if !proven.is_empty() {
            lines.push(format!(
                "  ! Earlier results stand for {proven}, where nothing has changed since."
            ));
        }
        let failed = programme.failed_already(self.engine);
        if !failed.is_empty() {
            lines.push(format!("  ! {failed} failed already, and will not be loaded."));
        }
        lines
    }

    pub async fn accept(
        &self,
        Accept { options, .. }: &Accept,
        earlier: Option<&State>,
    ) -> Result<Exit, Stop> {
        let engine = self.engine;
        if !self.common.dry_run {
            engine.gate.allow(Effect::Load, PURPOSE)?;
        }
        let programme = Programme::draw_up(engine, &engine.fleet.hosts, options, earlier).await;
        if self.common.dry_run {
            let tests = programme.tests.iter().map(|test| {
                json!({ "stage": test.stage, "check": test.check, "title": test.title, "seconds": test.seconds })
            });
            let fields = json!({ "estimated_seconds": programme.seconds_from(Stage::Read), "tests": Vec::from_iter(tests) });
            return self.print(fields, self.programme_lines(&programme)).map(|()| Exit::Good);
        }
        self.show(self.programme_lines(&programme))?;
        ask::consent(self.common, None)
            .await
            .map_err(|why| engine.recorder.refuse(PURPOSE, why))?;
        accept::carry_out(engine, programme).await?;

        let state = engine.state().clone();
        let concluded =
            state.acceptance.as_deref().and_then(|each| Some((each, each.conclusion.as_ref()?)));
        let Some((acceptance, conclusion)) = concluded else { return Ok(Exit::Interrupted) };
        let findings: Vec<_> =
            acceptance.findings(&state).map(|finding| acceptance.accounted(finding)).collect();
        let is_notable =
            |finding: &&Finding| finding.needs_attention() || finding.check.starts_with("bench.");
        let notable: Vec<_> = findings.iter().filter(is_notable).cloned().collect();
        self.report(
            &findings,
            |_| report::json::acceptance(acceptance, conclusion),
            |_| {
                [by_culprit(&state.culprits, &notable, Rest::Passes), verdict_lines(conclusion)]
                    .concat()
            },
        )?;
        Ok(conclusion.decision.status().into())
    }
}
