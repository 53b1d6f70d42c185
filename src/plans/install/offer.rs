//! Which versions of a recipe a kind of host can get, and from where.

use std::collections::BTreeSet;

use super::order::Order;
use super::query::{self, Query};
use super::source;
use super::supply;
use super::task::Task;
use crate::assets;
use crate::assets::Fit;
use crate::base::{Requirement, text, version};
use crate::facts::system::Manager;
use crate::inventory::Fleet;
use crate::plans::ending::read;
use crate::plans::ops::{Source, Transaction};
use crate::plans::{Ending, Outcome};
use crate::remote::Reply;

/// Puts a question to a host's package manager.
pub trait Asker {
    async fn ask(&self, host: &str, query: &Query) -> Reply;
}

#[derive(Clone, Default)]
pub struct Offer {
    pub source: Option<Source>,
    /// Part of the address of the repository that has it.
    pub mark: String,
    /// The best last.
    pub versions: Vec<String>,
}

impl Offer {
    pub fn query(&self, task: &Task, package: &str, transaction: Option<Transaction>) -> Query {
        Query {
            manager: task.manager,
            source: self.source.clone(),
            mark: self.mark.clone(),
            package: package.into(),
            pin: transaction.as_ref().and_then(|transaction| task.pin(transaction)),
            transaction,
            index: None,
        }
    }

    /// Its best build of the version that all kinds share.
    pub fn choose(&self, common: Option<&str>) -> Option<&String> {
        let shared =
            self.versions.iter().rfind(|offered| Some(version::upstream(offered)) == common);
        shared.or(self.versions.last())
    }
}

fn suitable(task: &Task, all: &[String], allowed: &[String]) -> Result<Vec<String>, Ending> {
    if task.recipe.fit == Fit::SameVersion && task.driver.is_none() {
        let why = format!(
            "{} must match the GPU driver: install nvidia-driver with it",
            task.want.recipe
        );
        return Err(Ending::new(Outcome::Failed, "dependency", why));
    }
    let versions = task.suitable(allowed);
    if versions.is_empty() {
        let why = format!(
            "no version on offer suits the pins, the GPUs and the driver; there are {}",
            text::some_of(all, 4)
        );
        return Err(Ending::new(Outcome::Failed, "not_found", why));
    }
    Ok(versions)
}

fn in_reply(task: &Task, reply: &Reply) -> Result<Vec<String>, Ending> {
    let offers = query::offers(reply)?;
    if offers.is_empty() {
        return Err(Ending::from_log("Unable to locate package"));
    }
    // A version that the operator or the driver names overrides the site's pins, as it does for apt itself.
    let allowed = match task.want.version {
        Requirement::Exactly(_) => offers.clone(),
        _ if task.recipe.fit == Fit::SameVersion => offers.clone(),
        _ => query::allowed(reply, offers.clone()),
    };
    suitable(task, &offers, &allowed)
}

/// The host's own repositories, and then the vendor's. A mirror replaces both.
fn candidates(
    task: &Task,
    fleet: &Fleet,
    order: &Order,
) -> Result<Vec<Result<Option<Source>, Ending>>, Ending> {
    let system = read(&task.host.facts.system)?;
    let vendor = source::source(task.recipe, system, task.manager, fleet, order);
    if order.mirror(fleet, task.manager).url.is_some() {
        return Ok(vec![vendor]);
    }
    // On dnf, a repository that was added for NCCL offers nothing else.
    let may_be_too_narrow = task.recipe.unlimited && task.manager == Manager::Dnf;
    if (task.known_mark().is_some() && !may_be_too_narrow) || matches!(vendor, Ok(None)) {
        return Ok(vec![Ok(None)]);
    }
    Ok(if task.recipe.vendor_only { vec![vendor] } else { vec![Ok(None), vendor] })
}

pub async fn of_repositories(
    task: &Task<'_>,
    fleet: &Fleet,
    order: &Order,
    asker: &impl Asker,
) -> Result<Offer, Ending> {
    let mut refusal = Ending::unknown("no repository was tried");
    for candidate in candidates(task, fleet, order)? {
        let source = candidate?;
        let address = source.as_ref().and_then(|source| source.url.split("://").last());
        let mark = address.map(str::to_owned).or(task.known_mark()).unwrap_or_default();
        let offer = Offer { source, mark, versions: Vec::new() };
        let reply = asker.ask(&task.host.name, &offer.query(task, &task.packages()[0], None)).await;
        match in_reply(task, &reply) {
            Ok(versions) => return Ok(Offer { versions, ..offer }),
            Err(ending) => refusal = ending,
        }
    }
    Err(refusal)
}

/// For a change: nobody is asked about a removal, or about a version that is there already.
pub async fn for_change(
    task: &Task<'_>,
    fleet: &Fleet,
    order: &Order,
    asker: &impl Asker,
) -> Result<Offer, Ending> {
    if task.want.is_removal() {
        return Ok(Offer::default());
    }
    if let Some(version) = task.satisfied() {
        return Ok(Offer { versions: vec![version], ..Offer::default() });
    }
    let Some(stock) = &order.stock else { return of_repositories(task, fleet, order, asker).await };
    let package = &task.packages()[0];
    let shelf = supply::shelf(stock, task.host)?;
    let all: Vec<_> = shelf.named(package).map(|each| each.version.clone()).collect();
    if all.is_empty() {
        let why = format!("--from has no {package} for this host");
        return Err(Ending::new(Outcome::Failed, "not_found", why));
    }
    Ok(Offer { versions: suitable(task, &all, &all)?, ..Offer::default() })
}

/// "Latest" is the newest version that every kind of host is offered.
pub fn common_version<'a>(
    recipe: &str,
    offers: impl Iterator<Item = &'a Offer> + Clone,
) -> Result<Option<&'a str>, Ending> {
    if assets::get().recipe.get(recipe).is_some_and(|recipe| recipe.fit == Fit::SameVersion) {
        return Ok(None);
    }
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
