//! Serving a transaction from `--from`, through the connection.

use super::effect::{Effect, Sign};
use super::task::{by_release, manager};
use crate::checks::Host;
use crate::plans::ending::read;
use crate::plans::ops::{Op, Transaction};
use crate::plans::{Ending, Outcome, Work};
use crate::stock::{LocalFile, Shelf, Stock};

pub fn shelf<'a>(stock: &'a Stock, host: &Host) -> Result<Shelf<'a>, Ending> {
    let shelf = stock.shelf(read(&host.facts.system)?, manager(host)?);
    shelf.map_err(|why| Ending::new(Outcome::Failed, "other_system", why))
}

pub fn upload(file: &LocalFile) -> Op {
    let LocalFile { path: local, name, size, sha256 } = file.clone();
    Op::Upload { local, name, size, sha256 }
}

/// Gives each move its file, and returns their uploads.
fn supply_moves(shelf: &Shelf, transaction: &mut Transaction) -> Result<Vec<Op>, Ending> {
    let mut uploads = Vec::new();
    for each in &mut transaction.moves {
        let Some(version) = &each.to else { continue };
        let package = shelf.find(&each.name, version).ok_or_else(|| {
            Ending::new(
                Outcome::Failed,
                "not_found",
                format!("--from has no {} {version}", each.name),
            )
        })?;
        each.file = Some(package.file.name.clone());
        uploads.push(upload(&package.file));
    }
    Ok(uploads)
}

/// The uploads for a transaction and for what its preview showed it to bring along.
pub fn for_install(
    shelf: &Shelf,
    transaction: &mut Transaction,
    effects: &[Effect],
) -> Result<Vec<Op>, Ending> {
    let mut uploads = supply_moves(shelf, transaction)?;
    for effect in effects.iter().filter(|effect| effect.sign != Sign::Removed) {
        let package = match effect.new.as_str() {
            // dnf gives a long name a line to itself.
            "" => shelf
                .named(&effect.name)
                .max_by(|left, right| by_release(&left.version, &right.version)),
            version => shelf.find(&effect.name, version),
        };
        if let Some(package) = package.filter(|_| !transaction.moves_package(&effect.name)) {
            transaction.spares.push(package.file.name.clone());
            uploads.push(upload(&package.file));
        }
    }
    Ok(uploads)
}

/// What an undo puts back comes from the stock. A change that took its packages from a repository
/// still may, if the stock lacks them.
pub fn for_undo(stock: Option<&Stock>, host: &Host, work: Work) -> Result<Work, Ending> {
    let Some(stock) = stock else { return Ok(work) };
    let mut supplied = Work { ops: Vec::new(), origins: Vec::new(), ..work.clone() };
    for (mut op, origin) in work.ops.into_iter().zip(work.origins) {
        if let Op::Packages(transaction) = &mut op {
            let mut offline = Transaction { is_offline: true, ..transaction.clone() };
            match shelf(stock, host).and_then(|shelf| supply_moves(&shelf, &mut offline)) {
                Ok(uploads) => {
                    supplied.ops.extend(uploads);
                    *transaction = offline;
                }
                Err(ending) if transaction.is_offline => return Err(ending),
                Err(_) => {}
            }
        }
        supplied.ops.push(op);
        supplied.origins.resize(supplied.ops.len(), origin);
    }
    Ok(supplied)
}
