//! The subcommands that look at a fleet: triage, hello, bench and init, and what they share with verify.

use std::collections::BTreeSet;
use std::io::Write;
use std::path::Path;

use serde_json::{Value, json};

use super::exit::{Exit, Stop};
use super::mend::Mended;
use super::output;
use super::task::Task;
use crate::base::text;
use crate::checks::View;
use crate::engine::judge::judge;
use crate::engine::read::Scope;
use crate::engine::triage::finish_triage;
use crate::engine::{Refused, load, read};
use crate::facts::bench;
use crate::facts::bench::BENCH;
use crate::facts::hello::HELLO;
use crate::loads::Load;
use crate::loads::bench::Bench;
use crate::loads::hello::SharpHello;
use crate::model::verdict::unknown;
use crate::model::{Finding, Lack, Status, Unrun};
use crate::plans::install::order::Order;
use crate::remote::Effect;
use crate::report;
use crate::report::findings::{Rest, by_culprit, worst};
use crate::state::State;

/// A prefix that matches no check is a typing mistake, which must not pass.
pub fn check_prefixes(prefixes: &[String]) -> Result<(), String> {
    let ids = super::vocabulary::check_ids();
    let Some(stray) = prefixes.iter().find(|prefix| !ids.iter().any(|id| id.starts_with(*prefix)))
    else {
        return Ok(());
    };
    let families: BTreeSet<_> = ids.iter().filter_map(|id| id.split('.').next()).collect();
    Err(format!("--only: the check {}", text::not_one_of(stray.trim_end_matches('.'), families)))
}

pub fn begins(check: &str, prefixes: &[impl AsRef<str>]) -> bool {
    prefixes.is_empty() || prefixes.iter().any(|prefix| check.starts_with(prefix.as_ref()))
}

/// What a command set out to run, and did not, is unknown. Any other check that was not run stays a
/// skip.
pub fn hold_to_account(findings: &mut [Finding], was_due: impl Fn(&Unrun) -> bool) {
    for finding in
        findings.iter_mut().filter(|finding| finding.unrun.as_ref().is_some_and(&was_due))
    {
        finding.status = Status::Unknown;
    }
}

fn lacks_hello(unrun: &Unrun) -> bool {
    unrun.is_required && unrun.lack == Lack::Load(HELLO.into())
}

/// With nothing but skips, their reasons are the answer.
pub fn rest_of(findings: &[Finding]) -> Rest {
    if worst(findings) == Status::Skip { Rest::All } else { Rest::Passes }
}

impl Task<'_> {
    /// Unreached hosts are always among them, and an answer with nothing in it is unknown.
    pub fn findings(&self, wanted: impl Fn(&Finding) -> bool) -> Vec<Finding> {
        judge(self.engine);
        let state = self.engine.state();
        let all = state.findings.iter().map(|finding| &**finding);
        let listed = all.filter(|finding| {
            wanted(finding) || (finding.check == "ssh.reach" && finding.status != Status::Pass)
        });
        let mut findings: Vec<_> = listed.cloned().collect();
        if findings.is_empty() {
            findings.push(Finding::new(
                "host.checked",
                state.names().clone(),
                unknown("none of these checks could be made here"),
            ));
        }
        findings
    }

    pub fn report(
        &self,
        findings: &[Finding],
        more: impl FnOnce(&State) -> Value,
        lines: impl FnOnce(&State) -> Vec<String>,
    ) -> Result<Exit, Stop> {
        let state = &self.engine.state();
        if self.common.json {
            self.print(
                report::json::with(report::json::findings(state, findings), more(state)),
                Vec::new(),
            )?;
        } else {
            output::lines(lines(state))?;
        }
        Ok(worst(findings).into())
    }

    /// The findings are reported even if a fix was refused.
    pub fn report_mended(
        &self,
        findings: &[Finding],
        mended: Option<Result<Mended, Stop>>,
        more: impl FnOnce(&State) -> Value,
        lines: impl FnOnce(&State) -> Vec<String>,
    ) -> Result<Exit, Stop> {
        let plans = mended.iter().flatten().next().map_or(Value::Null, Mended::json);
        let exit = self.report(findings, |state| report::json::with(more(state), plans), lines)?;
        Ok(mended.transpose()?.map_or(exit, |mended| exit.or(mended.worst)))
    }

    pub async fn triage(&self, fix: Option<&Order>, streaming: bool) -> Result<Exit, Stop> {
        self.survey(Scope::HostsAndFabric).await;
        read::settle(self.engine).await;
        finish_triage(self.engine, streaming).await;
        let mended = match fix {
            Some(supply) => Some(
                self.mend(
                    supply,
                    async || finish_triage(self.engine, streaming).await,
                    Finding::in_triage,
                )
                .await,
            ),
            None => None,
        };
        let mut findings: Vec<_> =
            self.findings(Finding::in_triage).iter().map(Finding::in_order).collect();
        hold_to_account(&mut findings, lacks_hello);
        let exit = self.report_mended(&findings, mended, report::json::triage, |state| {
            report::findings::triage(state, &findings)
        })?;
        let is_open = self
            .engine
            .state()
            .steps
            .iter()
            .any(|step| step.status.is_none_or(|status| status == Status::Unknown));
        Ok(if is_open { exit.or(Status::Unknown) } else { exit })
    }

    async fn load(&self, load: &dyn Load) -> Result<(), Refused> {
        self.engine.gate.allow(Effect::Load, load.purpose())?;
        self.survey(Scope::HostsAndFabric).await;
        load::run(self.engine, load, &self.engine.fleet.hosts).await
    }

    pub async fn hello(&self, streaming: bool) -> Result<Exit, Stop> {
        self.load(&SharpHello { streaming }).await?;
        let mut findings = self.findings(|finding| {
            let is_obstacle = finding.needs_attention()
                && begins(&finding.check, &["sharp.library", "rail.state"]);
            is_obstacle || begins(&finding.check, &["sharp.hello", "sharp.quota"])
        });
        hold_to_account(&mut findings, lacks_hello);
        self.report(&findings, report::json::hello, |state| {
            let mut notable = findings.clone();
            notable.retain(|finding| {
                finding.needs_attention()
                    || (finding.status == Status::Skip && finding.check == "sharp.hello")
            });
            let caveat = "A pass proves job creation only; `sharpdeck bench` moves data.";
            [
                report::text::hello(state),
                by_culprit(&state.culprits, &notable, Rest::All),
                vec![caveat.into()],
            ]
            .concat()
        })
    }

    pub async fn bench(&self, options: bench::Options) -> Result<Exit, Stop> {
        self.load(&Bench::whole(options)).await?;
        let mut findings = self.findings(|finding| {
            begins(&finding.check, &["bench."])
                || (finding.check == "gib.used" && finding.status != Status::Skip)
        });
        hold_to_account(&mut findings, |unrun| unrun.lack == Lack::Load(BENCH.into()));
        self.report(
            &findings,
            |state| json!({ "trials": state.trials }),
            |state| {
                [
                    report::text::bandwidth(state, 40),
                    by_culprit(&state.culprits, &findings, rest_of(&findings)),
                ]
                .concat()
            },
        )
    }

    pub async fn init(&self, path: &Path) -> Result<Exit, Stop> {
        self.survey(Scope::Hosts).await;
        let text = report::fleet_file::write(&View::new(&self.engine.survey()));
        let findings = self.findings(|finding| finding.check == "ssh.reach");
        if path == Path::new("-") {
            output::raw(&text)?;
            return Ok(worst(&findings).into());
        }
        let written =
            std::fs::File::create_new(path).and_then(|mut file| file.write_all(text.as_bytes()));
        written.map_err(|error| {
            format!("cannot write {}: {}", path.display(), text::io_reason(&error))
        })?;
        let mut lines = report::findings::list(&findings, Rest::Passes);
        lines.push(format!("wrote {}", path.display()));
        self.report(&findings, |_| json!({ "file": path }), |_| lines)
    }
}
