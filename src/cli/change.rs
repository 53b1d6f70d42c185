//! The subcommands that change a fleet. Each plan is printed, then consented to, then applied.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::output::{self, Exit, Stop, refused, say, status_of};
use super::{Run, ask};
use crate::checks::{Finding, Status};
use crate::engine::Engine;
use crate::events::{Ended, Event};
use crate::inventory::NodeSet;
use crate::plans::install::order::{Options, Order, SHARP_AM};
use crate::plans::{Ending, Outcome, Plan, job};
use crate::remote::Effect;
use crate::report;
use crate::state::State;

type Endings = Vec<(NodeSet, Ending)>;

impl Run<'_> {
    fn show(&self, lines: Vec<String>) {
        if self.common.json { say(&lines.join("\n")) } else { output::lines(lines) }
    }

    /// The plan as the record has it, with any secret masked.
    fn shown(&self, plan: &Plan) -> Plan {
        self.engine
            .state()
            .plans
            .get(&plan.id)
            .map_or_else(Plan::default, |shown| (**shown).clone())
    }

    fn allow(&self, what: &str) -> Result<(), Stop> {
        if self.common.dry_run {
            Ok(())
        } else {
            self.engine.allow(Effect::Change, what).map_err(refused)
        }
    }

    async fn carry_out(&self, plan: &Plan) -> Result<Endings, Stop> {
        let plan = self.engine.propose(plan.clone());
        if plan.groups.is_empty() {
            return Ok(plan.left.clone());
        }
        self.show(report::text::plan(&self.shown(&plan)));
        if self.common.dry_run {
            return Ok([(plan.hosts(), Ending::plain(Outcome::Planned))]
                .into_iter()
                .chain(plan.left.iter().cloned())
                .collect());
        }
        let what = format!("apply \"{}\"", plan.title);
        self.allow(&what)?;
        let how = ask::consent(self.common, plan.confirmation()).await.map_err(|why| {
            self.engine.emit(Event::Declined { plan: plan.id.clone() });
            refused(self.engine.refuse(&what, &why))
        })?;
        self.engine.apply(&plan, &how).await.map_err(refused)?;
        Ok(self.engine.state().changes.last().map(|change| change.endings()).unwrap_or_default())
    }

    async fn finish(&self, plan: Plan) -> Result<Exit, Stop> {
        let endings = self.carry_out(&plan).await?;
        self.print(
            report::json::endings(&endings, Some(&self.shown(&plan))),
            report::text::endings(&endings),
        );
        Ok(status_of(&endings).into())
    }

    pub async fn install(&self, order: &Order, emit: bool) -> Result<Exit, Stop> {
        if !emit {
            self.allow(&order.title().to_lowercase())?;
        }
        self.survey(order.want.as_ref().is_some_and(|want| want.recipe == SHARP_AM)).await;
        let plan = self.engine.plan_install(order, &self.engine.fleet.hosts).await;
        if !emit {
            return self.finish(plan).await;
        }
        let plan = self.engine.propose(plan);
        output::raw(&job::emit(&plan, self.engine.settings.lock_seconds));
        report::text::endings(&plan.left).iter().for_each(|line| say(line));
        Ok(status_of(&plan.left).into())
    }

    pub async fn drain(&self, reason: Option<String>) -> Result<Exit, Stop> {
        self.allow("drain")?;
        self.survey(false).await;
        let hosts = self.engine.commandable(&self.engine.fleet.hosts);
        let plan =
            self.engine.plan_drain(&hosts, reason).await.map_err(|why| Stop(Exit::Unknown, why))?;
        self.finish(plan).await
    }

    /// An older change is left alone once a newer one could not be reversed.
    pub async fn undo(&self, session: &State) -> Result<Exit, Stop> {
        self.allow("undo")?;
        self.survey(true).await;
        let mut all = Endings::new();
        for change in Engine::standing(session) {
            let endings = self.carry_out(&self.engine.undo_plan(change)).await?;
            let is_blocking = status_of(&endings) >= Status::Unknown && change.plan.can_undo;
            all.extend(endings);
            if is_blocking {
                break;
            }
        }
        let rank = |ending: &Ending| {
            [
                Outcome::Unchanged,
                Outcome::Planned,
                Outcome::Changed,
                Outcome::Skipped,
                Outcome::Unknown,
                Outcome::Failed,
            ]
            .iter()
            .position(|outcome| *outcome == ending.outcome)
        };
        let by_host = crate::base::group_by(report::by_host(&all));
        let worst = by_host.into_iter().filter_map(|(host, endings)| {
            Some((endings.into_iter().max_by_key(|ending| rank(ending))?.clone(), host))
        });
        let endings: Endings = crate::base::group_by(worst)
            .into_iter()
            .map(|(ending, hosts)| (hosts.into_iter().collect(), ending))
            .collect();
        self.print(
            report::json::endings(&endings, None),
            if endings.is_empty() {
                vec!["That session changed nothing that still stands.".into()]
            } else {
                report::text::endings(&endings)
            },
        );
        let is_guarded = endings
            .iter()
            .any(|(_, ending)| matches!(ending.cause.as_deref(), Some("host_key" | "stale")));
        Ok(if is_guarded { Exit::Refused } else { status_of(&endings).into() })
    }

    /// The first fix that has not been tried, in triage order, with those that can share its restart.
    fn next_fix(
        &self,
        wanted: &impl Fn(&Finding) -> bool,
        tried: &HashSet<String>,
    ) -> Vec<Finding> {
        let state = self.engine.state();
        let mut open: Vec<_> = state
            .findings
            .iter()
            .filter(|finding| {
                finding.fix.is_some() && wanted(finding) && !tried.contains(&finding.id)
            })
            .collect();
        open.sort_by_key(|finding| finding.step.unwrap_or(u8::MAX));
        let Some(first) = open.iter().find(|finding| finding.blocked_by.is_none()) else {
            return Vec::new();
        };
        let is_edit = |finding: &Finding| {
            finding
                .fix
                .as_ref()
                .is_some_and(|fix| fix.is_for_manager() && *fix != crate::checks::Fix::StartAm)
        };
        let shares = |other: &Finding| {
            other.id == first.id || (is_edit(first) && is_edit(other) && other.hosts == first.hosts)
        };
        open.iter().filter(|other| shares(other)).map(|finding| (***finding).clone()).collect()
    }

    /// Applies fixes until none is left to try. Returns the plans, for the JSON, and how the worst change ended.
    pub async fn mend(
        &self,
        options: &Options,
        after_each: impl AsyncFn(),
        wanted: impl Fn(&Finding) -> bool,
    ) -> Result<(Value, Status), Stop> {
        let (mut tried, mut plans, mut worst) = (HashSet::new(), Vec::new(), Status::Pass);
        loop {
            let findings = self.next_fix(&wanted, &tried);
            if findings.is_empty() || self.engine.is_stopping() {
                return Ok((json!({ "plans": plans }), worst));
            }
            let plan = self.engine.plan_fix(&findings.iter().collect::<Vec<_>>(), options).await?;
            let endings = self.carry_out(&plan).await?;
            // A host that changed under the plan gets a new one, once.
            let is_stale =
                endings.iter().any(|(_, ending)| ending.cause.as_deref() == Some("stale"));
            if !is_stale || !tried.insert(format!("stale {}", findings[0].id)) {
                tried.extend(findings.into_iter().map(|finding| finding.id));
                worst = worst.max(status_of(&endings));
            }
            plans.push(self.shown(&plan));
            self.show(report::text::endings(&endings));
            after_each().await;
        }
    }

    pub async fn run(&self, text: &str, sudo: bool) -> Result<Exit, Stop> {
        let hosts = self.engine.commandable(&self.engine.fleet.hosts);
        if hosts.is_empty() {
            return Err("no host is left: a management host or a switch runs a command only when -w names it".into());
        } else if self.common.dry_run {
            self.print(
                json!({ "hosts": [], "plan": { "hosts": hosts, "command": text, "sudo": sudo } }),
                vec![
                    format!("On {hosts}, as {}:", if sudo { "root" } else { "the login user" }),
                    format!("$ {text}"),
                ],
            );
            return Ok(Exit::Good);
        }
        self.engine.run(&hosts, text, sudo).await.map_err(refused)?;
        let run = self.engine.state().runs.back().cloned().ok_or("the command was not recorded")?;
        if self.common.json {
            self.print(report::json::run(&run), Vec::new())
        } else {
            self.print(Value::Null, report::text::run(&run))
        }
        let status = |output: &crate::events::Output| match (output.outcome, output.exit) {
            (Ended::Exited, Some(0)) => Status::Pass,
            (Ended::Exited, _) => Status::Fail,
            _ if output.reason.as_deref() == Some(crate::engine::LEFT_ALONE) => Status::Skip,
            _ => Status::Unknown,
        };
        Ok(run
            .outputs
            .iter()
            .flatten()
            .map(|output| status(output))
            .max()
            .unwrap_or(Status::Unknown)
            .into())
    }

    /// Ends with the exit status of the worst command.
    pub async fn shell(&self, sudo: bool) -> Result<Exit, Stop> {
        self.allow("run a command")?;
        let mut worst = Exit::Good;
        loop {
            self.engine.flush();
            if std::io::IsTerminal::is_terminal(&std::io::stdin()) {
                eprint!("{} ", if sudo { '#' } else { '$' });
            }
            let Ok(Some(Ok(line))) =
                tokio::task::spawn_blocking(|| std::io::stdin().lines().next()).await
            else {
                return Ok(worst);
            };
            if !line.trim().is_empty() {
                self.engine.resume();
                worst = worst.or(self.run(line.trim(), sudo).await?);
            }
        }
    }

    pub async fn trust(&self) -> Result<Exit, Stop> {
        self.engine.connect_all().await;
        let keys = self.engine.state().new_keys();
        self.show(
            keys.iter()
                .map(|(host, fingerprint)| format!("{host}  {fingerprint}"))
                .chain(keys.is_empty().then(|| "No host offers a new key.".into()))
                .collect(),
        );
        if !keys.is_empty() && !self.common.dry_run {
            ask::consent(self.common, None)
                .await
                .map_err(|why| refused(self.engine.refuse("trust these keys", &why)))?;
            self.engine.trust(&keys)?;
            self.engine.connect_all().await;
        }
        self.engine.judge();
        let findings: Vec<_> = self
            .engine
            .state()
            .findings
            .iter()
            .filter(|finding| finding.check == "ssh.reach")
            .map(|finding| (**finding).clone())
            .collect();
        self.print(
            json!({ "findings": findings, "keys": keys }),
            report::text::findings(&findings, false),
        );
        Ok(report::worst(&findings).into())
    }
}
