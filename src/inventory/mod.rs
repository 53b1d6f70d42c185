//! Names, roles and groups, from flags and files. Nothing here connects to anything.

mod address;
mod expected;
mod expression;
mod fleet;
pub mod formats;
mod listing;
pub mod marks;
mod mention;
mod mirror;
mod nodeset;
mod place;
mod role;
mod selection;
mod stated_waiver;
#[cfg(test)]
mod tests;

pub use address::Address;
pub use expected::{Expectations, Expected, PeerGroup, Scope};
pub use expression::{Evaluator, parse};
pub use fleet::Fleet;
pub use formats::Format;
pub use listing::Inventory;
pub use mention::{Mention, Vocabulary};
pub use mirror::{Mirror, Mirrors};
pub use nodeset::{NodeSet, natural};
pub use place::{Place, Places, short_name};
pub use role::Role;
pub use selection::Selection;
pub use stated_waiver::StatedWaiver;
