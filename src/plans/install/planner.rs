//! Planning an install: asking one host of each kind what is on offer, choosing one version for
//! all, and previewing it.

use std::collections::{BTreeMap, BTreeSet};

use super::order::{HPCX, Order, SHARP_AM, Want};
use super::source::Query;
use super::task::Task;
use super::wants::wants;
use super::{driver, holds, source, special, wants};
use crate::assets;
use crate::base::concurrent::{each, map_each};
use crate::base::{Requirement, distinct, group_by, text, version};
use crate::checks::{Host, Survey, View};
use crate::facts::system::Manager;
use crate::inventory::{NodeSet, Role};
use crate::plans::ending::{Cause, Ending, Outcome, read};
use crate::plans::impact::Reach;
use crate::plans::interruption::interruption;
use crate::plans::ops::{Op, Source, Transaction};
use crate::plans::plan::{Plan, Work};
use crate::remote::Reply;

/// The questions that planning has for the hosts.
pub trait Asker {
    async fn ask(&self, host: &str, query: &Query) -> Reply;

    /// Why the host is not free.
    async fn busy(&self, host: &str) -> Option<String>;
}

/// What one kind of host is offered, and from where.
#[derive(Clone, Default)]
struct Offer {
    source: Option<Source>,
    mark: String,
    versions: Vec<String>,
}

/// One recipe for one kind of host: its work, and notes on it.
type Planned = Result<(Work, Vec<String>), Ending>;

/// The hosts must have been read.
pub struct Planner<'a, A> {
    pub survey: &'a Survey,
    pub order: &'a Order,
    pub asker: &'a A,
}

impl Offer {
    fn query(&self, task: &Task, package: &str, transaction: Option<Transaction>) -> Query {
        Query {
            manager: task.manager,
            source: self.source.clone(),
            mark: self.mark.clone(),
            package: package.into(),
            transaction,
        }
    }
}

fn suitable(task: &Task, reply: &Reply) -> Result<Vec<String>, Ending> {
    let offers = source::offers(reply)?;
    if offers.is_empty() {
        return Err(Ending::from_log("Unable to locate package"));
    }
    // A version that the operator names overrides the site's pins, as it does for apt itself.
    let allowed = match task.want.version {
        Requirement::Exactly(_) => offers.clone(),
        _ => source::allowed(reply, offers.clone()),
    };
    let versions = task.suitable(&allowed);
    if versions.is_empty() {
        let why = format!(
            "no version on offer suits the pins, the GPUs and the driver; there are {}",
            text::some_of(&offers, 4)
        );
        return Err(Ending::new(Outcome::Failed, "not_found", why));
    }
    Ok(versions)
}

/// The packages besides its own that a transaction adds (`+`), replaces (`~`) or removes (`-`).
fn others(sign: &str, effects: &[String], transaction: &Transaction) -> Vec<String> {
    let names = effects
        .iter()
        .filter_map(|effect| effect.strip_prefix(sign)?.trim_start().split([' ', ':']).next());
    names
        .filter(|name| transaction.moves.iter().all(|each| each.name != *name))
        .map(str::to_owned)
        .collect()
}

/// "Latest" is the newest version that every kind of host is offered.
fn common_version<'a>(
    offers: impl Iterator<Item = &'a Offer> + Clone,
) -> Result<Option<&'a str>, Ending> {
    let sets = offers.clone().map(|offer| {
        offer.versions.iter().map(|offered| version::upstream(offered)).collect::<BTreeSet<_>>()
    });
    let shared = sets.reduce(|left, right| &left & &right).unwrap_or_default();
    let common = shared.into_iter().max_by(|left, right| version::compare(left, right));
    if common.is_none() && offers.into_iter().any(|offer| !offer.versions.is_empty()) {
        let why = "no one version is on offer to all these hosts; pin one, or install them apart";
        return Err(Ending::new(Outcome::Failed, "no_common_version", why));
    }
    Ok(common)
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

impl<'a, A: Asker> Planner<'a, A> {
    /// The host's own repositories, and then the vendor's. A mirror replaces both.
    fn candidates(&self, task: &Task) -> Result<Vec<Result<Option<Source>, Ending>>, Ending> {
        let fleet = &self.survey.fleet;
        let system = read(&task.host.facts.system)?;
        let vendor = source::source(task.recipe, system, task.manager, fleet, self.order);
        if self.order.mirror(fleet, task.manager).url.is_some() {
            return Ok(vec![vendor]);
        }
        if task.known_mark().is_some() || matches!(vendor, Ok(None)) {
            return Ok(vec![Ok(None)]);
        }
        Ok(if task.recipe.vendor_only { vec![vendor] } else { vec![Ok(None), vendor] })
    }

    async fn offer(&self, task: &Task<'a>) -> Result<Offer, Ending> {
        if task.want.is_removal() || !self.order.files.is_empty() {
            return Ok(Offer::default());
        }
        if let Some(version) = task.satisfied() {
            return Ok(Offer { versions: vec![version], ..Offer::default() });
        }
        let mut refusal = Ending::unknown("no repository was tried");
        for candidate in self.candidates(task)? {
            let source = candidate?;
            let address = source
                .as_ref()
                .and_then(|source| source.url.split("://").last())
                .map(str::to_owned);
            let offer = Offer {
                source,
                mark: address.or(task.known_mark()).unwrap_or_default(),
                versions: Vec::new(),
            };
            let reply = self
                .asker
                .ask(&task.host.name, &offer.query(task, &task.packages()[0], None))
                .await;
            match suitable(task, &reply) {
                Ok(versions) => return Ok(Offer { versions, ..offer }),
                Err(ending) => refusal = ending,
            }
        }
        Err(refusal)
    }

    /// Those of a recipe that suit a host, the oldest first.
    pub async fn versions(&self, host: &'a Host, recipe: &str) -> Result<Vec<String>, Ending> {
        let task = Task::new(host, &Want::latest(recipe), self.order)?;
        Ok(self.offer(&task).await?.versions)
    }

    async fn effects(
        &self,
        task: &Task<'a>,
        offer: &Offer,
        transaction: Transaction,
    ) -> Result<Vec<String>, Ending> {
        let query = offer.query(task, &task.want.recipe, Some(transaction));
        source::effects(&self.asker.ask(&task.host.name, &query).await)
    }

    async fn preview(
        &self,
        task: &Task<'a>,
        offer: &Offer,
        transaction: &Transaction,
    ) -> Result<Vec<String>, Ending> {
        let mut effects = self.effects(task, offer, transaction.clone()).await?;
        if task.want.is_removal() && !transaction.autoremove {
            let wider = self
                .effects(task, offer, Transaction { autoremove: true, ..transaction.clone() })
                .await?;
            let more = wider.iter().filter(|effect| !effects.contains(effect));
            let more: Vec<_> = more.map(|effect| effect.trim_start_matches("- ")).collect();
            if !more.is_empty() {
                effects.push(format!("--autoremove would also remove {}", more.join(", ")));
            }
        }
        Ok(effects)
    }

    /// Whether what the transaction replaces is still on offer.
    async fn can_go_back(&self, task: &Task<'a>, offer: &Offer, transaction: &Transaction) -> bool {
        let replaced =
            transaction.moves.iter().find_map(|each| Some((&each.name, each.from.as_ref()?)));
        let Some((package, old)) = replaced else { return true };
        let reply = self.asker.ask(&task.host.name, &offer.query(task, package, None)).await;
        source::offers(&reply).is_ok_and(|offers| offers.contains(old))
    }

    async fn plan_class(&self, task: &Task<'a>, offer: &Offer, common: Option<&str>) -> Planned {
        let order = self.order;
        let is_removal = task.want.is_removal();
        let mut work = Work::default();
        let mut notes = Vec::new();
        let chosen = offer
            .versions
            .iter()
            .rfind(|offered| Some(version::upstream(offered)) == common)
            .or(offer.versions.last());
        let mut version = chosen.cloned();
        let transaction = match (is_removal, chosen) {
            (true, _) => task.removal(order)?,
            (false, Some(version)) => task.moving_to(version, order)?,
            (false, None) => task.uploaded(order, &mut work)?,
        };
        if let Some(mut transaction) = transaction {
            if is_removal || chosen.is_some() {
                work.preview = self.preview(task, offer, &transaction).await?;
                notes.extend(driver::conditions(task, &work)?);
                transaction.may_remove = work.preview.iter().any(|effect| effect.starts_with('-'));
                work.ops.extend(offer.source.clone().map(Op::Source));
                if !is_removal && task.manager == Manager::Apt {
                    work.ops.push(Op::Refresh { mark: offer.mark.clone() });
                }
            }
            transaction.brings.extend(others("+", &work.preview, &transaction));
            let replaced = others("~", &work.preview, &transaction);
            if !replaced.is_empty() {
                notes.push(format!("An undo leaves the new {}.", text::some_of(&replaced, 4)));
            }
            // No undo would bring these back.
            let casualties = others("-", &work.preview, &transaction);
            // NVIDIA's RDMA stack is meant to replace the distribution's.
            let is_replacing = task.recipe.repository == "doca"
                || casualties.iter().all(|name| assets::get().is_in_a_recipe(name));
            if !is_removal && !is_replacing {
                let why = format!(
                    "it would remove {}; remove that by hand first if it is meant",
                    text::some_of(&casualties, 4)
                );
                return Err(Ending::new(Outcome::Failed, "would_remove", why));
            }
            transaction.is_final =
                !casualties.is_empty() || !self.can_go_back(task, offer, &transaction).await;
            notes.extend(
                transaction
                    .downgrades()
                    .map(|each| format!("This is a downgrade of {}.", each.name)),
            );
            if !is_removal {
                notes.extend(special::second_sharp(task.host, &task.want.recipe));
                notes.extend(task.notes(offer.source.as_ref(), &transaction));
            }
            let own =
                transaction.moves.iter().find(|each| each.name.starts_with(&task.want.recipe));
            version = version.or(own.and_then(|each| each.to.clone()));
            work.ops.push(Op::Packages(transaction));
        }
        let version = version.or_else(|| task.installed(&task.packages()[0])).unwrap_or_default();
        task.finish((!is_removal).then_some(&version), order, &mut work)?;
        Ok((work, notes))
    }

    async fn plan_packages(&self, want: &Want, hosts: &[usize]) -> Vec<(Vec<usize>, Planned)> {
        let mut planned = Vec::new();
        let mut tasks = Vec::new();
        for &index in hosts {
            match Task::new(&self.survey.hosts[index], want, self.order) {
                Ok(task) => tasks.push((task.class(), (index, task))),
                Err(ending) => planned.push((vec![index], Err(ending))),
            }
        }
        let classes = group_by(tasks);
        let wave = self.survey.settings.wave;
        let offers =
            map_each(&classes, wave, async |(_, members)| self.offer(&members[0].1).await).await;
        let common = common_version(offers.iter().flatten());
        let results = map_each(classes.iter().zip(&offers), wave, async |((_, members), offer)| {
            let offer = offer.as_ref().map_err(Ending::clone)?;
            self.plan_class(&members[0].1, offer, common.clone()?).await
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

    async fn plan_recipe(&self, want: &Want, hosts: &[usize]) -> Vec<(Vec<usize>, Planned)> {
        if ![HPCX, SHARP_AM].contains(&want.recipe.as_str()) {
            return self.plan_packages(want, hosts).await;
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
            let wants = wants(&view, host, order);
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
            for (members, planned) in self.plan_recipe(want, members).await {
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
        if order.want.is_none() {
            notes.extend(beyond_recipes(&view, hosts));
        }
        if !order.options.busy {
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
        Plan { idle_only: !order.options.busy, ..plan }
    }
}
