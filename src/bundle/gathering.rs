//! Which packages each kind of host needs, and fetching them.

use std::collections::BTreeSet;
use std::path::Path;

use super::destination::Destination;
use super::ground;
use super::workshop::Workshop;
use crate::assets;
use crate::base::text::quote;
use crate::base::{Requirement, group_by, version};
use crate::checks::{Host, Survey, View};
use crate::engine::Engine;
use crate::facts::system::Manager;
use crate::inventory::{Fleet, NodeSet};
use crate::plans::ending::read;
use crate::plans::install::effect::{self, Sign};
use crate::plans::install::offer::{self, Asker, Offer};
use crate::plans::install::order::{HPCX, Order, SHARP_AM, Want};
use crate::plans::install::query::Query;
use crate::plans::install::special;
use crate::plans::install::task::{Task, manager};
use crate::plans::install::wants::{Extent, wants};
use crate::plans::ops::{Move, Op, Transaction};
use crate::plans::{Ending, Outcome};
use crate::remote::Reply;
use crate::stock::manifest::Manifest;

pub struct Gathering {
    pub endings: Vec<(NodeSet, Ending)>,
    pub notes: BTreeSet<String>,
    destination: Destination,
}

/// Hosts that need the same, and what stands in for them.
struct Kind<'a> {
    hosts: Vec<&'a Host>,
    wants: Vec<Want>,
    workshop: Workshop,
    /// The GPU driver that has been gathered for them.
    driver: Option<String>,
    /// What has been gathered, or why it could not be.
    result: Result<Vec<String>, Ending>,
}

impl Asker for Workshop {
    async fn ask(&self, _: &str, query: &Query) -> Reply {
        Workshop::ask(self, query).await
    }
}

fn names(hosts: &[&Host]) -> NodeSet {
    hosts.iter().map(|host| host.name.clone()).collect()
}

async fn set_up(
    engine: &Engine,
    survey: &Survey,
    host: &Host,
    staging: &Path,
) -> Result<Workshop, Ending> {
    let (system, manager) = (read(&host.facts.system)?, manager(host)?);
    let alike =
        survey.hosts.iter().filter(|other| ground::likeness(other) == ground::likeness(host));
    let reply = ground::ask(engine, alike.map(|other| &*other.name)).await;
    if reply.is_uncaptured() {
        return Err(Ending::unknown(
            "the capture lacks its packages: take one without --anonymise",
        ));
    }
    Workshop::new(system, manager, &reply, staging).map_err(Ending::unknown)
}

/// Fetches the recipe's packages at one version, with all that they need on this kind of host.
async fn fetch(
    workshop: &Workshop,
    task: &Task<'_>,
    offer: &Offer,
    version: &str,
) -> Result<(), Ending> {
    let moves = task.members().map(|name| Move {
        from: task.installed(&name),
        name,
        to: Some(version.into()),
        file: None,
    });
    let transaction =
        Transaction { lifts_holds: true, ..Transaction::of(task.manager, moves.collect()) };
    let own = transaction.moves.iter().map(|each| (each.name.clone(), version.to_owned()));
    let mut packages: BTreeSet<_> = own.collect();
    let (function, separator) = match task.manager {
        Manager::Apt => ("apt_gather", '='),
        Manager::Dnf => ("dnf_gather", '-'),
    };
    if task.manager == Manager::Apt {
        let query = offer.query(task, &task.want.recipe, Some(transaction));
        let effects = effect::effects(&workshop.ask(&query).await)?.into_iter();
        packages.extend(
            effects.filter(|each| each.sign != Sign::Removed).map(|each| (each.name, each.new)),
        );
    }
    let words: Vec<_> = packages
        .iter()
        .map(|(name, version)| quote(&format!("{name}{separator}{version}")))
        .collect();
    workshop.call(&format!("{function} {}", words.join(" "))).await
}

async fn fetch_tarball(
    workshop: &Workshop,
    fleet: &Fleet,
    host: &Host,
    want: &Want,
    order: &Order,
) -> Result<String, Ending> {
    let (name, download): (_, Op) = if want.recipe == HPCX {
        let (name, download) = special::tarball(fleet, host, want, order)?;
        (name, download?)
    } else {
        crate::plans::install::nccl_tests::sources(fleet, host, want, order)?
    };
    workshop.call(&format!("D=$OUT; {}", download.commands().concat())).await?;
    Ok(name)
}

impl Gathering {
    /// With `is_dry`, it only finds out which versions it would gather.
    pub async fn run(
        engine: &Engine,
        order: &Order,
        folder: &Path,
        is_dry: bool,
    ) -> Result<Self, String> {
        let destination = Destination::new(folder)?;
        let mut gathering = Self { endings: Vec::new(), notes: BTreeSet::new(), destination };
        let survey = engine.survey().clone();
        let mut kinds = gathering.kinds(engine, &survey, order).await;
        let mut all: Vec<_> = kinds.iter().flat_map(|kind| kind.wants.clone()).collect();
        all.sort_by_key(Want::rank);
        for want in crate::base::distinct(all.iter()).filter(|want| want.recipe != SHARP_AM) {
            let wanting =
                kinds.iter_mut().filter(|kind| kind.result.is_ok() && kind.wants.contains(want));
            gathering.gather(&survey, order, want, wanting.collect(), is_dry).await;
        }
        let outcome = if is_dry { Outcome::Planned } else { Outcome::Changed };
        let endings = kinds.into_iter().map(|kind| {
            let done = |gathered: Vec<String>| Ending {
                detail: gathered.join(", "),
                ..Ending::plain(outcome)
            };
            (kind.result.map_or_else(|ending| ending, done), names(&kind.hosts))
        });
        gathering.endings.extend(endings.map(|(ending, hosts)| (hosts, ending)));
        Ok(gathering)
    }

    async fn kinds<'a>(
        &mut self,
        engine: &Engine,
        survey: &'a Survey,
        order: &Order,
    ) -> Vec<Kind<'a>> {
        let view = View::new(survey);

        let described = survey.hosts.iter().map(|host| {
            let wants = wants(&view, host, order, Extent::Everything);
            let tasks = wants.iter().flatten().flat_map(|want| Task::new(host, want, order));
            let classes: Vec<_> = tasks.map(|task| task.class()).collect();
            let likeness =
                wants.is_ok().then(|| (ground::likeness(host), host.attribute("driver")));
            ((wants, classes, likeness), host)
        });
        let mut kinds = Vec::new();
        for ((wants, ..), hosts) in group_by(described) {
            let ready = match wants {
                Ok(wants) if wants.is_empty() => Err(Ending::plain(Outcome::Unchanged)),
                Ok(wants) => {
                    let workshop =
                        set_up(engine, survey, hosts[0], self.destination.staging()).await;
                    workshop.map(|workshop| (wants, workshop))
                }
                Err(ending) => Err(ending),
            };
            match ready {
                Ok((wants, workshop)) => kinds.push(Kind {
                    hosts,
                    wants,
                    workshop,
                    driver: None,
                    result: Ok(Vec::new()),
                }),
                Err(ending) => self.endings.push((names(&hosts), ending)),
            }
        }
        kinds
    }

    /// One recipe, at one version for all kinds, as an install would choose it.
    async fn gather(
        &mut self,
        survey: &Survey,
        order: &Order,
        want: &Want,
        kinds: Vec<&mut Kind<'_>>,
        is_dry: bool,
    ) {
        let mut offers = Vec::new();
        for kind in &kinds {
            offers.push(kind.offer(survey, order, want).await);
        }
        let common =
            offer::common_version(&want.recipe, offers.iter().flatten().map(|(_, offer)| offer));
        let is_a_tarball = assets::get().tarball.contains_key(&want.recipe);
        for (kind, offered) in kinds.into_iter().zip(&offers) {
            let gathered = match (offered, &common) {
                _ if is_a_tarball && (want.is_removal() || is_dry) => Ok(None),
                _ if is_a_tarball => {
                    fetch_tarball(&kind.workshop, &survey.fleet, kind.hosts[0], want, order)
                        .await
                        .map(Some)
                }
                (Err(_), _) if want.is_removal() => Ok(None),
                (Err(ending), _) | (_, Err(ending)) => Err(ending.clone()),
                (Ok((task, offer)), Ok(common)) => {
                    let chosen = offer.choose(*common).filter(|_| !want.is_removal());
                    if want.recipe == assets::NVIDIA_DRIVER {
                        kind.driver = chosen.map(|chosen| version::upstream(chosen).into());
                    }
                    let fetched = if is_dry {
                        Ok(())
                    } else {
                        self.fetch_both(kind, task, offer, chosen).await
                    };
                    fetched.map(|()| {
                        chosen
                            .map(|chosen| format!("{} {}", want.recipe, version::upstream(chosen)))
                    })
                }
            };
            match (gathered, &mut kind.result) {
                (Ok(words), Ok(so_far)) => so_far.extend(words),
                (Err(ending), result) => *result = Err(ending),
                (Ok(_), Err(_)) => {}
            }
        }
    }

    /// The chosen version, and the installed one, to which an undo goes back.
    async fn fetch_both(
        &mut self,
        kind: &Kind<'_>,
        task: &Task<'_>,
        offer: &Offer,
        chosen: Option<&String>,
    ) -> Result<(), Ending> {
        if let Some(chosen) = chosen {
            fetch(&kind.workshop, task, offer, chosen).await?;
        }
        let installed = task.installed(&task.packages()[0]).filter(|own| Some(own) != chosen);
        if let Some(installed) = installed
            && fetch(&kind.workshop, task, offer, &installed).await.is_err()
        {
            self.notes.insert(format!(
                "{} {installed} is no longer on offer, so its change on {} cannot be undone.",
                task.packages()[0],
                names(&kind.hosts)
            ));
        }
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.endings.iter().all(|(_, ending)| ending.outcome != Outcome::Changed)
    }

    pub fn keep(self) -> Result<Manifest, String> {
        self.destination.keep()
    }
}

impl<'a> Kind<'a> {
    async fn offer(
        &self,
        survey: &Survey,
        order: &Order,
        want: &Want,
    ) -> Result<(Task<'a>, Offer), Ending> {
        // What is to be removed is looked for too, for the undo.
        let sought = if want.is_removal() {
            Want::new(&want.recipe, Requirement::Latest)
        } else {
            want.clone()
        };
        let task = Task::new(self.hosts[0], &sought, order)?.after(self.driver.as_ref());
        let offer = offer::of_repositories(&task, &survey.fleet, order, &self.workshop).await?;
        Ok((task, offer))
    }
}
