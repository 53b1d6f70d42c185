//! Planning an install: asking one host of each kind what is on offer, choosing one version for all, and previewing it.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};

use super::{Engine, each};
use crate::base::{group_by, version};
use crate::checks::{Finding, Fix, Host, Survey};
use crate::inventory::{NodeSet, Role};
use crate::plans::fixes::{self, read};
use crate::plans::install::order::{HPCX, Options, Order, Want};
use crate::plans::install::source::{self, Query};
use crate::plans::install::{self, Task, driver, special};
use crate::plans::ops::{Op, Source, Transaction};
use crate::plans::{Ending, Outcome, Plan, Reach, Work};

/// What one kind of host is offered, and from where.
#[derive(Clone, Default)]
struct Offer {
    source: Option<Source>,
    mark: String,
    versions: Vec<String>,
}

/// One recipe, planned for one kind of host.
type Planned = Result<(Work, Vec<String>), Ending>;

fn task<'a>(host: &'a Host, want: &Want, order: &Order) -> Result<Task<'a>, Ending> {
    Task::new(host, want, order)?.ok_or(Ending::unknown("not a package recipe"))
}

impl Engine {
    fn with_task<T>(
        &self,
        index: usize,
        want: &Want,
        order: &Order,
        work: impl FnOnce(&Task) -> Result<T, Ending>,
    ) -> Result<T, Ending> {
        work(&task(&self.survey().hosts[index], want, order)?)
    }

    /// Tries the host's own repositories, and then the vendor's. A mirror replaces both.
    async fn offer(&self, index: usize, want: &Want, order: &Order) -> Result<Offer, Ending> {
        let (mut query, candidates) = self.with_task(index, want, order, |task| {
            let (vendor, mark) = (
                source::source(task.recipe, read(&task.host.facts.system)?, task.manager, order),
                task.known_mark(),
            );
            let candidates = match (&order.options.repo, &mark, &vendor) {
                (Some(_), ..) => vec![vendor],
                (_, Some(_), _) | (.., Ok(None)) => vec![Ok(None)],
                _ if task.recipe.vendor_only => vec![vendor],
                _ => vec![Ok(None), vendor],
            };
            Ok((
                Query {
                    manager: task.manager,
                    source: None,
                    mark: mark.unwrap_or_default(),
                    package: task.packages()[0].clone(),
                    transaction: None,
                },
                candidates,
            ))
        })?;
        let mut last = Err(Ending::unknown("no repository was tried"));
        for candidate in candidates {
            query.source = candidate?;
            query.mark = query.source.as_ref().map_or(query.mark, |source| {
                source.url.split("://").last().unwrap_or_default().into()
            });
            let reply = self.ask(self.name(index), &query.request()).await;
            let offers = source::offers(&reply);
            last = offers.and_then(|offers| {
                // A version that the operator names overrides the site's pins, as it does for apt itself.
                let allowed =
                    if want.version.is_some() { offers.clone() } else { source::allowed(&reply, offers.clone()) };
                match self.with_task(index, want, order, |task| Ok(task.suitable(&allowed)))? {
                    versions if !versions.is_empty() => {
                        Ok(Offer { source: query.source.clone(), mark: query.mark.clone(), versions })
                    }
                    _ if offers.is_empty() => Err(Ending::from_log("Unable to locate package")),
                    _ => Err(Ending::new(
                        Outcome::Failed,
                        "not_found",
                        format!(
                            "no version on offer suits the pins, the GPUs and the driver; there are {}",
                            crate::base::text::some_of(&offers, 4)
                        ),
                    )),
                }
            });
            if last.is_ok() {
                break;
            }
        }
        last
    }

    async fn preview(
        &self,
        index: usize,
        want: &Want,
        order: &Order,
        offer: &Offer,
        transaction: &Transaction,
    ) -> Result<Vec<String>, Ending> {
        let query = Query {
            manager: transaction.manager,
            source: offer.source.clone(),
            mark: offer.mark.clone(),
            package: want.recipe.clone(),
            transaction: Some(transaction.clone()),
        };
        let mut effects = source::effects(&self.ask(self.name(index), &query.request()).await)?;
        if order.remove && !transaction.autoremove {
            let query = Query {
                transaction: Some(Transaction { autoremove: true, ..transaction.clone() }),
                ..query
            };
            let more = source::effects(&self.ask(self.name(index), &query.request()).await)?;
            let more: Vec<_> = more
                .iter()
                .filter(|effect| !effects.contains(effect))
                .map(|effect| effect.trim_start_matches("- "))
                .collect();
            effects.extend(
                (!more.is_empty())
                    .then(|| format!("--autoremove would also remove {}", more.join(", "))),
            );
        }
        Ok(effects)
    }

    async fn plan_class(
        &self,
        index: usize,
        want: &Want,
        order: &Order,
        offer: Result<Offer, Ending>,
        common: Option<&str>,
    ) -> Planned {
        let (offer, mut work) = (offer?, Work::default());
        let chosen = offer
            .versions
            .iter()
            .rfind(|offered| Some(version::upstream(offered)) == common)
            .or(offer.versions.last());
        let transaction = self.with_task(index, want, order, |task| match chosen {
            _ if order.remove => task.removal(order),
            Some(version) => task.moving_to(version, order),
            None => task.uploaded(order, &mut work),
        })?;
        let (mut notes, mut version) = (Vec::new(), chosen.cloned());
        if let Some(mut transaction) = transaction {
            if order.remove || chosen.is_some() {
                work.preview = self.preview(index, want, order, &offer, &transaction).await?;
                notes.extend(
                    self.with_task(index, want, order, |task| driver::conditions(task, &work))?,
                );
                transaction.may_remove = work.preview.iter().any(|effect| effect.starts_with('-'));
                work.ops.extend(offer.source.clone().map(Op::Source));
                work.ops.extend(
                    (!order.remove && transaction.manager == crate::facts::system::Manager::Apt)
                        .then(|| Op::Refresh { mark: offer.mark.clone() }),
                );
            }
            if let Some(old) = transaction.moves.iter().find(|each| each.from.is_some()) {
                let query = Query {
                    manager: transaction.manager,
                    source: offer.source.clone(),
                    mark: offer.mark.clone(),
                    package: old.name.clone(),
                    transaction: None,
                };
                let offers = source::offers(&self.ask(self.name(index), &query.request()).await);
                transaction.is_final = !offers.is_ok_and(|offers| {
                    old.from.as_ref().is_some_and(|from| offers.contains(from))
                });
            }
            if !order.remove {
                notes.extend(self.with_task(index, want, order, |task| {
                    Ok(task.notes(offer.source.as_ref(), &transaction))
                })?);
            }
            version = version.or_else(|| {
                transaction
                    .moves
                    .iter()
                    .find(|each| each.name.starts_with(&want.recipe))?
                    .to
                    .clone()
            });
            work.ops.push(Op::Packages(transaction));
        }
        self.with_task(index, want, order, |task| {
            let version = version
                .or_else(|| task.installed(&task.packages()[0]))
                .or_else(|| Some(String::new()))
                .filter(|_| !order.remove);
            task.finish(version.as_deref(), order, &mut work)
        })?;
        Ok((work, notes))
    }

    /// Plans one package recipe for some hosts. "Latest" is the newest version that every kind of host is offered.
    async fn plan_packages(
        &self,
        want: &Want,
        order: &Order,
        hosts: &[usize],
    ) -> Vec<(Vec<usize>, Planned)> {
        let classes =
            group_by(hosts.iter().map(|&index| {
                (self.with_task(index, want, order, |task| Ok(task.class())), index)
            }));
        let offers = RefCell::new(HashMap::new());
        each(&classes, self.settings.wave, async |(class, members)| {
            let settled = class
                .clone()
                .and_then(|_| self.with_task(members[0], want, order, |task| Ok(task.satisfied())));
            let offer = match settled {
                Err(ending) => Err(ending),
                Ok(_) if order.remove || !order.files.is_empty() => Ok(Offer::default()),
                Ok(Some(version)) => Ok(Offer { versions: vec![version], ..Offer::default() }),
                Ok(None) => self.offer(members[0], want, order).await,
            };
            offers.borrow_mut().insert(members[0], offer);
        })
        .await;
        let offers = offers.take();
        let sets = offers.values().flatten().map(|offer| {
            offer.versions.iter().map(|offered| version::upstream(offered)).collect::<BTreeSet<_>>()
        });
        let shared = sets.reduce(|left, right| &left & &right).unwrap_or_default();
        let common = shared.into_iter().max_by(|left, right| version::compare(left, right));
        let is_split =
            common.is_none() && offers.values().flatten().any(|offer| !offer.versions.is_empty());
        let planned = RefCell::new(Vec::new());
        each(classes, self.settings.wave, async |(_, members)| {
            let split = |_| {
                Err(Ending::new(
                    Outcome::Failed,
                    "no_common_version",
                    "no one version is on offer to all these hosts; pin one, or install them apart",
                ))
            };
            let offer = offers[&members[0]].clone();
            let result = self
                .plan_class(
                    members[0],
                    want,
                    order,
                    if is_split { offer.and_then(split) } else { offer },
                    common,
                )
                .await;
            planned.borrow_mut().push((members, result));
        })
        .await;
        planned.take()
    }

    fn plan_special(
        survey: &Survey,
        want: &Want,
        order: &Order,
        hosts: &[usize],
    ) -> Vec<(Vec<usize>, Planned)> {
        let plan = |(position, &index): (usize, &usize)| {
            let (host, mut work) = (&survey.hosts[index], Work::default());
            let planned = match want.recipe.as_str() {
                HPCX => special::hpcx(
                    host,
                    want,
                    order,
                    position == 0 || !order.options.shared,
                    &mut work,
                ),
                _ => special::sharp_am(survey, host, order, &mut work),
            };
            (vec![index], planned.map(|()| (work, Vec::new())))
        };
        hosts.iter().enumerate().map(plan).collect()
    }

    /// The hosts must have been read.
    pub async fn plan_install(&self, order: &Order, hosts: &NodeSet) -> Plan {
        let (_activity, indexes) = (self.begin("planning"), self.indexes(hosts));
        let wants: Vec<_> = indexes
            .iter()
            .map(|&index| install::wants(&self.survey(), &self.survey().hosts[index], order))
            .collect();
        let mut works: HashMap<_, _> = indexes
            .iter()
            .zip(&wants)
            .map(|(&index, wants)| (index, wants.clone().map(|_| Work::default())))
            .collect();
        let mut by_want = group_by(
            indexes
                .iter()
                .zip(&wants)
                .flat_map(|(&index, wants)| wants.iter().flatten().map(move |want| (want, index))),
        );
        by_want.sort_by_key(|(want, _)| want.rank());
        let mut notes = Vec::new();
        for (want, mut members) in by_want {
            members.retain(|index| works[index].is_ok());
            let is_package = crate::assets::get().recipe.contains_key(&want.recipe);
            let planned = if is_package {
                self.plan_packages(want, order, &members).await
            } else {
                Self::plan_special(&self.survey(), want, order, &members)
            };
            for (members, result) in planned {
                notes.extend(result.iter().flat_map(|(_, notes)| notes.clone()));
                for index in members {
                    works.entry(index).and_modify(|work| match (work, &result) {
                        (Ok(work), Ok((more, _))) => work.append(more.clone()),
                        (work, result) => *work = result.clone().map(|(more, _)| more),
                    });
                }
            }
        }
        let works = RefCell::new(works);
        let working: Vec<_> = indexes
            .iter()
            .copied()
            .filter(|index| {
                !order.options.busy
                    && works.borrow()[index].as_ref().is_ok_and(|work| !work.ops.is_empty())
            })
            .collect();
        each(working, self.settings.fanout, async |index| {
            if let Some(reason) = self.busy(index).await {
                works.borrow_mut().insert(
                    index,
                    Err(Ending::new(
                        Outcome::Skipped,
                        "busy",
                        format!("{reason}; --busy includes such hosts"),
                    )),
                );
            }
        })
        .await;
        let mut works = works.take();
        let mut plan = Plan::new(
            order.title(),
            indexes
                .iter()
                .filter_map(|index| Some((self.name(*index).clone(), works.remove(index)?)))
                .collect(),
        );
        let survey = self.survey();
        let is_driver = wants.iter().flatten().flatten().any(|want| {
            crate::assets::get().recipe.get(&want.recipe).is_some_and(|recipe| recipe.driver)
        });
        if is_driver
            && plan
                .hosts()
                .iter()
                .any(|name| survey.host(name).is_some_and(|host| host.role() == Role::Management))
        {
            plan.reach = Reach::Fabric;
        }
        notes.sort();
        notes.dedup();
        notes.extend(fixes::interruption(&survey, &plan));
        Plan { notes, idle_only: !order.options.busy, ..plan }
    }

    /// The plan for some findings' fixes. An install uses `options` for its repository.
    pub async fn plan_fix(&self, findings: &[&Finding], options: &Options) -> Result<Plan, String> {
        let Some(Fix::Install { recipe, version }) =
            findings.first().and_then(|finding| finding.fix.as_ref())
        else {
            return Ok(fixes::plan(&self.survey(), findings));
        };
        let want = Some(Want::new(recipe, version.as_deref()));
        let order = Order {
            want,
            is_named: true,
            ..Order::load(None, false, Options { lift_holds: true, ..options.clone() })?
        };
        Ok(self.plan_install(&order, &findings[0].hosts).await.answering(findings))
    }
}
