//! The subcommands that look at a fleet: verify, triage, fabric, hello, bench and init.

use std::path::Path;

use serde_json::{Value, json};

use super::Run;
use super::output::{self, Exit, Stop, refused};
use crate::base::text;
use crate::checks::finding::unknown;
use crate::checks::{self, Finding, Status, View};
use crate::facts::{Pace, bench};
use crate::plans::install::order::Options;
use crate::report;

/// A prefix that matches no check is a typing mistake, which must not pass.
pub fn check_prefixes(prefixes: &[String]) -> Result<(), String> {
    let ids: Vec<_> = checks::catalogue()
        .map(|check| check.id.to_owned())
        .chain(crate::assets::get().check.iter().map(|check| format!("site.{}", check.id)))
        .collect();
    let families = || {
        ids.iter().filter_map(|id| id.split('.').next()).collect::<std::collections::BTreeSet<_>>()
    };
    match prefixes.iter().find(|prefix| !ids.iter().any(|id| id.starts_with(*prefix))) {
        Some(prefix) => Err(format!(
            "--only: the check {}",
            text::not_one_of(prefix.trim_end_matches('.'), families())
        )),
        None => Ok(()),
    }
}

fn begins(finding: &Finding, prefixes: &[impl AsRef<str>]) -> bool {
    prefixes.is_empty() || prefixes.iter().any(|prefix| finding.check.starts_with(prefix.as_ref()))
}

impl Run<'_> {
    pub async fn survey(&self, sweep: bool) {
        self.engine.read(&self.engine.fleet.hosts, Pace::Full, sweep).await;
        self.engine.judge();
    }

    /// Unreached hosts are always among them, and an answer with nothing in it is unknown.
    fn findings(&self, wanted: impl Fn(&Finding) -> bool) -> Vec<Finding> {
        self.engine.judge();
        let is_unreached =
            |finding: &Finding| finding.check == "ssh.reach" && finding.status != Status::Pass;
        let mut findings: Vec<_> = self
            .engine
            .state()
            .findings
            .iter()
            .filter(|finding| wanted(finding) || is_unreached(finding))
            .map(|finding| (**finding).clone())
            .collect();
        if findings.is_empty() {
            findings.push(Finding::new(
                "host.checked",
                self.engine.fleet.hosts.clone(),
                unknown("none of these checks could be made here"),
            ));
        }
        findings
    }

    fn report(&self, findings: &[Finding], more: Value, lines: Vec<String>) -> Exit {
        self.print(
            report::json::with(report::json::findings(&self.engine.state(), findings), more),
            lines,
        );
        report::worst(findings).into()
    }

    pub async fn verify(
        &self,
        only: &[String],
        image: Option<String>,
        all: bool,
        fix: Option<Options>,
    ) -> Result<Exit, Stop> {
        self.engine.set_image(image);
        let needs_fabric = only.is_empty()
            || checks::catalogue().any(|check| {
                only.iter().any(|prefix| check.id.starts_with(prefix))
                    && (check.platform == Some(checks::Platform::InfiniBand)
                        || check.id == "rail.state")
            });
        self.survey(needs_fabric).await;
        let mended = match fix {
            Some(options) => {
                self.mend(&options, async || (), |finding| begins(finding, only)).await
            }
            None => Ok((Value::Null, Status::Pass)),
        };
        let findings = self.findings(|finding| begins(finding, only));
        let state = self.engine.state().clone();
        let lines =
            report::text::findings(&findings, all || report::worst(&findings) == Status::Skip)
                .into_iter()
                .chain(only.is_empty().then(|| report::text::tally(&state)));
        let exit = self.report(
            &findings,
            report::json::with(
                report::json::hosts(&state),
                mended.as_ref().map_or(Value::Null, |(plans, _)| plans.clone()),
            ),
            lines.collect(),
        );
        mended.map(|(_, changes)| exit.or(changes))
    }

    pub async fn triage(&self, fix: Option<Options>, streaming: bool) -> Result<Exit, Stop> {
        self.survey(true).await;
        self.engine.settle().await;
        self.engine.finish_triage(streaming).await;
        let mended = match fix {
            Some(options) => {
                self.mend(
                    &options,
                    async || self.engine.finish_triage(streaming).await,
                    Finding::in_triage,
                )
                .await
            }
            None => Ok((Value::Null, Status::Pass)),
        };
        let findings: Vec<_> =
            self.findings(Finding::in_triage).iter().map(Finding::in_order).collect();
        let state = self.engine.state().clone();
        let more = report::json::with(
            report::json::triage(&state),
            mended.as_ref().map_or(Value::Null, |(plans, _)| plans.clone()),
        );
        let exit = self.report(&findings, more, report::text::triage(&state, &findings));
        let is_open = state
            .steps
            .iter()
            .any(|step| step.status.is_none_or(|status| status == Status::Unknown));
        mended.map(|(_, changes)| {
            exit.or(changes).or(if is_open { Status::Unknown } else { Status::Pass })
        })
    }

    pub async fn fabric(&self, csv: bool) -> Exit {
        self.survey(true).await;
        let is_about_trees = |finding: &Finding| {
            begins(finding, &["sharp.tree"])
                && (finding.status != Status::Unknown || finding.check == "sharp.trees")
        };
        let findings = self.findings(|finding| {
            begins(finding, &["fabric.", "sm.master", "sm.onboard", "rail.cabling"])
                || is_about_trees(finding)
        });
        let state = self.engine.state().clone();
        if csv {
            output::raw(&report::csv::cables(&state));
            return report::worst(&findings).into();
        }
        let notable: Vec<_> = findings
            .iter()
            .filter(|finding| {
                finding.needs_attention()
                    || (state.subnets.is_empty() && finding.check == "sm.master")
            })
            .cloned()
            .collect();
        self.report(
            &findings,
            report::json::fabric(&state),
            [report::text::fabric(&state), report::text::findings(&notable, true)].concat(),
        )
    }

    pub async fn hello(&self, streaming: bool) -> Result<Exit, Stop> {
        self.engine.allow(crate::remote::Effect::Load, "run sharp_hello").map_err(refused)?;
        self.survey(true).await;
        self.engine.hello(&self.engine.fleet.hosts, streaming).await.map_err(refused)?;
        let findings = self.findings(|finding| {
            begins(finding, &["sharp.hello", "sharp.quota"])
                || (finding.needs_attention() && begins(finding, &["sharp.library", "rail.state"]))
        });
        let state = self.engine.state().clone();
        let notable: Vec<_> = findings
            .iter()
            .filter(|finding| {
                finding.needs_attention()
                    || (finding.status == Status::Skip && finding.check == "sharp.hello")
            })
            .cloned()
            .collect();
        let lines = [
            report::text::hello(&state),
            report::text::findings(&notable, true),
            vec!["A pass proves job creation only; `sharpdeck bench` moves data.".into()],
        ];
        Ok(self.report(&findings, report::json::hello(&state), lines.concat()))
    }

    pub async fn bench(&self, options: &bench::Options) -> Result<Exit, Stop> {
        self.engine
            .allow(crate::remote::Effect::Load, "run the data-path tests")
            .map_err(refused)?;
        self.survey(true).await;
        self.engine.bench(&self.engine.fleet.hosts, options).await.map_err(refused)?;
        let findings = self.findings(|finding| {
            begins(finding, &["bench."])
                || (finding.check == "gib.used" && finding.status != Status::Skip)
        });
        let state = self.engine.state().clone();
        Ok(self.report(
            &findings,
            json!({ "trials": state.trials }),
            [
                report::text::bandwidth(&state, 40),
                report::text::findings(&findings, report::worst(&findings) == Status::Skip),
            ]
            .concat(),
        ))
    }

    pub async fn init(&self, path: &Path) -> Result<Exit, Stop> {
        self.survey(false).await;
        let text = report::fleet_file::write(&View::new(&self.engine.survey()));
        let findings = self.findings(|finding| finding.check == "ssh.reach");
        if path == Path::new("-") {
            output::raw(&text);
        } else {
            let written = std::fs::File::create_new(path)
                .and_then(|mut file| std::io::Write::write_all(&mut file, text.as_bytes()));
            written.map_err(|error| {
                format!("cannot write {}: {}", path.display(), text::io_reason(&error))
            })?;
            self.report(
                &findings,
                json!({ "file": path }),
                [
                    report::text::findings(&findings, false),
                    vec![format!("wrote {}", path.display())],
                ]
                .concat(),
            );
        }
        Ok(report::worst(&findings).into())
    }
}
