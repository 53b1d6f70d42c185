//! The plans that need answers from the hosts.

use std::rc::Rc;

use super::Engine;
use crate::assets;
use crate::base::Requirement;
use crate::events::Event;
use crate::facts::slurm;
use crate::inventory::{NodeSet, Role};
use crate::model::Finding;
use crate::plans::install::offer::Asker;
use crate::plans::install::order::{Order, Want};
use crate::plans::install::planner::{BusyAsker, Planner};
use crate::plans::install::query::{self, Query};
use crate::plans::{Plan, drain, fixes};
use crate::remote::Reply;
use crate::state::Activity;

impl Asker for Engine {
    async fn ask(&self, host: &str, query: &Query) -> Reply {
        let request = query.request();
        let reply = self.gate.ask(host, &request).await;
        if query::answer(&reply).is_err() {
            self.recorder.evidence(&host.into(), request.operation, &request, &reply);
        }
        reply
    }
}

impl BusyAsker for Engine {
    async fn busy(&self, host: &str) -> Option<String> {
        super::read::busy(self, self.fleet.hosts.position(host)?).await
    }
}

/// Makes a plan known, with how it would roll.
pub fn publish(engine: &Engine, mut plan: Plan) -> Rc<Plan> {
    plan.notes.extend(plan.rollout(engine.cadence()));
    engine.recorder.publish(plan)
}

/// Asks one host what its repositories have of each recipe that is a package.
pub async fn ask_for_offers(
    engine: &Engine,
    hosts: &NodeSet,
    supply: &Order,
) -> Result<(), String> {
    let _shown = engine.recorder.show(Activity::Planning);
    let survey = engine.survey().clone();
    let reached =
        hosts.iter().filter_map(|name| survey.host(name)).filter(|host| host.is_reached());
    let host = reached
        .min_by_key(|host| host.role() != Role::Compute)
        .ok_or("no chosen host was reached")?;

    for recipe in assets::get().recipe.keys() {
        let versions =
            Planner { survey: &survey, order: supply, asker: engine }.versions(host, recipe).await;
        let versions = versions.map_err(|ending| ending.detail);
        engine.recorder.emit(Event::Offered {
            recipe: recipe.clone(),
            host: host.name.clone(),
            versions,
        });
    }
    Ok(())
}

/// Puts a plan before the operator.
pub fn propose(engine: &Engine, plan: Plan) -> Rc<Plan> {
    let plan = publish(engine, plan);
    engine.recorder.emit(Event::Proposed { plan: plan.id.clone() });
    plan
}

/// The hosts must have been read. The whole plan is made from what was known when it began.
pub async fn plan_install(engine: &Engine, order: &Order, hosts: &NodeSet) -> Plan {
    let _shown = engine.recorder.show(Activity::Planning);
    let survey = engine.survey().clone();
    Planner { survey: &survey, order, asker: engine }.plan(hosts).await
}

/// The plan for some findings' fixes. An install gets its packages as `supply` says.
pub async fn plan_fix(
    engine: &Engine,
    findings: &[&Finding],
    supply: &Order,
) -> Result<Plan, String> {
    let Some(fix) = findings
        .first()
        .and_then(|finding| finding.fix.as_ref())
        .filter(|fix| fixes::is_install(fix))
    else {
        return Ok(fixes::plan(&engine.survey(), findings));
    };
    let version = match fix.argument("version") {
        _ if fixes::is_removal(fix) => Requirement::Absent,
        "" => Requirement::Latest,
        pin => pin.parse()?,
    };
    let order = Order {
        wants: vec![Want::new(fix.argument("recipe"), version)],
        is_named: true,
        ..supply.clone()
    };
    Ok(plan_install(engine, &order, &findings[0].hosts).await.answering(findings))
}

/// Asks Slurm about the hosts, and plans to drain them; with no reason, to lift their drain.
pub async fn plan_drain(
    engine: &Engine,
    hosts: &NodeSet,
    reason: Option<String>,
) -> Result<Plan, String> {
    let runner = drain::runner(&engine.survey(), hosts)
        .ok_or("no host was reached to run scontrol on")?
        .name
        .clone();
    let request = slurm::request();
    let reply = engine.gate.ask(&runner, &request).await;
    engine.recorder.evidence(&runner, slurm::ID, &request, &reply);
    let known =
        reply.whole().and_then(slurm::nodes).map_err(|why| format!("on {runner}: {why}"))?;
    Ok(drain::plan(&runner, &known, hosts, reason))
}
