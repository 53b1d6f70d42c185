//! Planning an install: asking one host of each kind what is on offer, choosing one version for
//! all, and previewing it.

use std::collections::{BTreeMap, BTreeSet};

use super::offer::{Asker, Offer};
use super::order::{HPCX, Order, SHARP_AM, Want};
use super::rehearsal::{Planned, Rehearsal};
use super::task::Task;
use super::wants::{Extent, wants};
use super::{holds, offer, special, wants};
use crate::assets;
use crate::assets::NCCL_TESTS;
use crate::base::concurrent::{each, map_each};
use crate::base::{distinct, group_by};
use crate::checks::{Host, Survey, View};
use crate::inventory::{NodeSet, Role};
use crate::plans::ending::{Cause, Ending, Outcome};
use crate::plans::impact::Reach;
use crate::plans::interruption::interruption;
use crate::plans::plan::{Plan, Work};

pub trait BusyAsker: Asker {
    /// Why the host is not free.
    async fn busy(&self, host: &str) -> Option<String>;
}

/// The GPU drivers that the plan has brought so far, by the hosts' positions.
type Drivers = BTreeMap<usize, String>;

/// The hosts must have been read.
pub struct Planner<'a, A> {
    pub survey: &'a Survey,
    pub order: &'a Order,
    pub asker: &'a A,
}

/// What gIB needs first depends on the machine that it is for.
fn unknown_family(view: &View, by_want: &[(Want, Vec<usize>)]) -> Option<String> {
    let gib = by_want.iter().filter(|(want, _)| want.recipe.contains("gib") && !want.is_removal());
    let mut hosts = gib.flat_map(|(_, members)| members).map(|&index| &view.survey.hosts[index]);
    hosts.any(|host| !host.has_gpus() && view.survey.family(host).is_none()).then(|| {
        "No GPU shows which machine this is for. A4X Max needs more first: give --platform.".into()
    })
}

fn is_the_bundles_fault(ending: &Ending) -> bool {
    matches!(ending.cause.as_deref(), Some("other_system" | "not_found" | "dependency"))
}

/// What the fleet file expects and no recipe can bring about.
fn beyond_recipes(view: &View, hosts: &NodeSet) -> Vec<String> {
    let targets = view.compute.iter().filter(|host| hosts.contains(&host.name));
    let unmet = targets.flat_map(|host| {
        let shortfalls = view.shortfalls(host).into_iter().filter(|each| each.recipe.is_none());
        shortfalls.map(|each| (each.name, host.name.clone()))
    });
    let note = |(name, hosts)| {
        format!("No recipe can bring {name} to the fleet file's on {}.", NodeSet::from_iter(hosts))
    };
    group_by(unmet).into_iter().map(note).collect()
}

impl<'a, A: BusyAsker> Planner<'a, A> {
    async fn offer(&self, task: &Task<'a>) -> Result<Offer, Ending> {
        offer::for_change(task, &self.survey.fleet, self.order, self.asker).await
    }

    /// Those of a recipe that suit a host, the oldest first.
    pub async fn versions(&self, host: &'a Host, recipe: &str) -> Result<Vec<String>, Ending> {
        let task = Task::new(host, &Want::latest(recipe), self.order)?;
        Ok(self.offer(&task).await?.versions)
    }

    async fn plan_packages(
        &self,
        want: &Want,
        hosts: &[usize],
        drivers: &Drivers,
    ) -> Vec<(Vec<usize>, Planned)> {
        let mut planned = Vec::new();
        let mut tasks = Vec::new();
        for &index in hosts {
            let task = Task::new(&self.survey.hosts[index], want, self.order);
            match task.map(|task| task.after(drivers.get(&index))) {
                Ok(task) => tasks.push((task.class(), (index, task))),
                Err(ending) => planned.push((vec![index], Err(ending))),
            }
        }
        let classes = group_by(tasks);
        let wave = self.survey.settings.wave;
        let offers =
            map_each(&classes, wave, async |(_, members)| self.offer(&members[0].1).await).await;
        let common = offer::common_version(&want.recipe, offers.iter().flatten());
        let results = map_each(classes.iter().zip(&offers), wave, async |((_, members), offer)| {
            let offer = offer.as_ref().map_err(Ending::clone)?;
            let Self { order, asker, .. } = *self;
            Rehearsal { task: &members[0].1, offer, order, asker }.plan(common.clone()?).await
        })
        .await;
        let members =
            classes.iter().map(|(_, members)| members.iter().map(|(index, _)| *index).collect());
        planned.extend(members.zip(results));
        planned
    }

    fn plan_special(&self, want: &Want, host: &Host, is_first: bool) -> Planned {
        let mut work = Work::default();
        match want.recipe.as_str() {
            HPCX => special::hpcx(
                &self.survey.fleet,
                host,
                want,
                self.order,
                is_first || !self.order.options.shared,
                &mut work,
            )?,
            _ => special::sharp_am(self.survey, host, want, &mut work)?,
        }
        let is_installing = !want.is_removal() && !work.ops.is_empty();
        let notes = special::second_sharp(host, &want.recipe).filter(|_| is_installing);
        Ok((work, notes.into_iter().collect()))
    }

    async fn plan_recipe(
        &self,
        want: &Want,
        hosts: &[usize],
        drivers: &Drivers,
    ) -> Vec<(Vec<usize>, Planned)> {
        if want.recipe == NCCL_TESTS {
            return super::nccl_tests::plan(self.survey, hosts, want, self.order);
        }
        if ![HPCX, SHARP_AM].contains(&want.recipe.as_str()) {
            return self.plan_packages(want, hosts, drivers).await;
        }
        hosts
            .iter()
            .map(|&index| {
                (vec![index], self.plan_special(want, &self.survey.hosts[index], index == hosts[0]))
            })
            .collect()
    }

    async fn leave_out_the_busy(&self, works: &mut BTreeMap<usize, Result<Work, Ending>>) {
        let working = works
            .iter_mut()
            .filter(|(_, work)| work.as_ref().is_ok_and(|work| !work.ops.is_empty()));
        each(working, self.survey.settings.fanout, async |(&index, work)| {
            if let Some(reason) = self.asker.busy(&self.survey.hosts[index].name).await {
                *work = Err(Ending::new(
                    Outcome::Skipped,
                    Cause::Busy,
                    format!("{reason}; --busy includes such hosts"),
                ));
            }
        })
        .await;
    }

    pub async fn plan(&self, hosts: &NodeSet) -> Plan {
        let Self { survey, order, .. } = *self;
        let mut works = BTreeMap::new();
        let mut wanted = Vec::new();
        let mut to_hold = Vec::new();
        let view = View::new(survey);
        for index in survey.indexes(hosts) {
            let host = &survey.hosts[index];
            let wants = wants(&view, host, order, Extent::Shortfalls);
            to_hold
                .extend(wants.iter().map(|wants| (index, wants::holds(&view, host, order, wants))));
            works.insert(index, wants.clone().map(|_| Work::default()));
            wanted.extend(wants.into_iter().flatten().map(|want| (want, index)));
        }
        let mut by_want = group_by(wanted);
        by_want.sort_by_key(|(want, _)| want.rank());
        let mut notes = BTreeSet::new();
        for (want, members) in &mut by_want {
            members.retain(|index| works[index].is_ok());
            let brought = works.iter().filter_map(|(index, work)| {
                Some((*index, super::driver::brought_by(work.as_ref().ok()?)?))
            });
            for (members, planned) in self.plan_recipe(want, members, &brought.collect()).await {
                notes.extend(planned.iter().flat_map(|(_, notes)| notes.clone()));
                for index in members {
                    works.entry(index).and_modify(|work| match (work, &planned) {
                        (Ok(work), Ok((more, _))) => work.append(more.clone()),
                        (work, planned) => *work = planned.clone().map(|(more, _)| more),
                    });
                }
            }
        }
        for (index, names) in to_hold {
            if let Some(Ok(work)) = works.get_mut(&index) {
                match holds::place(&survey.hosts[index], names) {
                    Ok(ops) => work.ops.extend(ops),
                    Err(ending) => drop(works.insert(index, Err(ending))),
                }
            }
        }
        if order.is_of_the_fleet_file() {
            notes.extend(beyond_recipes(&view, hosts));
        }
        notes.extend(unknown_family(&view, &by_want));
        // The machine that builds an image may be busy, and is not changed.
        let idle_only = !order.options.busy && !survey.fleet.is_an_image;
        if idle_only {
            self.leave_out_the_busy(&mut works).await;
        }
        let assignments =
            works.into_iter().map(|(index, work)| (survey.hosts[index].name.clone(), work));
        let mut plan = Plan::new(order.title(), assignments.collect());
        let recipe_of = |want: &Want| assets::get().recipe.get(&want.recipe);
        let wants = by_want.iter().map(|(want, _)| want);
        let has_manager = survey
            .indexes(&plan.hosts())
            .iter()
            .any(|&index| survey.hosts[index].role() == Role::Management);
        if has_manager && wants.clone().filter_map(recipe_of).any(|recipe| recipe.driver) {
            plan.reach = Reach::Fabric;
        }
        let installed = wants.filter(|want| !want.is_removal()).filter_map(recipe_of);
        plan.checks = distinct(installed.flat_map(|recipe| &recipe.checks)).cloned().collect();
        plan.notes = notes.into_iter().chain(interruption(survey, &plan)).collect();
        plan.idle_only = idle_only;
        plan.stock = order.stock.as_ref().map(|stock| stock.path.clone());
        if order.has_a_bundle() {
            return plan.nothing_if_any(is_the_bundles_fault);
        }
        plan
    }
}
