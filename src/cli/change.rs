//! The subcommands that change a fleet. Each plan is printed, then consented to, then applied.

use std::path::PathBuf;

use super::exit::{Exit, Stop, status_of};
use super::task::Task;
use super::{ask, output};
use crate::base::group_by;
use crate::checks::gib::enabled::switches_itself_on;
use crate::engine::read::Scope;
use crate::engine::{Refused, change, command, planning, undo};
use crate::events::Event;
use crate::facts::{gib_script, value};
use crate::inventory::NodeSet;
use crate::model::Status;
use crate::plans::ending::{Cause, Outcome};
use crate::plans::install::order::{Order, SHARP_AM};
use crate::plans::{Ending, Plan, ending, job};
use crate::remote::Effect;
use crate::report;
use crate::state::State;

type Endings = Vec<(NodeSet, Ending)>;

/// In rising order of what the operator must hear of.
const WEIGHT: [Outcome; 6] = [
    Outcome::Unchanged,
    Outcome::Planned,
    Outcome::Changed,
    Outcome::Skipped,
    Outcome::Unknown,
    Outcome::Failed,
];

/// Each host once, with the weightiest of its endings.
fn weightiest(all: &Endings) -> Endings {
    let by_host = group_by(ending::by_host(all)).into_iter().filter_map(|(host, endings)| {
        let worst = endings
            .into_iter()
            .max_by_key(|ending| WEIGHT.iter().position(|outcome| *outcome == ending.outcome))?;
        Some((worst.clone(), host))
    });
    group_by(by_host)
        .into_iter()
        .map(|(ending, hosts)| (hosts.into_iter().collect(), ending))
        .collect()
}

impl Task<'_> {
    /// The plan as the record has it, with any secret masked.
    pub fn shown(&self, plan: &Plan) -> Plan {
        self.engine
            .state()
            .plans
            .get(&plan.id)
            .map_or_else(Plan::default, |shown| (**shown).clone())
    }

    pub fn allow(&self, what: &str) -> Result<(), Refused> {
        if self.common.dry_run { Ok(()) } else { self.engine.gate.allow(Effect::Change, what) }
    }

    pub async fn carry_out(&self, plan: &Plan) -> Result<Endings, Stop> {
        let engine = self.engine;
        let plan = planning::propose(engine, plan.clone());
        if plan.groups.is_empty() {
            return Ok(plan.left.clone());
        }
        self.show(report::text::plan(&self.shown(&plan)))?;
        if self.common.dry_run {
            return Ok(
                [vec![(plan.hosts(), Ending::plain(Outcome::Planned))], plan.left.clone()].concat()
            );
        }
        self.allow(&plan.purpose())?;
        let how = ask::consent(self.common, plan.confirmation()).await.map_err(|why| {
            engine.recorder.emit(Event::Declined { plan: plan.id.clone() });
            engine.recorder.refuse(&plan.purpose(), why)
        })?;
        change::apply(engine, &plan, &how).await?;
        Ok(engine.state().changes.last().map(|change| change.endings()).unwrap_or_default())
    }

    async fn finish(&self, plan: Plan) -> Result<Exit, Stop> {
        let endings = self.carry_out(&plan).await?;
        let mut fields = report::json::endings(&endings, Some(&self.shown(&plan)));
        let mut lines = report::text::endings(&endings);
        if self.engine.fleet.is_an_image && !self.common.dry_run {
            let env = self.env_of_the_image().await.map_err(|why| Stop(Exit::Unknown, why))?;
            lines.push(match env[..] {
                [] => "The image needs no ENV line.".into(),
                _ => "Add these lines to the image:".into(),
            });
            fields["env"] = env.clone().into();
            lines.extend(env);
        }
        self.print(fields, lines)?;
        Ok(status_of(&endings).into())
    }

    async fn env_of_the_image(&self) -> Result<Vec<String>, String> {
        let host = self.engine.host(0).clone();
        let needs_script = host.gib().is_some_and(|gib| !switches_itself_on(gib, host.nccl()));
        let folder =
            value(&host.facts.libraries).and_then(|libraries| libraries.gib_folder.as_ref());
        let mut exports = None;
        if let Some(folder) = folder.filter(|_| needs_script) {
            let reply = self.engine.gate.ask(&host.name, &gib_script::request(folder)).await;
            exports = Some(reply.whole().and_then(gib_script::parse)?);
        }
        Ok(report::image::env_lines(&host, exports))
    }

    async fn plan_install(&self, order: &Order) -> Plan {
        let needs_fabric = order.wants.iter().any(|want| want.recipe == SHARP_AM);
        self.survey(if needs_fabric { Scope::HostsAndFabric } else { Scope::Hosts }).await;
        planning::plan_install(self.engine, order, &self.engine.fleet.hosts).await
    }

    pub async fn install(&self, order: &Order) -> Result<Exit, Stop> {
        self.allow(&order.title().to_lowercase())?;
        self.finish(self.plan_install(order).await).await
    }

    pub async fn emit_script(&self, order: &Order) -> Result<Exit, Stop> {
        let plan = planning::propose(self.engine, self.plan_install(order).await);
        output::raw(&job::emit(&plan, self.engine.settings.lock_seconds))?;
        report::text::endings(&plan.left).iter().for_each(|line| output::say(line));
        Ok(status_of(&plan.left).into())
    }

    pub async fn reboot(&self) -> Result<Exit, Stop> {
        self.allow("reboot")?;
        self.survey(Scope::Hosts).await;
        self.finish(crate::engine::reboot::plan(self.engine, &self.engine.fleet.hosts).await).await
    }

    pub async fn drain(&self, reason: Option<String>) -> Result<Exit, Stop> {
        self.allow("drain")?;
        self.survey(Scope::Hosts).await;
        let plan =
            planning::plan_drain(self.engine, &command::commandable(self.engine), reason).await;
        self.finish(plan.map_err(|why| Stop(Exit::Unknown, why))?).await
    }

    /// An older change is left alone once a newer one could not be reversed.
    pub async fn undo(&self, session: &State, from: Option<PathBuf>) -> Result<Exit, Stop> {
        self.allow("undo")?;
        let stocks = undo::standing(session).map(|change| undo::stock_for(change, from.clone()));
        let stocks = stocks.collect::<Result<Vec<_>, _>>()?;
        self.survey(Scope::HostsAndFabric).await;
        let mut all = Endings::new();
        for (change, stock) in undo::standing(session).zip(stocks) {
            let plan = undo::plan_undo(&self.engine.survey(), change, stock.as_ref());
            let endings = self.carry_out(&plan).await?;
            let is_blocking = status_of(&endings) >= Status::Unknown && change.plan.can_undo;
            all.extend(endings);
            if is_blocking || self.is_interrupted.get() {
                break;
            }
        }
        let endings = weightiest(&all);
        let mut lines = report::text::endings(&endings);
        if lines.is_empty() {
            lines.push("That session changed nothing that still stands.".into());
        }
        self.print(report::json::endings(&endings, None), lines)?;
        let is_guarded =
            endings.iter().any(|(_, ending)| ending.is(Cause::HostKey) || ending.is(Cause::Stale));
        Ok(if is_guarded { Exit::Refused } else { status_of(&endings).into() })
    }
}
