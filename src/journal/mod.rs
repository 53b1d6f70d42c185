//! Records: appending events to one, verifying it, and reading it back. `docs/records.md` gives the
//! format.

mod chain;
pub mod handover;
mod index;
pub mod pending;
mod reader;
mod signature;
#[cfg(test)]
mod tests;
mod upgrade;
mod verify;
mod writer;

pub use index::Index;
pub use reader::{Reader, header, load, load_as_accepted, load_lightly, records_in, tail};
pub use signature::check_key;
pub use verify::{Verdict, Verification, verify};
pub use writer::{WriteError, Writer, private_file, private_folder};
