//! One recipe on one kind of host: previewing its transaction, and the work that follows.

use super::effect::{self, Effect, Sign};
use super::offer::{Asker, Offer};
use super::order::Order;
use super::query::{self, Query};
use super::task::Task;
use super::{driver, special, supply};
use crate::assets;
use crate::base::text;
use crate::facts::system::Manager;
use crate::plans::ops::{Op, Transaction};
use crate::plans::{Ending, Outcome, Work};
use crate::stock::Shelf;

/// Work, and notes on it.
pub type Planned = Result<(Work, Vec<String>), Ending>;

pub struct Rehearsal<'a, A> {
    pub task: &'a Task<'a>,
    pub offer: &'a Offer,
    pub order: &'a Order,
    pub asker: &'a A,
}

struct Preview {
    effects: Vec<Effect>,
    dead_repositories: Vec<String>,
}

impl Preview {
    /// The packages besides the transaction's own.
    fn others(&self, sign: Sign, transaction: &Transaction) -> Vec<String> {
        let signed = self.effects.iter().filter(|effect| effect.sign == sign);
        signed
            .map(|effect| effect.name.clone())
            .filter(|name| !transaction.moves_package(name))
            .collect()
    }
}

impl<A: Asker> Rehearsal<'_, A> {
    async fn simulate(
        &self,
        transaction: &Transaction,
        shelf: Option<&Shelf<'_>>,
    ) -> Result<Preview, Ending> {
        let query = self.offer.query(self.task, &self.task.want.recipe, Some(transaction.clone()));
        let query = Query { index: shelf.map(Shelf::index), ..query };
        let reply = self.asker.ask(&self.task.host.name, &query).await;
        Ok(Preview { effects: effect::effects(&reply)?, dead_repositories: query::dead(&reply) })
    }

    /// What loose files lack may come from the host's repositories. A bundle must have it all.
    async fn preview(
        &self,
        transaction: &mut Transaction,
        shelf: Option<&Shelf<'_>>,
    ) -> Result<Preview, Ending> {
        let preview = self.simulate(transaction, shelf).await;
        let is_lacking =
            preview.as_ref().is_err_and(|ending| ending.cause.as_deref() == Some("dependency"));
        if !is_lacking || !transaction.is_offline || self.order.has_a_bundle() {
            return preview;
        }
        transaction.is_offline = false;
        self.simulate(transaction, shelf).await.or(preview)
    }

    async fn autoremove_hint(
        &self,
        transaction: &Transaction,
        preview: &Preview,
    ) -> Result<Option<String>, Ending> {
        if !self.task.want.is_removal() || transaction.autoremove {
            return Ok(None);
        }
        let wider =
            self.simulate(&Transaction { autoremove: true, ..transaction.clone() }, None).await?;
        let more = wider.effects.iter().filter(|effect| !preview.effects.contains(effect));
        let more: Vec<_> = more.map(|effect| format!("{} {}", effect.name, effect.old)).collect();
        Ok((!more.is_empty())
            .then(|| format!("--autoremove would also remove {}", more.join(", "))))
    }

    /// Whether what the transaction replaces is still on offer.
    async fn can_go_back(&self, transaction: &Transaction, shelf: Option<&Shelf<'_>>) -> bool {
        let mut replaced =
            transaction.moves.iter().filter_map(|each| Some((&each.name, each.from.as_ref()?)));
        if let Some(shelf) = shelf {
            return replaced.all(|(package, old)| shelf.find(package, old).is_some());
        }
        let Some((package, old)) = replaced.next() else { return true };
        let query = self.offer.query(self.task, package, None);
        let reply = self.asker.ask(&self.task.host.name, &query).await;
        query::offers(&reply).is_ok_and(|offers| offers.contains(old))
    }

    /// No undo would bring back what an install removes.
    fn check_casualties(&self, casualties: &[String]) -> Result<(), Ending> {
        // NVIDIA's RDMA stack is meant to replace the distribution's.
        let is_replacing = self.task.recipe.repository == "doca"
            || casualties.iter().all(|name| assets::get().is_in_a_recipe(name));
        if self.task.want.is_removal() || is_replacing {
            return Ok(());
        }
        let why = format!(
            "it would remove {}; remove that by hand first if it is meant",
            text::some_of(casualties, 4)
        );
        Err(Ending::new(Outcome::Failed, "would_remove", why))
    }

    /// A package manager takes whatever it is given by name or as a file for the site's own wish.
    fn mark_dependencies(&self, transaction: &Transaction) -> Option<Op> {
        let is_asked_for = |name: &String| {
            let mut recipes =
                self.order.wants.iter().filter_map(|want| assets::get().recipe.get(&want.recipe));
            recipes.any(|recipe| recipe.apt[0] == *name || recipe.rpm[0] == *name)
        };
        let added =
            transaction.moves.iter().filter(|each| each.from.is_none()).map(|each| &each.name);
        let own =
            added.filter(|name| self.task.recipe.automatic.contains(name) && !is_asked_for(name));
        let is_given_files = transaction.manager == Manager::Dnf && !transaction.spares.is_empty();
        let brought = transaction.brings.iter().filter(|_| is_given_files);
        let names: Vec<_> = own.chain(brought).cloned().collect();
        (!names.is_empty()).then_some(Op::MarkAutomatic { manager: transaction.manager, names })
    }

    fn notes(&self, transaction: &Transaction, preview: &Preview) -> Vec<String> {
        let mut notes = Vec::new();
        let replaced = preview.others(Sign::Replaced, transaction);
        if !replaced.is_empty() {
            notes.push(format!("An undo leaves the new {}.", text::some_of(&replaced, 4)));
        }
        let dead = preview.dead_repositories.iter();
        notes.extend(
            dead.map(|name| format!("The repository {name} does not answer, and is left out.")),
        );
        notes.extend(
            transaction.downgrades().map(|each| format!("This is a downgrade of {}.", each.name)),
        );
        if transaction.is_offline {
            notes.push("The hosts' own repositories are not used.".into());
        }
        if !self.task.want.is_removal() {
            notes.extend(special::second_sharp(self.task.host, &self.task.want.recipe));
            notes.extend(self.task.notes(self.offer.source.as_ref(), transaction));
        }
        notes
    }

    async fn transact(&self, mut transaction: Transaction) -> Planned {
        let Self { task, offer, order, .. } = *self;
        let shelf =
            order.stock.as_ref().map(|stock| supply::shelf(stock, task.host)).transpose()?;
        let preview = self.preview(&mut transaction, shelf.as_ref()).await?;
        let mut work = Work {
            preview: preview.effects.iter().map(Effect::to_string).collect(),
            ..Work::default()
        };
        let mut notes = driver::conditions(task, &work)?;
        work.preview.extend(self.autoremove_hint(&transaction, &preview).await?);

        let casualties = preview.others(Sign::Removed, &transaction);
        self.check_casualties(&casualties)?;
        transaction.may_remove = preview.effects.iter().any(|effect| effect.sign == Sign::Removed);
        transaction.brings = preview.others(Sign::Added, &transaction);
        transaction.is_final =
            !casualties.is_empty() || !self.can_go_back(&transaction, shelf.as_ref()).await;
        notes.extend(self.notes(&transaction, &preview));

        work.ops.extend(offer.source.clone().map(Op::Source));
        if task.manager == Manager::Apt && !task.want.is_removal() && !transaction.is_offline {
            work.ops.push(Op::Refresh { mark: offer.mark.clone() });
        }
        if let Some(shelf) = &shelf {
            work.ops.extend(supply::for_install(shelf, &mut transaction, &preview.effects)?);
        }
        let marking = self.mark_dependencies(&transaction);
        work.ops.extend(task.pin(&transaction));
        work.ops.push(Op::Packages(transaction));
        work.ops.extend(marking);
        work.ops.extend(task.activation());
        Ok((work, notes))
    }

    /// `common` is the version that all kinds of host can get.
    pub async fn plan(&self, common: Option<&str>) -> Planned {
        let Self { task, order, .. } = *self;
        let chosen = self.offer.choose(common);
        let transaction = match chosen {
            Some(version) => task.moving_to(version, order)?,
            None => task.removal(order)?,
        };
        let (mut work, notes) = match transaction {
            Some(transaction) => self.transact(transaction).await?,
            None => Default::default(),
        };
        task.finish(chosen.map(String::as_str), order, &mut work)?;
        Ok((work, notes))
    }
}
